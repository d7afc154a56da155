"""Memories as JSON lines: a heading that gives the version, and then one memory on each."""

import json
from collections.abc import Iterable, Iterator

import attrs
import cattrs

from omni_core.errors import InvalidInput
from omni_core.profile import refuse_coercion
from omni_memory_sqlite.store import Memory

FORMAT, VERSION = "omni-memory", 1

_converter = cattrs.Converter(forbid_extra_keys=True)
refuse_coercion(_converter)


def to_lines(memories: Iterable[Memory]) -> Iterator[str]:
    yield json.dumps({"format": FORMAT, "version": VERSION})
    yield from (json.dumps(attrs.asdict(memory)) for memory in memories)


def from_lines(lines: Iterable[str]) -> list[Memory]:
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    heading = _object(*next(numbered, (1, "{}")))
    if heading.get("format") != FORMAT:
        raise InvalidInput("That is not a file from `omni memory export`.")
    if heading.get("version") != VERSION:
        raise InvalidInput("A newer omni exported that file. Upgrade omni.")
    return [_memory(number, line) for number, line in numbered]


def _object(number: int, line: str) -> dict[str, object]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InvalidInput(f"Line {number} is not a JSON object. Nothing was imported.")
    return value


def _memory(number: int, line: str) -> Memory:
    try:
        return _converter.structure(_object(number, line), Memory)
    except cattrs.BaseValidationError as error:
        problems = "; ".join(cattrs.transform_error(error, "memory"))
        raise InvalidInput(f"Line {number}: {problems}. Nothing was imported.") from None
