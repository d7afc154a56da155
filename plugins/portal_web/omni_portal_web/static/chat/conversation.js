// The turns of this browser's conversation, kept in step with its storage and its other tabs.

import { speaker } from "../audio/speaker.js";
import { disown } from "../shell/server.js";
import { freshTurns } from "./expiry.js";
import * as store from "./store.js";

export const turns = new Map();

/** Fires "turn" with the one that changed as `detail`. It may have left `turns`. */
export const changes = new EventTarget();

const tabs = new BroadcastChannel("omni");
let erased = false;

export async function load() {
  for (const turn of await freshTurns()) turns.set(turn.id, turn);
  tabs.onmessage = ({ data: id }) => (id ? adopt(id) : restart());
}

export const pending = () => [...turns.values()].find((turn) => turn.status === "pending");

/** What the model is shown of the conversation. omni writes it, and the browser only keeps it. */
export const context = async () => (await store.get("context")) ?? {};

export function show(turn) {
  changes.dispatchEvent(new CustomEvent("turn", { detail: turn }));
}

export function add(turn) {
  turns.set(turn.id, turn);
  show(turn);
  return turn;
}

/** A turn is stored under its id, with the context that it led to, so twice is the same as once. */
export async function save(turn, newContext) {
  if (erased || turns.get(turn.id) !== turn) return;
  await store.transact((stores) => {
    stores.turns.put(turn);
    if (newContext) stores.values.put(newContext, "context");
  });
}

export const tellOtherTabs = (turn) => tabs.postMessage(turn.id);

export async function remove(turn) {
  turns.delete(turn.id);
  show(turn);
  await store.transact((stores) => stores.turns.delete(turn.id));
  tellOtherTabs(turn);
}

/** Take a turn as another tab left it. */
export async function adopt(id) {
  const [mine, stored] = [turns.get(id), await store.transact((stores) => stores.turns.get(id), "readonly")];
  if (mine && !stored) {
    turns.delete(id);
    show(mine);
  } else if (stored && !(mine && stored.status === "pending")) {
    add(Object.assign(mine ?? {}, stored));
  }
}

export async function erase() {
  erased = true;
  speaker.stop();
  tabs.postMessage(null);
  const disowned = disown();
  await store.transact((stores) => Object.values(stores).forEach((each) => each.clear()));
  await disowned;
  restart();
}

// Loading the page again is the sure way to leave nothing in its memory.
function restart() {
  erased = true;
  location.reload();
}
