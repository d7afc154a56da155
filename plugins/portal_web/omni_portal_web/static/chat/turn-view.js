// One turn on screen.

import { copyButton } from "../lib/copy.js";
import { h, redrawing } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { showMarkdown } from "../markdown/view.js";
import { canRetry, retry } from "./asking.js";
import { attachmentView } from "./attachments.js";
import { pending } from "./conversation.js";
import { fold, toolsView } from "./tools-view.js";

export function turnView(turn) {
  const said = redrawing(h("div.said"), saidView);
  const [thoughtLabel, thought] = [h("span"), h("p.thought")];
  const thinking = fold([icon("spark"), thoughtLabel], thought);
  const tools = toolsView();
  const reply = h("div.markdown");
  const ending = redrawing(h("div.ending"), (...shown) => endingView(turn, ...shown));
  const element = h(
    "article.turn",
    turn.attachments.length > 0 && h("div.attached", turn.attachments.map(attachmentView)),
    said.element,
    h("div.answer", thinking, tools.element, reply, ending.element),
  );

  function update() {
    const waiting = turn.status === "pending";
    element.setAttribute("aria-busy", waiting);
    said.update(turn.text, turn.heard, turn.sound);
    thinking.hidden = !turn.thinking;
    thoughtLabel.textContent = waiting && !turn.reply ? "Thinking…" : "Thought it through";
    thought.textContent = turn.thinking.trim();
    tools.update(turn);
    showMarkdown(reply, turn.reply);
    ending.update(turn.status, turn.note, Boolean(turn.reply || turn.confirmation));
  }
  return { element, update };
}

function saidView(text, heard, sound) {
  const wordless = sound || (heard === "" && !text && "No words were heard");
  return [
    text && h("p.bubble", text),
    heard && h("p.bubble.spoken", icon("wave"), h("span", heard)),
    wordless && h("p.sound-only", icon("wave"), wordless),
  ];
}

function endingView(turn, status, note, begun) {
  if (status === "pending") {
    return !begun && h("span.waiting", { role: "img", "aria-label": "omni is working" }, h("i"), h("i"), h("i"));
  }
  if (status === "failed") {
    const onclick = () => pending() || retry(turn);
    const again = canRetry(turn) && h("button.button", { onclick }, icon("retry"), "Try again");
    return h("div.failure", icon("alert"), h("p", note), again);
  }
  const remark = status === "stopped" ? "Stopped" : note;
  return [begun && copyButton("Copy reply", () => turn.reply), remark && h("span.muted.small", remark)];
}
