// What is true of omni as a whole: out of reach, reloading, rolled back, or waiting for a reload.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { command, events, reloadBy } from "./commands.js";
import { live } from "./live.js";
import { button } from "./widgets.js";
import { prose } from "./words.js";

const EVERY_MS = 1500;

/** `restarted` is called each time that omni has come back from a reload. */
export function banner(restarted) {
  let starts;
  let reloadingAfter = -1;
  let pending = false;
  let dismissed; // the start whose roll-back has been read
  let stale = true; // reading the profile costs more than a status, so it is done only on a change
  events.addEventListener("changed", () => (stale = true));
  events.addEventListener("reloading", ({ detail }) => (reloadingAfter = detail));

  async function load() {
    try {
      const status = await command("status");
      if (status.starts <= reloadingAfter) return { busy: true };
      reloadingAfter = -1;
      if (starts !== undefined && starts !== status.starts) {
        stale = true;
        restarted();
      }
      starts = status.starts;
      if (stale) {
        ({ pending } = await command("settings.get"));
        stale = false;
      }
      return { undone: dismissed !== starts && status.problem, pending };
    } catch (error) {
      return reloadingAfter < 0 ? { problem: error.message } : { busy: true };
    }
  }

  const note = (kind, picture, ...content) => h(`div.note.${kind}`, icon(picture), content);
  const draw = ({ busy, problem, undone, pending }) => [
    busy && note("busy", "retry", h("p", "Reloading. Calls end, and the models load again.")),
    problem && note("bad", "alert", h("p", prose(problem))),
    undone && note("bad", "alert", h("p", prose(undone)), button("Dismiss", () => (dismissed = starts))),
    pending &&
      note("busy", "check", h("p", "Saved. It applies once omni reloads."), button("Reload now", () => reloadBy("reload"), { kind: "primary" })),
  ];
  return h("div.banner", { role: "status" }, live(load, draw, EVERY_MS));
}
