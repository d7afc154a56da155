"""Cutting text into spans that are short enough to embed, and that join back into all of it."""

from collections.abc import Iterator

SPAN_CHARS = 500

# Where to cut, best first.
_BREAKS = (("\n\n", "\r\n\r\n"), (". ", "? ", "! ", ".\n", "。", "？", "！"), ("\n",), (" ", "\t"))


def split(text: str, most: int = SPAN_CHARS) -> Iterator[str]:
    start = 0
    while len(text) - start > most:
        end = _cut(text, start + most // 3, start + most)
        yield text[start:end]
        start = end
    if start < len(text):
        yield text[start:]


def _cut(text: str, earliest: int, latest: int) -> int:
    for marks in _BREAKS:
        at, mark = max((text.rfind(mark, earliest, latest), mark) for mark in marks)
        if at >= 0:
            return at + len(mark)
    return latest
