"""The newest frame of a PipeWire stream, by way of GStreamer."""

import os
import shutil
import signal
import subprocess
import threading
from contextlib import suppress

import anyio
import anyio.to_thread

from omni_core.contracts import Box
from omni_core.errors import OmniError, Unsupported
from omni_tools_desktop.frame import Frame, from_bgrx

FIRST_FRAME_S = 20
MAX_FPS = 20  # a still screen sends nothing
_INSTALL = "Install gstreamer1.0-tools, gstreamer1.0-plugins-base and gstreamer1.0-pipewire."


def gstreamer() -> str:
    if program := shutil.which("gst-launch-1.0"):
        return program
    raise Unsupported(f"Seeing a Wayland screen needs GStreamer. {_INSTALL}")


class Screencast:
    def __init__(self, remote: int, node: int, area: Box) -> None:
        """Frames are scaled to `area`, so that their pixels are the pointer's."""
        pipeline = (
            f"pipewiresrc fd=0 path={node} ! video/x-raw,max-framerate={MAX_FPS}/1 ! videoconvert "
            f"! videoscale ! video/x-raw,format=BGRx,width={area.width},height={area.height} "
            "! fdsink sync=false"
        )
        self._process = subprocess.Popen(
            [gstreamer(), "-q", *pipeline.split()],
            stdin=remote,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._area = area
        self._newest: bytes | None = None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    async def frame(self) -> Frame:
        with anyio.move_on_after(FIRST_FRAME_S):
            while not self._newest and self._reader.is_alive():  # noqa: ASYNC110
                await anyio.sleep(0.02)
        if not (data := self._newest):
            raise OmniError(f"No picture is coming from the screen. {_INSTALL}")
        area = self._area
        size, corner = (area.width, area.height), (area.x, area.y)
        return await anyio.to_thread.run_sync(from_bgrx, data, size, corner)

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _read(self) -> None:
        assert self._process.stdout
        size = self._area.width * self._area.height * 4
        with self._process.stdout as pipe:
            while len(data := pipe.read(size)) == size:
                self._newest = data
        self._newest = None
