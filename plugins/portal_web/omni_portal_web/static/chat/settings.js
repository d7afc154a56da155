// The settings sheet: the voice, cloning one, and how quick the last reply was.

import { copyButton } from "../lib/copy.js";
import { fill, h } from "../lib/dom.js";
import { icon, iconButton } from "../lib/icons.js";
import { openSheet } from "../lib/sheet.js";
import { own, server } from "../shell/server.js";
import { attachmentChip } from "./attachments.js";
import { pickFiles } from "./picking.js";
import { prefer, preferences } from "./preferences.js";
import { record } from "./recorder.js";

const section = (title, ...content) => h("section.setting", h("h3", title), content);
const remark = (text) => h("p.muted.small", text);

export function openSettings() {
  openSheet(
    "Settings",
    section("Voice", voicePicker()),
    section("Clone a voice", cloning()),
    section("Speed", diagnostics()),
    section("Privacy", remark("This browser keeps the conversation for 30 days. Trash erases it at once.")),
  );
}

function voicePicker() {
  const { voices } = server.about;
  if (!voices.length) return remark(server.problem ?? "This profile has no voice.");
  const options = voices.map((name) => h("option", { selected: name === preferences.voice }, name));
  const onchange = ({ target }) => prefer({ voice: target.value });
  return h("select.field", { "aria-label": "Voice", onchange }, options);
}

function cloning() {
  if (!server.about.can.clone) return remark("This profile's voice cannot clone. The Qwen3-TTS profiles can.");
  const box = h("div.cloning");
  const use = (clip) => (prefer({ clip }), draw());
  function draw() {
    const { clip } = preferences;
    if (clip) {
      const drop = iconButton("close", "Remove the cloned voice", () => use(null));
      return fill(box, remark("omni speaks to this browser in the voice of:"), attachmentChip(clip, drop));
    }
    const choose = () => pickFiles(([file]) => use(file), { accept: "audio/*" });
    return fill(
      box,
      remark("From up to 30 seconds of one person speaking. Clone only a voice whose owner has agreed."),
      h(
        "div.choices",
        h("button.button", { onclick: () => record("voice", use) }, icon("microphone"), "Record"),
        h("button.button", { onclick: choose }, icon("file"), "Choose a file"),
      ),
    );
  }
  return draw();
}

function diagnostics() {
  const box = h("div.diagnostics");
  function show({ turns }) {
    const last = turns.findLast(({ timings_ms }) => timings_ms.done);
    if (!last) return fill(box, remark("Send a message to see how quick omni is."));
    const { first_token, done } = last.timings_ms;
    const summary = `The last reply began after ${first_token} ms, and was whole after ${done} ms.`;
    fill(box, remark(summary), copyButton("Copy diagnostics", () => JSON.stringify(turns, null, 2)));
  }
  own("diagnostics")
    .then((response) => response.json())
    .then(show, (error) => fill(box, remark(error.message)));
  return box;
}
