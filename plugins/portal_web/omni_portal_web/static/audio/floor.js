// While this page listens or speaks on omni's own machine, omni's own microphone stands aside.

import { request } from "../lib/api.js";
import { server } from "../shell/server.js";

const SAME_MACHINE = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
const LINGER_MS = 1500; // over the gaps between sentences, and the room's echo

const reasons = new Set();
let held = null;
let leaving;

export function holdFloor(reason, wanted) {
  if (wanted === reasons.has(reason)) return;
  reasons[wanted ? "add" : "delete"](reason);
  clearTimeout(leaving);
  if (!reasons.size) leaving = setTimeout(leave, LINGER_MS);
  else if (!held && SAME_MACHINE && server.about.owner) take();
}

function take() {
  held = new AbortController();
  // Reading keeps the request open. If omni is out of reach, the banner says so.
  request("/portal/floor", { method: "POST", signal: held.signal })
    .then((response) => response.text())
    .catch(() => {});
}

function leave() {
  held?.abort();
  held = null;
}
