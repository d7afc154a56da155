"""Using the desktop under one grant: look, check, act, and look again."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
import anyio.to_thread
import attrs

from omni_core.contracts import Box, Illustrated, ToolContext
from omni_core.errors import OmniError
from omni_tools_desktop import report, safety, targets
from omni_tools_desktop.errors import Refused, failure
from omni_tools_desktop.frame import SHOWN_SIDE
from omni_tools_desktop.geometry import around, grown, middle
from omni_tools_desktop.hands import Hands
from omni_tools_desktop.journal import Journal
from omni_tools_desktop.seat import Seat
from omni_tools_desktop.settings import Settings
from omni_tools_desktop.shell import SHELL
from omni_tools_desktop.step import OBSERVING, Step
from omni_tools_desktop.targets import Aim, Pixels
from omni_tools_desktop.view import View, Watcher

QUIET_S = 0.6  # with no change by then, there was none
SETTLING_S, OPENING_S, POLL_S = 2.0, 10.0, 0.06
HALO = 24  # pixels round a target, where hovering and omni's own highlight are not changes
ZOOM_MARGIN, MAX_ZOOM = 120, 4
MAX_CALLERS = 4  # whose last views are kept


@attrs.define(eq=False)
class Pilot:
    settings: Settings
    watcher: Watcher
    seat: Seat
    pixels: Pixels
    journal: Journal
    check_prompts: Callable[[], None]
    spend: Callable[[], int]  # a step, and says how many are left
    _ids: report.References = attrs.Factory(report.References)
    _seen: dict[str, View] = attrs.Factory(dict)  # what each conversation was last shown
    _doubted: set[Step] = attrs.Factory(set)  # found to need a yes only once they were aimed

    def covers(self, step: Step, context: ToolContext) -> bool:
        if step.action in OBSERVING or not (seen := self._seen.get(context.conversation)):
            return True
        with suppress(OmniError):  # nobody is asked about what will be refused anyway
            aim = targets.in_tree(step, seen, self._ids) or Aim(found_by="ocr")
            safety.check_screen(seen, step, ())
            safety.check_target(step, aim)
            doubted = step in self._doubted or safety.doubt(step, aim, seen, self.settings)
            return not doubted or self._unnamed(step, aim)
        return True

    def _unnamed(self, step: Step, aim: Aim) -> bool:
        """A confirmation shows the arguments, and an id alone tells the user nothing."""
        whole = aim.node and f"{self._ids(aim.node)} {aim.label}"
        return bool(whole and targets.ID.match(step.target) and not step.target.startswith(whole))

    async def run(self, step: Step, context: ToolContext) -> Illustrated:
        if step.action in OBSERVING:
            await anyio.sleep(step.wait_ms / 1000)
        before = await self.watcher.view(self.seat)
        if step.action in OBSERVING:
            return await self._observe(step, before, context)
        try:
            result, after = await self._act(step, before, context)
        except OmniError as error:
            result = failure(error)
            await self.journal.refused(step, context, before, result["error"], str(error))
            after = await self.watcher.view(self.seat)
        overview = report.overview(after, self._ids, self.settings)
        return await self._show(result | overview, after, context)

    async def _act(
        self, step: Step, now: View, context: ToolContext
    ) -> tuple[dict[str, Any], View]:
        seen = self._seen.get(context.conversation)
        shell = await self._check_screen(now, step)
        safety.check_focus(seen, now, step)
        if not (aim := targets.in_tree(step, now, self._ids)):
            aim = await self.pixels.find(step.target, now)
            seen, now = now, await self.watcher.view(self.seat)  # that took time
            shell = await self._check_screen(now, step)
            safety.check_focus(seen, now, step)
        safety.check_target(step, aim)
        if aim.action:  # such as paste
            safety.check_field(now.focus)
        if seen:
            await anyio.to_thread.run_sync(safety.check_fresh, seen, now, aim)
        if aim.found_by and aim.box:
            safety.check_point(middle(aim.box), now, shell)
        if context.waived and (why := safety.doubt(step, aim, now, self.settings)):
            self._doubted.add(step)
            how = ", with the id, kind and name as its target" * self._unnamed(step, aim)
            raise Refused("needs_confirmation", f"{why} Call it again{how}, to ask the user.")

        async def look() -> View:
            await self._check_screen(view := await self.watcher.view(), step)
            return view

        hands = Hands(
            self.watcher, self.seat, now, lambda at: safety.check_point(at, now, shell), look
        )
        left = self.spend()
        self.journal.aiming(step, aim, left)
        means = await hands.do(step, aim)
        after, changed = await self._settle(step, aim, now)
        await self.journal.done(step, context, aim, means, (now, after), changed)
        found = {"found_by": aim.found_by} if aim.found_by else {}
        done = f"{step.action} {step.key if step.chord else aim.label}".strip()
        return {"done": done, "by": means, **found, "changed": changed}, after

    async def _check_screen(self, view: View, step: Step) -> list[tuple[str, Box]]:
        """Returns the Shell's widgets."""
        stage = next((each for each in view.windows if each.application == SHELL), None)
        shell = await self.watcher.shell.widgets(stage) if stage else []
        self.check_prompts()
        safety.check_screen(view, step, shell)
        return shell

    async def _settle(self, step: Step, aim: Aim, before: View) -> tuple[View, bool]:
        """Look until something has changed and then held still, or plainly nothing will."""
        await anyio.sleep(step.wait_ms / 1000)
        opening, halo = step.action == "open", aim.box and grown(aim.box, HALO)
        if step.action != "click":
            halo = None

        def differ(one: View, other: View) -> bool:
            assert one.frame and other.frame
            return one.content != other.content or one.frame.differs(other.frame, other.box, halo)

        began, last = anyio.current_time(), before
        while True:
            await anyio.sleep(POLL_S)
            now, waited = await self.watcher.view(self.seat), anyio.current_time() - began
            if opening:
                changed = now.identity not in (before.identity, None)
            else:
                changed = await anyio.to_thread.run_sync(differ, before, now)
            still = not await anyio.to_thread.run_sync(differ, last, now)
            if opening and not changed:
                if waited > OPENING_S:
                    return now, False
            elif waited > SETTLING_S * (1 + opening) or (still and (changed or waited > QUIET_S)):
                return now, changed
            last = now

    async def _observe(self, step: Step, view: View, context: ToolContext) -> Illustrated:
        assert view.frame
        frame, most = view.frame, self.settings.max_elements
        if step.action == "snapshot":
            return await self._show(report.overview(view, self._ids, self.settings), view, context)
        result: dict[str, Any] = dict(report.heading(view))
        if step.action == "zoom":
            aim = targets.in_tree(step, view, self._ids) or await self.pixels.find(
                step.target, view
            )
            if not aim.box:
                raise Refused(
                    "no_position", "The desktop does not say where that is. Give x and y."
                )
            box = frame.within(
                grown(aim.box, ZOOM_MARGIN) if aim.node else around(middle(aim.box), ZOOM_MARGIN)
            )
            scale = min(MAX_ZOOM, SHOWN_SIDE / max(box.width, box.height))
            corners = (
                frame.to_shown((box.x, box.y)),
                frame.to_shown((box.x + box.width, box.y + box.height)),
            )
            result |= {
                "from": corners[0],
                "to": corners[1],
                "note": "x and y stay those of the snapshot.",
            }
            return Illustrated(result, (await anyio.to_thread.run_sync(frame.picture, box, scale),))
        if step.action == "find":
            wanted = step.target.casefold()
            nodes = [n for n in view.controls if wanted in f"{n.role} {n.name} {n.text}".casefold()]
            result["elements"] = [report.line(node, self._ids) for node in nodes[:most]]
            result["actions"] = [str(each) for each in view.actions if wanted in str(each)]
        if step.action == "read" or (self.pixels.reader and not result["elements"]):
            pieces = await self.pixels.read(view)
            pieces = targets.matches(step.target, pieces) if step.action == "find" else pieces
            places = ((text, *frame.to_shown(middle(box))) for text, box in pieces)
            result["pixels"] = [{"text": text, "x": x, "y": y} for text, x, y in places]
        return await self._show(result, view, context)

    async def _show(self, result: dict[str, Any], view: View, context: ToolContext) -> Illustrated:
        assert view.frame
        self._seen.pop(context.conversation, None)
        self._seen[context.conversation] = view
        if len(self._seen) > MAX_CALLERS:
            del self._seen[next(iter(self._seen))]
        return Illustrated(result, (await anyio.to_thread.run_sync(view.frame.picture),))
