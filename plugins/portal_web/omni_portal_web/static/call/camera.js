// The camera in a call. Its picture stays in the page until the model asks to see.

import { closeDevices, openDevices, SCENE, snapshot } from "../audio/devices.js";
import { fileAsBase64 } from "../audio/pcm.js";
import { viewfinder } from "../chat/recorder.js";
import { fill, h } from "../lib/dom.js";

const TOOL = {
  type: "function",
  name: "request_camera_view",
  description: "Look through the user's camera, when the answer depends on what is in front of them now.",
  parameters: { type: "object", properties: { mode: { type: "string", enum: ["still", "motion"] } } },
};
const MOTION_FRAMES = 3;
const MOTION_EVERY_MS = 400;

export class Camera {
  element = h("div.camera");
  #line;
  #stream = null;
  #wanted = false;

  constructor(line) {
    this.#line = line;
  }

  async turn(on) {
    this.#wanted = on;
    closeDevices(this.#stream);
    this.#stream = null;
    const stream = on ? await openDevices({ video: SCENE }) : null;
    if (stream && (!this.#wanted || this.#stream)) return closeDevices(stream);
    this.#stream = stream;
    fill(this.element, stream && viewfinder(stream).element);
    this.#line.send("session.update", { session: { tools: stream ? [TOOL] : [] } });
  }

  /** Answer the response's request for a view, if it made one. Returns the frames that were sent. */
  async answer(response, question) {
    const call = response.output.find(({ name }) => name === TOOL.name);
    if (!call) return [];
    const frames = await this.#frames(JSON.parse(call.arguments).mode === "motion" ? MOTION_FRAMES : 1);
    const add = (item) => this.#line.send("conversation.item.create", { item });
    const output = JSON.stringify(frames.length ? { frames: frames.length } : { error: "The camera is off." });
    add({ type: "function_call_output", call_id: call.call_id, output });
    const pictures = frames.map((frame) => ({ type: "input_image", image_url: frame }));
    const content = [{ type: "input_text", text: question }, ...pictures];
    if (frames.length) add({ type: "message", role: "user", content });
    // With no tools, or a small model asks to look again and again.
    this.#line.send("response.create", { response: { tools: [], omni: { tools: false } } });
    return frames;
  }

  async #frames(count) {
    const frames = [];
    for (let video; frames.length < count && (video = this.element.firstChild)?.videoWidth; ) {
      frames.push(await fileAsBase64(await snapshot(video)));
      if (frames.length < count) await new Promise((resolve) => setTimeout(resolve, MOTION_EVERY_MS));
    }
    return frames;
  }
}
