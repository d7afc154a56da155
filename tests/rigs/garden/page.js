import { command } from "/static/centre/commands.js";
import { live } from "/static/centre/live.js";
import { card, row, rows } from "/static/centre/widgets.js";

export default function () {
  const draw = (plants) => rows(plants.map((title) => row({ title })), "Nothing grows here.");
  return card("Plants", live(() => command("garden.plants"), draw));
}
