import { h } from "../../lib/dom.js";
import { command } from "../commands.js";
import { live } from "../live.js";
import { loadSettings, settingRow } from "../setting.js";
import { button, card, row, rows } from "../widgets.js";
import { size } from "../words.js";

const CORE = {
  "log.content": { title: "Write what is said to the log", detail: "Otherwise it has only timings and warnings." },
  "assistant.history_minutes": { title: "Minutes that the model keeps an exchange in view" },
};

export default function () {
  const draw = (settings) =>
    rows([
      ...[...settings.values()].filter((each) => each.question).map((each) => settingRow(each, { title: each.question })),
      ...Object.entries(CORE).map(([key, words]) => settingRow(settings.get(key), words)),
    ]);
  const open = (page, what) => h("a.button.quiet", { href: page, "aria-label": `Open ${what}` }, "Open");
  const eraseLogs = async () => `Erased ${size(await command("logs.erase"))} of logs.`;
  return [
    card("What omni may keep", live(loadSettings, draw)),
    card("What is kept, and for how long",
      rows([
        row({ title: "Chats", detail: "In each browser, for 30 days. Trash erases them there, and on omni's machine." }, open("/", "the chat")),
        row({ title: "Memories and transcripts", detail: "Until they are forgotten." }, open("#/memory", "memory")),
        row({ title: "The index of your documents", detail: "Until its folder is removed." }, open("#/documents", "documents")),
        row({ title: "Tasks and their receipts", detail: "The latest ones, until they are erased." }, open("#/tasks", "tasks")),
        row({ title: "The audit of tool calls", detail: "The last 10 MB of each kind, with no argument or result." }, open("#/audit", "the audit")),
        row(
          { title: "Logs", detail: "omni's own, and those of its engines." },
          button("Erase", eraseLogs, { of: "the logs", kind: "danger", warning: "This cannot be undone." }),
        ),
      ]),
    ),
  ];
}
