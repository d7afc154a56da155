"""The commands that list the installed plugins, and find out whether one can run here."""

import logging
from typing import Any

import anyio
import anyio.to_thread
import attrs

from omni_core import plugins
from omni_core.contracts import Frontend, Launcher
from omni_core.control.commands import Control
from omni_core.control.reloading import Reloader
from omni_core.errors import OmniError
from omni_core.home import Home
from omni_core.profile_editing import Change
from omni_core.runtime import Runtime

log = logging.getLogger(__name__)

CHECK_S = 10


@attrs.frozen
class Plugin:
    name: str
    version: str
    summary: str
    enabled: bool  # in the saved profile
    running: bool


@attrs.frozen
class Verdict:
    ok: bool
    detail: str  # what it uses, or why it cannot run


def add_plugin_commands(
    control: Control, runtime: Runtime, reloader: Reloader, started: anyio.Event
) -> None:
    def listed() -> list[Plugin]:
        enabled = reloader.saved().plugins
        return [
            Plugin(
                name,
                entry.dist.version if entry.dist else "",
                (entry.dist and entry.dist.metadata["Summary"]) or "",
                name in enabled,
                name in runtime.profile.plugins,
            )
            for name, entry in sorted(plugins.installed().items())
        ]

    async def list_plugins() -> list[Plugin]:
        """None is imported."""
        return await anyio.to_thread.run_sync(listed)

    async def running(name: str) -> list[str | None]:
        await started.wait()
        parts = [part for part in runtime.components if part.offer.plugin == name]
        return [await part.instance.check() for part in parts]

    async def if_enabled(name: str) -> list[str | None]:
        """It is built but not started, so only what `omni doctor` checks unstarted is checked."""
        _, profile = await anyio.to_thread.run_sync(
            reloader.draft, [Change(("plugins", name, "enabled"), True)]
        )
        trial = await anyio.to_thread.run_sync(Runtime, profile, runtime.get(Home))
        built: list[Any] = [trial.get(o.component) for o in trial.offers if o.plugin == name]
        unstarted = (each for each in built if {Frontend, Launcher} & {*type(each).__mro__})
        return [await each.check() for each in unstarted if hasattr(each, "check")]

    async def check(name: str) -> Verdict:
        """This imports the plugin, even if it is off."""
        try:
            with anyio.fail_after(CHECK_S):
                details = await (running if name in runtime.profile.plugins else if_enabled)(name)
        except OmniError as error:
            return Verdict(False, str(error))
        except TimeoutError:
            return Verdict(False, f"It gave no answer in {CHECK_S} s.")
        except Exception as error:
            log.exception("The %s plugin's check failed.", name)
            return Verdict(False, f"It failed with {type(error).__name__}; see the log.")
        return Verdict(True, "; ".join(filter(None, details)))

    control.add("plugins.list", list_plugins)
    control.add("plugins.check", check)
