"""Where a turn's reply goes: to its reader as text, and to the narrator."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, aclosing, contextmanager

import anyio
from anyio.abc import TaskGroup

from omni_core.compute import Lane, Scheduler, current_lane
from omni_core.contracts import (
    Excerpt,
    Recalled,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolFinished,
    Turn,
    TurnEvent,
    Voice,
)
from omni_core.turn.citations import citable
from omni_core.turn.narrator import Narrator
from omni_core.turn.script import Script


class Output:
    def __init__(
        self,
        turn: Turn,
        send: Callable[[TurnEvent], Awaitable[None]],
        narrator: Narrator | None,
        scheduler: Scheduler,
        tasks: TaskGroup,
    ) -> None:
        self.timings: dict[str, float] = {}
        self.untrusted = False  # a stranger's text has been put before the model
        self.citable: list[Excerpt] = []
        self._words: list[str] = []
        self._turn = turn
        self._send = send
        self._narrator = narrator
        self._scheduler = scheduler
        self._tasks = tasks
        self._began = anyio.current_time()
        self._reservation = ExitStack()
        self._voicing: tuple[Script, anyio.Event] | None = None
        self._needs_space = False

    @property
    def text(self) -> str:
        return "".join(self._words)

    def mark(self, stage: str) -> None:
        self.timings.setdefault(stage, anyio.current_time() - self._began)

    @contextmanager
    def working(self) -> Iterator[None]:
        """A live turn keeps lower lanes out of the gaps between its steps, and any turn upkeep."""
        with self._reservation:
            self._reserve()
            yield

    @contextmanager
    def idling(self) -> Iterator[None]:
        self._reservation.close()
        try:
            yield
        finally:
            self._reserve()

    async def emit(self, event: TurnEvent) -> None:
        if isinstance(event, TextDelta | ThinkingDelta | ToolCall):
            self.mark("first_token")
        if isinstance(event, Recalled | ToolFinished):
            self.untrusted |= event.untrusted
            self.citable += citable(event)
        if isinstance(event, TextDelta) and event.text:
            self._words.append(event.text)
            self._needs_space = not event.text[-1].isspace()
            if self._turn.voice and self._narrator:
                self._script(self._narrator, self._turn.voice).write(event.text)
        await self._send(event)

    async def say(self, text: str) -> None:
        await self.emit(TextDelta(f" {text}" if self._needs_space else text))

    async def flush(self) -> None:
        if self._voicing:
            script, voiced = self._voicing
            self._voicing = None
            script.close()
            await voiced.wait()

    def _reserve(self) -> None:
        lane = Lane.LIVE if self._turn.live else min(current_lane(), Lane.BACKGROUND)
        self._reservation.enter_context(self._scheduler.reserve(lane))

    def _script(self, narrator: Narrator, voice: Voice) -> Script:
        async def speak(script: Script, voiced: anyio.Event) -> None:
            async with aclosing(narrator.narrate(script, voice, hurry=self._turn.live)) as speech:
                async for spoken in speech:
                    self.mark("first_audio")
                    await self._send(spoken)
            voiced.set()

        if not self._voicing:
            self._voicing = Script(voice.language), anyio.Event()
            self._tasks.start_soon(speak, *self._voicing)
        return self._voicing[0]
