"""What a document holds, once it has been read."""

import itertools
from collections.abc import Sequence
from typing import Literal

import attrs

from omni_core.errors import InvalidInput, TooLarge

MAX_CHARS = 20_000_000
MAX_PAGES = 5000

JSON, YAML, TABLE = (".json", ".jsonl", ".ndjson"), (".yaml", ".yml"), (".csv", ".tsv")
DATA_SUFFIXES = (*JSON, *YAML, *TABLE)


@attrs.frozen
class Section:
    """A stretch of text with one place to cite, or with lines that are each a place."""

    text: str
    place: str = ""  # such as a heading
    page: int | None = None
    numbered: Literal["line", "row", ""] = ""  # what its lines are, counted from 1
    ocr: bool = False


@attrs.frozen
class Contents:
    sections: list[Section]  # of a PDF, one for each page
    scans: list[int] = attrs.Factory(list)  # the pages, from 1, whose text only OCR can read
    pages: int = 0  # of a PDF

    def among(self, pages: range) -> range:
        """Those of the pages that it has."""
        if not self.pages:
            raise InvalidInput("It is not a PDF.")
        if pages.start > self.pages:
            raise InvalidInput(f"Its last page is {self.pages}.")
        return range(pages.start, min(pages.stop, self.pages + 1))


def ranges(numbers: Sequence[int]) -> str:
    """Such as "2, 5-9"."""
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    named = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ", ".join(named[:8]) + " and more" * (len(named) > 8)


def section_name(heading: str) -> str:
    words = " ".join(heading.split())
    return f"section “{words if len(words) <= 60 else words[:59] + '…'}”"


def check_length(characters: int) -> None:
    if characters > MAX_CHARS:
        raise TooLarge(f"The text is over {MAX_CHARS:,} characters. Split the file.")
