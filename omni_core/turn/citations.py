"""Saying where a reply came from. It is worked out from the words, since a model may invent it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from omni_core.contracts import Excerpt, Recalled, ToolFinished, TurnEvent

MOST_CITED = 3
ECHO = 0.25  # the weight of a word of the request, which a reply may repeat with no source
BORROWED = 0.4  # the share of its other words that a reply must have from the excerpts
FURTHER = 0.3  # the share of the first place's weight that another must add

_WORD = re.compile(r"[\u3040-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d_]{3,}")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """about according all also and any are been but can did document does excerpt excerpts for
        from had has have how its not page source that the their there they this was were what
        when where which who will with yes you your""",
    )
)
_NOTE = re.compile(r"\n\n(?:Sources?|Closest passage|Note): [^\n]*\Z")


def citable(event: TurnEvent) -> Iterator[Excerpt]:
    """A tool's result is cited if it has `results`, each with its `citation` and `text`."""
    match event:
        case Recalled(excerpts):
            yield from (each for each in excerpts if each.cited or each.notice)
        case ToolFinished(result={"results": list(results)}):
            for each in results:
                if isinstance(each, Mapping) and {"citation", "text"} <= each.keys():
                    source = " ".join(str(each["citation"]).split())
                    yield Excerpt(str(each["text"]), source, cited=True)


def note(reply: str, request: str, shown: Sequence[Excerpt], *, just_attached: bool) -> str:
    """The line that ends a reply, if there is anything to say.

    A reply that borrows no words, such as "Yes", is given a place only if it must be about the
    excerpts, because their file was `just_attached`.
    """
    excerpts = [each for each in shown if each.cited]
    said, asked = _words(reply), _words(request)
    words = [_words(each.text) & (said | asked) for each in excerpts]
    own = said - asked
    supported = bool(own) and len(own & set().union(*words)) >= BORROWED * len(own)
    best = [excerpts[index] for index in _covering(words, asked)]
    told = [each.text for each in shown if each.notice]
    if supported:
        told.insert(0, f"Source: {_listed(best)}.")
    elif just_attached and len({each.citation for each in excerpts}) == 1:
        told.insert(0, f"Source: {excerpts[0].citation}.")
    elif just_attached and best:
        told.insert(0, f"Closest passage: {best[0].citation}.")
    elif told:
        told.insert(0, "Note:")
    return " ".join(told)


def without_note(reply: str) -> str:
    """A model that is shown these notes in its history writes its own."""
    return _NOTE.sub("", reply)


def _covering(words: Sequence[set[str]], asked: set[str]) -> Iterator[int]:
    """The few excerpts that between them hold the most of the words, rare ones counting most."""
    holders = Counter(word for each in words for word in each)
    weights = {
        word: math.log(1 + len(words) / count) * (ECHO if word in asked else 1)
        for word, count in holders.items()
    }
    least = 0.0
    for _ in range(MOST_CITED if weights else 0):
        scores = [math.fsum(weights.get(word, 0) for word in each) for each in words]
        index = scores.index(best := max(scores))
        if least and (best < least or len(words[index] & weights.keys() - asked) < 2):
            return
        yield index
        least = least or FURTHER * best
        weights = {word: weight for word, weight in weights.items() if word not in words[index]}


def _words(text: str) -> set[str]:
    return {
        word.removesuffix("s") for word in _WORD.findall(text.casefold()) if word not in _COMMON
    }


def _listed(cited: Sequence[Excerpt]) -> str:
    return "; ".join(dict.fromkeys(each.citation for each in cited))
