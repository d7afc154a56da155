// A part of a page that keeps itself up to date, without disturbing whoever is using it.

import { fill, h } from "../lib/dom.js";
import { events } from "./commands.js";

const CONTAINERS = new Set(["DIV", "SECTION", "UL", "LI", "DETAILS", "SUMMARY", "LABEL"]);
const CONTROLS = "button:enabled, input, select, textarea, summary, a";

/** Shows `draw(await load())`, again after each action and, if given, every `everyMs`. */
export function live(load, draw, everyMs) {
  const region = h("div.live");
  let asked = 0;
  let shown = false;
  let timer;

  async function refresh() {
    if (asked && !region.isConnected) return events.removeEventListener("changed", refresh);
    clearTimeout(timer);
    const mine = ++asked;
    try {
      if (!shown || !document.hidden) {
        const data = await load();
        if (mine === asked) update(region, h("div.live", draw(data)));
        shown = true;
      }
    } catch (error) {
      // The banner says when omni is out of reach, and what is drawn is still worth seeing.
      if (!shown || error.status !== 0) fill(region, h("p.note.bad", { role: "alert" }, error.message));
    }
    if (everyMs && mine === asked) timer = setTimeout(refresh, everyMs);
  }

  events.addEventListener("changed", refresh);
  refresh();
  return region;
}

function update(region, wanted) {
  const focused = region.contains(document.activeElement) && document.activeElement;
  const key = focused && focused.closest("[data-key]")?.dataset.key;
  patch(region, wanted);
  if (!focused || focused.isConnected) return;
  const row = [...region.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  (row?.querySelector(focused.tagName) ?? row?.querySelector(CONTROLS) ?? document.querySelector("h1")).focus({
    preventScroll: true,
  });
}

// What has not changed stays, with its focus, its selection and whatever is being typed into it.
// It keeps its handlers too, so one must not rely on data that its element does not show.
function patch(old, wanted) {
  if (old.tagName === "DETAILS" && wanted.tagName === "DETAILS") wanted.open = old.open;
  if (old.isEqualNode(wanted)) return;
  if (!CONTAINERS.has(old.tagName) || !old.cloneNode().isEqualNode(wanted.cloneNode())) {
    return old.replaceWith(wanted);
  }
  const [have, want] = [[...old.childNodes], [...wanted.childNodes]];
  want.forEach((child, at) => (have[at] ? patch(have[at], child) : old.append(child)));
  for (const extra of have.slice(want.length)) extra.remove();
}
