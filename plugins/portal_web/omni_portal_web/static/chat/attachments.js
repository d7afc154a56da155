// A file on screen. It is only ever played or drawn, and never opened as a page.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

const addresses = new WeakMap();

function addressOf(file) {
  // Without its type, an SVG cannot become a page of this site through "Open image in new tab".
  const harmless = file.slice(0, file.size, "application/octet-stream");
  if (!addresses.has(file)) addresses.set(file, URL.createObjectURL(isPicture(file) ? harmless : file));
  return addresses.get(file);
}

const isPicture = ({ type }) => /^image\/(jpeg|png|webp|gif|bmp)$/.test(type);
const kindOf = ({ type }) => type.split("/")[0];

export function attachmentView(file) {
  if (isPicture(file)) return h("img.picture", { src: addressOf(file), alt: file.name });
  if (!["audio", "video"].includes(kindOf(file))) return attachmentChip(file);
  const attributes = { src: addressOf(file), controls: true, playsinline: true, preload: "metadata" };
  return h(kindOf(file), { ...attributes, "aria-label": file.name });
}

export function attachmentChip(file, ...more) {
  const symbol = { audio: "wave", video: "video" }[kindOf(file)] ?? "file";
  const face = isPicture(file) ? h("img", { src: addressOf(file), alt: "" }) : icon(symbol);
  return h("div.file", h("span.face", face), h("span.name", file.name), more);
}
