"""Kernel ridge regression over example sentences.

The kernel adds likeness of meaning, from an embedder if there is one, to likeness of wording, which
is what tells "remind me to call" from "call". Two questions, or two commands, count as more alike.
"""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from omni_core.contracts import Example
from omni_core.turn.tools.mood import is_question

Matrix = NDArray[np.float32]
Use = tuple[str, tuple[tuple[str, str], ...]]  # a tool's name, and one of its examples' choices

CHAT: Use = ("(chat)", ())
UNSUPPORTED: Use = ("(unsupported)", ())
RIDGE = 0.1
WORDING = 0.7  # its weight, where meaning has 1
PAIR = 0.7  # the weight of two words together, where one has 1
PAYLOAD = 0.3  # the weight of an argument's words: a note may be about anything
OTHER_MOOD = 0.7  # what is left of the likeness between a question and a command
SAME = 0.85  # likeness at which a tool's example overrules an example of what is unsupported
NEAR = 0.62  # likeness at which it does so if a third of the tool's examples are as near to such
DESCRIBED = 0.35  # likeness to its description, at which a tool with no examples is worth offering

_ADDRESS = re.compile(r"https?://\S+|\b(?:www\.\S+|[\w.-]+\.(?:com|org|net|edu|gov|io|uk)\b\S*)")
_FILE = re.compile(r"\b[\w/-]+\.[a-z]{1,4}\b")
_COURTESY = re.compile(
    r"^(?:(?:hey|so|oh|ok|okay|um|uh|sorry|please|just|omni|(?:can|could|would|will) you)\b\W*)+\b"
)


@attrs.frozen
class Scores:
    """Each is near 1 for a plain case of its kind, and near 0 for anything else."""

    tools: Mapping[str, float]  # best first
    chat: float
    unsupported: float
    described: tuple[str, ...]  # tools with no examples, whose descriptions fit; best first
    uses: Mapping[Use, float]  # each tool's score, shared among its choices
    likeness: Mapping[str, Matrix]  # to each of a tool's examples, in their order


def plain(text: str) -> str:
    """Without what differs between typing and speech. Which address or file is of no matter."""
    text = _FILE.sub("file.txt", _ADDRESS.sub("this url", text.lower().replace("’", "'")))
    return _COURTESY.sub("", text).rstrip(".?! ")


