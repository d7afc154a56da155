"""Each step, for whoever is watching and for the audit log, which keeps hashes and never frames."""

from collections.abc import Sequence
from typing import Literal

import anyio.to_thread
import attrs

from omni_core.activity import Activity
from omni_core.contracts import ComputerStep, ToolContext
from omni_core.home import Home
from omni_core.tools import append_record
from omni_tools_desktop.step import Step
from omni_tools_desktop.targets import Aim
from omni_tools_desktop.view import View

FORMAT_VERSION = 1
SOURCE = "desktop"


class Journal:
    def __init__(self, activity: Activity, home: Home, steps_left: int) -> None:
        self._activity = activity
        self._path = home.state / "logs" / "desktop.jsonl"
        self._steps_left = steps_left
        self._aimed: ComputerStep | None = None

    def aiming(self, step: Step, aim: Aim, steps_left: int) -> None:
        self._steps_left = steps_left
        box = aim.box or (aim.node.box if aim.node else None)
        self._aimed = ComputerStep(
            step.action, aim.label, box, "aiming", box != aim.box, steps_left=steps_left
        )
        self._activity.publish(SOURCE, self._aimed)

    async def done(
        self,
        step: Step,
        context: ToolContext,
        aim: Aim,
        means: str,
        views: Sequence[View],
        changed: bool,
    ) -> None:
        result: Literal["changed", "unchanged"] = "changed" if changed else "unchanged"
        self._end(step, result)
        role = aim.node.role if aim.node else None
        await self._record(step, context, views, result, role=role, by=means)

    async def refused(
        self, step: Step, context: ToolContext, view: View, code: str, message: str
    ) -> None:
        self._end(step, "refused", message)
        await self._record(step, context, [view], code)

    def _end(
        self, step: Step, result: Literal["changed", "unchanged", "refused"], message: str = ""
    ) -> None:
        unaimed = ComputerStep(step.action, "", None, result, steps_left=self._steps_left)
        ended = attrs.evolve(self._aimed or unaimed, result=result, message=message)
        self._aimed = None
        self._activity.publish(SOURCE, ended)

    async def _record(
        self, step: Step, context: ToolContext, views: Sequence[View], outcome: str, **more: object
    ) -> None:
        def write() -> None:
            fields = {
                "principal": context.principal.name,
                "task": context.task,
                "action": step.action,
                "application": views[0].application,
                **more,
                "outcome": outcome,
                "frames_sha256": [view.frame.digest() for view in views if view.frame],
            }
            append_record(self._path, FORMAT_VERSION, fields)

        await anyio.to_thread.run_sync(write)
