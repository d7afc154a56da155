"""Where lines of text lie. A quad is four (x, y) corners, clockwise from a line's top left."""

from collections.abc import Iterator
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Quads: TypeAlias = NDArray[np.float32]
Pixels: TypeAlias = NDArray[np.uint8]

STRIP_HEIGHT, MAX_STRIP_WIDTH = 48, 4096  # what the recogniser takes


def sides(quads: Quads) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Their widths and heights."""
    width, height = (np.linalg.norm(quads[..., n, :] - quads[..., 0, :], axis=-1) for n in (1, 3))
    return width, height


def turned(quads: Quads, quarters: int) -> Quads:
    return np.roll(quads, quarters, axis=-2)


def strip(pixels: Pixels, quad: Quads) -> Pixels:
    """The line, cut out and laid level."""
    width, height = (max(1, round(float(side))) for side in sides(quad))
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    transform = cv2.getPerspectiveTransform(np.ascontiguousarray(quad), corners)
    level = cv2.warpPerspective(
        pixels, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    scaled = min(max(round(width * STRIP_HEIGHT / height), 16), MAX_STRIP_WIDTH)
    return np.asarray(cv2.resize(level, (scaled, STRIP_HEIGHT)), np.uint8)


def in_rows(quads: Quads) -> Iterator[tuple[int, Quads]]:
    """In reading order, each with its row's number. Rows follow the text, however it slants."""
    along = (quads[:, 1] - quads[:, 0]).sum(axis=0)
    along /= np.linalg.norm(along)
    centres, heights = quads.mean(axis=1), sides(quads)[1]
    across, down = centres @ along, centres @ np.array([-along[1], along[0]])
    rows: list[list[int]] = []
    for index in np.argsort(down):
        first = rows[-1][0] if rows else index
        if rows and down[index] - down[first] < min(heights[index], heights[first]) / 2:
            rows[-1].append(index)
        else:
            rows.append([index])
    for number, row in enumerate(rows):
        for index in sorted(row, key=lambda index: across[index]):
            yield number, quads[index]
