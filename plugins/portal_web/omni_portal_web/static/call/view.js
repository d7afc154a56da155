// The call's screen.

import { whyUnavailable } from "../audio/devices.js";
import { followLevel, orb } from "../audio/orb.js";
import { speaker } from "../audio/speaker.js";
import { toolsView } from "../chat/tools-view.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { showModal } from "../lib/sheet.js";
import { soundButton } from "../shell/banners.js";
import { notify } from "../shell/notices.js";
import { server } from "../shell/server.js";
import { Camera } from "./camera.js";
import { holdButton } from "./hold-button.js";
import { Line } from "./line.js";
import { Transcript } from "./transcript.js";
import { stayAwake } from "./wake-lock.js";

const STATES = { connecting: "Connecting", listening: "Listening", thinking: "Thinking", speaking: "Speaking" };
const CAPTION_EVERY_MS = 250; // drawing each word would take time from a model on this machine
const NO_CALLS = "This profile takes no calls. It needs speech recognition and a voice.";
const NO_SIGHT = "This profile's model cannot see.";

/** Call this in a tap's own handler. */
export function startCall() {
  const obstacle = whyUnavailable() ?? server.problem ?? (server.about.can.call ? null : NO_CALLS);
  if (obstacle) return notify(obstacle);

  let captioning = null;
  const over = new AbortController();
  const now = { state: "connecting", muted: false, push: false, held: false, camera: false };
  const line = new Line(onEvent, (reason) => (dialog.close(), notify(reason)));
  const [transcript, camera, tools] = [new Transcript(), new Camera(line), toolsView()];
  const [ball, status, heard, reply] = [orb(), h("p.state", { role: "status" }), h("p.heard"), h("p.reply")];
  const labelled = { tabindex: 0, role: "group", "aria-label": "Captions" };
  const captions = h("div.captions", labelled, heard, tools.element, reply);
  const hold = holdButton(over.signal, (held) => {
    change({ held });
    line.send(held ? "omni.press" : "input_audio_buffer.commit");
  });
  const controls = {
    muted: control("microphone", "Mute", () => change({ muted: !now.muted, push: false })),
    push: control("push", "Push to talk", () => (change({ push: !now.push, muted: false }), hold.focus())),
    camera: control("video", "Camera", () => (server.about.can.look ? look(!now.camera) : notify(NO_SIGHT))),
  };
  const end = control("close", "End", () => dialog.close(), ".end");
  const dialog = h(
    "dialog.call",
    { "aria-label": "Call", onclose: hangUp },
    h("div.call-top", h("span.brand", "omni"), status),
    h("div.stage", ball, camera.element),
    captions,
    h("div.call-extras", soundButton(over.signal), hold),
    h("div.controls", Object.values(controls), end),
  );
  controls.muted.autofocus = true;
  const stopFollowing = followLevel(ball, [line.capture.meter, speaker.meter]);
  // A phone suspends sound for a telephone call, and only a tap brings it back.
  dialog.addEventListener("click", () => line.capture.resume());
  change({});
  showModal(dialog);
  stayAwake(over.signal);

  function change(changes) {
    Object.assign(now, changes);
    const open = now.push ? now.held : !now.muted;
    const deaf = now.state === "listening" && !open;
    line.listen(open);
    dialog.dataset.state = deaf ? "muted" : now.state;
    status.textContent = deaf ? (now.push ? "Hold to talk" : "Muted") : STATES[now.state];
    hold.hidden = !now.push;
    for (const [name, button] of Object.entries(controls)) button.setAttribute("aria-pressed", now[name]);
    if ("muted" in changes) fill(controls.muted.firstChild, icon(now.muted ? "muted" : "microphone"));
  }

  async function look(on) {
    change({ camera: on });
    await camera.turn(on).catch((error) => (change({ camera: false }), notify(error.message)));
  }

  function onEvent(event) {
    if (transcript.take(event)) captioning ??= setTimeout(caption, CAPTION_EVERY_MS);
    if (event.type === "session.updated" && now.state === "connecting") change({ state: "listening" });
    if (event.type === "omni.state" && event.state in STATES) change({ state: event.state });
    if (event.type === "response.done") show(event.response);
    if (event.type === "error") notify(event.error.message);
  }

  async function show(response) {
    const { length } = await camera.answer(response, transcript.turn.heard ?? "");
    const receipt = { id: response.id, name: "camera view", arguments: {}, status: "complete", ok: true };
    receipt.result = JSON.stringify({ frames_sent: length });
    if (length) onEvent({ type: "omni.tool", receipt });
  }

  function caption() {
    const { turn } = transcript;
    captioning = null;
    heard.textContent = turn.heard ?? "";
    reply.textContent = turn.reply;
    tools.update(turn);
    captions.scrollTop = captions.scrollHeight;
  }

  function hangUp() {
    over.abort();
    stopFollowing();
    camera.turn(false);
    line.close();
    transcript.hangUp();
  }
}

function control(symbol, label, onclick, classes = "") {
  return h(`button.control${classes}`, { onclick }, h("span.disc", icon(symbol)), label);
}
