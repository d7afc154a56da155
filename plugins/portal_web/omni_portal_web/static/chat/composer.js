// Where a message is written, and the one button that sends, stops or calls.

import { speaker } from "../audio/speaker.js";
import { startCall } from "../call/view.js";
import { fill, h, redrawing } from "../lib/dom.js";
import { icon, iconButton } from "../lib/icons.js";
import { notify } from "../shell/notices.js";
import { server } from "../shell/server.js";
import { ask, lasting, stop } from "./asking.js";
import { attachmentChip } from "./attachments.js";
import * as conversation from "./conversation.js";
import { loadDraft } from "./draft.js";
import { acceptDrops, openAttachMenu } from "./picking.js";
import { isOn, prefer } from "./preferences.js";
import { record } from "./recorder.js";

const TOGGLES = [
  ["speak", "Speak", "speaker", "Read replies aloud", "This profile has no voice."],
  ["think", "Think", "spark", "Reason before answering", "This model does not reason."],
  ["tools", "Tools", "tool", "Let omni use its tools", "This profile has no tools that this link may use."],
];
const ACTIONS = { send: ["send", "Send"], stop: ["stop", "Stop"], call: ["wave", "Start a call"] };
const hasKeyboard = matchMedia("(pointer: fine)");

export async function composer() {
  const draft = await loadDraft();
  let about = null; // the turn whose pictures and documents go along with further questions

  const field = h("textarea", {
    rows: 1,
    placeholder: "Message omni",
    "aria-label": "Message",
    autofocus: hasKeyboard.matches,
    oninput: () => edit({ text: field.value }),
    onkeydown(event) {
      const sends = event.key === "Enter" && !event.shiftKey && !event.isComposing && hasKeyboard.matches;
      if (sends) event.preventDefault();
      if (sends && action() === "send") send();
    },
  });
  const chips = h("div.draft-files");
  const toggles = TOGGLES.map(toggle);
  const act = () => ({ send, stop, call: startCall })[action()]();
  const primary = redrawing(iconButton("send", "Send", act, ".primary"), (name) => {
    primary.element.ariaLabel = primary.element.title = ACTIONS[name][1];
    return icon(ACTIONS[name][0]);
  });

  function action() {
    if (conversation.pending()) return "stop";
    if (draft.text.trim() || draft.files.length) return "send";
    return speaker.playing ? "stop" : "call";
  }

  function send() {
    const { text, files } = draft;
    ask(text.trim(), files, files.length ? null : about);
    if (files.length) about = conversation.pending();
    edit({ text: "", files: [] });
  }

  function attach(files) {
    const all = [...draft.files, ...files];
    const most = server.about.max_attached_bytes;
    if (all.reduce((sum, file) => sum + file.size, 0) > most) {
      return notify(`A message takes ${Math.floor(most / 2 ** 20)} MB of attachments at most.`);
    }
    edit({ files: all });
  }

  function edit(changes) {
    draft.change(changes);
    if (field.value !== draft.text) field.value = draft.text;
    field.parentElement.dataset.text = draft.text; // the stylesheet sizes the field by this
    if (changes.files) showFiles();
    update();
  }

  function showFiles() {
    const chip = (file, label, drop) => attachmentChip(file, iconButton("close", `${label} ${file.name}`, drop));
    const drafted = draft.files.map((file) =>
      chip(file, "Remove", () => edit({ files: draft.files.filter((other) => other !== file) })),
    );
    const carried = about && !drafted.length ? lasting(about) : [];
    const letGo = () => ((about = null), showFiles());
    const lead = carried.length > 0 && h("span.muted.small", "About");
    fill(chips, drafted, lead, carried.map((file) => chip(file, "Stop asking about", letGo)));
  }

  function toggle([name, label, symbol, title, lack]) {
    function onclick() {
      if (!server.about.can[name]) return notify(server.problem ?? lack);
      prefer({ [name]: !isOn(name) });
      if (name === "speak" && !isOn(name)) speaker.stop();
      update();
    }
    return h("button.toggle", { name, title, onclick }, icon(symbol), label);
  }

  function update() {
    primary.update(action());
    for (const button of toggles) {
      button.setAttribute("aria-pressed", isOn(button.name));
      button.classList.toggle("lacking", !server.about.can[button.name]);
    }
  }

  conversation.changes.addEventListener("turn", ({ detail: turn }) => {
    if (turn === about && turn.status !== "pending" && !turn.remembered) {
      about = null;
      showFiles();
    }
    update();
  });
  for (const source of [server, speaker]) source.addEventListener("change", update);
  acceptDrops(attach);

  const element = h(
    "div.composer",
    chips,
    h("div.growing", field),
    h(
      "div.actions",
      iconButton("plus", "Attach", () => openAttachMenu(attach)),
      h("div.toggles", toggles),
      iconButton("microphone", "Record a voice message", () => record("audio", (file) => attach([file]))),
      primary.element,
    ),
  );
  showFiles();
  edit({});
  return { element, suggest: (text) => ask(text, []) };
}
