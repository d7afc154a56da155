"""Timers and reminders. They are on disk before they are acknowledged, and speak by the outbox."""

import logging
import math
import re
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from omni_core.contracts import Component, Toolbox, ToolContext, tool
from omni_core.control import Outbox
from omni_core.errors import InvalidInput, OmniError
from omni_core.home import Home
from omni_core.tasks import Changes
from omni_tools_basic import examples
from omni_tools_basic.store import Item, Result, Store, quoting
from omni_tools_basic.times import duration_words, moment_in, moment_words, seconds_in
from omni_tools_basic.wording import counted, keywords, listed, matching

log = logging.getLogger(__name__)

_KIND = re.compile(r"\b(timer|reminder|alarm|countdown)s?\b", re.IGNORECASE)
POLL_S = 2.0  # the clock jumps when a laptop wakes, and another omni may set a timer
LATE_S = 60  # after which an announcement says when it was due


class Timers(Component, Toolbox):
    def __init__(self, home: Home, outbox: Outbox) -> None:
        self._store = Store(home, "timer")
        self._outbox = outbox
        self._changes = Changes()

    async def start(self, tasks: TaskGroup) -> None:
        tasks.start_soon(self._watch)

    @tool("write", examples=examples.TIMER)
    async def set_timer(
        self,
        context: ToolContext,
        duration: Annotated[str, "a number and its unit: seconds, minutes or hours", range(1, 101)],
        label: Annotated[str, "what it is for, if that was said", range(101)] = "",
    ) -> Result:
        """Start a countdown timer."""
        seconds = seconds_in(duration)
        with suppress(InvalidInput):
            label = "" if seconds_in(label) else label  # a length is no name
        name = label.lower().removesuffix("timer").strip() if keywords(_KIND.sub("", label)) else ""
        length = duration_words(seconds)
        item = Item.new(context, name, heading=length, due=time.time() + seconds)
        return await self._add(item, f"{f'{name} timer'.strip().capitalize()} set for {length}.")

    @tool("write", examples=examples.REMINDER)
    async def set_reminder(
        self,
        context: ToolContext,
        message: Annotated[str, "what to be reminded of", range(1, 501)],
        when: Annotated[str, "the day and time, or delay, in the user's own words", range(1, 101)],
    ) -> Result:
        """Remind the user of something later."""
        now = datetime.now()
        moment = moment_in(when, now)
        item = Item.new(context, message.rstrip("."), due=moment.timestamp())
        return await self._add(item, f"I'll remind you {moment_words(moment, now)}: {item.text}.")

    @tool("read", examples=examples.TIMERS)
    def list_timers(self, context: ToolContext) -> Result:
        """List the timers and reminders that are running."""
        items = sorted(self._store.all(context.principal.name), key=lambda item: item.due)
        states = listed([f"{_name(item)} {_due(item)}" for item in items])
        say = f"Your {states}." if items else "You have no timers or reminders."
        return quoting(items, timers=[_record(item) for item in items], say=say)

    @tool("write", examples=examples.CANCELLING)
    def cancel_timer(
        self,
        context: ToolContext,
        label: Annotated[str, 'which one, or "all"', range(501)] = "",
    ) -> Result:
        """Cancel a timer or a reminder."""
        items = self._store.all(context.principal.name)
        request = context.evidence[-1] if context.evidence else ""
        kinds = {kind.lower() for kind in _KIND.findall(label) or _KIND.findall(request)}
        words = keywords(label := _KIND.sub("", label).strip())
        if words:  # "my 7 am alarm" may be either; a bare "alarm" must not cost a reminder
            kinds.discard("alarm")
        if len(timers := {kind != "reminder" for kind in kinds}) == 1:
            items = [item for item in items if bool(item.heading) in timers]
        everything = bool(words) and words <= {"all", "every", "both", "everything", "and"}
        if words and not everything:
            with suppress(InvalidInput):
                label = duration_words(seconds_in(label.lower().removeprefix("my ")))
            items = [item for item in items if item.id == label] or matching(items, label)
        if not items:
            raise InvalidInput("There is no such timer or reminder.")
        if len(items) > 1 and not everything:
            raise InvalidInput(f"There are {len(items)} of those. Say which one, or all.")
        self._store.remove(items)
        what = f"your {_name(items[0])}" if len(items) == 1 else _how_many(items)
        return quoting(items, cancelled=[item.id for item in items], say=f"Cancelled {what}.")

    async def _add(self, item: Item, say: str) -> Result:
        await run_sync(self._store.put, item)
        self._changes.notify()
        return {**_record(item), "say": say}

    async def _watch(self) -> None:
        failing = False
        while True:
            next_due = math.inf
            try:
                next_due, failing = await self._ring(), False
            except OmniError as error:
                if not failing:
                    log.error("Timers cannot ring. %s", error)
                failing = True
            with anyio.move_on_after(min(POLL_S, next_due - time.time())):
                await self._changes.next()

    async def _ring(self) -> float:
        """Announce what is due, and return when the next is. The key makes a repeat harmless."""
        for item in sorted(await run_sync(self._store.all), key=lambda item: item.due):
            if item.due > time.time():
                return item.due
            await self._outbox.post(
                item.principal,
                _announcement(item),
                source="timer",
                key=f"timer-{item.id}",
                untrusted=item.untrusted,
            )
            await run_sync(self._store.remove, [item])
        return math.inf


def _name(item: Item) -> str:
    if not item.heading:
        return f"reminder, {item.text},"
    return f"{item.text} timer" if item.text else f"timer for {item.heading}"


def _how_many(items: list[Item]) -> str:
    timers = sum(bool(item.heading) for item in items)
    counts = {"timer": timers, "reminder": len(items) - timers}
    return listed([counted(count, noun) for noun, count in counts.items() if count])


def _when(item: Item) -> str:
    return moment_words(datetime.fromtimestamp(item.due), datetime.now())


def _due(item: Item) -> str:
    left = max(0, item.due - time.time())
    return f"has {duration_words(left)} left" if item.heading else f"is {_when(item)}"


def _announcement(item: Item) -> str:
    late = f" It was due {_when(item)}." if time.time() - item.due > LATE_S else ""
    return f"Your {_name(item)} is up.{late}" if item.heading else f"Reminder: {item.text}.{late}"


def _record(item: Item) -> dict[str, str]:
    due = datetime.fromtimestamp(item.due).astimezone().isoformat(timespec="seconds")
    kind = "timer" if item.heading else "reminder"
    return {"timer_id": item.id, "kind": kind, "label": item.text, "due": due}
