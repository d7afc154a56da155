"""What an omni passes to the next, across a reload or a restart in the same process."""

import atexit
import os
import subprocess
import sys
from typing import Self

import attrs

from omni_core.call import Mode
from omni_core.control import wire
from omni_core.errors import OmniError

VARIABLE = "OMNI_HANDOVER_1"  # the number is the format's version


@attrs.frozen
class Switches:
    """As the user left them."""

    muted: bool = False
    mode: Mode | None = None  # None for the profile's
    cameras_off: bool = False


@attrs.frozen
class Undo:
    """The commands that take an update back."""

    folder: str
    commands: list[list[str]]

    def run(self) -> None:
        for command in self.commands:
            if subprocess.call(command, cwd=self.folder, stdin=subprocess.DEVNULL):
                raise OmniError(
                    f"The update could not be rolled back: `{' '.join(command)}` failed in "
                    f"{self.folder}."
                )


@attrs.frozen
class Handover:
    switches: Switches = Switches()
    undo: Undo | None = None  # for if the next omni cannot start
    problem: str = ""  # for it to tell the user

    @classmethod
    def take(cls) -> Self:
        """Once, so that no child process inherits it."""
        return wire.converter.loads(os.environ.pop(VARIABLE, "{}"), cls)

    def restart_at_exit(self) -> None:
        environment = os.environ | {VARIABLE: wire.converter.dumps(self)}
        atexit.register(
            os.execve, sys.executable, [sys.executable, *sys.orig_argv[1:]], environment
        )
