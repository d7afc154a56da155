"""The two things that need a yes each time, and no grant: one look, and dictation."""

from collections.abc import Callable
from contextlib import suppress

import anyio.to_thread
import attrs

from omni_core.contracts import Illustrated
from omni_tools_desktop import portal, report, safety
from omni_tools_desktop.errors import BusError, Refused
from omni_tools_desktop.seat import Seat
from omni_tools_desktop.settings import Settings
from omni_tools_desktop.step import Step, check_text
from omni_tools_desktop.targets import Pixels
from omni_tools_desktop.view import watching


async def look(settings: Settings, pixels: Pixels, seat: Seat | None) -> Illustrated:
    async with watching() as watcher:
        view = await watcher.view(seat or watcher.display)
        text = report.prose(view)
        if not view.frame and (pixels.eyes or (pixels.reader and not text)):
            with suppress(Refused, BusError):  # the text alone may do
                # Its pixels need not be the window's logical ones.
                view = attrs.evolve(view, frame=await portal.screenshot(watcher.bus), box=None)
    if view.frame and pixels.reader and not text:
        text = "\n".join(piece for piece, _ in await pixels.read(view))
    if not (text or view.frame):
        raise Refused("not_shared", "The desktop gave neither the window's text nor a picture.")
    images = (await anyio.to_thread.run_sync(view.frame.picture),) if view.frame else ()
    return Illustrated({**report.heading(view), "text": text[: settings.max_text_chars]}, images)


async def dictate(text: str, check_prompts: Callable[[], None]) -> None:
    """No key is pressed, so dictation can neither submit a form nor run a command."""
    check_text(text)
    async with watching() as watcher:
        view = await watcher.view()
        check_prompts()
        safety.check_screen(view, Step("type"), ())
        safety.check_field(field := view.focus)
        takes = field if field and field.writable and field.role == "textbox" else None
        if not (takes and await watcher.accessibility.write(takes, text, clear=False)):
            raise Refused("no_text_field", "The focus is not in a field that takes dictation.")
