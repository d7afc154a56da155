// Nothing that was said stays in the browser for more than 30 days.

import * as store from "./store.js";

const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

export const isFresh = ({ at }) => Date.now() - at < KEPT_MS;

/** Erase what has expired, and give the turns that are left, oldest first. */
export async function freshTurns() {
  const all = await store.transact(({ turns }) => turns.getAll(), "readonly");
  const fresh = all.filter(isFresh).sort((a, b) => a.at - b.at);
  if (fresh.length < all.length) {
    const asked = fresh.filter((turn) => turn.remembered).length;
    const context = lastExchanges(await store.get("context"), asked);
    await store.transact(({ turns, values }) => {
      for (const turn of all) if (!isFresh(turn)) turns.delete(turn.id);
      values.put(context, "context");
    });
  }
  return fresh;
}

/** The model's copy of the conversation, less all but the newest `count` exchanges. */
function lastExchanges({ earlier = [], recent = [] } = {}, count) {
  const all = [...earlier, ...recent];
  const questions = [...all.keys()].filter((index) => all[index].role === "user");
  const from = count ? (questions.at(-count) ?? 0) : all.length;
  return { earlier: earlier.slice(from), recent: recent.slice(Math.max(0, from - earlier.length)) };
}
