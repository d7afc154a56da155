"""Keeping the user's mute, mode and camera switch from one start to the next."""

import attrs

from omni_core.call import Calls, Mode
from omni_core.contracts import Cameras
from omni_core.control.microphone import SOURCE, local_call
from omni_core.handover import Switches
from omni_core.runtime import Runtime


class KeptSwitches:
    def __init__(self, switches: Switches) -> None:
        self.now = switches
        self._calls: Calls | None = None
        self._cameras: Cameras | None = None  # only if the profile allows them
        self._profile_mode: Mode | None = None
        self._opened_in: Mode | None = None

    def restore(self, runtime: Runtime, calls: Calls | None) -> None:
        """Before anything starts. A mode that the profile has changed since is the later wish."""
        cameras = runtime.get(Cameras) if runtime.provides(Cameras) else None  # type: ignore[type-abstract]
        self._calls, self._cameras = calls, cameras if cameras and cameras.allowed else None
        if self._cameras and self.now.cameras_off:
            self._cameras.allow(False)
        if calls and self.now.muted:
            calls.open_muted.add(SOURCE)
        if calls and self.now.mode and self._profile_mode in (None, calls.settings.mode):
            calls.open_in_mode[SOURCE] = self.now.mode

    def started(self) -> None:
        self._opened_in = call.options.mode if (call := local_call(self._calls)) else None

    def note(self) -> None:
        """Just before everything stops."""
        calls, call = self._calls, local_call(self._calls)
        cameras_off = bool(self._cameras and not self._cameras.allowed)
        self.now = attrs.evolve(self.now, cameras_off=cameras_off)
        if calls and call:
            chosen = call.options.mode != self._opened_in or SOURCE in calls.open_in_mode
            mode = call.options.mode if chosen else None
            self.now = attrs.evolve(self.now, muted=call.state == "muted", mode=mode)
            self._profile_mode = calls.settings.mode
