"""The command that puts a typed question through the turn pipeline."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import anyio.to_thread
import attrs

from omni_core import media
from omni_core.compute import Lane, in_lane
from omni_core.contracts import (
    OWNER,
    Audio,
    Confirmation,
    Confirmer,
    Done,
    Heard,
    Media,
    Message,
    Prompt,
    Recalled,
    TextDelta,
    ToolAccess,
    ToolCall,
    ToolFinished,
    Turn,
    Voice,
)
from omni_core.control.commands import Control, Emit
from omni_core.errors import InvalidInput
from omni_core.turn import Pipeline

STALL_S = 5.0


@attrs.frozen
class Said:
    """A message of the history, which the client keeps."""

    role: Literal["user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    untrusted: bool = False


@attrs.frozen
class Answer:
    text: str
    heard: str | None  # the words in attached audio
    done: Done
    history: list[Said]  # to send with the next question; omni itself keeps nothing
    earlier: list[Said]  # trimmed from it just now; the client adds them to its own `earlier`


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
        if not (text or attachments):
            raise InvalidInput("There is no question. Give text, or attach a recording.")
        attached = tuple([await anyio.to_thread.run_sync(_decode, file) for file in attachments])
        await started.wait()
        so_far = pipeline.conversation()
        for said in history:
            so_far.add(_message(said))
        spoken = not text and all(isinstance(each, Audio) for each in attached)
        untrusted = bool(attached) and not spoken
        access = ToolAccess(confirmer=_Client(emit)) if tools else None
        question = attrs.evolve(pipeline.user_message(text, access), untrusted=untrusted)
        messages = (*so_far.messages, attrs.evolve(question, media=attached))
        turn = Turn(
            Prompt(messages, json_schema=json_schema, conversation=conversation),
            OWNER,
            Voice(voice) if speak else None,
            tools=access,
            earlier=tuple(map(_message, earlier)),
        )

        untrusted = any(message.untrusted for message in messages)
        words, heard, done = [], None, Done()
        async with pipeline.run(turn) as events:
            async for event in events:
                await emit(attrs.evolve(event, steps=()) if isinstance(event, Done) else event)
                if isinstance(event, TextDelta):
                    words.append(event.text)
                elif isinstance(event, Heard) and event.audible:
                    heard = event.text
                elif isinstance(event, Recalled | ToolFinished):
                    untrusted |= event.untrusted
                elif isinstance(event, Done):
                    done = event
        if words or done.steps:
            asked = "\n\n".join(filter(None, [question.content, heard]))
            reply = Message("assistant", "".join(words), untrusted=untrusted)
            for message in (attrs.evolve(question, content=asked), *done.steps, reply):
                so_far.add(message)
            so_far.trim()
        kept, trimmed = (list(map(_said, each)) for each in (so_far.messages, so_far.earlier))
        return Answer("".join(words), heard, attrs.evolve(done, steps=()), kept, trimmed)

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


def _message(said: Said) -> Message:
    return Message(**attrs.asdict(said, recurse=False))


def _said(message: Message) -> Said:
    return Said(**{name: getattr(message, name) for name in attrs.fields_dict(Said)})


def _decode(file: Path) -> Media:
    try:
        return media.decode_attachment(file, file.name)
    except InvalidInput as error:
        raise type(error)(f"{file.name}: {error}") from None
