"""What an engine's plugin asks of the store, and what it gets back."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import attrs


@attrs.frozen
class Plan:
    """The files that an engine needs and, if it cannot load them as they are, their converter.

    `converter` is a "module:function", called in a process of its own as
    `function(source_folder, target_folder, *args)`. A generator yields the fraction done.
    """

    files: tuple[str, ...]
    converter: str | None = None
    args: tuple[object, ...] = ()


@attrs.frozen
class Weights:
    name: str  # the reference that was used
    folder: Path
    files: tuple[Path, ...]  # in the plan's order; for a conversion, what it wrote, sorted


@attrs.frozen
class Suggestion:
    """A model to offer the owner. A component lists them in its `suggested_models`."""

    reference: str
    needs_gib: float  # roughly, of the memory that it runs in
    gpu: bool = False  # too slow without one


# Given the names in a repository or folder, and the one that the reference named, if it did.
Planner: TypeAlias = Callable[[Sequence[str], str | None], Plan]
