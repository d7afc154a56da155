// Lets the installed app open, and show its history, while omni is out of reach. The network is
// always tried first, so an upgrade shows at once. The page fills the cache: see shell/install.js.

addEventListener("install", () => skipWaiting());

addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (pathname !== "/" && !pathname.startsWith("/static/")) return;
  const kept = async () => (await caches.match(pathname, { ignoreVary: true })) ?? Response.error();
  event.respondWith(fetch(event.request).catch(kept));
});
