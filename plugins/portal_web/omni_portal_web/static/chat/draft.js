// The unsent message. Its text and files are stored apart, so that typing rewrites no file.

import { isFresh } from "./expiry.js";
import * as store from "./store.js";

export async function loadDraft() {
  const draft = {
    text: "",
    files: [],
    change(changes) {
      Object.assign(draft, changes);
      for (const [part, value] of Object.entries(changes)) store.set(`draft.${part}`, { at: Date.now(), value });
    },
  };
  for (const part of ["text", "files"]) {
    const kept = await store.get(`draft.${part}`);
    if (kept && isFresh(kept)) draft[part] = kept.value;
    else if (kept) draft.change({ [part]: draft[part] });
  }
  return draft;
}
