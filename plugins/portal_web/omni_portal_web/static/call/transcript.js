// A call's events as turns of the conversation.

import * as conversation from "../chat/conversation.js";
import { addReceipt, newTurn } from "../chat/turn.js";

export class Transcript {
  turn = newTurn(); // the one being captioned
  #answered = true;
  #reopened = "";

  /** Whether the event changed `turn`. */
  take(event) {
    const { turn } = this;
    switch (event.type) {
      case "conversation.item.deleted": // the speaker went on, so their two parts are one turn
        this.#reopened = `${turn.heard ?? ""} `;
        conversation.remove(turn);
        return false;
      case "conversation.item.input_audio_transcription.completed":
        this.#begin({ heard: (this.#reopened + event.transcript).trim(), remembered: true });
        this.#reopened = "";
        return true; // it is stored with its reply, so that no write delays the first word
      case "response.created":
        if (this.#answered) this.#begin({}); // an announcement, such as a timer's
        return false;
      case "response.output_audio_transcript.delta":
        turn.reply += event.delta;
        return true;
      case "response.output_audio_transcript.done":
        turn.reply = event.transcript; // only what was heard
        return true;
      case "response.done":
        this.#answered = event.response.output.every(({ type }) => type !== "function_call");
        Object.assign(turn, { confirmation: null, note: event.response.status === "cancelled" ? "Interrupted" : "" });
        keep(turn);
        return true;
      case "omni.tool": {
        const began = ({ receipts }) => receipts.some(({ id }) => id === event.receipt.id);
        const owner = [...conversation.turns.values()].findLast(began);
        addReceipt(owner ?? turn, event.receipt); // a write may outlast the reply that began it
        keep(owner ?? turn);
        return true;
      }
      case "omni.confirmation":
        turn.confirmation = event.confirmation;
        return true;
      case "omni.sound":
        keep(conversation.add(newTurn({ sound: event.sound })));
        return false;
      case "omni.context":
        conversation.save(turn, event.context);
        return false;
      default:
        return false;
    }
  }

  hangUp() {
    if (!this.#answered) keep(Object.assign(this.turn, { confirmation: null, status: "stopped" }));
  }

  #begin(fields) {
    this.turn = conversation.add(newTurn(fields));
    this.#answered = false;
  }
}

async function keep(turn) {
  conversation.show(turn);
  await conversation.save(turn);
  conversation.tellOtherTabs(turn);
}
