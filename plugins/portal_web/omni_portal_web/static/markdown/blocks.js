// Markdown's blocks, as plain objects. Text that stops anywhere still parses, so it can stream.

const MAX_DEPTH = 8; // of lists and quotes; deeper ones stay as text
const MAX_COLUMNS = 64;

const FENCE = /^( *)(`{3,}(?![^`]*`)|~{3,})(.*)/;
const HEADING = /^ {0,3}(#{1,6}) +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const DIVIDER_CELL = /^:?-+:?$/;

export function blocks(text) {
  const lines = text.split(/\r?\n/);
  return parse(lines.map((line) => line.replace(/^\t+/, (tabs) => "    ".repeat(tabs.length))), 0);
}

function parse(lines, depth) {
  const found = [];
  for (let at = 0; at < lines.length; ) {
    if (!lines[at].trim()) {
      at += 1;
      continue;
    }
    const [block, next] = (readerFor(lines, at, depth) ?? paragraph)(lines, at, depth);
    found.push(block);
    at = next;
  }
  return found;
}

function readerFor(lines, at, depth) {
  const line = lines[at];
  if (FENCE.test(line)) return code;
  if (HEADING.test(line)) return heading;
  if (RULE.test(line)) return () => [{ kind: "rule" }, at + 1];
  if (depth < MAX_DEPTH && QUOTE.test(line)) return quote;
  if (depth < MAX_DEPTH && ITEM.test(line)) return list;
  return beginsTable(line, lines[at + 1] ?? "") ? table : null;
}

/** The first line from `at` on that fails the test. */
function endOf(lines, at, test) {
  while (at < lines.length && test(lines[at], at)) at += 1;
  return at;
}

const indentOf = (line) => line.length - line.trimStart().length;
const outdented = (line, by) => line.slice(Math.min(by, indentOf(line)));

function paragraph(lines, at, depth) {
  const end = endOf(lines, at + 1, (line, n) => line.trim() && !readerFor(lines, n, depth));
  const text = lines.slice(at, end).map((line) => line.trim());
  return [{ kind: "paragraph", text: text.join("\n") }, end];
}

function heading(lines, at) {
  const [, marks, text] = HEADING.exec(lines[at]);
  return [{ kind: "heading", level: marks.length, text }, at + 1];
}

function code(lines, at) {
  const [, indent, fence, language] = FENCE.exec(lines[at]);
  const closes = (line) => line.startsWith(fence) && !line.replaceAll(fence[0], "");
  const end = endOf(lines, at + 1, (line) => !closes(line.trim()));
  const text = lines.slice(at + 1, end).map((line) => outdented(line, indent.length));
  return [{ kind: "code", language: language.trim(), text: text.join("\n") }, end + 1];
}

function quote(lines, at, depth) {
  const end = endOf(lines, at, (line) => QUOTE.test(line));
  const inside = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [{ kind: "quote", blocks: parse(inside, depth + 1) }, end];
}

function list(lines, at, depth) {
  const [, indent, start] = ITEM.exec(lines[at]);
  const items = [];
  for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[2] === !start; ) {
    const end = endOf(lines, at + 1, (line) => !line.trim() || indentOf(line) > indent.length + 1);
    const rest = lines.slice(at + 1, end).map((line) => outdented(line, item[0].length));
    items.push(parse([lines[at].slice(item[0].length), ...rest], depth + 1));
    at = end;
  }
  return [{ kind: "list", start, items }, at];
}

function cells(line) {
  const inside = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inside.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function beginsTable(line, next) {
  if (!line.includes("|") || !next.includes("|")) return false;
  const dividers = cells(next);
  const fits = dividers.length === cells(line).length && dividers.length <= MAX_COLUMNS;
  return fits && dividers.every((cell) => DIVIDER_CELL.test(cell));
}

function table(lines, at) {
  const end = endOf(lines, at + 2, (line) => line.includes("|"));
  const [head, dividers, ...rows] = lines.slice(at, end).map(cells);
  const align = dividers.map((cell) =>
    cell.endsWith(":") ? (cell.startsWith(":") ? "center" : "end") : "start",
  );
  return [{ kind: "table", head, align, rows }, end];
}
