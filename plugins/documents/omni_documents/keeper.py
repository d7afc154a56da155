"""Keeps the folders' index up to date while omni runs."""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from omni_core.compute import Lane, in_lane
from omni_core.contracts import Frontend
from omni_core.errors import OmniError
from omni_documents.control import Commands
from omni_documents.folders import Folders
from omni_documents.settings import Settings

log = logging.getLogger(__name__)


class Keeper(Frontend):
    """A frontend, so that only `omni run` starts it, and never a command that soon exits."""

    def __init__(self, settings: Settings, folders: Folders, commands: Commands) -> None:
        self._settings = settings
        self._folders = folders
        self._commands = commands

    async def start(self, tasks: TaskGroup) -> None:
        self._folders.kept_up = True
        tasks.start_soon(self._repeat, self._folders.update)
        tasks.start_soon(self._repeat, self._folders.scan)  # apart, since one file may take hours
        tasks.start_soon(self._folders.index.embed_when_idle)

    async def _repeat(self, step: Callable[[Path], Awaitable[None]]) -> None:
        with in_lane(Lane.UPKEEP):
            while True:
                try:
                    for folder in (seen := await self._folders.all()):
                        await step(folder)
                    if await self._folders.all() != seen:
                        continue
                except OmniError as error:
                    log.warning("Indexing documents is put off: %s", error)
                with anyio.move_on_after(self._settings.rescan_s):
                    await self._commands.added.next()
