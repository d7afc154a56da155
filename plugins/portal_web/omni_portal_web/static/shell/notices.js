// A passing message about something that the user has just tried.

import { h } from "../lib/dom.js";
import { icon, iconButton } from "../lib/icons.js";

const SHOWN_MS = 10_000;

let shown;

export function notify(text) {
  shown?.remove();
  const dismiss = () => notice.remove();
  const close = iconButton("close", "Dismiss", dismiss);
  const notice = h("div.notice", { role: "alert" }, icon("alert"), h("span", text), close);
  // Nothing outside an open dialog can be seen or reached.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(notice);
  shown = notice;
  setTimeout(dismiss, SHOWN_MS);
}
