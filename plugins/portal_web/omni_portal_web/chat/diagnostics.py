"""How each browser's last turns went, in numbers alone, while its page is open."""

import time
from collections import deque

import attrs
from omni_api_http.wire import Json

from omni_core.contracts import Done

KEPT_S = 300  # after the page was last heard from
TURNS = 20


@attrs.define
class _Journal:
    seen: float = attrs.Factory(lambda: time.time())
    turns: deque[Json] = attrs.Factory(lambda: deque(maxlen=TURNS))


class Diagnostics:
    def __init__(self) -> None:
        self._journals: dict[str, _Journal] = {}

    def record(self, conversation: str, outcome: str, done: Done) -> None:
        timings = {stage: round(seconds * 1000) for stage, seconds in done.timings.items()}
        entry = {"outcome": outcome, "timings_ms": timings, "usage": done.usage}
        self._journals.setdefault(conversation, _Journal()).turns.append(entry)

    def seen(self, conversation: str) -> None:
        if journal := self._current(conversation):
            journal.seen = time.time()

    def turns(self, conversation: str) -> list[Json]:
        return list(journal.turns) if (journal := self._current(conversation)) else []

    def forget(self, conversation: str) -> None:
        self._journals.pop(conversation, None)

    def expire(self) -> None:
        for conversation in list(self._journals):
            self._current(conversation)

    def _current(self, conversation: str) -> _Journal | None:
        if (journal := self._journals.get(conversation)) and time.time() - journal.seen > KEPT_S:
            self.forget(conversation)
        return self._journals.get(conversation)
