"""Which device a name means, and when that changes.

PortAudio sees a sound server (PulseAudio or PipeWire) as one device, so the server is asked itself.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Self

import anyio
import attrs

from omni_call_local.child import child
from omni_call_local.portaudio import Kind
from omni_call_local.settings import Settings
from omni_core.errors import OmniError
from omni_core.tasks import Changes

POLL_S = 1.0  # with no server, for one to appear or for a sound card to
ANSWER_S = 3.0  # that the server may take

_SERVER_WORDS: dict[Kind, str] = {"microphone": "source", "loudspeaker": "sink"}
_PLUGGED = re.compile(rb"'(new|remove)' on (source|sink) #|'change' on server")
_LISTED = re.compile(
    r"^\w+ #(\d+)\n(?:\t.*\n)*?\tName: (.*)\n\tDescription: (.*)\n"
    r"(?:\t.*\n)*?\tSample Specification: \S+ (\d+)ch",
    re.MULTILINE,
)
_UNTRANSLATED = {"LC_ALL": "C"}


class NoDevice(OmniError):
    def __init__(self, kind: Kind, why: str) -> None:
        super().__init__(f"There is no {kind}: {why}")


@attrs.frozen
class ServerDevice:
    index: int  # changes when it is plugged in again
    name: str
    description: str
    channels: int


class Devices:
    def __init__(self) -> None:
        self.changes = Changes()
        self.version = 0  # counts whatever may have brought a device back
        # The default first. It is kept while the server is away: going straight to a sound card
        # meanwhile would lock the server out of it.
        self.on_server: dict[Kind, list[ServerDevice]] = {}

    @classmethod
    async def now(cls) -> Self:
        devices = cls()
        with suppress(OSError):  # no pactl, no server, or no answer
            await devices._ask_server()
        return devices

    def choose(self, kind: Kind, settings: Settings) -> ServerDevice | None:
        """With no microphone named, an array that is attached comes before the default."""
        wanted = getattr(settings, kind)
        array = self.array(settings) if kind == "microphone" and not wanted else None
        return array or self.find(kind, wanted)

    def array(self, settings: Settings) -> ServerDevice | None:
        return self.find("microphone", settings.array) if settings.array else None

    def find(self, kind: Kind, name: str) -> ServerDevice | None:
        """The server's device for this part of a name; of several, the one that it fits best."""
        present = self.on_server.get(kind, [])
        if not name:
            return next(iter(present), None)
        fits = {
            label: device
            for device in present
            for label in (device.name, device.description)
            if name.casefold() in label.casefold()
        }
        return fits[min(fits, key=len)] if fits else None

    async def watch(self) -> None:
        """Keep up to date, for ever."""
        cards = _sound_cards()
        while True:
            with suppress(OSError):  # no pactl, no server, or no answer
                await self._follow_server()
            await anyio.sleep(POLL_S)
            if cards != (cards := _sound_cards()) and not self.on_server:
                self._changed()

    async def _follow_server(self) -> None:
        await _pactl("info")
        async with child(["pactl", "subscribe"], _UNTRANSLATED) as pactl:
            assert pactl.stdout
            await self._ask_server()
            first = True  # until there is an event, the subscription may not have begun
            async for events in pactl.stdout:
                if first or _PLUGGED.search(events):
                    await self._ask_server()
                first = False

    async def _ask_server(self) -> None:
        info = await _pactl("info")
        self.on_server = {
            kind: parse_devices(await _pactl("list", f"{word}s"), info, word)
            for kind, word in _SERVER_WORDS.items()
        }
        self._changed()

    def _changed(self) -> None:
        self.version += 1
        self.changes.notify()


def parse_devices(listing: str, info: str, word: str) -> list[ServerDevice]:
    """Real devices only: with none left, a server offers a dummy, or a loudspeaker's own output."""
    listed = [
        ServerDevice(int(index), name, description, int(channels))
        for index, name, description, channels in _LISTED.findall(listing)
    ]
    real = [d for d in listed if d.name != "auto_null" and not d.name.endswith(".monitor")]
    return sorted(real, key=lambda d: f"\nDefault {word.title()}: {d.name}\n" not in info)


async def _pactl(*args: str) -> str:
    with anyio.fail_after(ANSWER_S):
        async with child(["pactl", *args], _UNTRANSLATED) as pactl:
            assert pactl.stdout
            output = b"".join([chunk async for chunk in pactl.stdout])
            if await pactl.wait():
                raise ConnectionError("No sound server answered.")
    return output.decode(errors="replace")


def _sound_cards() -> set[Path]:
    return set(Path("/dev/snd").glob("pcm*"))
