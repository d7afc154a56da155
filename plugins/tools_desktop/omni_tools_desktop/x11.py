"""X11: the root window's pixels, and XTEST."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from Xlib import X, display, error

from omni_core.contracts import Box
from omni_core.errors import OmniError, Unsupported
from omni_tools_desktop import keys
from omni_tools_desktop.frame import Frame, from_bgrx
from omni_tools_desktop.geometry import Point
from omni_tools_desktop.seat import Button, Seat, Surface

T = TypeVar("T")

_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_WHEEL_UP, _WHEEL_DOWN = 4, 5
REMAP_S = 0.03  # for applications to learn of a key's new meaning


class X11(Seat):
    name = "xtest"

    def __init__(self, connection: Any) -> None:
        self._display = connection
        self._root = connection.screen().root
        self._one_at_a_time = anyio.CapacityLimiter(1)
        self._borrowed: dict[int, int] = {}  # unused keycodes, by the keysym that each was given

    async def frame(self) -> Frame:
        def grab() -> Frame:
            size = self._root.get_geometry()
            image = self._root.get_image(0, 0, size.width, size.height, X.ZPixmap, 0xFFFFFFFF)
            return from_bgrx(image.data, (size.width, size.height))

        return await self._run(grab)

    async def focused(self) -> Surface | None:
        def find() -> Surface | None:
            with suppress(error.XError):  # it has just closed
                if (active := self._property(self._root, "_NET_ACTIVE_WINDOW")) and active[0]:
                    window = self._display.create_resource_object("window", active[0])
                    size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
                    title = bytes(self._property(window, "_NET_WM_NAME") or b"")
                    return Surface(
                        str(window.id),
                        Box(corner.x, corner.y, size.width, size.height),
                        (window.get_wm_class() or [""])[0],
                        title.decode(errors="replace"),
                    )
            return None

        return await self._run(find)

    async def move(self, point: Point) -> None:
        await self._run(lambda: self._fake(X.MotionNotify, x=point[0], y=point[1]))

    async def button(self, button: Button, down: bool) -> None:
        event = X.ButtonPress if down else X.ButtonRelease
        await self._run(lambda: self._fake(event, _BUTTONS[button]))

    async def wheel(self, notches: int) -> None:
        def turn() -> None:
            for event in (X.ButtonPress, X.ButtonRelease) * abs(notches):
                self._fake(event, _WHEEL_DOWN if notches > 0 else _WHEEL_UP)

        await self._run(turn)

    async def key(self, keysym: int, down: bool) -> None:
        def press() -> None:
            codes = self._keycodes(keysym)
            for code in codes if down else reversed(codes):
                self._fake(X.KeyPress if down else X.KeyRelease, code)

        await self._run(press)

    async def character(self, character: str) -> None:
        await self.chord([keys.keysym(character)])

    def close(self) -> None:
        with suppress(error.ConnectionClosedError):
            for code in self._borrowed.values():
                self._display.change_keyboard_mapping(code, [(X.NoSymbol, X.NoSymbol)])
            self._display.close()

    def _keycodes(self, keysym: int) -> list[int]:
        """With Shift first if it is needed. What the layout lacks goes on an unused key."""
        first, last = self._display.display.info.min_keycode, self._display.display.info.max_keycode
        layout = dict(enumerate(self._display.get_keyboard_mapping(first, last - first + 1), first))
        for level in (0, 1):
            for code, keysyms in layout.items():
                if keysyms[level] == keysym:
                    return [*(self._keycodes(keys.MODIFIERS["shift"]) if level else ()), code]
        unused = [code for code, keysyms in layout.items() if not any(keysyms)]
        if not (unused or self._borrowed):
            raise OmniError("The keyboard's layout has no room for a character that it lacks.")
        code = unused[-1] if unused else self._borrowed.pop(next(iter(self._borrowed)))
        self._borrowed[keysym] = code
        self._display.change_keyboard_mapping(code, [(keysym, keysym)])
        self._display.sync()
        time.sleep(REMAP_S)
        return [code]

    def _fake(self, event: int, detail: int = 0, **place: int) -> None:
        self._display.xtest_fake_input(event, detail, **place)
        self._display.sync()

    def _property(self, window: Any, name: str) -> Any:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        return found.value if found else None

    async def _run(self, work: Callable[[], T]) -> T:
        try:
            return await anyio.to_thread.run_sync(work, limiter=self._one_at_a_time)
        except (error.ConnectionClosedError, error.XError) as failure:
            raise OmniError(f"The X server failed ({type(failure).__name__}).") from failure


@asynccontextmanager
async def opened() -> AsyncIterator[X11]:
    try:
        seat = X11(await anyio.to_thread.run_sync(display.Display))
    except (error.DisplayError, error.XauthError) as failure:
        raise Unsupported(f"The X display cannot be opened: {failure}") from failure
    try:
        yield seat
    finally:
        with anyio.CancelScope(shield=True):
            await seat._run(seat.close)
