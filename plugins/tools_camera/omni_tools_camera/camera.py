"""One open camera, whose newest frame is always at hand."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from omni_tools_camera.settings import Settings

if TYPE_CHECKING:
    from av import VideoFrame

STALE_S = 2.0  # a camera that has given nothing for this long has hung


class Camera:
    """Reads in a thread of its own, since a driver can block for ever."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.problem: str | None = None
        self._settings = settings
        self._newest: tuple[VideoFrame, float] | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    @property
    def frame(self) -> "VideoFrame | None":
        newest = self._newest
        fresh = newest and not self.problem and time.monotonic() - newest[1] < STALE_S
        return newest[0] if newest and fresh else None

    def close(self) -> None:
        self._closing.set()

    def wait_closed(self) -> None:
        self._thread.join(STALE_S)

    def _read(self) -> None:
        import av

        try:
            first_at = None
            for frame in self._device() if self.path.is_char_device() else self._recording():
                now = time.monotonic()
                first_at = first_at or now
                if self._closing.is_set():
                    return
                if now - first_at >= self._settings.warm_up_s:
                    self._newest = frame, now
            self.problem = "it gives no video"
        except (av.FFmpegError, OSError, ValueError) as error:
            self.problem = str(getattr(error, "strerror", None) or error)

    def _device(self) -> Iterator["VideoFrame"]:
        import av

        with av.open(str(self.path), format="v4l2", options=dict(self._settings.options)) as device:
            yield from device.decode(video=0)

    def _recording(self) -> Iterator["VideoFrame"]:
        """A video file stands in for a camera: it is played at its own pace, round and round."""
        import av

        frame = None
        while True:
            with self.path.open("rb") as file, av.open(file, "r") as video:
                began = time.monotonic()
                for frame in video.decode(video=0) if video.streams.video else ():
                    self._closing.wait(began + (frame.time or 0) - time.monotonic())
                    yield frame
            if frame is None:
                return
            self._closing.wait(0.05)
