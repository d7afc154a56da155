// The control centre's frame: who may enter, the menu, and which page shows.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { drawn, icon } from "../lib/icons.js";
import { banner } from "./banner.js";
import { command } from "./commands.js";
import { PAGES } from "./pages.js";
import { card, empty } from "./widgets.js";

const PAGE_ICON = "M4.5 6.5a2 2 0 0 1 2-2h11a2 2 0 0 1 2 2v11a2 2 0 0 1-2 2h-11a2 2 0 0 1-2-2zM4.5 9.5h15";
const REFUSALS = {
  401: "This browser has no link to omni, or it is wrong or revoked.",
  403: "This link can talk to omni, but not run it.",
};

try {
  const added = await api("/centre/pages");
  enter([...PAGES, ...added]);
} catch (error) {
  refuse(error);
}

function refuse({ status, message }) {
  const advice = ["On omni's machine, ", h("code", "omni link centre"), " prints the owner's link."];
  fill(
    document.body,
    h("main.refusal",
      icon("lock"),
      h("h1", status in REFUSALS ? "Only for the owner" : "The control centre cannot open"),
      h("p", REFUSALS[status] ?? message),
      status in REFUSALS && h("p.muted", advice),
      h("a.button.primary", { href: "/" }, "Talk to omni"),
    ),
  );
}

function enter(pages) {
  const links = pages.map((page) =>
    h("a", { href: `#/${page.name}` }, page.icon?.() ?? drawn(PAGE_ICON), page.title),
  );
  const title = h("h1", { tabindex: -1 });
  const content = h("div.page");
  const current = () => pages.find((page) => location.hash === `#/${page.name}`) ?? pages[0];

  async function show() {
    const page = current();
    links.forEach((link, at) => link.setAttribute("aria-current", pages[at] === page && "page"));
    links[pages.indexOf(page)].scrollIntoView({ block: "nearest", inline: "center" });
    document.title = `${page.title} · omni`;
    fill(title, page.title);
    fill(content);
    const made = await make(page);
    if (page === current()) fill(content, made);
  }

  const home = h("a.button.quiet.home", { href: "/" }, icon("back"), "Chat");
  fill(
    document.body,
    h("header.side", h("div.top", h("span.brand", "omni"), home), h("nav", { "aria-label": "Control centre" }, links)),
    h("main", banner(show), title, content),
  );
  addEventListener("hashchange", () => {
    show();
    title.focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  show();
}

async function make(page) {
  try {
    if (page.needs && !(await command("status")).commands.includes(page.needs.command)) {
      const reason = `This profile does not run the ${page.needs.plugin} plugin, which this page needs.`;
      return card(null, empty(reason, h("a.button", { href: "#/plugins" }, "Open plugins")));
    }
    return await (await import(page.module)).default();
  } catch (error) {
    return card(null, empty(`This page cannot be shown. ${error.message}`));
  }
}
