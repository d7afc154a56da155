"""Whether the screen is locked, for plugins that each have their own way to the session bus."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias

Saver: TypeAlias = tuple[str, str, str]  # its name on the bus, its path and its interface

SAVERS: tuple[Saver, ...] = (
    # GNOME's usual name is only a go-between, which runs on demand.
    ("org.gnome.Shell.ScreenShield", "/org/gnome/ScreenSaver", "org.gnome.ScreenSaver"),
    *(
        (f"org.{desktop}.ScreenSaver", f"/org/{desktop}/ScreenSaver", f"org.{desktop}.ScreenSaver")
        for desktop in ("gnome", "freedesktop", "cinnamon", "mate", "xfce")
    ),
)


async def is_locked(get_active: Callable[[Saver], Awaitable[bool | None]]) -> bool | None:
    """None if no saver says. `get_active` must start none, as it may be another desktop's."""
    answers = await asyncio.gather(*map(get_active, SAVERS))
    return None if all(answer is None for answer in answers) else any(answers)
