import { h } from "../../lib/dom.js";
import { command } from "../commands.js";
import { live } from "../live.js";
import { badge, button, card, field, form, row, rows } from "../widgets.js";
import { count, dotted, spaced, when } from "../words.js";

const EVERY_MS = 2000;
const TONES = { completed: "good", running: "warn", blocked: "bad" };

export default function () {
  const opened = new Set();

  async function load() {
    const tasks = (await command("tasks.list")).reverse();
    for (const task of tasks) if (opened.has(task.task_id)) task.steps = await command("tasks.steps", { id: task.task_id });
    return tasks;
  }

  function taskRow({ task_id: id, objective, status, asking, principal, created_at, round, current_stage, result, error, steps }) {
    const open = !["completed", "cancelled"].includes(status);
    const guide = ({ guidance }) => command("tasks.guide", { id, guidance });
    return row(
      {
        key: id,
        title: objective,
        badges: asking ? h("a.badge.warn", { href: "#/tools" }, "Needs your yes") : badge(spaced(status), TONES[status]),
        detail: [dotted(when(created_at), `for ${principal}`, round && count(round, "step"), current_stage), result && h("p.result", result)],
        problem: error,
        below: steps && [
          h("ol.steps", steps.map((step) => h("li", step))),
          open && form("Send", field("Tell it what to do differently", "guidance"), guide),
        ],
      },
      button(steps ? "Less" : "More", () => opened.delete(id) || opened.add(id), { kind: "quiet", of: `about ${objective}` }),
      open && button("Stop", () => command("tasks.cancel", { id }).then(() => "Stopped."), { of: objective, warning: "What it has done is not undone." }),
    );
  }

  const erase = async () => `Erased ${count(await command("tasks.clear"), "task")}.`;
  const clear = button("Erase ended", erase, { kind: "quiet", of: "tasks", warning: "Their receipts are erased with them, and so are blocked tasks." });
  const start = ({ objective }) => command("tasks.add", { objective }).then(() => "Started.");
  return [
    card(["Background tasks", clear], live(load, (tasks) => rows(tasks.map(taskRow), "There are no tasks."), EVERY_MS)),
    card("Start one", form("Start", field("What should omni do?", "objective"), start)),
  ];
}
