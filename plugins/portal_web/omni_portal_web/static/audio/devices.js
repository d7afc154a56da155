// Opening the microphone or the camera, and saying why that cannot be done.

import { holdFloor } from "./floor.js";

// Automatic gain clips the first word of a voice that is loud enough already.
export const VOICE = { channelCount: 1, echoCancellation: true, noiseSuppression: true, autoGainControl: false };
export const SCENE = { facingMode: "environment", width: { ideal: 1280 } };

const open = new Set();

/** Why this page can have no microphone or camera at all, or null. */
export function whyUnavailable(device = "microphone") {
  if (!isSecureContext) {
    return (
      `Browsers give the ${device} only to HTTPS pages, and this one is plain HTTP. ` +
      "Start omni with “omni run --share”, and open the link that it prints."
    );
  }
  return navigator.mediaDevices ? null : `This browser gives pages no ${device}.`;
}

/** A stream, or an error whose message gives the cause and the fix. */
export async function openDevices(constraints) {
  const device = constraints.video ? "camera" : "microphone";
  if (whyUnavailable(device)) throw new Error(whyUnavailable(device));
  // Safari refuses to record while the session is for playback alone.
  if (navigator.audioSession && constraints.audio) navigator.audioSession.type = "play-and-record";
  try {
    const stream = await navigator.mediaDevices.getUserMedia(constraints);
    open.add(stream);
    holdFloor(stream, true);
    return stream;
  } catch (error) {
    const causes = {
      NotAllowedError: `The ${device} is blocked. Allow it in this site's settings, and try again.`,
      NotFoundError: `No ${device} was found. Connect one, and try again.`,
      NotReadableError: `The ${device} is in use. Close the app that has it, and try again.`,
    };
    throw new Error(causes[error.name] ?? `The ${device} could not be opened (${error.name}).`);
  }
}

export function closeDevices(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
  open.delete(stream);
  holdFloor(stream, false);
  if (navigator.audioSession && !open.size) navigator.audioSession.type = "playback";
}

/** What a playing <video> shows now, as a JPEG. */
export function snapshot(video) {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [video.videoWidth, video.videoHeight];
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85));
}
