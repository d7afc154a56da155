"""What is never done, and what a grant alone is not enough for."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from omni_core.contracts import Box
from omni_tools_desktop.accessibility import Node
from omni_tools_desktop.errors import Refused
from omni_tools_desktop.geometry import Point, around, holds, middle
from omni_tools_desktop.settings import Settings
from omni_tools_desktop.shell import SHELL
from omni_tools_desktop.step import KEYING, Step
from omni_tools_desktop.targets import Aim
from omni_tools_desktop.view import View

SHORT_TEXT = 200  # characters, that may be cleared from a field unasked
NEARBY = 48  # pixels round a point, which must be as they were when it was chosen

_CONSENT_APPLICATIONS = (
    *("xdg-desktop-portal*", "*polkit*", "*policykit*", "gcr-prompter"),
    *("pinentry*", "*askpass*", "kwalletd*"),
)
_CONSENTS = re.compile(r"\W*(always )?(allow|approve|authenticate|authori[sz]e|grant)\b", re.I)
_WEIGHTY = re.compile(
    r"\b(delete|remove|erase|discard|trash|wipe|format|empty|clear all|clear history|reset|"
    r"replace|overwrite|revert|don.t save|without saving|install|uninstall|run|execute|send|"
    r"post|publish|share|upload|submit|confirm|agree|accept|sign|pay|buy|purchase|order|"
    r"checkout|subscribe|transfer|shut down|power off|restart|log out)\b",
    re.IGNORECASE,
)
_LEAVING = {("escape",), ("tab",), ("shift", "tab"), ("alt", "tab")}
_MOVING = {"shift", "left", "right", "up", "down", "home", "end", "pageup", "pagedown"}
_SELECTING_ALL = ({"ctrl", "a"}, {"ctrl", "shift", "home"}, {"ctrl", "shift", "end"})
_EDITING = {("ctrl", key) for key in "acfnotvxyzs"} | {("ctrl", "shift", "z"), ("ctrl", "tab")}


def check_screen(view: View, step: Step, shell: Iterable[tuple[str, Box]]) -> None:
    applications = [view.application, *(window.application for window in view.windows)]
    asking = any(role == "dialog" for role, _ in shell)
    if asking or any(_fits(name, _CONSENT_APPLICATIONS) for name in applications):
        raise Refused("consent_dialog", "A dialog is asking for consent. Only the user may answer.")
    if view.application == SHELL and step.action != "open" and step.chord != ("escape",):
        raise Refused("desktop_shell", "The desktop's own menus are only for the user.")


def check_focus(seen: View | None, now: View, step: Step) -> None:
    if step.action == "open":
        return
    if not seen:
        raise Refused("stale_frame", "The screen had not been looked at. Here it is; try again.")
    before, after = (view.focus and view.focus.address for view in (seen, now))
    typing_on = step.action in KEYING and not step.aimed
    if seen.identity != now.identity or (typing_on and before != after):
        raise Refused("focus_changed", "The focus has moved since the screen was last looked at.")


def check_fresh(seen: View, now: View, aim: Aim) -> None:
    """Whether the aim is still at what was chosen."""
    if aim.found_by and aim.box and seen.frame and now.frame:
        if seen.box != now.box or seen.frame.differs(now.frame, around(middle(aim.box), NEARBY)):
            raise Refused("stale_frame", "That part of the screen has changed since it was seen.")
    elif aim.node:
        earlier = (node for node in seen.nodes if node.address == aim.node.address)
        if [node.name for node in earlier] != [aim.node.name]:
            raise Refused("stale_element", "That element has changed since it was seen.")


def check_target(step: Step, aim: Aim) -> None:
    if step.chord in _LEAVING or step.action in ("open", "scroll"):
        return
    check_field(aim.node)
    if any(_CONSENTS.match(name) for name in _pressed(step, aim)):
        raise Refused("consent_dialog", "That would give consent, which only the user may do.")


def check_field(node: Node | None) -> None:
    if node and node.role == "password":
        raise Refused("password_field", "That is a password field. Only the user may fill it in.")


def check_point(point: Point, view: View, shell: Iterable[tuple[str, Box]]) -> None:
    """omni's own menu, panel and notifications are among the Shell's widgets."""
    if any(holds(box, point) for _, box in shell):
        raise Refused("desktop_shell", "The desktop's own bar, menu or notification is there.")
    if not (
        view.frame and holds(view.frame.area, point) and holds(view.box or view.frame.area, point)
    ):
        raise Refused("outside_window", "That is outside the focused window, or the shared screen.")


def doubt(step: Step, aim: Aim, view: View, settings: Settings) -> str | None:
    """Why the user must be asked about this step, if they must."""
    moving = bool(step.chord) and set(step.chord) <= _MOVING
    if step.action in ("open", "scroll") or step.chord in _LEAVING or moving:
        return None
    if any(node.role == "terminal" for node in view.nodes):
        return "It is in a terminal."
    if _fits(view.application, settings.ask_in) or re.search(r"\bomni\b", view.title, re.I):
        return "This application controls the computer, or omni."
    if not view.tree:
        return "This window does not say what is in it, so there may be a password field."
    if step.action in KEYING and not aim.node:
        return "It is not known where the keys would go."
    if aim.found_by and not view.box:
        return "It is not known which window is there."
    if any(_WEIGHTY.search(name) for name in _pressed(step, aim)):
        return "It may be hard to undo."
    field = aim.node if aim.node and aim.node.role == "textbox" else None
    if step.action == "type":
        enters = step.submit or ("\n" in step.text and not (field and field.writable))
        if not field or enters or (step.clear and field.length > SHORT_TEXT):
            return "It may send, run or lose something."
    if field and field.length > SHORT_TEXT and set(step.chord) in _SELECTING_ALL:
        return "It selects a long text, which the next key would replace."
    if step.chord and not _plain_key(step.chord, bool(field)):
        return "That key may send, run or delete something."
    return None


def _plain_key(chord: tuple[str, ...], in_field: bool) -> bool:
    if chord[-1] == "enter":
        return len(chord) == 1 and not in_field
    if in_field and (len(chord) == 1 or set(chord) - _MOVING <= {"ctrl"}):
        return not re.fullmatch(r"f\d+|super", chord[-1])
    return chord in _EDITING or chord == ("space",)


def _pressed(step: Step, aim: Aim) -> Sequence[str]:
    """The names of what the step would set off."""
    node = aim.node.name if aim.node and aim.node.role != "textbox" else ""
    action = re.sub(r"[-_]", " ", aim.action.name) if aim.action else ""
    return [node, action, step.target if aim.found_by else ""]


def _fits(application: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(application.lower(), pattern.lower()) for pattern in patterns)
