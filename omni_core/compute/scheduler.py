"""One step of inference runs at a time, because every engine uses every core.

The highest lane goes first, and arrivals within a lane take turns.
"""

import enum
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

import anyio
import attrs


class Lane(enum.IntEnum):
    UPKEEP = 0
    BACKGROUND = 1
    API = 2
    LIVE = 3


_lane = ContextVar("lane", default=Lane.API)


def current_lane() -> Lane:
    return _lane.get()


@contextmanager
def in_lane(lane: Lane) -> Iterator[None]:
    """Inference asked for in this block, or in tasks started from it, runs in `lane`."""
    token = _lane.set(lane)
    try:
        yield
    finally:
        _lane.reset(token)


@attrs.define(eq=False)
class _Claim:
    lane: Lane
    preempt: Callable[[], None]
    granted: anyio.Event = attrs.Factory(anyio.Event)


class Scheduler:
    def __init__(self) -> None:
        self._running: _Claim | None = None
        self._waiting: list[_Claim] = []
        self._reserved: Counter[Lane] = Counter()

    @property
    def queue(self) -> list[Lane]:
        """The lane of each step that is running or waiting."""
        return [claim.lane for claim in (self._running, *self._waiting) if claim]

    @asynccontextmanager
    async def step(self, lane: Lane, preempt: Callable[[], None]) -> AsyncIterator[None]:
        """Hold the machine for one step. `preempt` is called if a higher lane wants it."""
        claim = _Claim(lane, preempt)
        self._waiting.append(claim)
        try:
            self._decide()
            await claim.granted.wait()
            yield
        finally:
            if claim is self._running:
                self._running = None
            else:
                self._waiting.remove(claim)
            self._decide()

    @contextmanager
    def reserve(self, lane: Lane) -> Iterator[None]:
        """Keep lower lanes out of the gaps between this lane's steps."""
        self._reserved[lane] += 1
        try:
            self._decide()
            yield
        finally:
            self._reserved[lane] -= 1
            self._decide()

    def _decide(self) -> None:
        top = max([*+self._reserved, *(claim.lane for claim in self._waiting)], default=Lane.UPKEEP)
        if self._running:
            if self._running.lane < top:
                self._running.preempt()
        elif claim := next((claim for claim in self._waiting if claim.lane == top), None):
            self._waiting.remove(claim)
            self._running = claim
            claim.granted.set()
