"""Printing. What a model, a file name or a server wrote never acts on the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without control characters, other than tabs and newlines."""
    return _CONTROLS.sub("", text)


def show(text: str = "", end: str = "\n") -> None:
    print(printable(text), end=end, flush=True)


def remark(text: str) -> None:
    """Say something that is not the command's result."""
    print(printable(text), file=sys.stderr, flush=True)


def complain(text: str) -> None:
    remark(f"omni: {text}")


def show_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def show_table(rows: Iterable[Sequence[str]]) -> None:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())
