import { h } from "../../lib/dom.js";
import { command, save } from "../commands.js";
import { live } from "../live.js";
import { loadSettings, settingRow } from "../setting.js";
import { about, badge, button, card, chooser, row, rows } from "../widgets.js";
import { spaced, visibleJson } from "../words.js";

const EVERY_MS = 1000;
const RULES = { allow: "Allow", confirm: "Ask first", deny: "Never" };
const TONES = { write: "warn", dangerous: "bad", computer_use: "bad" };
const CLASSES = {
  read: "Tools that only look things up",
  write: "Tools that change something",
  dangerous: "Tools that could do lasting harm",
  computer_use: "Tools that act on the computer as you would",
};

export default function () {
  const waiting = (requests) => requests.length > 0 && card("Waiting for you", rows(requests.map(requestRow)));
  const draw = ([settings, tools]) => [
    card("By class",
      about("These apply at once. After untrusted text, a tool that acts asks first even if it is allowed."),
      rows(Object.entries(CLASSES).map(([name, detail]) => settingRow(settings.get(`tools.${name}`), { detail, choices: RULES }))),
    ),
    card("By tool", rows(tools.map((tool) => toolRow(tool, settings.get("tools.rules").value)), "This profile has no tools.")),
  ];
  return [
    live(() => command("tools.pending"), waiting, EVERY_MS),
    live(() => Promise.all([loadSettings(), command("tools.list")]), draw),
  ];
}

function requestRow({ id, name, principal, reason, arguments: values }) {
  const answer = (approve) => () => command("tools.answer", { id, approve });
  return row(
    { key: id, title: name, detail: `Asked by ${principal}. ${reason}`, below: h("pre", visibleJson(values)) },
    button("Deny", answer(false), { of: name }),
    button("Allow", answer(true), { of: name, kind: "primary" }),
  );
}

function toolRow({ name, effect, rule, description }, rules) {
  const own = Object.hasOwn(rules, name) ? rules[name] : "";
  const choices = { "": own ? "Default" : `Default (${(RULES[rule] ?? rule).toLowerCase()})`, ...RULES };
  return row(
    { title: name, badges: badge(spaced(effect), TONES[effect]), detail: description.split(/(?<=\.)\s/)[0] },
    chooser(`Permission for ${name}`, choices, own, (chosen) => save(["tools", "rules", name], chosen || null)),
  );
}
