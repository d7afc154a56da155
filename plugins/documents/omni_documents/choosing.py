"""What a request wants of a document that is too long to show whole."""

import re
from collections.abc import Sequence

from omni_core.contracts import Excerpt

MOST_NAMED_PAGES = 10
SAMPLE_CHARS = 8000

_PAGES = re.compile(r"\b(?:pages?|pp?\.) ?(\d{1,5})(?: ?(-|–|to|and) ?(\d{1,5}))?\b", re.IGNORECASE)
_OVERVIEW = re.compile(
    r"\b(?:summar\w+|sum (?:\w+ )?up|overview|gist|outline|tl;?dr|(?:main|key) (?:point|idea)s?|"
    r"describe|about(?=\W*$)|what is (?:this|it)(?=\W*$))",
    re.IGNORECASE,
)
_THE_WHOLE = re.compile(
    r"\b(?:attached|attachment|document|file|pdf|text|report|paper|book|give|write|brief(?:ly)?|"
    r"short)s?\b",
    re.IGNORECASE,
)


def named_pages(request: str) -> list[int]:
    pages: list[int] = []
    for first, joiner, last in _PAGES.findall(request):
        span = range(int(first), int(last or first) + 1)
        pages += [int(first), int(last)] if joiner.lower() == "and" else span[:MOST_NAMED_PAGES]
    return list(dict.fromkeys(pages))[:MOST_NAMED_PAGES]


def topic_of_overview(request: str) -> str | None:
    """None unless it asks for a summary. Otherwise its other words, which may name a topic."""
    return _THE_WHOLE.sub("", _OVERVIEW.sub("", request)) if _OVERVIEW.search(request) else None


def sample(spans: Sequence[Excerpt], chars: int) -> list[int]:
    """The positions of the opening, and of spans at even steps from there to the end."""
    usual = sum(len(span.text) for span in spans) // len(spans) + 60  # and its citation
    count = max(2, min(chars, SAMPLE_CHARS) // usual - 1)
    steps = (round(n * (len(spans) - 1) / (count - 1)) for n in range(count))
    return list(dict.fromkeys([0, min(1, len(spans) - 1), *steps]))
