// Keeps the app's own files, and nothing else, for the service worker.

const WORKER = "/service-worker.js";

export async function install() {
  const policy = globalThis.trustedTypes?.createPolicy("service-worker", { createScriptURL: () => WORKER });
  try {
    await navigator.serviceWorker.register(policy?.createScriptURL("") ?? WORKER);
    const loaded = performance.getEntriesByType("resource").map(({ name }) => new URL(name).pathname);
    const files = new Set(["/", ...loaded.filter((path) => path.startsWith("/static/"))]);
    await (await caches.open("omni")).addAll(files);
  } catch {
    // Browsers allow no worker over plain HTTP or an untrusted certificate. The page needs none.
  }
}
