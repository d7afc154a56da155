"""Moving a git checkout of omni forward to its upstream, and back if that does not install."""

import os
import subprocess
import sys
from pathlib import Path

import anyio

from omni_core.errors import OmniError
from omni_core.handover import Undo

GIT = ("git", "--git-dir=.git")  # never a repository above it
GIT_S = 120
INSTALL_S = 3600  # llama.cpp may have to be compiled


class Updates:
    def __init__(self, checkout: Path, profile: Path) -> None:
        self.available: str | None = None  # the commit that `install` would move to
        self.installing = False
        self._checkout = checkout
        self._profile = str(profile)
        self._setting_up = [sys.executable, "scripts/environment.py", "profile", self._profile]

    async def check(self) -> None:
        """Only a fast-forward counts, so that none of the user's own commits is lost."""
        await self._git("fetch", "--quiet")
        counts = await self._git("rev-list", "--left-right", "--count", "HEAD...@{upstream}")
        ours, theirs = map(int, counts.split())
        newer = theirs and not ours
        self.available = await self._git("rev-parse", "@{upstream}") if newer else None

    async def install(self) -> Undo:
        """Weights are left as they are. The running omni is the old one still."""
        if self.installing or not (commit := self.available):
            raise OmniError("There is no update to install.")
        self.installing = True
        try:
            if await self._git("status", "--porcelain", "--untracked-files=no"):
                raise OmniError(f"{self._checkout} has edits. Commit or stash them, then update.")
            reset = [*GIT, "reset", "--quiet", "--keep", await self._git("rev-parse", "HEAD")]
            await self._move_to(commit, reset)
            self.available = None
            return Undo(str(self._checkout.absolute()), [reset, self._setting_up])
        finally:
            self.installing = False

    async def _move_to(self, commit: str, reset: list[str]) -> None:
        with anyio.CancelScope(shield=True):
            await self._git("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", commit)
        try:
            await self._set_up()
            # This imports each of the profile's plugins, and has it read its settings.
            await self._run(sys.executable, "-m", "omni_core", "profiles", "show", self._profile)
        except BaseException as error:
            with anyio.CancelScope(shield=True):
                await self._run(*reset)
                await self._set_up()
            if isinstance(error, OmniError):
                raise OmniError(f"The update failed, and was rolled back. {error}") from None
            raise

    async def _set_up(self) -> None:
        await self._run(*self._setting_up, seconds=INSTALL_S)

    async def _git(self, *arguments: str) -> str:
        return await self._run(*GIT, *arguments)

    async def _run(self, *command: str, seconds: float = GIT_S) -> str:
        try:
            with anyio.fail_after(seconds):
                done = await anyio.run_process(
                    command,
                    stdin=subprocess.DEVNULL,
                    cwd=self._checkout,
                    env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
                    check=False,
                    start_new_session=True,  # with no terminal, ssh cannot ask for a password
                )
        except OSError as error:
            raise OmniError(f"Updating could not run {command[0]} ({error!r}).") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise OmniError(f"Updating {self._checkout} stopped at: {said}")
        return done.stdout.decode(errors="replace").strip()
