"""The screen at one instant. It lives only in memory."""

import hashlib

import attrs
import numpy as np
import PIL.Image
import PIL.ImageChops

from omni_core.contracts import Box, Image
from omni_core.media import encode_jpeg
from omni_tools_desktop.geometry import Point, moved, overlap

SHOWN_SIDE = 1280  # the longest of a picture for a model
CELL = 8  # pixels are compared in squares of this side, and
CELL_CHANGE, CARET_CELLS = 12, 8  # more must differ, by more, than when a caret blinks


@attrs.frozen(eq=False)
class Frame:
    pixels: PIL.Image.Image
    corner: Point = (0, 0)  # of its monitor, among all of them

    @property
    def area(self) -> Box:
        return Box(*self.corner, *self.pixels.size)

    @property
    def scale(self) -> float:
        """A model's coordinates are those of the picture that it is shown."""
        return min(1.0, SHOWN_SIDE / max(self.pixels.size))

    @property
    def shown_size(self) -> Point:
        return round(self.pixels.width * self.scale), round(self.pixels.height * self.scale)

    def from_shown(self, x: int, y: int) -> Point:
        return self.corner[0] + round(x / self.scale), self.corner[1] + round(y / self.scale)

    def to_shown(self, point: Point) -> Point:
        x, y = point[0] - self.corner[0], point[1] - self.corner[1]
        return round(x * self.scale), round(y * self.scale)

    def within(self, box: Box | None) -> Box:
        """As much of it as is on the screen, or else the whole screen."""
        return (box and overlap(box, self.area)) or self.area

    def picture(self, box: Box | None = None, scale: float | None = None) -> Image:
        pixels, scale = self._crop(self.within(box)), scale or self.scale
        size = max(1, round(pixels.width * scale)), max(1, round(pixels.height * scale))
        return encode_jpeg(pixels.resize(size))

    def digest(self) -> str:
        return hashlib.sha256(self.pixels.tobytes()).hexdigest()

    def differs(self, other: "Frame", box: Box | None, ignoring: Box | None = None) -> bool:
        if self.area != other.area:
            return True
        box = self.within(box)
        change = PIL.ImageChops.difference(self._crop(box), other._crop(box))
        if ignoring:
            change.paste(0, _edges(moved(ignoring, -box.x, -box.y)))
        cells = np.asarray(change.reduce(CELL)).max(axis=2)
        return int((cells > CELL_CHANGE).sum()) > CARET_CELLS

    def _crop(self, box: Box) -> PIL.Image.Image:
        return self.pixels.crop(_edges(moved(box, -self.corner[0], -self.corner[1])))


def from_bgrx(data: bytes, size: Point, corner: Point = (0, 0)) -> Frame:
    return Frame(PIL.Image.frombytes("RGB", size, data, "raw", "BGRX"), corner)


def _edges(box: Box) -> tuple[int, int, int, int]:
    return box.x, box.y, box.x + box.width, box.y + box.height
