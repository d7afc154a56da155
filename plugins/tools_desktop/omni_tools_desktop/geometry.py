"""Arithmetic on boxes."""

from typing import TypeAlias

from omni_core.contracts import Box

Point: TypeAlias = tuple[int, int]


def middle(box: Box) -> Point:
    return box.x + box.width // 2, box.y + box.height // 2


def holds(box: Box, point: Point) -> bool:
    return 0 <= point[0] - box.x < box.width and 0 <= point[1] - box.y < box.height


def moved(box: Box, across: int, down: int) -> Box:
    return Box(box.x + across, box.y + down, box.width, box.height)


def grown(box: Box, margin: int) -> Box:
    return Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)


def around(point: Point, margin: int) -> Box:
    return grown(Box(*point, 0, 0), margin)


def overlap(one: Box, other: Box) -> Box | None:
    left, top = max(one.x, other.x), max(one.y, other.y)
    right = min(one.x + one.width, other.x + other.width)
    bottom = min(one.y + one.height, other.y + other.height)
    return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None
