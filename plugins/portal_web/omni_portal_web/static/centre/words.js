// Sizes, times and names, as people read them.

import { h } from "../lib/dom.js";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function size(bytes) {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(bytes || 1) / 10));
  const amount = bytes / 1024 ** power;
  return `${amount.toFixed(power > 2 || (power && amount < 10) ? 1 : 0)} ${UNITS[power]}`;
}

/** From an ISO date, or seconds since the epoch. */
export const when = (time) => WHEN.format(new Date(typeof time === "number" ? time * 1000 : time));

export function duration(seconds) {
  if (seconds < 60) return "under a minute";
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)} hours` : `${Math.floor(seconds / 86_400)} days`;
}

export const count = (number, thing) => `${number} ${thing}${number === 1 ? "" : "s"}`;

export const spaced = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** One of omni's messages, with its `commands` set as code. */
export const prose = (message) => message.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

/** JSON in which nothing is invisible, or reorders the text round it. */
export function visibleJson(value) {
  const spelt = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return JSON.stringify(value, null, 2).replace(/(?![\n ])[\p{C}\p{Z}]/gu, spelt);
}
