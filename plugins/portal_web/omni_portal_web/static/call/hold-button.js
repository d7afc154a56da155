// A button that is held down, by a finger, a mouse or the space bar.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

export function holdButton(signal, onChange) {
  function set(held) {
    if (held === button.classList.contains("held")) return;
    button.classList.toggle("held", held);
    onChange(held);
  }
  const byKey = (held) => (event) => [" ", "Enter"].includes(event.key) && set(held);
  const button = h(
    "button.button.primary.hold",
    {
      onpointerdown: ({ pointerId }) => (button.setPointerCapture(pointerId), set(true)),
      onlostpointercapture: () => set(false),
      onkeydown: byKey(true),
      onkeyup: byKey(false),
      onblur: () => set(false),
      oncontextmenu: (event) => event.preventDefault(), // a long press, on a phone
    },
    icon("microphone"),
    "Hold to talk",
  );
  document.addEventListener("visibilitychange", () => set(false), { signal });
  return button;
}
