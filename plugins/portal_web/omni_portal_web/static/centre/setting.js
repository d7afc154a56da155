// One of the profile's settings as a row, which saves as soon as it is changed.

import { h } from "../lib/dom.js";
import { act, command, save } from "./commands.js";
import { button, chooser, row, toggle } from "./widgets.js";
import { spaced, visibleJson } from "./words.js";

const LONG_TEXT = 40;
const UNITS = { s: "seconds", gib: "GiB", mb: "MiB", db: "dB" };

/** The saved settings, by dotted key. */
export async function loadSettings() {
  const { settings } = await command("settings.get");
  return new Map(settings.map((each) => [each.key.join("."), each]));
}

/** Null for a setting that this profile does not have. `choices` gives words for its values. */
export function settingRow(setting, { title, detail, choices } = {}) {
  if (!setting) return null;
  const { key, own, kind, value } = setting;
  title ??= spaced(key.at(-1)).replace(/ (s|gib|mb|db)$/, (_, unit) => ` (${UNITS[unit]})`);
  const reset = own && kind !== "table" && button("Reset", () => save(key, null), { kind: "quiet", of: title });
  const words = { key: key.join("."), title, detail };
  if (kind === "table") {
    const below = Object.keys(value ?? {}).length > 0 && h("pre", visibleJson(value));
    return row({ ...words, detail: "A table: edit it in the profile's file.", below });
  }
  const control = controlFor(setting, title, choices);
  return control.tagName === "TEXTAREA" ? row({ ...words, below: control }, reset) : row(words, reset, control);
}

function controlFor({ key, kind, value, choices }, label, words) {
  const keep = (chosen) => save(key, chosen);
  if (kind === "switch" && value !== null) return toggle(label, value, keep);
  if (kind === "switch") return chooser(label, { "": "Automatic", true: "On", false: "Off" }, "", (on) => keep(on ? on === "true" : null));
  if (kind === "choice") {
    const named = words ?? Object.fromEntries(choices.map((choice) => [choice, choice]));
    return chooser(label, value === null ? { "": "Not set", ...named } : named, value ?? "", (chosen) => keep(chosen || null));
  }
  const typed = (read) => ({
    "aria-label": label,
    placeholder: kind === "list" ? "One on each line" : "Not set",
    onchange: ({ target }) => target.reportValidity() && act(() => keep(read(target.value))),
  });
  if (kind === "list") {
    const items = [value ?? []].flat();
    const read = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
    return h("textarea.field", { ...typed(read), rows: Math.max(1, items.length) }, items.join("\n"));
  }
  if (kind !== "text") {
    const read = (text) => (text === "" ? null : Number(text));
    return h("input.field.number", { ...typed(read), type: "number", step: kind === "whole" ? 1 : "any", value });
  }
  const long = value?.length > LONG_TEXT || value?.includes?.("\n");
  return long ? h("textarea.field", { ...typed(String), rows: 2 }, value) : h("input.field", { ...typed(String), value });
}
