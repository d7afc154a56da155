import { fill, h } from "../../lib/dom.js";
import { command } from "../commands.js";
import { live } from "../live.js";
import { about, button, card, field, form, row, rows } from "../widgets.js";
import { count, dotted } from "../words.js";

const EVERY_MS = 3000;

export default function () {
  const found = h("div", { "aria-live": "polite" });
  async function search({ query }) {
    const hits = await command("documents.search", { query });
    fill(found, rows(hits.map(({ citation, text }) => row({ title: citation, detail: text })), "Nothing matches."));
  }
  const add = ({ folder }) => command("documents.add", { folder }).then(() => "Added. omni reads it when it is idle.");
  return [
    card("Folders",
      about("omni reads these folders, and cites them when it answers. It never changes them."),
      live(() => command("documents.list"), (folders) => rows(folders.map(folderRow), "No folder is indexed."), EVERY_MS),
      form("Add", field("A folder on omni's machine", "folder", { placeholder: "~/Documents" }), add),
    ),
    card("Search", form("Search", field("Look for", "query", { type: "search" }), search, { keep: true }), found),
  ];
}

function folderRow({ path, files, problem, problems }) {
  const unread = problems.length > 0 &&
    h("details", h("summary", `${count(problems.length, "file")} not fully read`), h("ul.steps", problems.map((each) => h("li", dotted(each.file, each.problem)))));
  return row(
    { title: path, detail: count(files, "file"), problem, below: unread },
    button("Read", () => command("documents.reindex", { folder: path }).then(() => "Up to date."), { of: `${path} now` }),
    button("Remove", () => command("documents.remove", { folder: path }), { of: path, kind: "quiet", warning: "Its index is erased. The files are not touched." }),
  );
}
