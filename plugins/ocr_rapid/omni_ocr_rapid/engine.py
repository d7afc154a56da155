"""The networks, in the worker process: one finds lines of text, and one reads a line."""

import io

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from omni_core.compute import return_freed_memory
from omni_core.errors import UnreadableMedia
from omni_ocr_rapid import layout
from omni_ocr_rapid.layout import Pixels, Quads
from omni_ocr_rapid.network import Network

MODEL = "PP-OCRv6"
MIN_SEARCHED, MAX_SEARCHED = 0.5e6, 2.1e6  # pixels in which lines are looked for; 1080p is whole
MAX_ENLARGEMENT = 2.0
GRID = 32  # the detector takes sides that are multiples of it
SURE = 0.9  # a confidence that upside-down text does not reach
SAMPLED_LINES = 3

Box = tuple[int, int, int, int]


class Engine:
    def __init__(self, threads: int) -> None:
        self._detector = Network(f"{MODEL}_det_small", threads)
        self._recogniser = Network(f"{MODEL}_rec_small", threads)
        self._letters = ["", *self._recogniser.metadata["character"].splitlines(), " "]
        self._outline = DBPostProcess(box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)

    def describe(self) -> str:
        return f"{MODEL} small"

    def find(self, image: bytes) -> list[tuple[Box, int, Pixels]]:
        """Each line's box, its row, and the strip to `recognise`, in reading order."""
        pixels = _pixels(image)
        quads = self._lines(pixels)
        return_freed_memory()
        if not len(quads):
            return []
        return [
            (_box(quad), row, layout.strip(pixels, quad))
            for row, quad in layout.in_rows(self._upright(pixels, quads))
        ]

    def recognise(self, strip: Pixels) -> tuple[str, float]:
        odds = self._recogniser(strip)[0]
        best = odds.argmax(axis=1)
        begins = (best != 0) & (np.diff(best, prepend=0) != 0)
        text = "".join(self._letters[index] for index in best[begins]).strip()
        return text, float(odds.max(axis=1)[begins].mean()) if text else 0.0

    def _lines(self, pixels: Pixels) -> Quads:
        height, width = pixels.shape[:2]
        area = min(max(height * width, MIN_SEARCHED), MAX_SEARCHED)
        scale = min((area / (height * width)) ** 0.5, MAX_ENLARGEMENT)
        size = [max(1, round(side * scale / GRID)) * GRID for side in (width, height)]
        smoothing = cv2.INTER_AREA if scale < 0.9 else cv2.INTER_LINEAR
        searched = np.asarray(cv2.resize(pixels, size, interpolation=smoothing), np.uint8)
        quads, _ = self._outline(self._detector(searched), (height, width))
        return np.array(quads, np.float32).reshape(-1, 4, 2)

    def _upright(self, pixels: Pixels, quads: Quads) -> Quads:
        """A page may have been scanned on its side, or upside down. Its longest lines tell."""
        widths, heights = layout.sides(quads)
        if heights.sum() > 1.5 * widths.sum():
            quads, widths = layout.turned(quads, 1), heights
        longest = quads[np.argsort(-widths)[:SAMPLED_LINES]]

        def confidence(sample: Quads) -> float:
            return float(np.mean([self.recognise(layout.strip(pixels, q))[1] for q in sample]))

        as_it_is = confidence(longest)
        if as_it_is < SURE and confidence(layout.turned(longest, 2)) > as_it_is + 0.1:
            return layout.turned(quads, 2)
        return quads


def _pixels(image: bytes) -> Pixels:
    try:
        with PIL.Image.open(io.BytesIO(image), formats=["JPEG", "PNG", "WEBP"]) as file:
            picture = PIL.ImageOps.exif_transpose(file)
            if picture.has_transparency_data:
                paper = PIL.Image.new("RGBA", picture.size, "white")
                picture = PIL.Image.alpha_composite(paper, picture.convert("RGBA"))
            return np.asarray(picture.convert("RGB"))
    except (OSError, ValueError) as error:
        raise UnreadableMedia("The image is damaged or cut short.") from error


def _box(quad: Quads) -> Box:
    (left, top), (right, bottom) = quad.min(axis=0), quad.max(axis=0)
    return int(left), int(top), int(right), int(bottom)
