"""Keeping thinking apart from text in a model's reply, however its tokens split the tags."""

from collections.abc import Sequence

from omni_core.contracts import TextDelta, ThinkingDelta

THINK, END_THINK = "<think>", "</think>"
_INDENT = 16  # white space that may come before the opening tag


def split(text: str, markers: Sequence[str], final: bool) -> tuple[str, str | None, str]:
    """What precedes the first marker to be completed, that marker, and the rest.

    With no marker, the rest is whatever might yet turn out to begin one.
    """
    found = [(at + len(marker), at, marker) for marker in markers if (at := text.find(marker)) >= 0]
    if found:
        end, at, marker = min(found)
        return text[:at], marker, text[end:]
    longest = 0 if final else max(map(len, markers), default=0)
    for at in range(max(0, len(text) - longest), len(text)):
        if any(marker.startswith(text[at:]) for marker in markers):
            return text[:at], None, text[at:]
    return text, None, ""


class ThinkTags:
    """Only a block that opens the reply is thinking. A tag further on is being talked about."""

    def __init__(self, opened: bool = False) -> None:
        """`opened`: the prompt ended with the opening tag."""
        self._held = ""
        self._expected = END_THINK if opened else THINK  # empty once the rest can only be text
        self._after_tag = opened  # white space there belongs to the markup

    def feed(self, text: str, *, last: bool = False) -> list[TextDelta | ThinkingDelta]:
        text, self._held = self._held + text, ""
        if self._after_tag:
            text = text.lstrip()
            self._after_tag = not text
        if self._expected == THINK:
            opening = text[:_INDENT].lstrip() + text[_INDENT:]
            if opening.startswith(THINK):
                return self._past(END_THINK, opening.removeprefix(THINK), last)
            if THINK.startswith(opening) and not last:
                self._held = text
                return []
            self._expected = ""
        if not self._expected:
            return [TextDelta(text)] if text else []
        thought, closed, rest = split(text, [END_THINK], last)
        self._held = "" if closed else rest
        after = self._past("", rest, last) if closed else []
        return [ThinkingDelta(thought), *after] if thought else after

    def _past(self, expected: str, rest: str, last: bool) -> list[TextDelta | ThinkingDelta]:
        self._expected, self._after_tag = expected, True
        return self.feed(rest, last=last)
