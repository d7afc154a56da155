// The conversation on screen.

import { orb } from "../audio/orb.js";
import { h } from "../lib/dom.js";
import { resume } from "./asking.js";
import { changes, turns } from "./conversation.js";
import { turnView } from "./turn-view.js";

const NEAR_END_PX = 80;
const SUGGESTIONS = ["Why is the sky blue?", "Plan a quick dinner", "Write a haiku about rain"];

export function thread(suggest) {
  const welcome = h(
    "div.welcome",
    orb(),
    h("h2", "How can I help?"),
    h("p.muted", "Type, or start a call and just talk."),
    h("div.suggestions", SUGGESTIONS.map((text) => h("button.button", { onclick: () => suggest(text) }, text))),
  );
  const log = h("div.thread", { role: "log", "aria-label": "Conversation" });
  const main = h("main", { tabindex: 0, "aria-label": "Messages" }, welcome, log);
  const views = new Map();
  const stale = new Set(turns.values());
  let following = true; // the newest words, unless the user has scrolled away from them

  function draw() {
    for (const turn of stale) {
      if (!turns.has(turn.id)) {
        views.get(turn.id)?.element.remove();
        views.delete(turn.id);
        continue;
      }
      if (!views.has(turn.id)) {
        views.set(turn.id, turnView(turn));
        log.append(views.get(turn.id).element);
        following = true;
      }
      views.get(turn.id).update();
    }
    stale.clear();
    [welcome.hidden, log.hidden] = [turns.size > 0, turns.size === 0];
  }

  changes.addEventListener("turn", ({ detail }) => {
    if (!stale.size) requestAnimationFrame(draw);
    stale.add(detail);
  });
  let lastTop = 0;
  main.addEventListener("scroll", () => {
    const nearEnd = main.scrollHeight - main.scrollTop - main.clientHeight < NEAR_END_PX;
    following = nearEnd || (following && main.scrollTop >= lastTop);
    lastTop = main.scrollTop;
  });
  const sizes = new ResizeObserver(() => following && turns.size && (main.scrollTop = main.scrollHeight));
  for (const element of [main, log]) sizes.observe(element);
  // Whoever opens a fold wants to read it, and not to be carried past it.
  log.addEventListener("click", ({ target }) => target.closest("summary") && (following = false));
  draw();
  resume();
  return main;
}
