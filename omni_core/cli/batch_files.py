"""The prompts in a batch file: its lines, a table's column, or a field of JSON objects."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs

from omni_core import media
from omni_core.errors import InvalidInput

USUAL_COLUMNS = ("text", "prompt", "question", "input")


@attrs.frozen
class Item:
    unit: str  # what `number` counts
    number: int
    text: str
    id: Any = None


def read_batch(file: Path, column: str | None) -> list[Item]:
    """All of it is checked before any of it is asked. "-" is standard input."""
    try:
        with sys.stdin.buffer if file == Path("-") else file.open("rb") as stream:
            data = stream.read(media.MAX_DOCUMENT_BYTES + 1)
        media.check_document(len(data))
        if media.is_packed(data):
            raise InvalidInput("A batch is text, CSV, TSV or JSON. Save it as one of those.")
        if not (items := list(_items(media.decode_text(data), file.suffix.lower(), column))):
            raise InvalidInput("It has no prompts.")
    except InvalidInput as error:
        raise type(error)(f"{file.name}: {error}") from None
    return items


def _items(text: str, suffix: str, column: str | None) -> Iterator[Item]:
    if suffix in (".json", ".jsonl", ".ndjson"):
        values, unit = media.json_values(text), "line"
        if len(values) == 1 and isinstance(values[0][1], list):
            values, unit = list(enumerate(values[0][1], 1)), "item"
        yield from (_record(unit, number, value, column) for number, value in values)
    elif suffix in (".csv", ".tsv") or column:
        table = media.read_table(text)
        column = _chosen(table.columns, column)
        for number, cells in table.rows:
            if extra := [name for name in table.unheaded if cells[table.columns.index(name)]]:
                raise InvalidInput(
                    f"Row {number} has a value in {extra[0]}, which has no heading. Put quotes "
                    "round a text that holds the separator, or give the column a heading."
                )
            yield _record("row", number, dict(zip(table.columns, cells, strict=True)), column)
    else:
        lines = enumerate(map(str.strip, text.split("\n")), 1)
        yield from (Item("line", number, line) for number, line in lines if line)


def _record(unit: str, number: int, value: object, column: str | None) -> Item:
    fields = value if isinstance(value, dict) else {column or "text": value}
    try:
        text = fields[_chosen(fields, column)]
        if not isinstance(text, str | None):
            raise InvalidInput("The prompt is not text.")
    except InvalidInput as error:
        raise InvalidInput(f"{unit} {number}: {error}") from None
    id = next((each for name, each in fields.items() if _plain(name) == "id"), None)
    return Item(unit, number, (text or "").encode(errors="replace").decode().strip(), id)


def _chosen(names: Iterable[str], column: str | None) -> str:
    spelt = {_plain(name): name for name in reversed(list(names))}
    for wanted in [column] if column else USUAL_COLUMNS:
        if _plain(wanted) in spelt:
            return spelt[_plain(wanted)]
    raise InvalidInput(
        f"Nothing is headed {column or ' or '.join(USUAL_COLUMNS)}. With --column, name the one "
        f"that holds the prompts: {', '.join(name[:40] for name in list(names)[:20])}."
    )


def _plain(name: str) -> str:
    return " ".join(media.tidy(name).casefold().replace("_", " ").split())
