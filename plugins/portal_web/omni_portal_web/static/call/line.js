// The Realtime socket, with the microphone going up it and omni's voice coming down.
// omni decides when a turn is over and what is an interruption; the page only carries sound.

import { Capture, CAPTURE_RATE } from "../audio/capture.js";
import { closeDevices, openDevices, VOICE } from "../audio/devices.js";
import { asBase64 } from "../audio/pcm.js";
import { speaker } from "../audio/speaker.js";
import { context } from "../chat/conversation.js";
import { chosenVoice, isOn } from "../chat/preferences.js";
import { socket } from "../lib/api.js";
import { conversationKey } from "../shell/server.js";

const MAX_UNSENT_BYTES = 400_000; // about ten seconds; speech any later than that is of no use
const LINGER_MS = 500;
const REFUSED = "omni did not take the call. It may be stopped, or have all the calls it can take.";

export class Line {
  capture = new Capture();
  #socket = null;
  #stream = null;
  #live = false;
  #closed = false;
  #heard = true;

  /** Make it in a tap's own handler. `onEnd` is given the reason, if the line ends by itself. */
  constructor(onEvent, onEnd) {
    speaker.stop();
    speaker.unlock();
    this.#open(onEvent, onEnd).catch((error) => this.#closed || onEnd(error.message));
  }

  send(type, fields) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  /** A track that is off gives silence, so words said just before muting are still answered. */
  listen(heard) {
    this.#heard = heard;
    for (const track of this.#stream?.getTracks() ?? []) track.enabled = heard;
  }

  close() {
    this.#closed = true;
    this.send("response.cancel"); // omni answers with the conversation as far as it was heard
    setTimeout(() => this.#socket?.close(), LINGER_MS);
    this.capture.close();
    closeDevices(this.#stream);
    speaker.stop();
  }

  async #open(onEvent, onEnd) {
    const [voice, soFar] = await Promise.all([chosenVoice(), context(), this.capture.ready]);
    this.#stream = await openDevices({ audio: VOICE });
    if (this.#closed) return closeDevices(this.#stream);
    this.listen(this.#heard);
    this.#stream.getTracks()[0].onended = () => onEnd("The microphone was disconnected.");
    const early = []; // what is said while the socket opens
    this.#socket = socket("/v1/realtime", "realtime");
    this.#socket.onopen = () => {
      const audio = { input: { format: { rate: CAPTURE_RATE } }, output: { voice: voice.name ?? "default" } };
      this.send("omni.resume", { conversation: conversationKey(), context: soFar, voice_clip: voice.clip });
      this.send("session.update", { session: { audio, omni: { tools: isOn("tools") } } });
      this.#live = true;
      for (const frame of early.splice(0)) this.#speak(frame);
    };
    this.#socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (!this.#closed) this.#hear(event);
      if (!this.#closed || event.type === "omni.context") onEvent(event);
    };
    this.#socket.onclose = ({ reason }) => {
      if (!this.#closed) onEnd(reason || (this.#live ? "The call was cut off." : REFUSED));
    };
    this.capture.start(this.#stream, (frame) => (this.#live ? this.#speak(frame) : early.push(frame)));
  }

  #speak(frame) {
    if (this.#closed || this.#socket.bufferedAmount > MAX_UNSENT_BYTES) return;
    this.send("input_audio_buffer.append", { audio: asBase64(frame) });
  }

  #hear(event) {
    if (event.type === "response.output_audio.delta") speaker.play(event.delta);
    if (event.type === "response.done" && event.response.status === "cancelled") speaker.stop();
  }
}
