// Markdown as elements. As text streams in, only the blocks that changed are built again.

import { copyButton } from "../lib/copy.js";
import { h } from "../lib/dom.js";
import { blocks } from "./blocks.js";
import { inline } from "./inline.js";

const builtFrom = new WeakMap();

export function showMarkdown(container, text) {
  const found = blocks(text);
  found.forEach((block, index) => {
    const [old, source] = [container.children[index], JSON.stringify(block)];
    if (old && builtFrom.get(old) === source) return;
    const element = build(block);
    builtFrom.set(element, source);
    if (old) old.replaceWith(element);
    else container.append(element);
  });
  while (container.children.length > found.length) container.lastChild.remove();
}

const build = (block) => BUILDERS[block.kind](block);

const BUILDERS = {
  paragraph: ({ text }) => h("p", inline(text)),
  heading: ({ level, text }) => h(`h${Math.min(level + 1, 4)}`, inline(text)),
  rule: () => h("hr"),
  quote: (quote) => h("blockquote", quote.blocks.map(build)),
  list: ({ start, items }) =>
    h(start ? "ol" : "ul", { start }, items.map((item) => h("li", item.map(build)))),
  code: ({ language, text }) =>
    h(
      "div.code",
      h("div.code-bar", h("span", language || "code"), copyButton("Copy code", () => text)),
      h("pre", { tabindex: 0 }, h("code", text)),
    ),
  table({ head, align, rows }) {
    const row = (tag) => (cells) =>
      h("tr", cells.map((cell, n) => h(tag, { style: { "text-align": align[n] } }, inline(cell))));
    const table = h("table", h("thead", row("th")(head)), h("tbody", rows.map(row("td"))));
    return h("div.table", { tabindex: 0 }, table);
  },
};
