// The ways in which a file comes to be attached.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { openSheet } from "../lib/sheet.js";
import { record } from "./recorder.js";

export function pickFiles(take, attributes) {
  const input = h("input", { type: "file", ...attributes, onchange: () => take([...input.files]) });
  input.click();
}

export function openAttachMenu(attach) {
  const recorded = (kind) => () => record(kind, (file) => attach([file]));
  const choice = (symbol, label, choose) =>
    h("button.tile", { onclick: () => (sheet.close(), choose()) }, icon(symbol), label);
  const sheet = openSheet(
    "Add to the message",
    h(
      "div.tiles",
      choice("file", "Files", () => pickFiles(attach, { multiple: true })),
      choice("camera", "Photo", recorded("photo")),
      choice("video", "Video", recorded("video")),
    ),
  );
}

/** Files that are dropped on the page, or pasted into it. */
export function acceptDrops(attach) {
  function take(event, { files }) {
    if (!files.length) return;
    event.preventDefault();
    attach([...files]);
  }
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => take(event, event.dataTransfer));
  // An office program copies text with a picture of it, and the text is what was meant.
  addEventListener("paste", (event) => event.clipboardData.getData("text") || take(event, event.clipboardData));
}
