"""Keeping a device open through unplugging and failure, and saying when it comes and goes."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from omni_call_local.devices import Devices, NoDevice
from omni_call_local.portaudio import Kind
from omni_call_local.settings import Settings
from omni_call_local.stream import Stream, open_stream
from omni_core.activity import Notice
from omni_core.tasks import until

FIRST_RETRY_S = 0.25
LAST_RETRY_S = 30 if sys.platform == "linux" else 2  # elsewhere nothing tells of a new device
STEADY_S = 5  # of working, after which a failure is retried promptly again

_WORKING: dict[Kind, str] = {"microphone": "Listening through", "loudspeaker": "Speaking through"}


class Keeper:
    def __init__(
        self, kind: Kind, settings: Settings, devices: Devices, tell: Callable[[Notice], None]
    ) -> None:
        self.tried = anyio.Event()
        self._kind: Kind = kind
        self._settings = settings
        self._devices = devices
        self._tell = tell

    async def run(self, use: Callable[[Stream], Awaitable[None]]) -> None:
        """Call `use` each time the device opens. It is cancelled when the device goes."""
        told: Notice | None = None
        retry_s = FIRST_RETRY_S

        def tell(notice: Notice) -> None:
            nonlocal told
            # One loss shows itself in several ways, of which the first is news.
            if notice != told and not (notice.problem and told and told.problem):
                self._tell(told := notice)
            self.tried.set()

        async def attempt() -> None:
            nonlocal retry_s
            began = anyio.current_time()
            try:
                async with open_stream(self._kind, self._settings, self._devices) as stream:
                    tell(Notice(f"{_WORKING[self._kind]} {stream.name}."))
                    await use(stream)
            except NoDevice as error:
                tell(Notice(f"{error} omni keeps trying.", problem=True))
            if anyio.current_time() - began > STEADY_S:
                retry_s = FIRST_RETRY_S
            with anyio.move_on_after(retry_s):
                await self._devices.changes.wait_for(lambda: self._devices.version != version)
            retry_s = min(2 * retry_s, LAST_RETRY_S)

        while True:
            version = self._devices.version
            # A sound server moves the stream of an unplugged device to another, without a word.
            await until(partial(self._replaced, self._chosen()), attempt)

    def _chosen(self) -> object:
        return self._devices.choose(self._kind, self._settings)

    async def _replaced(self, chosen: object) -> None:
        await self._devices.changes.wait_for(lambda: self._chosen() != chosen)
