"""CSV and TSV as spreadsheets and people save them."""

import csv
import io
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import attrs

from omni_core.errors import UnreadableMedia

SEPARATORS = "\t;|,"  # the comma comes last, as it is the likeliest to be part of a value
SAMPLED_ROWS = 200
_NO_SEPARATOR = "\x1f"
_HINT = re.compile(
    r'"?sep=(.)"?[,; ]*\n', re.IGNORECASE
)  # Excel's, which it does not show as a row
_TOTAL = re.compile(r"(?:grand )?totals?\W[\W\d]*", re.IGNORECASE)
_FENCE = re.compile(r"\A```\w*$|^```\Z", re.MULTILINE)  # left by copying from a chat
_NUMBER = re.compile(r"\W*\d[\W\d]*")


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: list[str]


@attrs.frozen
class Table:
    notes: list[Row]  # a title and whatever else stands above the header, and a closing total
    columns: list[str]  # distinct; one with no heading is "column 3"
    rows: list[Row]  # those that are not empty, each with a cell for every column
    unheaded: list[str]  # the columns past the last heading


def read_table(text: str) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    hint = _HINT.match(text)
    text = _FENCE.sub("", (text[hint.end() :] if hint else text).rstrip("\n"))
    rows = list(_rows(text, hint[1] if hint else _separator(text), strict=True))
    if not rows:
        raise UnreadableMedia("The table is empty.")
    start = _header(rows[:SAMPLED_ROWS])
    notes, header, body = rows[:start], rows[start].cells, rows[start + 1 :]
    if body and _TOTAL.fullmatch(" ".join(filter(None, body[-1].cells))) and len(header) > 1:
        notes.append(body.pop())
    used = sorted({n for row in rows[start:] for n, cell in enumerate(row.cells) if cell})
    if len(used) * len(body) > 16 * len(text):
        raise UnreadableMedia("The rows differ too much in length to be a table.")

    def aligned(cells: list[str]) -> list[str]:
        return [cells[n] if n < len(cells) else "" for n in used]

    body = [Row(row.number, aligned(row.cells)) for row in body if row.cells != header]
    columns = _distinct(aligned(header), used)
    unheaded = [name for name, n in zip(columns, used, strict=True) if n >= len(header)]
    return Table(notes, columns, body, unheaded)


def _rows(text: str, separator: str, *, strict: bool = False) -> Iterator[Row]:
    # Spaces after a closing quote are common in typed files, and strict reading refuses them.
    text = re.sub(rf'(?<!")" +(?=$|{re.escape(separator)})', '"', text, flags=re.MULTILINE)
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(number, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UnreadableMedia(
            f"The row that begins on line {line} has a quote that is out of place or never closed "
            f'({error}). Put the value in quotes, and write each quote inside it as "".'
        ) from None


def _separator(text: str) -> str:
    """The one that splits the most rows alike."""

    def agreement(separator: str) -> float:
        widths: list[int] = []
        with suppress(UnreadableMedia):
            sample = itertools.islice(_rows(text[:1_000_000], separator), SAMPLED_ROWS)
            widths = [len(row.cells) for row in sample]
        split = Counter(width for width in widths if width > 1)
        if not split:
            return 0
        ((usual, alike),) = split.most_common(1)
        if widths[0] == 1 and (alike < 2 or 2 * split.total() < len(widths)):
            return 0
        return (alike + split.total() + (widths[0] == usual)) / len(widths)

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else _NO_SEPARATOR


def _header(rows: Sequence[Row]) -> int:
    """The first row that is not a title or a note, which have fewer cells than the table's rows."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    usual = statistics.median_high([count for count in filled if count > 1] or [1])
    for index, (row, following) in enumerate(itertools.pairwise(rows)):
        if filled[index] >= usual:
            return index
        # Headings may leave a column unnamed, but then values come straight after them.
        values_follow = any(_NUMBER.fullmatch(cell) for cell in following.cells)
        adjacent = following.number == row.number + 1 and filled[index + 1] >= usual
        unnamed_first = not row.cells[0] and filled[index] == usual - 1
        if adjacent and (unnamed_first or (values_follow and filled[index] > max(1, usual / 2))):
            return index
    return len(rows) - 1


def _distinct(headings: list[str], positions: list[int]) -> list[str]:
    names: dict[str, None] = {}
    for heading, position in zip(headings, positions, strict=True):
        name = " ".join(heading.split()) or f"column {position + 1}"
        while name in names:
            name = f"{name} (column {position + 1})"
        names[name] = None
    return list(names)
