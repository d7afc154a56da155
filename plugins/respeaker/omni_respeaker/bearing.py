"""Where the voice is, for the turn that it is speaking."""

from collections import deque
from collections.abc import Sequence

import anyio

from omni_core.contracts import ContextSource, Excerpt, Query

READINGS = 15
FRESH_S = 2.0


class Bearing(ContextSource):
    """It needs nothing, so that a command which only asks a question opens no microphone."""

    def __init__(self) -> None:
        self.conversation: str | None = None  # the local call's
        self._readings: deque[tuple[float, int]] = deque(maxlen=READINGS)

    def note(self, degrees: int) -> None:
        self._readings.append((anyio.current_time(), degrees))

    async def recall(self, query: Query) -> Sequence[Excerpt]:
        fresh = [degrees for at, degrees in self._readings if anyio.current_time() - at < FRESH_S]
        if not fresh or query.turn.prompt.conversation != self.conversation:
            return ()
        said = f"The user's voice came from {_central(fresh)} degrees around the microphone."
        return (Excerpt(said, untrusted=False),)


def _central(angles: Sequence[int]) -> int:
    """The one nearest to the rest. A mean would put 359 and 1 at 180, and follow a stray echo."""
    return min(angles, key=lambda a: sum(abs((a - b + 180) % 360 - 180) for b in angles))
