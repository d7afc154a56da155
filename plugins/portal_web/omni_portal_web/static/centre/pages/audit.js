import { command } from "../commands.js";
import { live } from "../live.js";
import { about, badge, button, card, download, row, rows } from "../widgets.js";
import { dotted, spaced, when } from "../words.js";

const EVERY_MS = 3000;
const TONES = { ok: "good", started: "plain" };

export default function () {
  const save = async () => download("omni-audit.jsonl", await command("audit.export"), "application/jsonl");
  const erase = () => command("audit.erase").then(() => "The audit is erased.");
  return card(
    ["Tool calls", button("Export", save, { of: "the audit" }), button("Erase", erase, { of: "the audit", kind: "danger", warning: "This cannot be undone." })],
    about("Who called which tool, and how it ended. Arguments and results are never recorded. The export has all that is kept."),
    live(() => command("audit.recent"), (calls) => rows(calls.map(callRow), "No tool call is on record."), EVERY_MS),
  );
}

function callRow({ call, time, tool, principal, task, tainted, confirmation, outcome, elapsed_ms }) {
  const detail = dotted(when(time), `by ${principal}`, task && "in a task", tainted && "after untrusted text", confirmation, `${elapsed_ms} ms`);
  return row({ key: call, title: tool ?? "An unknown tool", detail }, badge(outcome === "ok" ? "Done" : spaced(outcome), TONES[outcome] ?? "bad"));
}
