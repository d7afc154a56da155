"""Starting afresh on a changed profile, and going back to the last one if that fails."""

import logging
from collections.abc import Awaitable, Callable, Collection

import anyio

from omni_core import profile as profiles
from omni_core import profile_editing
from omni_core.errors import OmniError
from omni_core.home import Home
from omni_core.profile import Profile
from omni_core.profile_editing import Change
from omni_core.runtime import Runtime

log = logging.getLogger(__name__)

ANSWER_S = 0.2  # for the answer to reach whoever asked, before the frontends stop


class Reloader:
    def __init__(self, profile: Profile, home: Home, given: Collection[object]) -> None:
        self.profile = profile  # as it is in force
        self.file = profiles.own_file(profile, home)
        self.starts = 0
        self.problem = ""  # why the last reload was undone
        self._home = home
        self._given = given
        self._original = profile.path
        self._wanted = anyio.Event()
        self._undo: tuple[str, str] | None = None  # the file before omni's edits, and after them

    async def run(self, serve: Callable[[Runtime], Awaitable[None]]) -> None:
        """`serve` calls `started` once all is up, and returns once `wanted` has."""
        await serve(self._runtime(self.profile))
        while True:
            starts, working = self.starts, self.profile
            self._wanted, self.problem = anyio.Event(), ""
            try:
                self.profile = self.saved()
                await serve(self._runtime(self.profile))
            except Exception as error:
                if self.starts != starts:
                    raise
                if not isinstance(error, OmniError):
                    log.exception("The reload failed.")
                undone = "The changes were undone." if self._restore() else "The file is unchanged."
                self.problem = f"omni went back to its earlier settings. {error} {undone}"
                self.profile, self._wanted = working, anyio.Event()
                await serve(self._runtime(working))

    def started(self) -> None:
        self.starts += 1
        self._undo = None

    def request(self) -> None:
        self._wanted.set()

    async def wanted(self) -> None:
        await self._wanted.wait()
        await anyio.sleep(ANSWER_S)

    def saved(self) -> Profile:
        """The profile as its files have it now."""
        return profiles.load(str(self.file if self.file.exists() else self._original), self._home)

    def draft(self, changes: Collection[Change]) -> tuple[str, Profile]:
        """The file and the profile as they would be with these changes."""
        text = profile_editing.edited(self.file, self._text(), changes)
        return text, profiles.from_text(self.file, text, self._home)

    def save(self, changes: Collection[Change], in_force: Collection[Change] = ()) -> Profile:
        """If omni cannot start with these changes, all but those `in_force` are taken back."""
        before, (after, saved) = self._text(), self.draft(changes)
        self._runtime(saved)  # checks every setting
        earlier = self._undo[0] if self._undo and self._undo[1] == before else before
        undo = profile_editing.edited(self.file, earlier, in_force), after
        try:
            profile_editing.write(self.file, after)
        except OSError as error:
            raise OmniError(f"Cannot save {self.file}: {error.strerror}.") from None
        self._undo = undo
        return saved

    def _text(self) -> str:
        if self.file.exists() or self.file == self._original:
            return profiles.read_text(self.file)
        return profile_editing.hiding(self.profile.name)

    def _restore(self) -> bool:
        """Only if nobody else has written to the file since."""
        try:
            if self._undo and self._undo[0] != self._undo[1] == self._text():
                profile_editing.write(self.file, self._undo[0])
                return True
        except (OmniError, OSError) as error:
            log.warning("The profile could not be put back: %s", error)
        return False

    def _runtime(self, profile: Profile) -> Runtime:
        return Runtime(profile, self._home, given=self._given)
