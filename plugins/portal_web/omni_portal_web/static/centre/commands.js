// Running omni's control commands, and telling the owner how they went.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon, iconButton } from "../lib/icons.js";
import { prose } from "./words.js";

const GOOD_NEWS_MS = 4000;

/** Fires "changed" after each action, and "reloading" when one restarts omni. */
export const events = new EventTarget();

const toast = h("div.toast-place", { role: "status" });
let timer;

export const command = (name, values = {}) => api(`/centre/commands/${name}`, { json: values });

/** Do `work`, show its error or the text that it returns, and refresh the page. True if it worked. */
export async function act(work) {
  fill(toast);
  try {
    const news = await work();
    if (typeof news === "string") tell(news, false);
    return true;
  } catch (error) {
    tell(error.message, true);
    return false;
  } finally {
    events.dispatchEvent(new Event("changed"));
  }
}

/** For a command that reloads omni, and returns how many times it had started. */
export async function reloadBy(name, values) {
  events.dispatchEvent(new CustomEvent("reloading", { detail: await command(name, values) }));
}

/** A `value` of null goes back to what the profile extends. */
export const save = (key, value) => command("settings.save", { changes: [{ key, value }] });

function tell(text, bad) {
  clearTimeout(timer);
  if (!toast.isConnected) document.body.append(toast);
  const dismiss = () => fill(toast);
  const parts = [icon(bad ? "alert" : "check"), h("span", prose(text)), iconButton("close", "Dismiss", dismiss)];
  fill(toast, h(bad ? "div.toast.bad" : "div.toast", { role: bad && "alert" }, parts));
  if (!bad) timer = setTimeout(dismiss, GOOD_NEWS_MS);
}
