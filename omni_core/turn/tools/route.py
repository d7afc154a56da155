"""From the router's scores to what a turn does: chat, refuse, or offer the model a few tools."""

from collections.abc import Mapping
from typing import Literal

import attrs

from omni_core.contracts import Tool
from omni_core.turn.tools.classifier import Scores
from omni_core.turn.tools.mood import is_question, is_remark, wants_words

SEARCH = "tool_search"
MOST_OFFERED = 3
LEAST = 0.22  # a score below which a tool is not thought of
LEAST_ASKED = 0.3  # the same for a question, which chat or memory may well answer
COMMAND_BIAS = 0.15  # taken from chat's score: what neither asks nor remarks is often an order
CLOSE = 0.7  # the share of the best tool's score at which another is offered too
PLAINLY_CHAT = 0.6


@attrs.frozen
class Route:
    """A "doubtful" request is answered as chat, but may be a command, so its claims are checked."""

    kind: Literal["chat", "doubtful", "unsupported", "maybe", "tools"]
    tools: tuple[str, ...] = ()


def choose(scores: Scores, usable: Mapping[str, Tool], request: str, known: float = 0.0) -> Route:
    """`usable` is what this caller may run. A question is never routed to a tool that writes.

    `known` is how well something that has been recalled fits the request.
    """
    ranked, question = dict(scores.tools), is_question(request)
    for name, tool in usable.items():
        if not question and tool.traits.trigger and tool.traits.trigger(request):
            return Route("tools", (name,))
    if question and known > max([0, scores.unsupported, *ranked.values()]):
        return Route("chat")  # "Which is my locker?" is rather like "Where am I?"
    if question:
        # "Did I set a timer?" is about timers, so its score goes to the nearest tool that reads.
        writers = [name for name in ranked if name in usable and not _can_read(usable[name])]
        spare = sum(max(0, ranked.pop(name)) for name in writers)
        first = next(iter(ranked), None)
        if first and ranked[first] > LEAST / 2 and spare > scores.chat:
            ranked[first] += spare
    best, top = next(iter(ranked.items()), ("", 0.0))
    close = [name for name, score in ranked.items() if score >= CLOSE * top and name in usable]
    described = [name for name in scores.described if name in usable and name in ranked]
    chat = scores.chat - (0 if question or is_remark(request) else COMMAND_BIAS)
    least = LEAST_ASKED if question else LEAST
    found = top > max(least, scores.unsupported, chat)
    if found and close:
        sure = best in usable and (top > scores.chat or usable[best].traits.effect == "read")
        offered = dict.fromkeys([*close[: MOST_OFFERED - bool(described)], *described])
        return Route("tools" if sure else "maybe", tuple(offered)[:MOST_OFFERED])
    if described:
        return Route("maybe", tuple(described[:MOST_OFFERED]))
    refused = top if found else 0 if wants_words(request) else scores.unsupported
    if refused > max(least, scores.chat):  # with no bias: what is doubtful is checked for claims
        return Route("unsupported")
    plainly = scores.chat >= PLAINLY_CHAT and scores.unsupported < LEAST
    return Route("chat" if question or plainly else "doubtful")


def _can_read(tool: Tool) -> bool:
    return callable(tool.traits.effect) or tool.traits.effect == "read"
