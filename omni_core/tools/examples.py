"""A short way to write many examples of what people say."""

import re

from omni_core.contracts import Example

_MARK = re.compile(r"\[([^\]]*)\]\((\w+)\)| ?\{(\w+)=([^}]*)\}")


def phrases(text: str) -> tuple[str, ...]:
    """They are parted by new lines, or by ` | `."""
    return tuple(said.strip() for line in text.strip().splitlines() for said in line.split(" | "))


def worked(text: str, **choice: str) -> tuple[Example, ...]:
    """Phrases with their arguments marked: `Wait [an hour](length).` or `Go up. {level=2}`.

    Words in square brackets are the argument, as they were said. Braces give one that was not said.
    `choice` holds for all of them, and the router learns to tell it from the tool's other choices.
    """
    return tuple(
        Example(
            _MARK.sub(lambda mark: mark[1] or "", marked),
            {mark[2] or mark[3]: mark[1] or mark[4] for mark in _MARK.finditer(marked)},
            tuple(choice.items()),
        )
        for marked in phrases(text)
    )
