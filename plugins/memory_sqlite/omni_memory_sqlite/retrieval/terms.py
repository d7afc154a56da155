"""Text as the full-text index takes it, and the words of a question that are worth looking for."""

import re

MOST_TERMS = 24

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts whose words do not stand apart
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\s{_UNSPACED}'’\"?!,;()\[\]<>\0]+")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be been before being but by can
        could d did didn do does doesn don for from get got had has have he her here him his how i
        if in into is isn it its just know ll m me might mine much my no not now of on or our out
        please re remember remind s said say she should so some t tell than that the their them
        then there these they this those to told too up us ve very was we were what when where
        which while who whom whose why will with would you your""",
    )
)


def storable(text: str) -> str:
    """SQLite takes no lone surrogate, which JSON and file names can both hold."""
    return text.encode(errors="replace").decode()


def indexed(text: str) -> str:
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", text)


def keywords(text: str) -> list[str]:
    words = []
    for word in _WORD.findall(storable(text).lower()):
        if _CHARACTER.match(word):
            words += [" ".join(word[at : at + 2]) for at in range(max(1, len(word) - 1))]
        elif (word := word.strip(".:-*_`")) not in _COMMON and any(map(str.isalnum, word)):
            words.append(word)
    return list(dict.fromkeys(words))


def terms_of(text: str) -> list[str]:
    """Each is a quoted phrase, so nothing in the text is read as query syntax."""
    return [f'"{word}"' for word in keywords(text)]


def few(terms: list[str]) -> list[str]:
    """A long request says what it wants at its start or at its end."""
    half = MOST_TERMS // 2
    return terms if len(terms) <= MOST_TERMS else terms[:half] + terms[-half:]
