"""Tells `Links` where the pages are, and prints the owner's link and any for phones."""

from urllib.parse import urlsplit

from anyio.abc import TaskGroup
from omni_api_http.guard import is_loopback
from omni_api_http.server import HttpApi

from omni_core.activity import Activity, Notice
from omni_core.contracts import Frontend
from omni_core.control import Links, Listen, Tunnel, terminal_qr

SOURCE = "portal_web"


class Sharing(Frontend):
    def __init__(
        self,
        api: HttpApi,
        links: Links,
        activity: Activity,
        listen: Listen | None,
        tunnel: Tunnel | None,
    ) -> None:
        self._api = api
        self._links = links
        self._activity = activity
        self._on_network = bool(listen and listen.share)
        self._tunnel = tunnel
        links.served = True

    async def start(self, tasks: TaskGroup) -> None:
        url, addresses = self._api.url, self._links.addresses
        # Only by a loopback address does a page know that it shares a room with the microphone.
        addresses |= {
            "portal": f"{self._api.local_url}/",
            "centre": f"{self._api.local_url}/centre",
        }
        owners = await self._links.to("portal")
        self._activity.publish(SOURCE, Notice(f"Open the portal: {owners}", secret=True))
        if self._tunnel:
            public = await self._tunnel.open(url)
            self._api.guard.hosts.add(_host(public))
            addresses["shared"] = f"{public}/"
            tasks.start_soon(self._watch, self._tunnel)
            await self._announce("through Cloudflare, which can read all that passes")
        elif not is_loopback(_host(url)):
            addresses["shared"] = f"{url}/"
            if self._on_network:
                await self._announce("on this network")
        elif self._on_network:
            self._withdraw(f"No other device can reach {url}. Check the network, and --host.")

    async def _announce(self, how: str) -> None:
        address, link = self._links.address("shared"), await self._links.to("shared")
        told = f"Shared at {address} {how}. `omni link shared` prints the link."
        self._activity.publish(SOURCE, Notice(told))
        shown = f"{terminal_qr(link)}\nThis link can converse, but not administer: {link}"
        self._activity.publish(SOURCE, Notice(shown, secret=True))

    async def _watch(self, tunnel: Tunnel) -> None:
        self._withdraw(f"{await tunnel.lost()} Restarting omni opens another.")

    def _withdraw(self, reason: str) -> None:
        self._links.addresses.pop("shared", None)
        self._links.unshared = reason
        self._activity.publish(SOURCE, Notice(reason, problem=True))


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""
