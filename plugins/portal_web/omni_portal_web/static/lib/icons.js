// Line icons, on a grid of 24.

import { h, svg } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const MICROPHONE = "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21";

const PATHS = {
  alert: `${ring(12, 12, 9)}M12 7.5v5.5M12 16.4v.1`,
  back: "M14.5 5.5 8 12l6.5 6.5",
  camera: `M3 9a2 2 0 0 1 2-2h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v8.5a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z${ring(12, 13, 3.3)}`,
  check: "m5 12.5 4.5 4.5L19 7.5",
  chevron: "m9.5 6 6 6-6 6",
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 11a2 2 0 0 1 2-2h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2zM5 14.7A2 2 0 0 1 4 13V6a2 2 0 0 1 2-2h7a2 2 0 0 1 1.7 1",
  file: "M13.5 3H8a2.5 2.5 0 0 0-2.5 2.5v13A2.5 2.5 0 0 0 8 21h8a2.5 2.5 0 0 0 2.5-2.5V8zM13.5 3v5h5M9 13h6M9 16.5h4",
  gauge: `M5.5 19a9 9 0 1 1 13 0zM13.2 12.3l3-3.3${ring(12, 13.5, 1.6)}`,
  lock: "M5 12.5a2 2 0 0 1 2-2h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2zM8 10.5V8a4 4 0 0 1 8 0v2.5",
  microphone: MICROPHONE,
  muted: `${MICROPHONE}M4 3.5l16 17`,
  plus: "M12 5v14M5 12h14",
  push: `${ring(12, 12, 3.5)}${ring(12, 12, 8.5)}`,
  retry: "M19.5 12a7.5 7.5 0 1 1-2.5-5.6L19.5 9M19.5 4.5V9H15",
  send: "M12 19V5.5M6 11l6-6 6 6",
  settings: `M4 7.5h9M18 7.5h2M4 16.5h2M11 16.5h9${ring(15.5, 7.5, 2.5)}${ring(8.5, 16.5, 2.5)}`,
  spark: "M12 3.5c.7 5 3.5 7.8 8.5 8.5-5 .7-7.8 3.5-8.5 8.5-.7-5-3.5-7.8-8.5-8.5 5-.7 7.8-3.5 8.5-8.5z",
  speaker: "M4 9.5h3.5L12 5.5v13l-4.5-4H4zM15.5 9a4.2 4.2 0 0 1 0 6M18 6.2a8 8 0 0 1 0 11.6",
  stop: "M7 9a2 2 0 0 1 2-2h6a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2z",
  tool: "M13 3 5 13.5h6L10.5 21l8.5-11h-6.2z",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 11.5a2 2 0 0 0 2 1.9h5.4a2 2 0 0 0 2-1.9L17.5 7M10.2 11v5.5M13.8 11v5.5",
  video: "M3 8.5a2 2 0 0 1 2-2h8.5a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM15.5 10.5 21 7.5v9l-5.5-3",
  wave: "M4.5 10v4M9.5 5v14M14.5 8v8M19.5 10.5v3",
};

export const icon = (name) => drawn(PATHS[name]);

/** An icon from a path of your own. */
export function drawn(path) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: path }));
}

/** A round button that shows only an icon. `classes` is like ".primary". */
export function iconButton(name, label, onclick, classes = ".quiet") {
  const attributes = { type: "button", "aria-label": label, title: label, onclick };
  return h(`button.button.round${classes}`, attributes, icon(name));
}
