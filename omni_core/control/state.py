"""The commands that tell what omni is doing."""

import os
import time
from collections.abc import Mapping

import attrs

from omni_core.activity import Activity
from omni_core.call import Calls, Mode, State
from omni_core.control.commands import Control, Emit
from omni_core.control.reloading import Reloader
from omni_core.runtime import Runtime


@attrs.frozen
class CallStatus:
    source: str
    state: State
    mode: Mode


@attrs.frozen
class Status:
    profile: str
    pid: int
    ready: bool
    uptime_s: float
    calls: tuple[CallStatus, ...]
    counters: Mapping[str, int]
    timings: tuple[Mapping[str, float], ...]  # of recent spoken turns, oldest first
    commands: tuple[str, ...]
    starts: int  # one more after each reload
    problem: str  # why the last reload was undone


def add_state_commands(
    control: Control,
    runtime: Runtime,
    activity: Activity,
    calls: Calls | None,
    reloader: Reloader | None = None,
) -> None:
    began = time.monotonic()

    async def status() -> Status:
        active = calls.active if calls else []
        return Status(
            runtime.profile.name,
            os.getpid(),
            runtime.ready,
            time.monotonic() - began,
            tuple(CallStatus(call.source, call.state, call.options.mode) for call in active),
            dict(activity.counters),
            tuple(activity.recent_timings),
            tuple(control.commands),
            reloader.starts if reloader else 1,
            reloader.problem if reloader else "",
        )

    async def watch(emit: Emit) -> None:
        """The status, and then all that happens after it."""
        with activity.watch() as feed:
            await emit(await status())
            async for happening in feed:
                await emit(happening)

    control.add("status", status)
    control.add("watch", watch)
