"""Drives the engine one step at a time, and hands each job's events to whoever waits for them."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import attrs
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from omni_core.compute import Lane, Worker, in_lane
from omni_core.contracts import Finish
from omni_core.errors import EngineError, OmniError
from omni_llm_llamacpp.orders import Event, Odds, Order, Report, Step

# Turns of the event loop in which a live token can travel to the voice, and the voice ask for its
# own step, before the next decode is queued.
_HANDOVER_CHECKPOINTS = 32
_BURST_S = 0.1  # of writing between reports, each of which leaves the cores idle for a millisecond


@attrs.define
class _Ticket:
    order: Order
    events: MemoryObjectSendStream[Event]
    received: int = 0
    acknowledged: bool = False


class Dispatcher:
    def __init__(self, worker: Worker) -> None:
        self.allocated = 0  # tokens of cache, as the engine last reported
        self._worker = worker
        self._tickets: dict[int, _Ticket] = {}
        self._numbers = itertools.count()
        self._wanted: anyio.Event | None = None  # exists while `run` is running
        self._step: tuple[Lane, anyio.CancelScope] | None = None
        self._bursting = False

    @contextmanager
    def submit(self, order: Order) -> Iterator[MemoryObjectReceiveStream[Event]]:
        """A job's events. Leaving the block before the last of them stops the job."""
        if not self._wanted:
            raise EngineError("The language engine is not running.")
        send, receive = anyio.create_memory_object_stream[Event](math.inf)
        number = next(self._numbers)
        self._tickets[number] = _Ticket(order, send)
        self._wanted.set()
        if self._step and self._step[0] < order.lane:
            self._step[1].cancel()
        elif self._step and self._step[0] == order.lane and self._bursting:
            self._worker.interrupt()  # which ends a burst, and loses nothing
        with send, receive:
            try:
                yield receive
            finally:
                if self._tickets.pop(number, None) and self._step and self._step[0] == order.lane:
                    self._step[1].cancel()

    async def run(self, *, task_status: anyio.abc.TaskStatus[None]) -> None:
        self._wanted = anyio.Event()
        task_status.started()
        try:
            while True:
                await self._wanted.wait()
                while self._tickets:
                    await self._advance(max(t.order.lane for t in self._tickets.values()))
                self._wanted = anyio.Event()
        finally:
            self._wanted = None
            for number in list(self._tickets):
                self._deliver(number, [EngineError("The language engine has stopped.")])

    async def _advance(self, lane: Lane) -> None:
        tickets = self._tickets.items()
        due = {number: ticket for number, ticket in tickets if ticket.order.lane == lane}
        # Nobody is kept waiting for a first token, or for a word to speak in a call.
        self._bursting = lane is not Lane.LIVE and all(t.received for t in due.values())
        step = Step(
            lane,
            {n: ticket.received for n, ticket in tickets if ticket.acknowledged or n in due},
            {number: ticket.order for number, ticket in due.items() if not ticket.acknowledged},
            _BURST_S if self._bursting else 0.0,
        )
        news: dict[int, list[Event]] = {}
        with anyio.CancelScope() as scope, in_lane(lane):
            self._step = lane, scope
            try:
                report: Report = await self._worker.call("step", step)
                news, self.allocated = report.news, report.allocated
            except OmniError as error:
                news = {number: [error] for number in due}
            finally:
                self._step = None
        for number, events in news.items():
            self._deliver(number, events)
        if lane is Lane.LIVE and any(news.values()):
            for _ in range(_HANDOVER_CHECKPOINTS):
                await anyio.lowlevel.checkpoint()

    def _deliver(self, number: int, events: list[Event]) -> None:
        if not (ticket := self._tickets.get(number)):
            return
        ticket.acknowledged = True
        ticket.received += len(events)
        for event in events:
            ticket.events.send_nowait(event)
        if events and isinstance(events[-1], Finish | Odds | OmniError):
            del self._tickets[number]
            ticket.events.close()
