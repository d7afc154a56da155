// The wait for each recent spoken reply, split into its stages.

import { h } from "../lib/dom.js";
import { empty } from "./widgets.js";
import { count } from "./words.js";

const TURNS = 30;
// A reply is drafted while the turn may still go on, so its end is often the last thing awaited.
const STAGES = {
  pause: "Noticing the pause",
  transcript: "Transcript",
  first_token: "First token",
  first_audio: "First audio",
  turn_over: "End of turn",
  audible: "Playback",
};

export function latencyChart(timings) {
  const turns = timings.slice(-TURNS).map(shares);
  if (!turns.length) return empty("No spoken turns yet. Talk to omni, and each one appears here.");
  const waits = turns.map(sum);
  const top = Math.ceil(Math.max(...waits, 1) / 500) * 500;
  const summary = `Median ${ms(median(waits))} over ${count(turns.length, "turn")}; latest ${ms(waits.at(-1))}`;
  const column = (turn, at) =>
    h("div.column", { title: ms(waits[at]), style: { height: `${(100 * waits[at]) / top}%` } },
      turn.map((took, stage) => h(`i.tone-${stage}`, { style: { "flex-grow": took } })),
    );
  const key = (name, stage) =>
    h("li", h(`i.tone-${stage}`), h("span", name), h("b", ms(median(turns.map((turn) => turn[stage])))));
  return [
    h("p.about", `${summary}. From the end of speech to the first audible word.`),
    h("div.chart", { role: "img", "aria-label": summary },
      h("div.axis", [top, top / 2, 0].map((value) => h("span", ms(value)))),
      h("div.columns", turns.map(column)),
    ),
    h("ul.legend", { "aria-label": "Median of each stage" }, Object.values(STAGES).map(key)),
  ];
}

/** What each stage added to the wait. One that was hidden behind another added nothing. */
function shares(timing) {
  let reached = 0;
  return Object.keys(STAGES).map((stage) => {
    const before = reached;
    reached = Math.max(reached, 1000 * Math.min(timing[stage] ?? 0, timing.audible ?? Infinity));
    return reached - before;
  });
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const ms = (value) => `${Math.round(value)} ms`;

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
