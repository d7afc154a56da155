"""A view as a model is told it."""

import json
from collections.abc import Sequence
from typing import Any

from omni_tools_desktop.accessibility import Node, State
from omni_tools_desktop.bus import Address
from omni_tools_desktop.settings import Settings
from omni_tools_desktop.shell import SHELL
from omni_tools_desktop.view import View

NAME_CHARS, VALUE_CHARS, MAX_ACTIONS = 80, 200, 30
_NOTED = (State.FOCUSED, State.CHECKED, State.PRESSED, State.SELECTED, State.EXPANDED)


class References:
    """An id stays with its element for the whole grant, and is never given to another."""

    def __init__(self) -> None:
        self._ids: dict[Address, str] = {}

    def __call__(self, node: Node) -> str:
        return self._ids.setdefault(node.address, f"e{len(self._ids) + 1}")


def title(node: Node) -> str:
    return f"{node.role} {_quoted(node.name, NAME_CHARS)}" if node.name else node.role


def line(node: Node, ids: References, value_chars: int = VALUE_CHARS) -> str:
    notes = [state.name.lower() for state in _NOTED if state in node.states]
    notes += ["disabled"] * (State.SENSITIVE not in node.states)
    notes += [f"has {_quoted(node.text, value_chars)}"] if node.text else []
    return f"{ids(node)} {title(node)}" + (f" ({', '.join(notes)})" if notes else "")


def overview(view: View, ids: References, settings: Settings) -> dict[str, Any]:
    controls, focus = view.controls, view.focus
    # Fields come first, because they hold results, and a short context keeps only the start.
    controls.sort(key=lambda node: (node is not focus, node.role != "textbox"))
    listed = controls[: settings.max_elements]
    others = {each.application for each in view.windows} - {view.application, SHELL}
    occasional = {
        "more_elements": len(controls) - len(listed),
        "actions": [str(action) for action in view.actions[:MAX_ACTIONS]],
        "other_applications": sorted(others),
        "screenshot": view.frame and view.frame.shown_size,
        "note": _note(view),
    }
    room = {True: settings.max_text_chars, False: VALUE_CHARS}
    return {
        **heading(view),
        "text": view.text[: settings.max_text_chars],
        "elements": [line(node, ids, room[node is focus]) for node in listed],
        **{name: value for name, value in occasional.items() if value},
    }


def heading(view: View) -> dict[str, str]:
    return {"application": view.application[:NAME_CHARS], "window": view.title[:VALUE_CHARS]}


def prose(view: View) -> str:
    """All that the window says, for a question about it."""
    fields: Sequence[Node] = [node for node in view.controls if node.text]
    names = ", ".join(node.name for node in view.controls if node.name)
    return "\n".join(filter(None, [*(node.text for node in fields), view.text, names]))


def _note(view: View) -> str:
    if view.application == SHELL:
        return "The desktop itself has the focus. Open an application, or press Escape."
    if view.identity is None:
        return "No window has the focus. Open an application."
    return "" if view.tree else "This window lists no elements. Use read, or the screenshot."


def _quoted(text: str, most: int) -> str:
    return json.dumps(text[:most] + "…" * (len(text) > most), ensure_ascii=False)
