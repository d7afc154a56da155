"""Links to the portal. A token rides in the fragment, which a browser never sends to a server."""

import io
from datetime import datetime
from typing import Literal
from urllib.parse import quote

import anyio.to_thread
import attrs

from omni_core.contracts import Scope
from omni_core.control.commands import Control
from omni_core.control.tokens import Tokens
from omni_core.errors import Unsupported

Page = Literal["portal", "centre", "shared"]


class Links:
    """The frontend that serves the pages fills in their addresses as it starts."""

    def __init__(self, tokens: Tokens) -> None:
        self.addresses: dict[Page, str] = {}  # "shared" only if other devices can reach it
        self.served = False  # known before they are
        self.unshared = "Only this machine can reach omni. Start it with `omni run --share`."
        self._tokens = tokens

    async def to(self, page: Page) -> str:
        """The owner's link; or for "shared", the lasting one that may only converse."""
        address, tokens = self.address(page), self._tokens
        token = tokens.shared_token if page == "shared" else lambda: tokens.owner_token
        return with_token(address, await anyio.to_thread.run_sync(token))

    def address(self, page: Page) -> str:
        if page in self.addresses:
            return self.addresses[page]
        if self.addresses:
            raise Unsupported(self.unshared)
        self.require_portal()
        raise Unsupported("omni is still starting.")

    def require_portal(self) -> None:
        if not self.served:
            raise Unsupported(
                "This omni serves no portal. Add [plugins.portal_web] to its profile."
            )


@attrs.frozen
class Link:
    name: str
    scopes: tuple[Scope, ...]
    created: datetime


@attrs.frozen
class Shared:
    address: str  # where other devices reach the portal
    problem: str  # why they cannot
    links: list[Link]


@attrs.frozen
class Opened:
    url: str
    qr: list[str]  # rows of "0" and "1", with no margin


def with_token(address: str, token: str) -> str:
    return f"{address}#token={quote(token, safe='')}"


def terminal_qr(url: str) -> str:
    import segno

    drawn = io.StringIO()
    segno.make_qr(url).terminal(drawn, compact=True)
    return drawn.getvalue().rstrip("\n")


def add_link_commands(control: Control, links: Links, tokens: Tokens) -> None:
    async def open_page(page: Page = "portal") -> Opened:
        return await anyio.to_thread.run_sync(_opened, await links.to(page))

    async def create(name: str) -> Opened:
        """A link of its own for one person or device. It cannot be shown again."""
        address = links.addresses.get("shared") or links.address("portal")
        token = await anyio.to_thread.run_sync(tokens.add, name)
        return await anyio.to_thread.run_sync(_opened, with_token(address, token))

    async def list_links() -> Shared:
        grants = await anyio.to_thread.run_sync(tokens.list)
        found = [Link(grant.name, grant.scopes, grant.created) for grant in grants]
        try:
            return Shared(links.address("shared"), "", found)
        except Unsupported as error:
            return Shared("", str(error), found)

    async def revoke(name: str) -> None:
        await anyio.to_thread.run_sync(tokens.revoke, name)

    control.add("links.open", open_page)
    control.add("links.create", create)
    control.add("links.list", list_links)
    control.add("links.revoke", revoke)


def _opened(url: str) -> Opened:
    import segno

    return Opened(url, ["".join(map(str, row)) for row in segno.make_qr(url).matrix])
