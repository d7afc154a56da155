"""Running a turn for a request: its events as they come, and all of them collected."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing

import anyio.to_thread
import attrs

from omni_api_http.connections import exchange
from omni_api_http.engines import Engines
from omni_core import media
from omni_core.contracts import (
    SPEAKING_RATE,
    Audio,
    Done,
    Heard,
    Recalled,
    Spoken,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolFinished,
    Turn,
    TurnEvent,
    Voice,
)

MAX_SPOKEN_LETTERS = 8192
# Why a turn may end before the language model, each with the adapter's name for it.
SKIPPED = {"no_speech": "required_speech_not_found", "overheard": "speech_addressed_elsewhere"}

Tell = Callable[[TurnEvent], Awaitable[None]]


@attrs.define
class Answer:
    tell: Tell | None = None  # a stream's translator; it is told of an event once that is recorded
    keep_audio: bool = True
    heard: str | None = None
    sound: str | None = None
    sight: str | None = None
    calls: list[ToolCall] = attrs.Factory(list)
    receipts: list[ToolFinished] = attrs.Factory(list)
    untrusted: bool = False  # a stranger's text may have shaped it
    pcm: bytearray = attrs.Factory(bytearray)
    phrases: int = 0
    done: Done = Done()
    _text: list[str] = attrs.Factory(list)
    _thinking: list[str] = attrs.Factory(list)

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def thinking(self) -> str:
        return "".join(self._thinking)

    async def take(self, engines: Engines, turn: Turn) -> None:
        self.untrusted = any(message.untrusted for message in turn.prompt.messages)
        try:
            async with engines.pipeline.run(turn) as events:
                async for event in events:
                    await self.add(event)
        finally:
            if self.untrusted and self.text:
                engines.taint.remember(self.text)
        exchange().done = self.done

    async def say(self, engines: Engines, text: str, voice: Voice) -> None:
        async with aclosing(engines.narrator.say(text, voice)) as speech:
            async for spoken in speech:
                await self.add(spoken)

    async def add(self, event: TurnEvent) -> None:
        match event:
            case TextDelta(text):
                self._text.append(text)
            case ThinkingDelta(text):
                self._thinking.append(text)
            case Spoken(samples, text):
                self.phrases += bool(text)
                self.pcm += media.to_pcm16(samples) if self.keep_audio else b""
            case ToolCall():
                self.calls.append(event)
            case ToolFinished():
                self.receipts.append(event)
                self.untrusted |= event.untrusted
            case Recalled(partial=partial):
                self.untrusted |= event.untrusted
                if partial:
                    exchange().headers["X-Omni-Context"] = "excerpts"
            case Heard(text, sound, sight, audible):
                self.heard = text if audible else None
                self.sound, self.sight = sound or None, sight or None
            case Done():
                self.done = event
        if self.tell:
            await self.tell(event)

    async def audio_file(self, format: str) -> bytes:
        def encode() -> bytes:
            return media.encode_audio(
                Audio(media.from_pcm16(bytes(self.pcm)), SPEAKING_RATE), format
            )

        return await anyio.to_thread.run_sync(encode)
