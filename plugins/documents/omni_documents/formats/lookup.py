"""Looking into a table, or into JSON or YAML by a path."""

import itertools
import re
from typing import Any

import attrs

from omni_core.errors import InvalidInput
from omni_core.media import Table

MOST_VALUES = 2000  # YAML's aliases let a small file stand for billions
_STEP = re.compile(r"[^.\[\]/]+")


def look(value: Any, path: str, start: int, count: int) -> dict[str, Any]:
    """`start` and `count` choose among rows, a list's items or an object's keys."""
    if isinstance(value, Table):
        return _rows(value, path, start, count)
    for step in _STEP.findall(path.removeprefix("$")):
        value = _enter(value, step.strip("'\""))
    if not isinstance(value, dict | list):
        return {"value": value}
    chosen = list(itertools.islice(value, start, start + count))
    part = {key: value[key] for key in chosen} if isinstance(value, dict) else chosen
    return {"count": len(value), "shown": len(chosen), "value": _Copier().copy(part)}


def _rows(table: Table, column: str, start: int, count: int) -> dict[str, Any]:
    wanted = [n for n, name in enumerate(table.columns) if column.lower() in ("", name.lower())]
    if not wanted:
        raise InvalidInput(f"There is no such column. Choose from: {_some(table.columns)}.")
    rows = table.rows[start : start + count]
    return {
        "notes": [" ".join(filter(None, row.cells)) for row in table.notes],
        "columns": [table.columns[n] for n in wanted],
        "count": len(table.rows),
        "shown": len(rows),
        "rows": [[row.cells[n] for n in wanted] for row in rows],
    }


def _enter(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        if step not in value:
            raise InvalidInput(f"There is no key {step}. Choose from: {_some(list(value))}.")
        return value[step]
    if not isinstance(value, list):
        raise InvalidInput(f"The path reaches a single value before {step}.")
    if not (re.fullmatch("-?[0-9]{1,9}", step) and -len(value) <= int(step) < len(value)):
        raise InvalidInput(f"There is no item {step}. The list has {len(value)}, from 0.")
    return value[int(step)]


def _some(names: list[str]) -> str:
    return ", ".join(name[:60] for name in names[:40])


@attrs.define
class _Copier:
    left: int = MOST_VALUES

    def copy(self, value: Any) -> Any:
        self.left -= 1
        if not isinstance(value, dict | list):
            return value
        if self.left < len(value):
            return f"({len(value)} more values; give their path)"
        if isinstance(value, list):
            return [self.copy(item) for item in value]
        return {key: self.copy(item) for key, item in value.items()}
