"""PyUSB talks to a simulated array, and PulseAudio has a six-channel microphone of its name."""

import errno
import struct
from types import SimpleNamespace

import anyio
import numpy as np
import pytest
import usb.backend.libusb1
import usb.core
from omni_respeaker import frontend
from rigs.local import local_call, pulse  # noqa: F401
from rigs.pulse import RATE

from omni_core.activity import Notice
from omni_core.call import ReplyEnded
from omni_core.contracts import OWNER, Message, Prompt, Turn
from omni_core.testing import ScriptedLanguage, ScriptedTranscriber, tone
from omni_core.turn import Pipeline

TRACE, LISTEN, SPEAK, THINK = 0, 2, 3, 4


class Descriptor(SimpleNamespace):
    def __getattr__(self, field):
        return 0


class Simulated(usb.backend.IBackend):
    """A USB bus with a keyboard on it, and the array while it is `plugged`."""

    def __init__(self):
        self.plugged, self.permitted = True, True
        self.ring, self.brightness, self.reads = [], None, 0
        self.angles = [0]

    def enumerate_devices(self):
        return [(0x046D, 0xC31C), *([(0x2886, 0x0018)] if self.plugged else [])]

    def get_device_descriptor(self, device):
        return Descriptor(idVendor=device[0], idProduct=device[1])

    def open_device(self, device):
        assert device == (0x2886, 0x0018)
        if not self.permitted:
            raise usb.core.USBError("Access denied", -3, errno.EACCES)
        return device

    def close_device(self, handle):
        pass

    def ctrl_transfer(self, handle, kind, request, value, index, data, timeout):
        if not self.plugged:
            raise usb.core.USBError("No such device", -4, errno.ENODEV)
        self.reads += kind == 0xC0
        match kind, request, value, index, list(data):
            case 0x40, 0, 0x20, 0x1C, [level]:
                self.brightness = level
            case 0x40, 0, 0 | 2 | 3 | 4, 0x1C, [0]:
                self.ring += [] if self.ring[-1:] == [value] else [value]
            case 0xC0, 0, 0xC0, 21, _:
                self.angles.append(self.angles.pop(0))
                struct.pack_into("<ii", data, 0, self.angles[0], 0)
            case 0xC0, 0, 0xE0, 19, _:
                struct.pack_into("<ii", data, 0, 0, 0)
            case _:
                raise usb.core.USBError("Pipe error", -9, errno.EPIPE)
        return len(data)


@pytest.fixture
def array(monkeypatch):
    bus = Simulated()
    monkeypatch.setattr(usb.backend.libusb1, "get_backend", lambda: bus)
    monkeypatch.setattr(frontend, "SEARCH_S", 0.05)
    return bus


async def test_the_ring_follows_a_turn_and_its_direction_joins_it(array, local_call, pulse):  # noqa: F811
    pulse.plug_microphone("ReSpeaker", RATE, 6)
    array.angles = [358, 2, 0, 170, 0]
    model, ears = ScriptedLanguage("I see.", seconds_per_token=0.3), ScriptedTranscriber("Hello.")
    async with local_call(model, ears, plugins={"respeaker": {}}, array="respeaker") as local:
        assert local.notices("microphone") == ["Listening through ReSpeaker."]
        channels = np.zeros((RATE, 6), np.float32)
        channels[:, 0], channels[:, 5] = tone(1), 0.2 * np.sin(np.arange(RATE))  # what it plays
        await pulse.speak(channels, "ReSpeaker")
        await local.until(lambda: local.all(ReplyEnded) and array.ring[-1] == LISTEN)
        assert "came from 0 degrees" in model.prompts[0].messages[-1].content
        assert not model.prompts[0].messages[-1].untrusted

        remote = Turn(Prompt((Message("user", "Hello."),), conversation="other"), OWNER)
        local.runtime.get(frontend.Bearing).note(90)
        async with local.runtime.get(Pipeline).run(remote) as events:
            await events.receive()
        assert "degrees" not in model.prompts[-1].messages[-1].content

    assert (array.ring, array.brightness) == ([LISTEN, THINK, SPEAK, LISTEN, TRACE], 8)
    clip = ears.clips[-1][0]
    spectrum = np.abs(np.fft.rfft(clip, RATE))
    assert np.abs(clip).max() == pytest.approx(0.3, abs=0.05), "the first channel, at full level"
    assert spectrum[2500:2600].max() < spectrum.max() / 100, "and nothing of the sixth"


async def test_it_may_come_and_go_and_says_once_what_permission_it_lacks(array, local_call):  # noqa: F811
    array.plugged = array.permitted = False
    async with local_call(plugins={"respeaker": {}}, array="respeaker") as local:
        assert local.notices("microphone") == ["Listening through mic."]
        array.plugged = True
        await local.until(lambda: any("udev" in notice.text for notice in local.all(Notice)))
        await anyio.sleep(0.2)
        array.permitted = True
        await local.until(lambda: array.ring == [LISTEN])
        array.plugged, array.brightness = False, None
        await anyio.sleep(0.3)
        array.plugged = True
        await local.until(lambda: array.brightness)
        local.call.mute()
        await local.until(lambda: array.ring[-1] == TRACE)
        reads = array.reads
        await anyio.sleep(0.3)
        assert array.reads == reads, "muted, it is not asked where anyone is"
    assert sum(notice.problem for notice in local.all(Notice)) == 1
