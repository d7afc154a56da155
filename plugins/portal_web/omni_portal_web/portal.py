"""The frontend that serves the app."""

from contextlib import nullcontext

import anyio
from omni_api_http.server import HttpApi
from omni_api_http.streams import LINES, json_stream

from omni_core.contracts import Frontend
from omni_portal_web.pages import Pages

LOCAL_CALL = "microphone"


class Portal(Frontend):
    def __init__(self, api: HttpApi, pages: Pages) -> None:
        self._api = api
        pages.add("/", "index.html")
        pages.add("/service-worker.js", "service-worker.js")  # its address bounds what it serves
        api.route("POST", "/portal/floor", self._take_floor, access="administer")

    async def _take_floor(self) -> None:
        """A page on this machine shares its room with omni's own microphone, which would answer
        the user a second time, and the page's voice too. It hears nothing until the page hangs up.
        """
        calls = self._api.engines.maybe_calls
        call = next((c for c in calls.active if c.source == LOCAL_CALL), None) if calls else None
        with call.deafened() if call else nullcontext():
            async with json_stream(LINES) as send:
                await send({})
                await anyio.sleep_forever()
