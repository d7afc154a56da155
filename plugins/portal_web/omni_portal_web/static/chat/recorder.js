// A sheet that records a voice message, a video or a voice to clone, or takes a photo.

import { closeDevices, openDevices, SCENE, snapshot, VOICE } from "../audio/devices.js";
import { followLevel, orb } from "../audio/orb.js";
import { speaker } from "../audio/speaker.js";
import { h } from "../lib/dom.js";
import { openSheet } from "../lib/sheet.js";
import { notify } from "../shell/notices.js";

const KINDS = {
  audio: { title: "Voice message", devices: { audio: VOICE }, most_s: 600 },
  voice: { title: "Read a few sentences aloud", name: "Your voice", devices: { audio: true }, most_s: 20 },
  video: { title: "Video", devices: { audio: VOICE, video: SCENE }, most_s: 60 },
  photo: { title: "Photo", devices: { video: SCENE } },
};
const VIDEO_BITS_PER_S = 2_000_000;

/** `take` is given the file, unless the sheet is closed first. */
export async function record(kind, take) {
  const { title, name = title, devices, most_s } = KINDS[kind];
  speaker.stop();
  const stream = await openDevices(devices).catch((error) => notify(error.message));
  if (!stream) return;
  const preview = devices.video ? viewfinder(stream) : levelDisplay(stream);
  const clock = h("p.clock", { role: "timer" });
  const recording = most_s && startRecording(stream, clock, most_s, finish);
  const done = h("button.button.primary", { onclick: finish, autofocus: true }, recording ? "Done" : "Take photo");
  const sheet = openSheet(title, h("div.recorder", preview.element, recording && clock, done));
  sheet.addEventListener("close", () => {
    recording?.stop();
    preview.stop();
    closeDevices(stream);
  });

  async function finish() {
    done.disabled = true;
    const blob = await (recording?.stop() ?? snapshot(preview.element));
    sheet.close();
    if (!blob?.size) return notify("Nothing was recorded. Try again.");
    const [type, ending] = /^\w+\/(\w+)/.exec(blob.type);
    take(new File([blob], `${name}.${ending}`, { type }));
  }
}

function startRecording(stream, clock, most_s, onLimit) {
  const recorder = new MediaRecorder(stream, { videoBitsPerSecond: VIDEO_BITS_PER_S });
  const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  const began = Date.now();
  function tick() {
    const seconds = Math.round((Date.now() - began) / 1000);
    clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    if (seconds >= most_s) onLimit();
  }
  const timer = setInterval(tick, 1000);
  recorder.start();
  tick();
  return {
    stop() {
      clearInterval(timer);
      recorder.stop();
      return recorded;
    },
  };
}

export function viewfinder(stream) {
  const element = h("video.viewfinder", { autoplay: true, playsinline: true, "aria-label": "What the camera sees" });
  Object.assign(element, { muted: true, srcObject: stream });
  return { element, stop: () => (element.srcObject = null) };
}

function levelDisplay(stream) {
  const [element, context] = [orb(), new AudioContext()];
  const meter = context.createMediaStreamSource(stream).connect(new AnalyserNode(context, { fftSize: 1024 }));
  const stopFollowing = followLevel(element, [meter]);
  return { element, stop: () => (stopFollowing(), context.close()) };
}
