"""Keys, arguments and what asks, with no desktop."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omni_tools_desktop import keys, safety
from omni_tools_desktop.accessibility import Node
from omni_tools_desktop.settings import Settings
from omni_tools_desktop.step import Step
from omni_tools_desktop.targets import Aim, matches
from omni_tools_desktop.view import View

from omni_core.contracts import Box
from omni_core.errors import InvalidInput
from omni_core.testing import running_tools


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Ctrl + Shift + S", "ctrl shift s"),
        ("control++", "ctrl plus"),
        ("Page_Down", "pagedown"),
        ("ArrowLeft", "left"),
        ("_", "_"),
    ],
)
def test_keys_are_named_as_people_write_them(text, names):
    assert keys.chord(text) == tuple(names.split())


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(["ctrl", "+", " ", "a", "F4", "é", "\0", "İ", "Enter"])).map("".join)
)
def test_any_chord_is_refused_or_has_keysyms(text):
    try:
        names = keys.chord(text)
    except InvalidInput:
        return
    assert all(0x20 <= keys.keysym(name) <= 0xFFFF for name in names)


@pytest.mark.parametrize(
    ("step", "role", "name", "asks"),
    [
        (Step("click", "e1"), "button", "Save", False),
        (Step("click", "e1"), "button", "Don’t Save", True),
        (Step("key", key="Enter"), "button", "Next", False),
        (Step("key", key="space"), "button", "Pay now", True),
        (Step("type", text="a\nb"), "textbox", "Message to send", False),
        (Step("type", text="a", submit=True), "textbox", "", True),
        (Step("key", key="Enter"), "textbox", "", True),
        (Step("key", key="Delete"), "textbox", "", False),
        (Step("key", key="Delete"), "item", "report.pdf", True),
        (Step("type", text="d"), "item", "", True),
        (Step("hotkey", key="ctrl+s"), "textbox", "", False),
        (Step("hotkey", key="ctrl+Enter"), "textbox", "", True),
        (Step("hotkey", key="ctrl+alt+t"), "textbox", "", True),
        (Step("key", key="super"), "textbox", "", True),
        (Step("type", text="ls"), "terminal", "", True),
        (Step("key", key="Escape"), "terminal", "", False),
    ],
)
def test_a_grant_covers_only_what_is_ordinary(step, role, name, asks):
    node = Node(("", "/node"), frozenset(), role, name, writable=role == "textbox")
    view = View((), "window", "app", tree=Node(("", "/"), frozenset(), children=[node]))
    assert bool(safety.doubt(step, Aim(node=node), view, Settings())) == asks


@pytest.mark.parametrize("key", ["ctrl+a", "Control+A", "shift+ctrl+End", "ctrl+shift+Home"])
@pytest.mark.parametrize("length", [safety.SHORT_TEXT, safety.SHORT_TEXT + 1])
def test_selecting_all_of_a_long_text_asks_as_clearing_it_does(key, length):
    node = Node(("", "/node"), frozenset(), "textbox", length=length, writable=True)
    view = View((), "window", "app", tree=Node(("", "/"), frozenset(), children=[node]))
    doubt = safety.doubt(Step("hotkey", key=key), Aim(node=node), view, Settings())
    assert bool(doubt) == (length > safety.SHORT_TEXT)


def test_a_word_is_placed_within_its_line():
    line = ("Save or Unsave", Box(100, 0, 140, 10))
    assert matches("save", [line]) == [(line[0], Box(100, 0, 40, 10))]
    assert matches("save", [line, whole := ("Save", Box(0, 20, 40, 10))]) == [whole]


async def test_bad_arguments_and_a_missing_desktop_are_explained(home, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)
    async with running_tools(home, tables={"plugins": {"tools_desktop": {}}}) as tools:
        for arguments, message in [
            ({"action": "click"}, "needs a target"),
            ({"action": "click", "x": 1}, "go together"),
            ({"action": "type", "text": "\x1b[A"}, "control character"),
            ({"action": "key", "key": "hello"}, "one key"),
            ({"action": "snapshot"}, "take control"),
        ]:
            assert message in (await tools.call("gui_interact", **arguments)).result["message"]
        assert not tools.confirmer.asked
        taken = await tools.call("desktop_control", action="take")
        assert "no Wayland or X11 display" in taken.result["message"]
