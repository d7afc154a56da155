"""Whether a span is worth showing to the model unasked. Each one slows the reply."""

from collections.abc import Sequence

from omni_memory_sqlite.retrieval import Hit

LEAST_SCORE = 0.3
LEAST_WORDING = 0.5  # with no embedding to go by
CLOSE = 0.75  # the share of the best score at which another span is shown too
MOST = 4
LEAST_WHEN_ASKED = 0.12  # for a search, whose user would rather see a poor match than none
NAMED = 0.99  # of a request's wording, when a span has every word of it


def relevant(hits: Sequence[Hit]) -> list[Hit]:
    good = [h for h in hits if h.score >= (LEAST_WORDING if h.meaning is None else LEAST_SCORE)]
    best = max((hit.score for hit in good), default=0)
    return [hit for hit in good if hit.score >= CLOSE * best][:MOST]
