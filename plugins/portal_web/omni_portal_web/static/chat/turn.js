// A turn as the browser keeps it: what was asked, and what has come back.

import { randomId } from "../shell/server.js";

/** `status` is "pending" while omni works on a typed turn, then "done", "stopped" or "failed". */
export function newTurn(fields) {
  return { id: randomId(), at: Date.now(), text: "", attachments: [], status: "done", ...noReply(), ...fields };
}

export function noReply() {
  return { heard: null, sound: "", thinking: "", reply: "", receipts: [], confirmation: null, note: "" };
}

/** A tool's call, when it starts and again when it ends. */
export function addReceipt(turn, receipt) {
  const index = turn.receipts.findIndex(({ id }) => id === receipt.id);
  turn.receipts[index < 0 ? turn.receipts.length : index] = receipt;
  turn.confirmation = null;
}

export function applyEvent(turn, event) {
  switch (event.type) {
    case "heard":
      return Object.assign(turn, { heard: event.text, sound: event.sound });
    case "thinking":
      return (turn.thinking += event.text);
    case "text":
      return (turn.reply += event.text);
    case "tool":
      return addReceipt(turn, event.receipt);
    case "confirmation":
      return (turn.confirmation = event.confirmation);
    case "end":
      return Object.assign(turn, { status: event.status, note: event.note, confirmation: null });
  }
}
