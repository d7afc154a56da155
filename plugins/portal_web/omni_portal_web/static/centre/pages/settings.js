import { h } from "../../lib/dom.js";
import { icon } from "../../lib/icons.js";
import { command } from "../commands.js";
import { live } from "../live.js";
import { settingRow } from "../setting.js";
import { about, badge, rows } from "../widgets.js";

export default function () {
  function draw({ file, settings }) {
    const tables = Map.groupBy(settings, ({ key }) => key.slice(0, -1).join("."));
    const ofPlugin = (name) => name.startsWith("plugins.");
    const sorted = [...tables].sort(([a], [b]) => ofPlugin(a) - ofPlugin(b) || a.localeCompare(b));
    return [about("Saved in ", h("code", file), ". Your comments and other settings there are kept."), sorted.map(table)];
  }
  return live(() => command("settings.get"), draw);
}

function table([name, settings]) {
  const changed = settings.filter((each) => each.own).length;
  return h("details.card.fold",
    h("summary", h("h2", name), changed > 0 && badge(`${changed} set by you`), icon("chevron")),
    rows(settings.map((each) => settingRow(each))),
  );
}
