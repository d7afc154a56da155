"""Arguments that are the user's own words."""

import re
from collections.abc import Sequence

from omni_core.contracts import Example

_WORD = re.compile(r"\w+(?:'\w+)?")


def is_quoted(value: object, said: str) -> bool:
    return isinstance(value, str) and bool(re.search(_bounded(value), said))


def pattern(request: str, others: Sequence[str]) -> str:
    """Matches some of the request's words in their order, or one of `others`."""
    pieces = re.findall(r"(\w+|\S)(\s?)", request) or [("", "")]
    inner = "".join(f"({_either_case(word)}{' ' if gap else ' ?'})?" for word, gap in pieces)
    last = "|".join(dict.fromkeys(_either_case(word) for word, _ in pieces))
    return f"^({'|'.join([f'{inner}({last})', *map(_literal, others)])})$"


def copied(request: str, examples: Sequence[Example]) -> dict[str, str] | None:
    """The arguments of a request that is worded just as an example is, where that leaves no doubt.

    None may hold a word that examples put round their arguments. If the example lacks an argument
    that others give, which the request might have slipped in, each must be of familiar words.
    """
    quoted = [(k, v) for e in examples for k, v in e.arguments.items() if is_quoted(v, e.said)]
    framing = {w for e in examples for w in _words(e.said) - _words(*e.arguments.values())}
    for example in examples:
        if found := re.fullmatch(_frame(example), request.rstrip(".?! "), re.IGNORECASE):
            given = found.groupdict()
            whole = all(each.arguments.keys() <= given.keys() for each in examples)
            new = (
                _words(v) - _words(*(w for k, w in quoted if k == key)) for key, v in given.items()
            )
            unfamiliar = any(not word.isdigit() for words in new for word in words)
            if not framing & _words(*given.values()) and (whole or not unfamiliar):
                return given
    return None


def _frame(example: Example) -> str:
    """A pattern for its wording, which matches nothing if where an argument ends is unclear."""
    said, keys = example.said.rstrip(".?! "), {v: k for k, v in example.arguments.items()}
    if not all(is_quoted(v, said) for v in keys) or len(keys) < len(example.arguments):
        return "(?!)"
    parts = re.split(f"({'|'.join(map(_bounded, keys))})", said) if keys else [said]
    if len(parts) != 2 * len(keys) + 1 or not all(map(_WORD.search, parts[2:-1:2])):
        return "(?!)"
    slot = r"(?P<{}>\w[\w' -]*)"
    return "".join(slot.format(keys[p]) if n % 2 else re.escape(p) for n, p in enumerate(parts))


def _words(*texts: object) -> set[str]:
    return {word for text in texts for word in _WORD.findall(str(text).lower())}


def _bounded(words: str) -> str:
    return rf"(?<!\w){re.escape(words)}(?!\w)"


def _either_case(word: str) -> str:
    """A model that is denied "half" for "Half" leaves the word out."""
    return f"[{word[0]}{word[0].lower()[0]}]{word[1:]}" if word[:1].isupper() else _literal(word)


def _literal(text: str) -> str:
    """`re.escape` marks more than other dialects of patterns allow."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)
