"""Replies, kept in memory until the browser that asked has stored them."""

import time
from collections.abc import AsyncGenerator, Callable

import anyio
import attrs
from omni_api_http.wire import Json

from omni_core.tasks import Changes

KEPT_S = 30 * 24 * 3600  # as long as a browser keeps the question
MOST_UNCOLLECTED = 64  # for each token


@attrs.define(eq=False)
class Reply:
    principal: str
    began: float = attrs.Factory(lambda: time.time())
    writing: anyio.CancelScope = attrs.Factory(anyio.CancelScope)
    ended: anyio.Event = attrs.Factory(anyio.Event)
    _events: list[Json] = attrs.Factory(lambda: [{"type": "begin"}])
    _speech: list[Json] | None = attrs.Factory(list)  # unsent; None once the asker has left
    _changes: Changes = attrs.Factory(Changes)

    def add(self, event: Json) -> None:
        if event["type"] != "audio":
            self._events.append(event)
        elif self._speech is not None:
            self._speech.append(event)
        if event["type"] == "end":
            self.ended.set()
        self._changes.notify()

    def drop_speech(self) -> None:
        self._speech = None

    async def follow(self, *, with_speech: bool) -> AsyncGenerator[Json, None]:
        """Every event from the first to the last."""
        sent = 0
        while True:
            if with_speech and self._speech and sent:
                yield self._speech.pop(0)
            elif sent < len(self._events):
                yield self._events[sent]
                sent += 1
            elif self.ended.is_set():
                return
            else:
                await self._changes.next()


class Replies:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], Reply] = {}  # by conversation and id, oldest first

    def find(self, conversation: str, id: str) -> Reply | None:
        return self._kept.get((conversation, id))

    def begin(self, conversation: str, id: str, principal: str) -> Reply:
        theirs = [r for r in self._kept.values() if r.principal == principal and r.ended.is_set()]
        oldest = theirs[:-MOST_UNCOLLECTED]
        self._drop(lambda _, reply: reply in oldest)
        return self._kept.setdefault((conversation, id), Reply(principal))

    def forget(self, conversation: str, id: str | None = None) -> list[Reply]:
        """With no id, all of the conversation's. Any that is still being written is stopped."""
        return self._drop(lambda key, _: key[0] == conversation and id in (None, key[1]))

    def expire(self) -> None:
        self._drop(lambda _, reply: time.time() - reply.began > KEPT_S)

    def _drop(self, unwanted: Callable[[tuple[str, str], Reply], bool]) -> list[Reply]:
        keys = [key for key, reply in self._kept.items() if unwanted(key, reply)]
        dropped = [self._kept.pop(key) for key in keys]
        for reply in dropped:
            reply.writing.cancel()
        return dropped
