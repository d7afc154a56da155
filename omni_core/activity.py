"""What a running omni is doing: counters, recent timings, and a feed for whoever watches."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import anyio
import attrs
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

log = logging.getLogger(__name__)

WATCHER_BACKLOG = 1024  # events; a watcher further behind than this misses some


@attrs.frozen
class LogSettings:
    content: bool = False  # whether what is said may be written anywhere but a terminal


@attrs.frozen
class Capturing:
    """Whether a call's microphone is open. Its state alone does not say."""

    open: bool


@attrs.frozen
class Notice:
    """Something for the owner to read: a link, a missing microphone, a fix."""

    text: str
    problem: bool = False
    secret: bool = False  # shown only on a terminal


@attrs.frozen
class Happening:
    source: str  # which frontend or call
    event: object  # a `Notice`, or a call's event other than its audio


class Activity:
    def __init__(self, settings: LogSettings) -> None:
        self.settings = settings
        self.counters: Counter[str] = Counter()
        self.recent_timings: deque[Mapping[str, float]] = deque(maxlen=100)
        self._watchers: list[MemoryObjectSendStream[Happening]] = []

    def publish(self, source: str, event: object) -> None:
        for watcher in self._watchers:
            with suppress(anyio.WouldBlock):
                watcher.send_nowait(Happening(source, event))

    def record_timings(self, source: str, timings: Mapping[str, float]) -> None:
        self.recent_timings.append(timings)
        stages = " ".join(f"{stage}={seconds * 1000:.0f}ms" for stage, seconds in timings.items())
        log.info("%s turn: %s", source, stages)

    def record_content(self, source: str, speaker: str, text: str) -> None:
        if self.settings.content:
            log.info("%s %s: %r", source, speaker, text)

    @contextmanager
    def watch(self) -> Iterator[MemoryObjectReceiveStream[Happening]]:
        send, receive = anyio.create_memory_object_stream[Happening](WATCHER_BACKLOG)
        self._watchers.append(send)
        with send, receive:
            try:
                yield receive
            finally:
                self._watchers.remove(send)
