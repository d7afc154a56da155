// The pieces that pages are made of. Another plugin's page may import them too.

import { h } from "../lib/dom.js";
import { act } from "./commands.js";
import { prose } from "./words.js";

/** `title` may be null, or a heading and then its buttons. */
export function card(title, ...content) {
  const [heading, ...actions] = [title].flat();
  return h("section.card", heading && h("div.card-title", h("h2", heading), h("div.actions", actions)), content);
}

export const about = (...text) => h("p.about", text);

export const empty = (text, ...more) => h("div.empty", h("p", text), more);

export const rows = (items, none) => (items.length ? h("ul.rows", items) : empty(none));

/** `key` tells the row apart from its neighbours, so that focus can stay in it. */
export function row({ key, title, badges, detail, problem, below }, ...actions) {
  const words = h("div.words",
    h("div.title", h("span", title), badges),
    detail && h("div.detail", detail),
    problem && h("div.reason", prose(problem)),
  );
  return h("li.row", { "data-key": key ?? title }, words, h("div.actions", actions), below && h("div.below", below));
}

/** `tone` is "good", "warn", "bad" or "plain". */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

/** `work` runs through `act`. With `warning`, the owner is asked first. `of` completes its name. */
export function button(text, work, { kind, of, warning } = {}) {
  const name = of ? `${text} ${of}` : text;
  let busy = false;
  async function onclick() {
    if (busy || (warning && !(await agreed(`${name}?`, warning, text)))) return;
    busy = true;
    await act(work);
    busy = false;
  }
  const attributes = { type: "button", "aria-label": of && name, onclick };
  return h(`button.button${kind ? `.${kind}` : ""}`, attributes, text);
}

export function agreed(question, warning, verb) {
  const answer = (value) => () => dialog.close(value);
  const dialog = h("dialog.question", { "aria-label": question },
    h("h2", question),
    h("p.muted", warning),
    h("div.actions",
      h("button.button", { onclick: answer(""), autofocus: true }, "Keep"),
      h("button.button.danger", { onclick: answer("yes") }, verb),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/** `work` gets the named fields' values. They are cleared only if it succeeds, and not if `keep`. */
export function form(verb, fields, work, { keep } = {}) {
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const values = Object.fromEntries(new FormData(element));
    if ((await act(() => work(values))) && !keep) element.reset();
    busy = false;
  }
  const element = h("form.form", { onsubmit }, fields, h("button.button.primary", verb));
  return element;
}

export function field(label, name, attributes = {}) {
  return labelled(label, h("input.field", { name, required: true, autocomplete: "off", ...attributes }));
}

export const labelled = (label, control) => h("label", h("span", label), control);

/** `choices` maps each value to its words. */
export function select(choices, chosen, attributes) {
  const option = ([value, words]) => h("option", { value, selected: value === chosen }, words);
  return h("select.field", attributes, Object.entries(choices).map(option));
}

/** A select that acts at once, and goes back if that fails. */
export function chooser(label, choices, chosen, work) {
  async function onchange({ target }) {
    if (!(await act(() => work(target.value)))) target.value = chosen;
  }
  return select(choices, chosen, { "aria-label": label, onchange });
}

/** A switch that acts at once. It goes back if that fails, or if `work` returns false. */
export function toggle(label, checked, work) {
  async function onchange({ target }) {
    let result;
    const worked = await act(async () => (result = await work(target.checked)));
    if (!worked || result === false) target.checked = checked;
  }
  return h("input.switch", { type: "checkbox", role: "switch", "aria-label": label, checked, onchange });
}

/** `fraction` may be null, when it is not known. */
export const progress = (label, fraction) => h("progress", { "aria-label": label, value: fraction });

export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
