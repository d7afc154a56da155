"""Finding what a person means among their items, and naming several in a sentence."""

import re
from collections.abc import Sequence

from omni_tools_basic.store import Item

MOST_SAID = 12
_SLIGHT = {"a", "an", "the", "my", "to", "for", "about", "of", "on", "that", "this", "it", "one"}
_SLIGHT |= {"note", "list"}
_EVERYTHING = {"all", "every", "everything", "item", "whole", "entire", "note", "list"}
_EVERYTHING |= {"the", "my", "of", "on"}


def _words(text: str) -> set[str]:
    return {re.sub(r"(?<=\w{3})s$", "", word) for word in re.findall(r"\w+", text.casefold())}


def keywords(text: str) -> set[str]:
    return _words(text) - _SLIGHT


def names_something(text: str) -> bool:
    """Whether it says more than "all of my notes"."""
    return bool(_words(text) - _EVERYTHING)


def matching(items: Sequence[Item], query: str) -> list[Item]:
    """Those that say exactly that or, failing them, those that have all of its words."""
    wanted = keywords(query)
    same = [item for item in items if keywords(item.text) == wanted]
    holding = [item for item in items if wanted <= keywords(f"{item.text} {item.heading}")]
    return (same or holding) if wanted else []


def listed(things: Sequence[str]) -> str:
    said = [thing.rstrip(".") for thing in things[:MOST_SAID]]
    if len(things) > MOST_SAID:
        said.append(f"{len(things) - MOST_SAID} more")
    return " and ".join(filter(None, [", ".join(said[:-1]), *said[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
