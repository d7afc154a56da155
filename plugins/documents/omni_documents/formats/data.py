"""JSON, JSON Lines, YAML and tables: as text to search, and as values to look into."""

import heapq
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from omni_core.errors import UnreadableMedia
from omni_core.media import Table, json_values, tidy
from omni_documents.contents import Contents, Section, check_length

RECORD_CHARS = 500  # a value that is no longer is kept on one line, and so is found whole


def load_json(text: str) -> Any:
    """JSON Lines comes as a list."""
    values = [value for _, value in json_values(text)]
    return values[0] if len(values) == 1 else values


def load_yaml(text: str) -> Any:
    """Values stay as they were written: NO is not false, and 010 is not 8."""
    try:
        documents = list(yaml.load_all(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f" on line {mark.line + 1}: {problem}" if mark else ": it has a control character"
        raise UnreadableMedia(f"The YAML is broken{where}.") from None
    return documents[0] if len(documents) == 1 else documents


def json_contents(text: str) -> Contents:
    values = json_values(text)
    if len(values) == 1:
        return Contents([Section(_joined(_records(values[0][1], "", 0)))])
    return Contents([Section(_numbered((n, _compact(v)) for n, v in values), numbered="line")])


def table_contents(table: Table) -> Contents:
    """Each row names its columns, so that it makes sense alone."""

    notes = [(number, " ".join(" ".join(cells).split())) for number, cells in table.notes]

    def lines() -> Iterator[tuple[int, str]]:
        for number, cells in table.rows:
            named = zip(table.columns, cells, strict=True)
            yield number, " | ".join(f"{k}: {' '.join(v.split())}" for k, v in named if v)

    shape = f"The table has {len(table.rows):,} rows. Its columns are: {', '.join(table.columns)}."
    return Contents(
        [Section(shape), Section(_numbered(heapq.merge(notes, lines())), numbered="row")]
    )


def _records(value: Any, path: str, depth: int) -> Iterator[str]:
    """Lines of `path: value`."""
    whole = _compact(value)
    if len(whole) <= RECORD_CHARS or depth > 8 or not isinstance(value, dict | list):
        yield f"{path}: {whole}" if path else whole
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _records(item, f"{path}.{key}" if path else key, depth + 1)
    else:
        for index, item in enumerate(value):
            yield from _records(item, f"{path}[{index}]", depth + 1)


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _numbered(lines: Iterable[tuple[int, str]]) -> str:
    """Text in which each line stands at its number."""

    def spaced() -> Iterator[str]:
        last = 0
        for number, line in lines:
            yield "\n" * (number - last - 1) + line
            last = number

    return _joined(spaced())


def _joined(lines: Iterator[str]) -> str:
    kept, length = [], 0
    for line in lines:
        check_length(length := length + len(line))
        kept.append(line)
    return tidy(re.sub("[\ud800-\udfff]", "\ufffd", "\n".join(kept)))
