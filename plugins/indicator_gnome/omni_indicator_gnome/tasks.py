"""The background tasks, as last read from the control service."""

import os
from datetime import date, datetime
from pathlib import Path
from typing import Any

import anyio.to_thread

from omni_core.control import Control

SHOWN = 8
STEPS_SHOWN = 3


class Tasks:
    def __init__(self, control: Control) -> None:
        self.steps: dict[str, list[str]] = {}  # the last few of each of the `newest`
        self._control = control
        self._tasks: dict[str, dict[str, Any]] = {}

    @property
    def offered(self) -> bool:
        return "tasks.list" in self._control.commands

    @property
    def newest(self) -> list[dict[str, Any]]:
        """Those that could go on come first."""
        finished, newest = self.finished, reversed(self._tasks.values())
        return sorted(newest, key=lambda t: t["task_id"] in finished)[:SHOWN]

    @property
    def finished(self) -> list[str]:
        """A blocked task is not, since guidance sets it going again."""
        return [id for id, t in self._tasks.items() if t["status"] in ("completed", "cancelled")]

    async def refresh(self) -> list[tuple[str, str, str]]:
        """The id, status and objective of each that is new, has a new status, or is "cleared"."""
        listed = await self._control.request("tasks.list") if self.offered else []
        before, self._tasks = self._tasks, {task["task_id"]: task for task in listed}
        news = [t for t in listed if t["status"] != before.get(t["task_id"], {}).get("status")]
        gone = [(id, "cleared", "") for id in before if id not in self._tasks]
        return [*((t["task_id"], t["status"], t["objective"]) for t in news), *gone]

    async def refresh_steps(self) -> None:
        ids = [task["task_id"] for task in self.newest]
        self.steps = {id: (await self._steps(id))[-STEPS_SHOWN:] for id in ids}

    def archive_name(self) -> str:
        return f"omni-tasks-{date.today()}.txt"

    async def archive(self, ids: list[str], file: Path) -> None:
        """They are cleared only once the file is on disk, and omni then has no copy."""
        tasks = [self._tasks[id] for id in ids if id in self._tasks]
        pages = [_page(task, await self._steps(task["task_id"])) for task in tasks]
        await anyio.to_thread.run_sync(_write, file, "\n".join(pages))
        await self._control.request("tasks.clear", {"only": [task["task_id"] for task in tasks]})

    async def _steps(self, id: str) -> list[str]:
        return list(await self._control.request("tasks.steps", {"id": id}))


def _page(task: dict[str, Any], steps: list[str]) -> str:
    began = datetime.fromtimestamp(task["created_at"]).isoformat(" ", "minutes")
    fields = [
        ("Task", task["objective"]),
        ("Criteria", task.get("completion_criteria")),
        ("For", f"{task['principal']}, {began}"),
        *(("Guidance", each["content"]) for each in task.get("guidance", ())),
        *((f"Step {number}", step) for number, step in enumerate(steps, 1)),
        ("Status", task["status"]),
        ("Result", task.get("result")),
    ]
    return "".join(f"{name}: {value}\n" for name, value in fields if value)


def _write(file: Path, text: str) -> None:
    file.touch(mode=0o600)
    with file.open("w", encoding="utf-8", errors="replace") as archive:
        archive.write(text)
        archive.flush()
        os.fsync(archive)