class Classifier:
    def __init__(self, groups: Mapping[str, Sequence[Example]], meanings: Matrix) -> None:
        """A group is chat, what is unsupported, or a tool's description and then its examples."""
        examples = [example for group in groups.values() for example in group]
        ends = itertools.accumulate(map(len, groups.values()))
        self._rows = {
            n: slice(end - len(groups[n]), end) for n, end in zip(groups, ends, strict=True)
        }
        self._tools = [name for name in groups if name not in (CHAT[0], UNSUPPORTED[0])]
        self._bare = [name for name in self._tools if len(groups[name]) == 1]
        self._meanings = meanings
        self._questions = np.array([is_question(example.said) for example in examples])
        self._size = len(examples)
        terms = [_terms(example.said) for example in examples]
        self._seen = Counter(itertools.chain(*terms))
        holders = defaultdict(list)
        for row, example in enumerate(examples):
            for term, weight in self._wording(terms[row], _payload(example)).items():
                holders[term].append((row, weight))
        self._holders = {
            term: (np.array(rows), np.array(weights, np.float32))
            for term, (rows, weights) in ((t, zip(*h, strict=True)) for t, h in holders.items())
        }
        labels = [(name, example.choice) for name, group in groups.items() for example in group]
        self._uses = [use for use in dict.fromkeys(labels) if use != CHAT]
        self._weights = self._fit(labels)

    def score(self, request: str, meaning: Matrix) -> Scores:
        by_wording = np.zeros(self._size, np.float32)
        for term, weight in self._wording(_terms(request)).items():
            if held := self._holders.get(term):
                by_wording[held[0]] += weight * held[1]
        # einsum keeps clear of BLAS, whose threads would spin while the reply is being written.
        by_meaning = np.einsum("ed,d->e", self._meanings, meaning)
        kernel = _kernel(by_meaning, by_wording, self._questions == is_question(request))
        uses = dict(
            zip(self._uses, np.einsum("e,ek->k", kernel, self._weights).tolist(), strict=True)
        )
        chat = 1 - sum(uses.values())  # so what is like no example at all is chat
        unsupported, tools = uses.pop(UNSUPPORTED), dict.fromkeys(self._tools, 0.0)
        for (name, _), score in uses.items():
            tools[name] += score
        likeness = by_meaning if meaning.size else 2 * by_wording
        fits = {name: likeness[self._rows[name].start] for name in self._bare}
        return Scores(
            dict(sorted(tools.items(), key=lambda pair: -pair[1])),
            chat,
            unsupported,
            tuple(sorted((n for n in fits if fits[n] > DESCRIBED), key=lambda n: -fits[n])),
            uses,
            {name: kernel[self._rows[name]][1:] for name in self._tools},
        )

    def _fit(self, labels: Sequence[Use]) -> Matrix:
        by_wording = np.zeros((self._size, self._size), np.float32)
        for rows, weights in self._holders.values():
            if len(rows) > 1:
                by_wording[rows[:, np.newaxis], rows] += weights[:, np.newaxis] * weights
        np.fill_diagonal(by_wording, 1)
        by_meaning = self._meanings @ self._meanings.T
        kept = ~self._supported(by_meaning if self._meanings.size else by_wording)
        kernel = _kernel(by_meaning, by_wording, self._questions[:, np.newaxis] == self._questions)
        kernel[np.diag_indices(self._size)] += RIDGE
        wanted = np.array([[label == use for use in self._uses] for label in labels], np.float32)
        solved = np.zeros_like(wanted)
        solved[kept] = np.linalg.solve(kernel[kept][:, kept], wanted[kept])
        return solved

    def _supported(self, likeness: Matrix) -> NDArray[np.bool_]:
        """The examples of unsupported commands that a tool supports after all."""
        supported, rows = np.zeros(self._size, np.bool_), self._rows[UNSUPPORTED[0]]
        for name in self._tools:
            between = likeness[rows, self._rows[name]]
            takes_over = (between.max(axis=0) > NEAR).mean() >= 1 / 3
            supported[rows] |= between.max(axis=1) > (NEAR if takes_over else SAME)
        return supported

    def _wording(self, terms: Sequence[str], payload: Collection[str] = ()) -> dict[str, float]:
        """The rarer terms weigh more."""
        weights = {
            term: math.sqrt(math.log(1 + self._size / max(1, self._seen[term])))
            * (PAIR if " " in term else 1)
            * (PAYLOAD if term in payload else 1)
            for term in terms
        }
        length = math.hypot(*weights.values()) or 1
        return {term: weight / length for term, weight in weights.items()}


def _kernel(by_meaning: Matrix, by_wording: Matrix, same_mood: NDArray[np.bool_]) -> Matrix:
    kernel: Matrix = by_meaning * (1 + 0.3 * by_meaning) + WORDING * by_wording
    kernel *= np.where(same_mood, np.float32(1), np.float32(OTHER_MOOD))
    return kernel


def _payload(example: Example) -> set[str]:
    said = (v for v in example.arguments.values() if isinstance(v, str) and v in example.said)
    return {term for value in said for term in _terms(value) if "^" not in term}


def _terms(text: str) -> list[str]:
    """Words, roughly stemmed, and pairs of them."""
    text = re.sub(r"\bto-dos?\b|\bto do(?= list)", "todo", plain(text))
    text = re.sub(r"(?<=\w{3})(?:ing|ed|s)\b", "", re.sub(r"\d[\d.,:]*", "0", text))
    stems = re.findall(r"[^\W\d_]+|\d", text)
    pairs = (" ".join(pair) for pair in itertools.pairwise(["^", *stems]))
    return list(dict.fromkeys([*stems, *pairs]))
