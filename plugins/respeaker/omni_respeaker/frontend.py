"""Follows the local call on an array, whenever one is attached."""

import errno
from contextlib import closing, suppress

import anyio
import attrs
import usb.core
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync
from attrs.validators import ge, le
from omni_call_local.frontend import LocalCall, Sign

from omni_core.activity import Activity, Notice
from omni_core.contracts import Frontend
from omni_core.errors import OmniError
from omni_respeaker.bearing import Bearing
from omni_respeaker.device import PRODUCT, VENDOR, Array, Pattern

SEARCH_S = 3.0
READ_S = 0.1

_PATTERNS: dict[Sign, Pattern] = {
    "listening": Pattern.LISTEN,
    "hearing": Pattern.LISTEN,
    "thinking": Pattern.THINK,
    "speaking": Pattern.SPEAK,
}
_RULE = (
    f'SUBSYSTEM=="usb", ATTR{{idVendor}}=="{VENDOR:04x}", ATTR{{idProduct}}=="{PRODUCT:04x}", '
    'TAG+="uaccess"'
)


@attrs.frozen
class Settings:
    brightness: int = attrs.field(default=8, validator=[ge(0), le(31)])
    direction: bool = True  # tell the model


class ReSpeaker(Frontend):
    def __init__(
        self, settings: Settings, local: LocalCall, bearing: Bearing, activity: Activity
    ) -> None:
        self._settings = settings
        self._local = local
        self._bearing = bearing
        self._activity = activity

    async def check(self) -> str:
        try:
            if not (array := await run_sync(Array.find)):
                return "ReSpeaker: none is attached"
            with closing(array):
                return f"ReSpeaker: the last sound was at {await run_sync(array.direction)} degrees"
        except usb.core.NoBackendError:
            return "ReSpeaker: not looked for, as libusb is not installed"
        except OSError as error:
            raise OmniError(_explain(error)) from None

    async def start(self, tasks: TaskGroup) -> None:
        self._bearing.conversation = self._local.call.conversation.id
        tasks.start_soon(self._run)

    async def _run(self) -> None:
        told = ""
        with suppress(usb.core.NoBackendError):  # most machines have no array to miss
            while True:
                try:
                    if array := await run_sync(Array.find):
                        await self._use(array)
                    told = ""
                except OSError as error:
                    if error.errno != errno.ENODEV and told != (told := _explain(error)):
                        self._activity.publish("respeaker", Notice(told, problem=True))
                await anyio.sleep(SEARCH_S)

    async def _use(self, array: Array) -> None:
        local, shown = self._local, None
        try:
            await run_sync(array.dim_to, self._settings.brightness)
            while True:
                sign = local.sign
                pattern = _PATTERNS.get(sign, Pattern.TRACE)
                reading = self._settings.direction and sign in _PATTERNS
                # With nothing to read, showing it again finds out if the array has been unplugged.
                if pattern != shown or pattern == Pattern.TRACE:
                    await run_sync(array.show, shown := pattern)
                if reading and (sign == "hearing" or await run_sync(array.hears_voice)):
                    self._bearing.note(await run_sync(array.direction))
                with anyio.move_on_after(READ_S if reading else SEARCH_S):
                    await local.changes.wait_for(lambda sign=sign: local.sign != sign)  # type: ignore[misc]
        finally:
            with anyio.CancelScope(shield=True), closing(array), suppress(OSError):
                await run_sync(array.show, Pattern.TRACE)


def _explain(error: OSError) -> str:
    if error.errno == errno.EACCES:
        return (
            "You may not control the ReSpeaker. Put this line in "
            f"/etc/udev/rules.d/60-respeaker.rules, and plug it in again: {_RULE}"
        )
    return f"The ReSpeaker does not answer ({error}). Plug it in again."
