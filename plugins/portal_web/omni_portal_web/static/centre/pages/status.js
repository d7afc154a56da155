import { api } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { command, reloadBy } from "../commands.js";
import { latencyChart } from "../latency.js";
import { live } from "../live.js";
import { about, badge, button, card, row, rows } from "../widgets.js";
import { count, dotted, duration, prose, size, spaced } from "../words.js";

const EVERY_MS = 2000;

export default function () {
  const load = () => Promise.all([command("status"), command("resources"), api("/api/activity")]);
  const draw = ([status, resources, requests]) => [
    h("div.tiles", state(status), queue(resources, requests), gpu(resources)),
    card("Reply time", latencyChart(status.timings)),
    memory(resources),
  ];
  const reload = button("Reload", () => reloadBy("reload"));
  return [
    live(load, draw, EVERY_MS),
    card("Capabilities", live(() => command("capabilities"), (all) => rows(all.map(capability)))),
    card(["Profile", reload], about("A reload reads the profile again, and ends any call. If omni cannot start with it, it goes back to these settings.")),
  ];
}

const tile = (name, figure, ...detail) => h("section.card.tile", h("h2", name), h("p.figure", figure), detail.map((line) => line && h("p.detail", line)));

function state({ ready, profile, uptime_s, calls }) {
  const figure = [h(ready ? "i.dot.good" : "i.dot.warn"), ready ? "Ready" : "Not ready"];
  const each = calls.map((call) => `${spaced(call.source)}: ${call.state}`);
  return tile("omni", figure, `${profile} profile, up ${duration(uptime_s)}`, dotted(...each));
}

function queue({ queue: steps }, { running, waiting, calls }) {
  const lanes = Object.entries(steps).map(([lane, number]) => number && `${number} ${lane}`);
  const computing = dotted(...lanes);
  const figure = running || waiting ? `${running} running` : computing ? "Working" : "Idle";
  return tile("Queue", figure, `${count(waiting, "request")} waiting, ${count(calls, "call")}`, computing && `Steps: ${computing}`);
}

function gpu({ gpu: found }) {
  if (!found) return tile("GPU", "Not in use", "The reason is under Capabilities.");
  return tile("GPU", `${size(found.free)} free`, `of ${size(found.total)}`, found.name);
}

function memory({ total, available, floor, processes }) {
  const ours = processes.reduce((bytes, process) => bytes + process.bytes, 0);
  const others = { name: "Other programs", bytes: Math.max(0, total - available - ours), tone: "rest" };
  const parts = [...processes.map((process, at) => ({ ...process, tone: at % 6 })), others];
  const budget = floor ? ` Below ${size(floor)}, new work is refused.` : "";
  return card("Memory budget",
    about(`omni holds ${size(ours)}, and ${size(available)} of ${size(total)} is available.${budget}`),
    h("div.stack", { "aria-hidden": true }, parts.map(({ bytes, tone }) => h(`i.tone-${tone}`, { style: { width: `${(100 * bytes) / total}%` } }))),
    h("ul.legend", parts.map(({ name, bytes, tone }) => h("li", h(`i.tone-${tone}`), h("span", name), h("b", bytes ? size(bytes) : "unloaded")))),
  );
}

function capability({ name, available, detail }) {
  return row({ title: name, detail: prose(detail) }, available ? badge("Available", "good") : badge("Unavailable"));
}
