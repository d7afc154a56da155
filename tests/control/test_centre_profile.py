"""Saving settings leaves all else in the user's file as it was."""

import tomllib
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from omni_core import profile
from omni_core.control import ControlSocket
from omni_core.control.reloading import Reloader
from omni_core.profile_editing import Change, edited

WRITTEN = """# note 1
extends = "cpu"  # note 2
log.content = false  # note 3

[plugins.first]  # note 4
model = [
    "a",  # note 5
]

[call]
mode = 'wake'  # note 6

[plugins]
second.enabled = false  # note 7
third = { speed = 1 }  # note 8

[plugins.fourth.deep]
# note 9
"""
TABLES = [("log",), ("call",), ("tools", "rules")] + [
    ("plugins", name) for name in ("first", "second", "third", "fourth", "fifth")
]
values = st.booleans() | st.integers(-9, 9) | st.text(max_size=6) | st.lists(st.text(max_size=3))
keys = st.tuples(st.sampled_from(TABLES), st.sampled_from(["mode", "speed", "content", 'a "b".c']))


@settings(max_examples=25)
@given(st.lists(st.tuples(keys, values), max_size=4))
def test_any_settings_are_saved_and_every_comment_stays(wanted):
    changes = [Change((*table, name), value) for (table, name), value in wanted]
    changes.append(Change(("plugins", "first", "model"), ["b", "a"]))
    text = edited(Path("mine.toml"), WRITTEN, changes)
    assert all(f"# note {number}" in text for number in range(1, 10))
    saved = profile.Profile("", Path(), "", tomllib.loads(text))
    for key, value in {change.key: change.value for change in changes}.items():
        assert saved.table(key) == value
    assert saved.table(("plugins", "second", "enabled")) is False


def test_a_built_in_profile_is_saved_as_the_users_own_and_keeps_its_socket(home):
    built_in = profile.load("bench", home)
    original = built_in.path.read_bytes()
    reloader = Reloader(built_in, home, ())
    reloader.save([Change(("call", "mode"), "push")])

    mine = profile.load("bench", home)
    assert (mine.path, mine.plugins) == (reloader.file, built_in.plugins)
    assert mine.table(("call", "mode")) == "push"
    assert built_in.path.read_bytes() == original
    assert ControlSocket(home, mine).path == ControlSocket(home, built_in).path
