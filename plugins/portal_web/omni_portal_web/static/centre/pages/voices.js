import { request } from "../../lib/api.js";
import { command } from "../commands.js";
import { live } from "../live.js";
import { loadSettings, settingRow } from "../setting.js";
import { about, badge, button, card, empty, field, form, row, rows } from "../widgets.js";

const SAMPLE = "Hello. This is how I sound.";
const MAX_RECORDING_BYTES = 10 * 2 ** 20;

export default async function () {
  const load = () => command("voices.list");
  const { plugin, cannot_add } = await load();
  const draw = (voices) => [
    voices.names.length > 0 && voices.cannot_choose && about(voices.cannot_choose),
    rows(voices.names.map((name, at) => voiceRow(name, at === 0, voices)), voices.cannot_choose),
  ];
  const theirs = (settings) => [...settings].filter(([key]) => key.startsWith(`plugins.${plugin}.`));
  return [
    card("Voices", live(load, draw)),
    card("Add a voice from a recording", cannot_add ? empty(cannot_add) : adding()),
    plugin && card(`Settings of ${plugin}`, live(loadSettings, (all) => rows(theirs(all).map(([, each]) => settingRow(each)), "It has none."))),
  ];
}

function voiceRow(name, inUse, { cannot_choose, cannot_add }) {
  return row(
    { title: name, badges: inUse && badge("In use", "good") },
    button("Hear", () => play(name), { of: name }),
    !inUse && !cannot_choose && button("Use", () => command("voices.choose", { name }), { of: name, kind: "primary" }),
    !inUse && !cannot_add &&
      button("Delete", () => command("voices.remove", { name }), { of: name, kind: "quiet", warning: "Its recording is erased with it." }),
  );
}

async function play(voice) {
  const response = await request("/v1/audio/speech", { json: { model: "omni", input: SAMPLE, voice, response_format: "wav" } });
  const audio = new Audio(URL.createObjectURL(await response.blob()));
  audio.addEventListener("ended", () => URL.revokeObjectURL(audio.src));
  await audio.play();
}

function adding() {
  const fields = [
    field("Name", "name", { placeholder: "lower-case, no spaces" }),
    field("Recording", "file", { type: "file", accept: "audio/*" }),
    field("Its exact words (optional)", "text", { required: false }),
  ];
  async function add({ name, file, text }) {
    if (file.size > MAX_RECORDING_BYTES) throw new Error("The recording is over 10 MiB. A few seconds are enough.");
    await command("voices.add", { name, text, data: await base64(file) });
    return `Added ${name}.`;
  }
  return [about("A few seconds of one person speaking. Clone only a voice whose owner has agreed."), form("Add", fields, add)];
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
