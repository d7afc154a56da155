"""A conversation that its client keeps, and that goes on across requests and calls."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Self

from msgspec import Meta, Struct

from omni_core.contracts import Principal
from omni_core.turn import Said

MAX_RECENT = 1000
MAX_EARLIER = 200  # they travel with every turn

Key = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{16,128}$")]


class Context(Struct, frozen=True):
    """What the model is shown, and what was trimmed from that, for memory to recall from."""

    recent: Annotated[tuple[Said, ...], Meta(max_length=MAX_RECENT)] = ()
    earlier: Annotated[tuple[Said, ...], Meta(max_length=MAX_EARLIER)] = ()

    @classmethod
    def of(cls, recent: Iterable[Said], earlier: Iterable[Said]) -> Self:
        return cls(tuple(recent)[-MAX_RECENT:], tuple(earlier)[-MAX_EARLIER:])


def conversation_id(principal: Principal, key: str) -> str:
    """The key is the client's secret, and an id may be logged."""
    return "conv_" + hashlib.sha256(f"{principal.name} {key}".encode()).hexdigest()[:32]
