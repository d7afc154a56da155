"""The screen, the pointer and the keyboard, whichever display server has them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Literal, Protocol, TypeAlias

import anyio
import attrs

from omni_core.contracts import Box
from omni_tools_desktop.frame import Frame
from omni_tools_desktop.geometry import Point

Button: TypeAlias = Literal["left", "middle", "right"]


@attrs.frozen
class Surface:
    """A window as the display server knows it, with any shadow that it draws round itself."""

    id: str
    box: Box
    application: str = ""
    title: str = ""


class Seat(Protocol):
    name: str

    async def frame(self) -> Frame: ...

    async def move(self, point: Point) -> None: ...

    async def button(self, button: Button, down: bool) -> None: ...

    async def wheel(self, notches: int) -> None:
        """Down, or up if negative."""

    async def key(self, keysym: int, down: bool) -> None: ...

    async def character(self, character: str) -> None:
        """Type any one, whatever the keyboard's layout."""

    async def chord(self, keysyms: Sequence[int]) -> None:
        """Press them in order, and let go in reverse even if cancelled."""
        held = []
        try:
            for keysym in keysyms:
                held.append(keysym)
                await self.key(keysym, True)
        finally:
            with anyio.CancelScope(shield=True):
                for keysym in reversed(held):
                    await self.key(keysym, False)

    @asynccontextmanager
    async def holding(self, button: Button) -> AsyncIterator[None]:
        try:
            await self.button(button, True)
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await self.button(button, False)
