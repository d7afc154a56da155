"""The command that puts a typed question through the turn pipeline."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio.to_thread
import attrs

from omni_core import media
from omni_core.compute import Lane, in_lane
from omni_core.contracts import (
    OWNER,
    Confirmation,
    Confirmer,
    Media,
    Prompt,
    ToolAccess,
    Turn,
    Voice,
)
from omni_core.control.commands import Control, Emit
from omni_core.errors import InvalidInput
from omni_core.turn import Answer, Pipeline, Said, take_question

STALL_S = 5.0


@attrs.frozen
class Withdrawn:
    """The confirmation has been answered, here or elsewhere, or has expired."""

    id: str


@attrs.frozen
class _Client(Confirmer):
    """Is sent the confirmation as an event, and replies with the command `tools.answer`."""

    emit: Emit

    async def confirm(self, request: Confirmation) -> bool:
        await self._tell(request)
        try:
            await anyio.sleep_forever()
        finally:
            await self._tell(Withdrawn(request.id))
        return False

    async def _tell(self, event: object) -> None:
        with anyio.move_on_after(STALL_S, shield=True), suppress(anyio.BrokenResourceError):
            await self.emit(event)


def add_ask_command(control: Control, pipeline: Pipeline, started: anyio.Event) -> None:
    """A question that comes before `started` is set waits for it."""

    async def ask(
        emit: Emit,
        text: str = "",
        attachments: tuple[Path, ...] = (),
        voice: str | None = None,
        speak: bool = False,
        history: tuple[Said, ...] = (),
        earlier: tuple[Said, ...] = (),
        conversation: str = "",
        tools: bool = True,
        json_schema: dict[str, Any] | None = None,
    ) -> Answer:
        attached = tuple([await anyio.to_thread.run_sync(_decode, file) for file in attachments])
        await started.wait()
        messages = tuple(said.message for said in history)
        turn = Turn(
            Prompt(messages, json_schema=json_schema, conversation=conversation),
            OWNER,
            Voice(voice) if speak else None,
            tools=ToolAccess(confirmer=_Client(emit)) if tools else None,
            earlier=tuple(said.message for said in earlier),
        )
        return await take_question(pipeline, turn, text, attached, emit)

    async def ask_in_batch(
        emit: Emit,
        text: str,
        attachments: tuple[Path, ...] = (),
        json_schema: dict[str, Any] | None = None,
    ) -> Answer:
        """One of many. Its text may be anyone's, so it gets no tools; and it can wait."""
        with in_lane(Lane.BACKGROUND):
            return await ask(emit, text, attachments, tools=False, json_schema=json_schema)

    control.add("ask", ask)
    control.add("ask.batch", ask_in_batch)


def _decode(file: Path) -> Media:
    try:
        return media.decode_attachment(file, file.name)
    except InvalidInput as error:
        raise type(error)(f"{file.name}: {error}") from None
