// The centre's own pages, in the order of its menu. One that `needs` a plugin shows even without it.

import { drawn, icon } from "../lib/icons.js";

const PATHS = {
  models: "M12 3 4 7.5v9L12 21l8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  plugins: "M9 3.5V8M15 3.5V8M6.5 8h11v3.5a5.5 5.5 0 0 1-11 0zM12 17v3.5",
  tasks: "m4 7 1.8 1.8L9 5.5M12.5 7.5H20M4 16l1.8 1.8L9 14.5M12.5 16.5H20",
  links: "M10 14a4 4 0 0 0 5.7 0l3-3A4 4 0 0 0 13 5.3l-1 1M14 10a4 4 0 0 0-5.7 0l-3 3a4 4 0 0 0 5.7 5.7l1-1",
  audit: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17zM12 7.5V12l3 2",
};

const page = (name, title, picture, needs) => ({
  name,
  title,
  needs,
  module: `./pages/${name}.js`,
  icon: () => (picture ? icon(picture) : drawn(PATHS[name])),
});

export const PAGES = [
  page("status", "Status", "gauge"),
  page("models", "Models"),
  page("voices", "Voices", "wave"),
  page("plugins", "Plugins"),
  page("tools", "Tools", "tool"),
  page("tasks", "Tasks", null, { plugin: "tasks_background", command: "tasks.list" }),
  page("memory", "Memory", "spark", { plugin: "memory_sqlite", command: "memory.list" }),
  page("documents", "Documents", "file", { plugin: "documents", command: "documents.list" }),
  page("privacy", "Privacy", "lock"),
  page("links", "Shared links"),
  page("audit", "Audit"),
  page("settings", "Settings", "settings"),
];
