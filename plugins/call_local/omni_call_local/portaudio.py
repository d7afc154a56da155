"""One PortAudio stream, run as a script in a process of its own: PortAudio can hang and abort.

It is given a `Request`, and writes one line of JSON: what it opened, or why it could not. Then come
blocks, each a `COUNT` and interleaved float32 frames. A microphone's are what it heard, and count
the frames lost before them. A loudspeaker's are what it was handed, and count the frames of those
that came from standard input; the rest is silence.
"""

import faulthandler
import json
import os
import struct
import sys
import time
from collections.abc import Callable
from typing import Any, BinaryIO, Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal["microphone", "loudspeaker"]

COUNT = struct.Struct("<I")
SAMPLE_BYTES = 4
_ORPHAN_S = 30  # hung while opening, it would not notice that omni had gone
_SERVER_DEVICES = ("pulse", "pipewire")  # ALSA's ways into a sound server


class Request(NamedTuple):
    kind: Kind
    name: str  # part of one of PortAudio's names; empty for its default
    server_rate: int | None  # set to go through the sound server, which converts to any rate
    block_s: float
    buffer_s: float
    start: bool = True  # False only asks whether it would open
    server_channels: int = 1  # the server mixes a device's channels down to this many


def _serve(request: Request, out: BinaryIO) -> None:
    def report(**facts: object) -> None:
        _send(out, json.dumps(facts).encode() + b"\n")

    try:
        import sounddevice
    except OSError:
        return report(problem="library")

    side = "input" if request.kind == "microphone" else "output"
    present = [each for each in sounddevice.query_devices() if each[f"max_{side}_channels"]]
    if not (device := _choose(request, present, sounddevice.default.device[side])):
        return report(problem="absent", present=[each["name"] for each in present])

    # A sound card may know only one rate, so it is never asked for another.
    rate = request.server_rate or round(device["default_samplerate"])
    most = device[f"max_{side}_channels"]
    channels = request.server_channels if request.server_rate else min(2, most)
    layout = {
        "device": device["index"],
        "samplerate": rate,
        "channels": channels,
        "dtype": "float32",
    }
    frames = round(rate * request.block_s)
    facts = {"name": device["name"], "rate": rate, "channels": channels, "frames": frames}
    queue = bytearray()
    try:
        if not request.start:
            getattr(sounddevice, f"check_{side}_settings")(**layout)
            return report(**facts, latency_s=request.buffer_s)
        if side == "input":
            # Asked for whole blocks, PortAudio delivers them up to a block late.
            record = _recorder(out, rate, frames * channels * SAMPLE_BYTES)
            stream = sounddevice.RawInputStream(**layout, latency=request.buffer_s, callback=record)
        else:
            play = _player(out, queue, channels)
            stream = sounddevice.RawOutputStream(
                **layout, blocksize=frames, latency=request.buffer_s, callback=play
            )
    except sounddevice.PortAudioError as error:
        return report(problem="refused", name=device["name"], detail=str(error))
    report(**facts, latency_s=stream.latency)
    stream.start()
    faulthandler.cancel_dump_traceback_later()
    while data := os.read(0, 1 << 16):
        queue += data
    return None


def _choose(request: Request, present: list[Any], default: int) -> Any:
    if request.server_rate:
        found = [each for name in _SERVER_DEVICES for each in present if each["name"] == name]
    elif request.name:
        found = [each for each in present if request.name.casefold() in each["name"].casefold()]
    else:
        return next((each for each in present if each["index"] == default), None)
    return min(found, key=lambda each: len(each["name"]), default=None)


def _recorder(out: BinaryIO, rate: int, block_bytes: int) -> Callable[..., None]:
    before, lost, held = time.monotonic(), 0, bytearray()

    def record(data: Any, frames: int, _times: Any, status: Any) -> None:
        nonlocal before, lost
        now = time.monotonic()
        if status.input_overflow:  # PortAudio does not say how long it was
            lost += max(frames, round((now - before) * rate) - frames)
        before = now
        held.extend(bytes(data))
        while len(held) >= block_bytes:
            _send(out, COUNT.pack(lost) + held[:block_bytes])
            del held[:block_bytes]
            lost = 0

    return record


def _player(out: BinaryIO, queue: bytearray, channels: int) -> Callable[..., None]:
    frame_bytes = channels * SAMPLE_BYTES

    def play(block: Any, frames: int, _times: Any, _status: Any) -> None:
        taken = min(frames, len(queue) // frame_bytes)
        data = bytes(queue[: taken * frame_bytes]).ljust(len(block), b"\0")
        del queue[: taken * frame_bytes]
        block[:] = data
        _send(out, COUNT.pack(taken) + data)

    return play


def _send(out: BinaryIO, data: bytes) -> None:
    out.write(data)
    out.flush()


if __name__ == "__main__":
    blocks = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # native libraries print
    faulthandler.dump_traceback_later(_ORPHAN_S, exit=True)
    try:
        _serve(Request(*json.loads(sys.argv[1])), blocks)
    finally:
        os._exit(0)  # closing a stream whose device has gone can hang
