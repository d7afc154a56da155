// What stands between the user and omni, for as long as it does.

import { whyUnavailable } from "../audio/devices.js";
import { speaker } from "../audio/speaker.js";
import { fill, h } from "../lib/dom.js";
import { icon, iconButton } from "../lib/icons.js";
import { server } from "./server.js";

const REVOKED = "This link has been revoked. Ask omni's owner for a new one.";

export function banners() {
  const link = h("div", { role: "status" });
  function update() {
    const text = server.refused ? REVOKED : server.problem;
    if (link.textContent !== (text ?? "")) fill(link, text && h("p.banner", icon("alert"), text));
  }
  server.addEventListener("change", update);
  update();
  const dismiss = iconButton("close", "Dismiss", () => microphone.remove());
  const microphone = whyUnavailable() && h("p.banner", icon("muted"), h("span", whyUnavailable()), dismiss);
  return h("div.banners", soundButton(), link, microphone);
}

/** Shown while the browser refuses to play a reply. */
export function soundButton(signal) {
  const attributes = { hidden: !speaker.blocked, onclick: () => speaker.unlock() };
  const button = h("button.button.primary.sound", attributes, icon("speaker"), "Tap to hear the reply");
  speaker.addEventListener("change", () => (button.hidden = !speaker.blocked), { signal });
  return button;
}
