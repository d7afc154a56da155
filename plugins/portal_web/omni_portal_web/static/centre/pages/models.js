import { command, reloadBy } from "../commands.js";
import { live } from "../live.js";
import { about, badge, button, card, field, form, labelled, progress, row, rows, select } from "../widgets.js";
import { dotted, size, spaced } from "../words.js";

const EVERY_MS = 1000;
const ROLES = { language: "Language", comprehension: "Hearing", speech: "Speech" };
const BADGES = { active: ["In use", "good"], ready: ["Downloaded"], paused: ["Paused", "warn"] };

export default async function () {
  const load = () => command("models.list");
  const plugins = [...new Set((await load()).map((model) => model.plugin))].filter(Boolean);
  const draw = (models) =>
    [...plugins, ""].map((plugin) => {
      const theirs = models.filter((model) => model.plugin === plugin);
      const title = plugin ? dotted(ROLES[theirs[0]?.role] ?? spaced(theirs[0]?.role ?? ""), plugin) : "Also on this machine";
      return theirs.length > 0 && card(title, rows(theirs.map(modelRow)));
    });
  return [
    about(plugins.length
      ? "Activating a model reloads omni. If it cannot start, omni goes back to the one before."
      : "This profile's models are not on this machine, so there are none to choose here."),
    live(load, draw, EVERY_MS),
    plugins.length > 0 && another(plugins),
  ];
}

function modelRow({ name, plugin, state, size: bytes, needs_gib, unfit, error, doing, fraction }) {
  const action = (text, work, options) => button(text, work, { of: name, ...options });
  const fetch = () => command("models.download", { plugin, name });
  const remove = async () => `Freed ${size(await command("models.delete", { name }))}.`;
  const offers = {
    absent: () => action("Download", fetch),
    paused: () => action("Resume", fetch),
    downloading: () => action("Pause", () => command("models.pause", { name })),
    ready: () => action("Activate", () => reloadBy("models.activate", { plugin, name }), { kind: "primary" }),
  };
  const moving = state === "downloading";
  const step = moving && `${doing || "Starting"}${fraction === null ? "" : ` ${Math.round(100 * fraction)}%`}`;
  return row(
    {
      key: `${plugin} ${name}`,
      title: name,
      badges: [state in BADGES && badge(...BADGES[state]), unfit && badge("Cannot run here")],
      detail: dotted(step, bytes && `${size(bytes)} on disk`, needs_gib && !unfit && `needs about ${needs_gib} GiB`),
      problem: error || unfit,
      below: moving && progress(`Download of ${name}`, fraction),
    },
    plugin && !unfit && offers[state]?.(),
    bytes > 0 && ["ready", "paused"].includes(state) &&
      action("Delete", remove, { kind: "quiet", warning: "It would have to be downloaded again. Files of your own are never deleted." }),
  );
}

function another(plugins) {
  const which = labelled("For", select(Object.fromEntries(plugins.map((name) => [name, name])), plugins[0], { name: "plugin" }));
  const reference = field("Model", "name", { placeholder: "owner/repository, a path, or an Ollama tag" });
  return card("Another model", form("Download", [which, reference], ({ plugin, name }) => command("models.download", { plugin, name: name.trim() })));
}
