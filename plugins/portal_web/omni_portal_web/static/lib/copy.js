// A button that copies text.

import { fill } from "./dom.js";
import { icon, iconButton } from "./icons.js";

const TICK_MS = 1500;

/** Null over plain HTTP, where pages have no clipboard. */
export function copyButton(label, text) {
  if (!navigator.clipboard) return null;
  const button = iconButton("copy", label, copy, ".quiet.copy");
  async function copy() {
    await navigator.clipboard.writeText(text());
    fill(button, icon("check"));
    setTimeout(() => fill(button, icon("copy")), TICK_MS);
  }
  return button;
}
