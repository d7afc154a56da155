"""Responses outside a Realtime conversation. Each is a call of its own, which hears nothing."""

import math
from collections.abc import Awaitable, Callable, Iterable

import attrs
from anyio.abc import TaskStatus

from omni_api_http.admission import Admission
from omni_api_http.connections import exchange
from omni_api_http.engines import Engines
from omni_api_http.realtime.config import Config
from omni_api_http.realtime.translator import Translator
from omni_api_http.wire import Json
from omni_core.call import Call, CallOptions, ReplyEnded


@attrs.define
class Asides:
    _engines: Engines
    _admission: Admission
    _send: Callable[[Iterable[Json]], Awaitable[None]]
    _running: dict[str, Call] = attrs.Factory(dict)  # by their responses' ids

    async def run(
        self, config: Config, metadata: object, options: CallOptions, task_status: TaskStatus[None]
    ) -> None:
        """It has started once the client has been told of the response."""
        translator, id = Translator(config), None
        translator.asked = config, metadata
        options = attrs.evolve(options, lead_s=math.inf, tools=None)
        with self._admission.requests.take():
            async with self._engines.calls.open("realtime", exchange().caller, options) as call:
                call.respond()
                async for happened in call.events:
                    events = translator(happened)
                    await self._send(e for e in events if not e["type"].startswith("conversation."))
                    if isinstance(happened, ReplyEnded):
                        break
                    if translator.response and not id:
                        self._running[id := translator.response.id] = call
                        task_status.started()
        self._running.pop(id or "", None)

    def cancel(self, response_id: str | None) -> bool:
        """False if that is not one of them."""
        if call := self._running.get(response_id or ""):
            call.cancel()
        return call is not None
