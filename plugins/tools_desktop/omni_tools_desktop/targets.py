"""From what the model asked for to something to act on, by the surest way that there is."""

import json
import re
from collections.abc import Sequence
from contextlib import aclosing, suppress

import anyio.to_thread
import attrs

from omni_core.contracts import (
    Box,
    Language,
    Message,
    Perception,
    Prompt,
    Sampling,
    TextDelta,
    TextReader,
)
from omni_core.errors import InvalidInput, Unsupported
from omni_tools_desktop import report
from omni_tools_desktop.accessibility import Node
from omni_tools_desktop.app_actions import AppAction
from omni_tools_desktop.errors import Refused
from omni_tools_desktop.geometry import around, holds, middle
from omni_tools_desktop.step import Step
from omni_tools_desktop.view import View

SPOT = 8  # half the side of the box round a point
GRID = 1000  # vision models are trained to point in thousandths of a picture
ID = re.compile(r"e\d+\b")
_PLACE = {"type": "integer", "minimum": 0, "maximum": GRID}
_POINTED = {
    "type": "object",
    "properties": {"visible": {"type": "boolean"}, "x": _PLACE, "y": _PLACE},
    "required": ["visible", "x", "y"],
    "additionalProperties": False,
}


@attrs.frozen
class Aim:
    label: str = ""
    box: Box | None = None  # on the screen
    node: Node | None = None  # the element, or the one under the point
    action: AppAction | None = None
    found_by: str = ""  # "coordinates", "ocr" or "vision" if it is only a place in a picture


def in_tree(step: Step, view: View, ids: report.References) -> Aim | None:
    """None if the target must be looked for among the pixels."""
    if not step.aimed or step.action == "open":
        focus = view.focus if step.action not in ("open", "scroll") else None
        return _element(view, focus) if focus else Aim(step.target)
    if step.x is not None and step.y is not None and view.frame:
        if not holds(view.frame.area, point := view.frame.from_shown(step.x, step.y)):
            raise InvalidInput("x and y are outside the screenshot.")
        return _spot(view, step.target, around(point, SPOT), "coordinates")
    if id := ID.match(step.target):
        node = next((node for node in view.controls if ids(node) == id[0]), None)
        name = _plain(step.target[id.end() :])
        if node and (report.line(node, ids).startswith(step.target) or name == _plain(node.name)):
            return _element(view, node)
        raise Refused("stale_element", f"{id[0]} is not in the focused window.")
    wanted = _plain(step.target)
    if (step.action, step.button, step.clicks) == ("click", "left", 1):
        for action in view.actions:
            if wanted in (_plain(str(action)), _plain(action.name)):
                return Aim(str(action), action=action)
    controls = view.controls
    names = [(node, (_plain(node.name), _plain(report.title(node)))) for node in controls]
    named = [node for node, both in names if wanted in both]
    if len(named) > 1:
        raise Refused("ambiguous_target", f"That fits {', '.join(map(ids, named[:8]))}. Use an id.")
    return _element(view, named[0]) if named else None


class Pixels:
    """The last resort, for what an application does not list."""

    def __init__(self, reader: TextReader | None, models: Sequence[Perception | Language]) -> None:
        self.reader = reader
        self._models = models

    @property
    def eyes(self) -> Perception | Language | None:
        return next((model for model in self._models if model.describe().sees), None)

    async def read(self, view: View) -> list[tuple[str, Box]]:
        """The focused window's text, and the place of each piece."""
        if not (self.reader and view.frame):
            raise Unsupported("This profile cannot read pixels. Add ocr_rapid to it.")
        area = view.frame.within(view.box)
        lines = await self.reader.read(await anyio.to_thread.run_sync(view.frame.picture, area, 1))
        return [
            (line.text, Box(area.x + left, area.y + top, right - left, bottom - top))
            for line in lines
            for left, top, right, bottom in [line.box]
        ]

    async def find(self, target: str, view: View) -> Aim:
        boxes = [box for _, box in matches(target, await self.read(view) if self.reader else [])]
        if len(boxes) == 1:
            return _spot(view, target, boxes[0], "ocr")
        if boxes:
            raise Refused("ambiguous_target", "That is in several places. Use find, then x and y.")
        if box := await self._point(target, view):
            return _spot(view, target, box, "vision")
        raise Refused("target_not_found", "Nothing in the focused window has that name.")

    async def _point(self, target: str, view: View) -> Box | None:
        if not (self.eyes and view.frame):
            return None
        area = view.frame.within(view.box)
        question = (
            f"Find this in the picture: {json.dumps(target, ensure_ascii=False)}. Say whether it "
            f"is visible, and give its centre, with x and y from 0 to {GRID} across the picture."
        )
        picture = await anyio.to_thread.run_sync(view.frame.picture, area)
        asked = (Message("user", question, (picture,), untrusted=True),)
        sampling = Sampling(64, temperature=0)
        prompt = Prompt(asked, sampling, json_schema=_POINTED, conversation="pointing")
        async with aclosing(self.eyes.generate(prompt)) as deltas:
            reply = "".join([delta.text async for delta in deltas if isinstance(delta, TextDelta)])
        with suppress(ValueError, KeyError, TypeError):
            said = json.loads(reply)
            if said["visible"] is True and 0 < said["x"] < GRID and 0 < said["y"] < GRID:
                across, down = area.width * said["x"] / GRID, area.height * said["y"] / GRID
                return around((area.x + round(across), area.y + round(down)), SPOT)
        return None


def matches(target: str, pieces: Sequence[tuple[str, Box]]) -> list[tuple[str, Box]]:
    """Whole pieces if any are the target, or else its place as whole words inside others."""
    if whole := [piece for piece in pieces if _plain(piece[0]) == _plain(target)]:
        return whole
    found = []
    for text, box in pieces:
        for hit in re.finditer(rf"(?<!\w){re.escape(target)}(?!\w)", text, re.IGNORECASE):
            left, right = (box.width * edge // len(text) for edge in hit.span())
            found.append((text, Box(box.x + left, box.y, max(1, right - left), box.height)))
    return found


def _element(view: View, node: Node) -> Aim:
    return Aim(report.title(node), view.place(node), node)


def _spot(view: View, label: str, box: Box, found_by: str) -> Aim:
    under = [n for n in view.controls if (place := view.place(n)) and holds(place, middle(box))]
    node = under[-1] if under else None
    return Aim(label or (report.title(node) if node else "a point"), box, node, None, found_by)


def _plain(name: str) -> str:
    """A lone sign is a name too, as on a calculator's keys."""
    words = re.sub(r'[-_".…]', " ", name.casefold()).split()
    return " ".join(words) or name.strip()
