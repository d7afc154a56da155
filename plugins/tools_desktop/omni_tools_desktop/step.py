"""One call of gui_interact, checked."""

import unicodedata
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import attrs

from omni_core.errors import InvalidInput
from omni_tools_desktop import keys
from omni_tools_desktop.seat import Button

Action: TypeAlias = Literal[
    "snapshot", "find", "zoom", "read", "open", "click", "type", "key", "hotkey", "scroll", "drag"
]
OBSERVING = ("snapshot", "find", "zoom", "read")
KEYING = ("type", "key", "hotkey")
_NEEDS = {"type": "text", "key": "key", "hotkey": "key", "open": "target", "find": "target"}


@attrs.frozen
class Step:
    action: Action
    target: str = ""
    text: str = ""
    key: str = ""
    x: int | None = None
    y: int | None = None
    to_x: int | None = None
    to_y: int | None = None
    button: Button = "left"
    clicks: int = 1
    amount: int = 3
    clear: bool = False
    submit: bool = False
    wait_ms: int = 0

    @property
    def chord(self) -> tuple[str, ...]:
        return keys.chord(self.key) if self.action in ("key", "hotkey") else ()

    @property
    def aimed(self) -> bool:
        return bool(self.target) or self.x is not None


def parse(arguments: Mapping[str, Any]) -> Step:
    step = Step(**arguments)
    if step.action in ("open", "find") and not step.target:  # as small models write it
        step = attrs.evolve(step, target=step.text)
    step = attrs.evolve(step, target=step.target.strip())
    if (needed := _NEEDS.get(step.action)) and not getattr(step, needed):
        raise InvalidInput(f"The action {step.action} needs {needed}.")
    if (step.x is None) != (step.y is None):
        raise InvalidInput("x and y go together.")
    if step.action in ("click", "drag", "zoom") and not step.aimed:
        raise InvalidInput(f"The action {step.action} needs a target, or x and y.")
    if step.action == "drag" and None in (step.to_x, step.to_y):
        raise InvalidInput("The action drag needs to_x and to_y.")
    if step.chord and step.aimed:
        raise InvalidInput("A key goes to whatever has the focus, so it takes no target.")
    check_text(step.text)
    return step


def check_text(text: str) -> None:
    if any(unicodedata.category(each) == "Cc" and each not in "\n\t" for each in text):
        raise InvalidInput("The text has a control character. To press a key, use the action key.")
