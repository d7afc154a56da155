// Puts the portal together.

import { composer } from "./chat/composer.js";
import * as conversation from "./chat/conversation.js";
import { loadPreferences } from "./chat/preferences.js";
import { thread } from "./chat/thread.js";
import { fill, h } from "./lib/dom.js";
import { banners } from "./shell/banners.js";
import { header } from "./shell/header.js";
import { install } from "./shell/install.js";
import { notify } from "./shell/notices.js";
import { keepInTouch, server } from "./shell/server.js";
import { unlock } from "./shell/unlock.js";

addEventListener("unhandledrejection", ({ reason }) => notify(reason.message));

await keepInTouch();
if (server.refused) await unlock();
await loadPreferences();
await conversation.load();
const { element, suggest } = await composer();
fill(document.body, header(), thread(suggest), h("footer", banners(), element));
install();
