// Emphasis, code and links within a line. HTML is not recognised, so it shows as it was written.

import { h } from "../lib/dom.js";

const MAX_DEPTH = 4;

// Every span is bounded, so that an opening mark with no closing one costs little.
const SPAN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,500}?)\k<ticks>/,
    /!?\[(?<label>[^[\]]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,2000})\)/,
    /(?<address>https?:\/\/[^\s<>()[\]]{0,2000}[^\s<>()[\].,;:!?'"*_])/,
    /\*\*(?<strong>[^\s*].{0,500}?(?<!\s)|\*[^*]{1,500}\*)\*\*(?!\*)/,
    /(?<![\w*])\*(?<em>[^\s*](?:[^*]|\*\*){0,500}?)(?<![\s*])\*(?!\*)/,
    /(?<!\w)_(?<underscored>[^\s_][^_]{0,500}?)(?<!\s)_(?!\w)/,
    /~~(?<del>[^\s~].{0,500}?)~~/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gs",
);

/** Nodes and strings, for `h`. */
export function inline(text, depth = 0) {
  if (depth > MAX_DEPTH) return [text];
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(SPAN)) {
    parts.push(text.slice(at, match.index), span(match, depth + 1));
    at = match.index + match[0].length;
  }
  return [...parts, text.slice(at)];
}

function span(match, depth) {
  const { escaped, code, label, target, address, strong, em, underscored, del } = match.groups;
  if (code) return h("code", code);
  // A picture becomes a link: fetching it would tell its host what the address holds.
  if (target) return link(target, inline(label || target, depth)) ?? match[0];
  if (address) return link(address, address) ?? address;
  if (strong) return h("strong", inline(strong, depth));
  if (del) return h("del", inline(del, depth));
  return escaped ?? h("em", inline(em ?? underscored, depth));
}

function link(href, content) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return null;
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, content);
}
