"""The commands that show, export and erase the audit of tool calls, and erase the logs."""

import json
import os
from contextlib import suppress
from typing import Any

import anyio.to_thread

from omni_core.control.commands import Control
from omni_core.home import Home
from omni_core.tools.audit import Audit

SHOWN = 200  # lines


def add_record_commands(control: Control, home: Home) -> None:
    gate_audit = Audit(home).path
    folder = gate_audit.parent

    def read(pattern: str) -> str:
        """A plugin may keep an audit beside the gate's. An older file sorts after its successor."""
        return "".join(file.read_text() for file in sorted(folder.glob(pattern), reverse=True))

    def delete() -> None:
        for file in folder.glob("*.jsonl"):
            file.unlink(missing_ok=True)

    async def recent() -> list[dict[str, Any]]:
        """The last word on each of the latest calls, newest first."""
        pattern = f"{gate_audit.stem}.*jsonl"
        lines = await anyio.to_thread.run_sync(lambda: read(pattern).splitlines()[-SHOWN:])
        calls = {}
        for line in lines:
            with suppress(ValueError):  # one that a crash cut short
                entry = json.loads(line)
                calls[entry["call"]] = entry
        return list(reversed(calls.values()))

    async def export() -> str:
        return await anyio.to_thread.run_sync(read, "*.jsonl")

    async def erase() -> None:
        await anyio.to_thread.run_sync(delete)

    def empty_logs() -> int:
        sizes = {file: file.stat().st_size for file in folder.glob("*.log*")}
        for file in sizes:
            os.truncate(file, 0)  # a running process holds it open
        return sum(sizes.values())

    async def erase_logs() -> int:
        """Returns the bytes erased."""
        return await anyio.to_thread.run_sync(empty_logs)

    control.add("audit.recent", recent)
    control.add("audit.export", export)
    control.add("audit.erase", erase)
    control.add("logs.erase", erase_logs)
