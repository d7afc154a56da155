"""The record of tool calls: who, which and how it ended, and never an argument or a result."""

import json
import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import attrs

from omni_core.contracts import Effect
from omni_core.home import Home

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
FILE_BYTES = 5_000_000


@attrs.define
class Entry:
    call: str  # joins a call's "started" line to its last
    principal: str
    task: str | None
    tainted: bool
    tool: str | None = None  # None if there is no such tool, since a model wrote the name
    effect: Effect | None = None
    confirmation: str | None = None


class Audit:
    def __init__(self, home: Home) -> None:
        self.path = home.state / "logs" / "tools.jsonl"

    def record(self, entry: Entry, outcome: str, took_s: float) -> None:
        fields = {**attrs.asdict(entry), "outcome": outcome, "elapsed_ms": round(took_s * 1000)}
        append_record(self.path, FORMAT_VERSION, fields)


def append_record(path: Path, version: int, fields: Mapping[str, object]) -> None:
    """Add a dated line to a log that only the user can read, and that cannot fill the disk."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        with path.open("a") as file:  # each time, as another omni may be using it too
            file.write(json.dumps({"version": version, "time": now, **fields}) + "\n")
            full = file.tell() > FILE_BYTES
        if full:
            path.replace(path.with_suffix(".old.jsonl"))
    except OSError as error:
        log.error("A tool call could not be recorded: %s", error)
