// Keeps the screen on. A phone that locks it also takes the microphone away.

export function stayAwake(signal) {
  async function hold() {
    // It is refused in a hidden page, or to save the battery. The call works without it.
    const lock = await navigator.wakeLock?.request("screen").catch(() => null);
    if (signal.aborted) lock?.release();
    else signal.addEventListener("abort", () => lock?.release());
  }
  document.addEventListener("visibilitychange", () => document.hidden || hold(), { signal });
  hold();
}
