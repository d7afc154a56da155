"""Doing a step: by the application's own action, by accessibility, or else by pointer and keys."""

from collections.abc import Awaitable, Callable

import anyio
import attrs

from omni_core.errors import InvalidInput
from omni_tools_desktop import keys, launcher, safety
from omni_tools_desktop.accessibility import State
from omni_tools_desktop.errors import Refused
from omni_tools_desktop.geometry import Point, middle
from omni_tools_desktop.seat import Seat
from omni_tools_desktop.step import Step
from omni_tools_desktop.targets import Aim
from omni_tools_desktop.view import View, Watcher

PRESS_S = 0.3  # GTK shows a button down for 250 ms before it counts as clicked
EVENT_S = 0.03  # between the pointer's events, or a toolkit merges them
DRAG_MOVES = 8
KEYS_AT_ONCE = 40  # before the focus is checked again
MAX_KEYS = 2000


@attrs.frozen
class Hands:
    watcher: Watcher
    seat: Seat
    view: View
    check_point: Callable[[Point], None]
    look: Callable[[], Awaitable[View]]  # afresh, refusing whatever must not be touched

    async def do(self, step: Step, aim: Aim) -> str:
        """Returns the means that it used."""
        if aim.node and State.SENSITIVE not in aim.node.states and step.aimed:
            raise Refused("disabled", "That element is disabled.")
        match step.action:
            case "open":
                await launcher.launch(step.target)
                return "launcher"
            case "click":
                return await self._click(step, aim)
            case "type":
                return await self._type(step, aim)
            case "scroll":
                assert self.view.frame
                whole = self.view.frame.within(self.view.box)
                await self._move(aim if step.aimed else Aim(box=whole))
                await self.seat.wheel(step.amount)
            case "drag":
                await self._drag(step, aim)
            case _:
                await self.seat.chord([keys.keysym(name) for name in step.chord])
        return self.seat.name

    async def _click(self, step: Step, aim: Aim) -> str:
        if aim.action:
            await self.watcher.app_actions.activate(aim.action)
            return "dbus"
        simple = (step.button, step.clicks) == ("left", 1) and not aim.found_by
        pressable = aim.node if simple and aim.node and aim.node.press is not None else None
        if pressable and await self.watcher.accessibility.click(pressable):
            await anyio.sleep(PRESS_S)
            return "accessibility"
        await self._move(aim)
        for _ in range(step.clicks):
            async with self.seat.holding(step.button):
                await anyio.sleep(EVENT_S)
        return self.seat.name

    async def _type(self, step: Step, aim: Aim) -> str:
        field, access = aim.node, self.watcher.accessibility
        focused = not step.aimed or (field and State.FOCUSED in field.states)
        if step.aimed and field and field.role not in ("textbox", "terminal"):
            raise InvalidInput("That element does not take text.")
        direct = field if field and field.writable else None
        if not direct and ("\t" in step.text or len(step.text) > MAX_KEYS):
            raise InvalidInput(f"Here text goes key by key: at most {MAX_KEYS}, and with no tabs.")
        if not focused and (step.submit or not direct):
            if not (field and await access.focus(field)):
                await self._click(Step("click"), aim)
            await anyio.sleep(PRESS_S)
        written = direct and await access.write(direct, step.text, step.clear)
        if not written:
            await self._key_in(step, aim)
        if step.submit:
            await self._check_focus(aim)
            await self.seat.chord([keys.keysym("enter")])
        return "accessibility" if written else self.seat.name

    async def _key_in(self, step: Step, aim: Aim) -> None:
        await self._check_focus(aim)
        if step.clear:
            await self.seat.chord([keys.keysym("ctrl"), keys.keysym("a")])
        for count, character in enumerate(step.text, 1):
            if character == "\n":
                await self.seat.chord([keys.keysym("enter")])
                await anyio.sleep(PRESS_S)
            else:
                await self.seat.character(character)
            if (character == "\n" or not count % KEYS_AT_ONCE) and count < len(step.text):
                await self._check_focus(aim)

    async def _check_focus(self, aim: Aim) -> None:
        """Keys go wherever the focus is, and a click, a new line or the user may have moved it."""
        now = await self.look()
        safety.check_field(now.focus)
        strayed = aim.node and not (now.focus and now.focus.address == aim.node.address)
        if strayed or now.identity != self.view.identity:
            raise Refused("focus_changed", "The focus is not in the field, so the typing stopped.")

    async def _drag(self, step: Step, aim: Aim) -> None:
        assert self.view.frame and step.to_x is not None and step.to_y is not None
        self.check_point(end := self.view.frame.from_shown(step.to_x, step.to_y))
        start = await self._move(aim)
        async with self.seat.holding(step.button):
            for done in range(1, DRAG_MOVES + 1):
                x, y = (a + (b - a) * done // DRAG_MOVES for a, b in zip(start, end, strict=True))
                await self.seat.move((x, y))
                await anyio.sleep(EVENT_S)

    async def _move(self, aim: Aim) -> Point:
        if not aim.box:
            raise Refused("no_position", "The desktop does not say where that is. Give x and y.")
        self.check_point(point := middle(aim.box))
        await self.seat.move(point)
        await anyio.sleep(EVENT_S)
        return point
