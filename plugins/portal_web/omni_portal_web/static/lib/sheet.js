// A modal dialog that lives only while it is open. On a phone it rises from the bottom.

import { h } from "./dom.js";
import { iconButton } from "./icons.js";

export function openSheet(title, ...content) {
  const close = () => sheet.close();
  const heading = h("div.sheet-title", h("h2", title), iconButton("close", "Close", close));
  const sheet = h("dialog.sheet", { "aria-label": title }, h("div", heading, content));
  sheet.addEventListener("click", ({ target }) => target === sheet && close()); // the backdrop
  return showModal(sheet);
}

export function showModal(dialog) {
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
