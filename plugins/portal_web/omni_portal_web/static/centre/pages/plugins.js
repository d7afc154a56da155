import { h } from "../../lib/dom.js";
import { command, events, save } from "../commands.js";
import { live } from "../live.js";
import { about, agreed, badge, button, card, row, rows, toggle } from "../widgets.js";

const SERVE_THIS_PAGE = ["api_http", "portal_web"];

export default async function () {
  const verdicts = new Map();
  const load = () => command("plugins.list");

  async function check(name) {
    verdicts.set(name, await command("plugins.check", { name }));
    return verdicts.get(name);
  }

  async function turn({ name, running }, on) {
    if (on && !running && !(await check(name)).ok) return false;
    const warning = "This page goes with it. To get it back, you would edit the profile's file.";
    if (!on && SERVE_THIS_PAGE.includes(name) && !(await agreed(`Turn off ${name}?`, warning, "Turn off"))) return false;
    return save(["plugins", name, "enabled"], on);
  }

  function pluginRow(plugin) {
    const { name, summary, enabled, running } = plugin;
    const verdict = verdicts.get(name);
    const faulty = verdict?.ok === false;
    return row(
      {
        title: name,
        badges: [
          enabled !== running && badge(enabled ? "On after a reload" : "Off after a reload", "warn"),
          faulty && badge(running ? "Problem" : "Cannot run here", running ? "bad" : "plain"),
          verdict?.ok && !running && badge("No fault found", "good"),
        ],
        detail: [summary, verdict?.ok && verdict.detail && h("div", h("code", verdict.detail))],
        problem: faulty && verdict.detail,
      },
      !running && button("Check", () => check(name), { kind: "quiet", of: name }),
      toggle(name, enabled, (on) => turn(plugin, on)),
    );
  }

  const draw = (plugins) => [
    card("Running", rows(plugins.filter((each) => each.running).map(pluginRow))),
    card("Installed, but off",
      about("None of these is loaded until you check it or turn it on."),
      rows(plugins.filter((each) => !each.running).map(pluginRow), "There are none."),
    ),
  ];
  const running = (await load()).filter((each) => each.running);
  Promise.allSettled(running.map(({ name }) => check(name))).then(() => events.dispatchEvent(new Event("changed")));
  return live(load, draw);
}
