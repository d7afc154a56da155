"""Every camera at once. They are open only while someone is looking."""

import glob
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread

from omni_core.contracts import Image
from omni_core.errors import OmniError, Unsupported
from omni_core.media import encode_jpeg
from omni_tools_camera.camera import Camera
from omni_tools_camera.settings import Settings

if TYPE_CHECKING:
    from av import VideoFrame

OPENING_S = 5.0  # after which a camera that has given no picture is left out
OFF = "The cameras are switched off. Their owner can allow them, in the top bar or the profile."


class Bank:
    """A device can be opened only once, so a live view and a question share it."""

    def __init__(self, settings: Settings) -> None:
        self.allowed = settings.allowed
        self._settings = settings
        self._cameras: list[Camera] = []
        self._viewers = 0
        self._switching = anyio.Lock()

    def allow(self, allowed: bool) -> None:
        self.allowed = allowed
        if not allowed:
            self._close()

    def paths(self) -> list[Path]:
        found = [
            Path(name)
            for pattern in self._settings.devices
            for name in sorted(glob.glob(pattern)) or [pattern] * (not glob.has_magic(pattern))  # noqa: PTH207
        ]
        return list({path.resolve(): path for path in found}.values())

    @property
    def working(self) -> int:
        return sum(camera.frame is not None for camera in self._cameras)

    @property
    def missing(self) -> list[str]:
        """Those asked for by name that give nothing. Patterns also find nodes that never do."""
        named = (camera for camera in self._cameras if str(camera.path) in self._settings.devices)
        return [_complaint(camera) for camera in named if camera.frame is None]

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with self._switching:
            if not self.allowed:
                raise Unsupported(OFF)
            if not self._cameras:
                self._cameras = [Camera(path, self._settings) for path in self.paths()]
            self._viewers += 1
            cameras = self._cameras
        try:
            with anyio.move_on_after(OPENING_S + self._settings.warm_up_s):
                while self._cameras and not all(c.frame or c.problem for c in self._cameras):  # noqa: ASYNC110
                    await anyio.sleep(0.02)
            self._frames()
            yield
        finally:
            self._viewers -= 1
            if not self._viewers:
                self._close()
                with anyio.CancelScope(shield=True):
                    async with self._switching:  # so that the next viewer does not find them busy
                        for camera in cameras:
                            await anyio.to_thread.run_sync(camera.wait_closed)

    async def snap(self) -> Image:
        """What each camera shows at this instant, side by side."""
        return await anyio.to_thread.run_sync(_stitch, self._frames(), self._settings.max_width)

    def _frames(self) -> list["VideoFrame"]:
        if not self.allowed:
            raise Unsupported(OFF)
        if frames := [frame for camera in self._cameras if (frame := camera.frame)]:
            return frames
        complaints = "; ".join(map(_complaint, self._cameras))
        raise OmniError(f"No camera works: {complaints}." if complaints else "No camera was found.")

    def _close(self) -> None:
        for camera in self._cameras:
            camera.close()
        self._cameras = []


def _complaint(camera: Camera) -> str:
    return f"{camera.path.name} ({camera.problem or 'it gives no picture'})"


def _stitch(frames: Sequence["VideoFrame"], max_width: int) -> Image:
    import PIL.Image
    from av.video.reformatter import VideoReformatter

    shapes = [frame.width / frame.height for frame in frames]
    height = max(1, min(int(max_width / sum(shapes)), *(frame.height for frame in frames)))
    widths = [max(1, int(shape * height + 1e-6)) for shape in shapes]
    row = PIL.Image.new("RGB", (sum(widths), height))
    for place, frame in enumerate(frames):
        # A frame's own reformatter is not safe to share between two viewers' threads.
        scaled = VideoReformatter().reformat(frame, widths[place], height, "rgb24")
        row.paste(PIL.Image.fromarray(scaled.to_ndarray()), (sum(widths[:place]), 0))
    return encode_jpeg(row)
