// This browser's choices, and those of them that the running profile can honour.

import { fileAsBase64 } from "../audio/pcm.js";
import { server } from "../shell/server.js";
import * as store from "./store.js";

export const preferences = { speak: false, think: false, tools: false, voice: null, clip: null };

export async function loadPreferences() {
  Object.assign(preferences, await store.get("preferences"));
}

export function prefer(changes) {
  return store.set("preferences", Object.assign(preferences, changes));
}

export const isOn = (name) => Boolean(preferences[name] && server.about.can[name]);

export async function chosenVoice() {
  const { voice, clip } = preferences;
  const { voices, can } = server.about;
  return {
    name: voices.includes(voice) ? voice : null,
    clip: clip && can.clone ? await fileAsBase64(clip) : null,
  };
}
