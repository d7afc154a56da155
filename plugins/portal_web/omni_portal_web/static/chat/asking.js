// Sending a turn and following its reply. omni goes on with it whether or not a page is listening.

import { fileAsBase64 } from "../audio/pcm.js";
import { speaker } from "../audio/speaker.js";
import { lines } from "../lib/api.js";
import { keepInTouch, own } from "../shell/server.js";
import * as conversation from "./conversation.js";
import { chosenVoice, isOn } from "./preferences.js";
import { applyEvent, newTurn, noReply } from "./turn.js";

const RECONNECT_MS = 1500;
const LOST = "omni has no reply to this. It was restarted, or the message never reached it.";

const following = new Map(); // by a turn's id, how to hang up
const sentHere = new WeakSet(); // turns of this page, as against those that were restored

/** `about` is an earlier turn whose pictures and documents the question may refer to. */
export async function ask(text, attachments, about) {
  hush();
  if (isOn("speak")) speaker.unlock();
  const turn = newTurn({ text, attachments, status: "pending" });
  const hangUp = new AbortController();
  sentHere.add(turn);
  following.set(turn.id, hangUp);
  conversation.add(turn);
  try {
    await conversation.save(turn);
    const json = await question(turn, about);
    await follow(turn, () => own(`turns/${turn.id}`, { json, signal: hangUp.signal }));
  } catch (error) {
    await settle(turn, { status: "failed", note: error.message });
  }
}

/** Media that was restored from storage is never sent again. */
export const canRetry = (turn) => sentHere.has(turn) || !turn.attachments.length;

export function retry(turn) {
  conversation.remove(turn);
  return ask(turn.text, turn.attachments);
}

export async function stop() {
  hush();
  const turn = conversation.pending();
  if (!turn) return;
  await own(`turns/${turn.id}/stop`, { method: "POST" }).catch(() => settle(turn, { status: "stopped" }));
}

/** Follow the turns that were left waiting, and any that another tab begins. */
export function resume() {
  function rejoin(turn) {
    if (turn.status !== "pending" || following.has(turn.id)) return;
    following.set(turn.id, new AbortController());
    follow(turn);
  }
  conversation.turns.forEach(rejoin);
  conversation.changes.addEventListener("turn", ({ detail }) => rejoin(detail));
}

let voiced = null; // the turn whose speech is wanted

function hush() {
  voiced = null;
  speaker.stop();
}

/** Pictures and documents. Sound has been written down, so a later question has no need of it. */
export const lasting = (turn) => turn.attachments.filter(({ type }) => !/^(audio|video)\//.test(type));

async function question(turn, about) {
  const encoded = (files) =>
    Promise.all(files.map(async (file) => ({ name: file.name, data: await fileAsBase64(file) })));
  const since = [...conversation.turns.values()].filter((each) => each.remembered && each.at >= about?.at);
  voiced = turn;
  return {
    text: turn.text,
    attachments: await encoded(turn.attachments),
    about: since.length ? { turns_ago: since.length, attachments: await encoded(lasting(about)) } : null,
    context: await conversation.context(),
    voice: isOn("speak") ? await chosenVoice() : null,
    think: isOn("think"),
    tools: isOn("tools"),
  };
}

async function follow(turn, send) {
  const { signal } = following.get(turn.id);
  for (; turn.status === "pending"; send = null) {
    try {
      const response = await (send?.() ?? own(`turns/${turn.id}`, { signal }));
      if (send) conversation.tellOtherTabs(turn);
      await read(turn, response);
    } catch (error) {
      if (!signal.aborted) keepInTouch();
      if (error.status === 404) await conversation.adopt(turn.id); // another tab may have it
      if (error.status) await settle(turn, { status: "failed", note: error.status === 404 ? LOST : error.message });
    }
    if (turn.status === "pending") await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

/** omni sends every event from the first, so the reply is rebuilt and never added to. */
async function read(turn, response) {
  for await (const event of lines(response)) {
    if (turn.status !== "pending") return;
    if (event.type === "end") return settle(turn, event);
    if (event.type === "begin") Object.assign(turn, noReply());
    if (event.type === "audio" && voiced === turn) speaker.play(event.pcm);
    applyEvent(turn, event);
    conversation.show(turn);
  }
}

async function settle(turn, { status, note = "", context }) {
  if (turn.status !== "pending") return;
  applyEvent(turn, { type: "end", status, note });
  turn.remembered = Boolean(context);
  following.get(turn.id).abort();
  const saved = conversation.save(turn, context);
  conversation.show(turn);
  await saved;
  conversation.tellOtherTabs(turn);
  // Only now may omni let go of it. If this fails, it does so when the turn expires.
  await own(`turns/${turn.id}`, { method: "DELETE" }).catch(() => {});
}
