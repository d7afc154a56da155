"""What the component and its engine say to each other."""

import enum
from typing import TypeAlias

import attrs

from omni_core.compute import Lane
from omni_core.contracts import Delta, Prompt
from omni_core.errors import OmniError

FIRST_TOKENS = 1280  # of KV cache, which doubles when it must


class Goal(enum.Enum):
    REPLY = enum.auto()
    PREFILL = enum.auto()
    ODDS = enum.auto()
    END_OF_TURN = enum.auto()


@attrs.frozen
class Order:
    goal: Goal
    lane: Lane
    prompt: Prompt
    openings: tuple[str, ...] = ()


@attrs.frozen
class Odds:
    """The one event of a job that is not a reply."""

    values: tuple[float, ...] = ()


Event: TypeAlias = Delta | Odds | OmniError


@attrs.frozen
class Step:
    """Says all that is wanted, so that it can be repeated if its answer was never read."""

    lane: Lane
    received: dict[int, int]  # for every job still wanted, how many of its events have arrived
    orders: dict[int, Order]  # those that the engine has not yet acknowledged
    burst_s: float = 0.0  # for which to go on writing, unless a job ends or an interrupt comes


@attrs.frozen
class Report:
    news: dict[int, list[Event]]  # for each job, the events that its caller has yet to see
    allocated: int  # tokens that the cache has room for
