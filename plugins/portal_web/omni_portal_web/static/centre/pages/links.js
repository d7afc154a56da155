import { fill, h, svg } from "../../lib/dom.js";
import { command, save } from "../commands.js";
import { live } from "../live.js";
import { loadSettings } from "../setting.js";
import { about, badge, button, card, chooser, field, form, row, rows } from "../widgets.js";
import { prose, when } from "../words.js";

const QUIET_ZONE = 4;
const GRANTS = { "": "Tools that read", write: "Tools that write too" };

export default async function () {
  const shown = h("div");
  const { address, problem } = await command("links.list");

  function present({ url, qr }, advice) {
    const link = h("input.field", { readonly: true, value: url, "aria-label": "Link", onfocus: () => link.select() });
    const copy = navigator.clipboard && button("Copy", () => navigator.clipboard.writeText(url).then(() => "Copied."));
    const hide = button("Hide", () => fill(shown), { kind: "quiet" });
    fill(shown, h("div.invitation", qrCode(qr), h("div", h("p", advice), link, h("div.actions", copy, hide))));
    link.focus();
  }

  function linkRow({ name, scopes, created }, grants) {
    const granted = Object.hasOwn(grants, name) ? [grants[name]].flat().join(", ") : "";
    const grant = (chosen) => save(["tools", "grants", name], chosen ? chosen.split(", ") : null);
    async function revoke() {
      await command("links.revoke", { name });
      fill(shown);
      // A later link of the same name would inherit its grant.
      if (Object.hasOwn((await loadSettings()).get("tools.grants").value, name)) await grant("");
    }
    const administers = scopes.includes("administer");
    return row(
      { title: name, badges: administers && badge("Administers", "warn"), detail: `Made ${when(created)}` },
      !administers && chooser(`Tools for ${name}`, { [granted]: granted, ...GRANTS }, granted, grant),
      button("Revoke", revoke, { of: name, kind: "danger", warning: "Whoever has it is shut out at once, even in a call." }),
    );
  }

  const create = async ({ name }) => present(await command("links.create", { name }), `The link for ${name}. It cannot be shown again.`);
  const general = async () => present(await command("links.open", { page: "shared" }), "The link that omni prints. It lasts until it is revoked.");
  const load = () => Promise.all([command("links.list"), loadSettings()]);
  const draw = ([{ links }, settings]) => rows(links.map((link) => linkRow(link, settings.get("tools.grants").value)), "Nobody else has a link.");
  return [
    card(["Share omni", address && button("Show QR code", general)],
      about("A shared link can talk to omni, but not open this control centre. ", address && `Other devices reach it at ${address}`),
      problem && h("p.reason", prose(problem)),
      form("Make a link", field("Who or what is it for?", "name", { placeholder: "kitchen-tablet" }), create),
      shown,
    ),
    card("Links and tokens", live(load, draw)),
  ];
}

function qrCode(lines) {
  const dark = lines.flatMap((line, y) => [...line].map((bit, x) => (bit === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  const side = lines.length + 2 * QUIET_ZONE;
  const viewBox = `${-QUIET_ZONE} ${-QUIET_ZONE} ${side} ${side}`;
  return svg("svg.qr", { viewBox, role: "img", "aria-label": "The link as a QR code" }, svg("path", { d: dark.join("") }));
}
