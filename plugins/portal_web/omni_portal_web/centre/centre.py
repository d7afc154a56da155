"""Serves /centre: a page, and the owner's way to the control commands behind it."""

import re
from pathlib import Path

from omni_api_http import wire
from omni_api_http.connections import exchange
from omni_api_http.failures import Refused
from omni_api_http.routes import respond
from omni_api_http.server import HttpApi
from quart import Response, request

from omni_core.contracts import OWNER, Frontend
from omni_core.control import Control
from omni_core.errors import ProfileError, TooLarge
from omni_portal_web.pages import Pages

MAX_REQUEST_BYTES = 16 << 20  # as on the control socket


class Centre(Frontend):
    def __init__(self, api: HttpApi, pages: Pages, control: Control) -> None:
        self._pages = pages
        self._control = control
        self._added: dict[str, dict[str, str]] = {}
        pages.add("/centre", "centre/index.html")
        api.route("GET", "/centre/pages", self._list_pages, access="administer")
        api.route("POST", "/centre/commands/<command>", self._obey, access="administer")

    def add_page(self, name: str, title: str, folder: Path) -> None:
        """Show the page that `folder`/page.js makes. Call it from a constructor."""
        if name in self._added or not re.fullmatch(r"[a-z0-9_-]+", name):
            raise ProfileError(
                f"A page cannot be named '{name}'. Use lower-case letters, digits and dashes, and "
                "a name that no other plugin's page has."
            )
        self._pages.mount(f"centre/added/{name}", folder)
        module = f"/static/centre/added/{name}/page.js"
        self._added[name] = {"name": f"added/{name}", "title": title, "module": module}

    async def _list_pages(self) -> Response:
        _require_owner()
        return respond(list(self._added.values()))

    async def _obey(self, command: str) -> Response:
        _require_owner()
        if (request.content_length or 0) > MAX_REQUEST_BYTES:
            raise TooLarge(f"The request is over {MAX_REQUEST_BYTES >> 20} MiB. Send less.")
        arguments = wire.parse(await request.get_data() or b"{}", wire.Json)
        return respond(await self._control.request(command, arguments))


def _require_owner() -> None:
    """Not even a token that may administer: these commands can give away the owner's own."""
    if exchange().caller != OWNER:
        raise Refused(403, "insufficient_scope", "Only the owner's token opens the control centre.")
