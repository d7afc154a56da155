// What a visitor with no good token sees. An installed app on an iPhone starts here, since it
// shares no storage with Safari.

import { orb } from "../audio/orb.js";
import { hasToken, useToken } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { keepInTouch, server } from "./server.js";

const REFUSED = "That link is wrong, or has been revoked. Ask omni's owner for a new one.";

/** Resolves once omni has accepted a token. */
export function unlock() {
  const problem = h("p.problem", { role: "alert" }, hasToken() && REFUSED);
  const field = h("input.field", {
    type: "password",
    required: true,
    autocomplete: "off",
    placeholder: "Paste the link or token",
    "aria-label": "Link or token",
  });
  return new Promise((resolve) => {
    async function onsubmit(event) {
      event.preventDefault();
      useToken(field.value);
      await keepInTouch();
      if (server.problem) fill(problem, server.refused ? REFUSED : server.problem);
      else resolve();
    }
    const advice = ["Open the link that ", h("code", "omni run"), " prints, or paste it here."];
    const form = h("form", { onsubmit }, field, h("button.button.primary", "Unlock"));
    const page = h("div.welcome", orb(), h("h1", "This omni is private"), h("p.muted", advice), form, problem);
    fill(document.body, h("main.locked", page));
  });
}
