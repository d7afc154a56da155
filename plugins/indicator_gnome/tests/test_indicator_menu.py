"""The menu's lists, over the commands of a real `omni run`."""

import tomllib

import pytest
import soundfile
from models.mock_hub import Hub
from rigs.checkout import Checkout
from rigs.process import wait_until
from rigs.top_bar import INTERFACE
from rigs.workshop import PROFILE, running_workshop

from omni_core.testing import tone

pytestmark = pytest.mark.real_time

FILES = "org.gnome.Nautilus"
DESKTOP = """
[plugins.tasks_background]

[plugins.call_local]
wake_up_s = 0

[plugins.indicator_gnome]
update_checks = true
checkout = "{checkout}"
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, program):
    program("git")
    checkout = Checkout(tmp_path_factory.mktemp("git"))
    checkout.publish({"news.txt": "Faster."})
    return checkout


@pytest.fixture(scope="module")
def omni(tmp_path_factory, gnome, pulse, bar, checkout):
    folder, env = tmp_path_factory.mktemp("workshop"), pulse.env | gnome.env
    profile = PROFILE.replace("microphone = {}\n", "") + DESKTOP.format(checkout=checkout.folder)
    with Hub().serving() as hub, running_workshop(folder, hub, profile, env=env) as omni:
        bar.reaches("LISTENING")
        yield omni


def test_a_voice_is_chosen_and_another_added_in_gnomes_file_dialog(omni, bar, gnome):
    bar.choose("Voices", "bass")
    wait_until(lambda: bar.item("bass")["toggle-state"])
    assert tomllib.loads(omni.omni.profile.read_text())["plugins"]["choir"] == {"voice": "bass"}

    soundfile.write(gnome.folder / "home/My Voice.wav", tone(1), 16_000)
    bar.trigger("Add from a file")
    gnome.find("My Voice", application=FILES)
    gnome.press(*"voice")  # which searches for it
    wait_until(lambda: gnome.press("Return") or "my-voice" in omni("voices.list")["names"])
    wait_until(lambda: bar.item("my-voice")["toggle-state"])


def test_tasks_are_cancelled_archived_and_cleared(omni, bar, gnome):
    with gnome.signals(INTERFACE) as signals:
        id = omni("tasks.add", objective="Sort the\nshelves " + "very " * 40)
        bar.trigger("Cancel this task")
        wait_until(lambda: any(s[:3] == ("Task", id, "cancelled") for s in signals))
    assert len(bar.item("Cancelled: Sort the shelves very")["label"]) == 60

    bar.trigger("Archive finished tasks")
    gnome.find("Save", "button", FILES)
    wait_until(lambda: gnome.press("Return") or "There are none" in bar.menu())
    (archive,) = (gnome.folder / "home").glob("omni-tasks-*.txt")
    assert "Task: Sort the\nshelves" in archive.read_text() and omni("tasks.list") == []

    kept, cleared = (omni("tasks.add", objective=words) for words in ("Kept.", "Cleared."))
    omni("tasks.cancel", id=cleared)
    bar.trigger("Clear this task")
    wait_until(lambda: [task["task_id"] for task in omni("tasks.list")] == [kept])
    omni("tasks.cancel", id=kept)


def test_a_model_is_downloaded_and_activated(omni, bar):
    bar.item("small")
    assert not any("vast" in label for label in bar.menu()), "it could not run here"
    starts = omni("status")["starts"]
    bar.trigger("Download large")
    bar.trigger("Activate large")
    omni.after(starts)
    bar.reaches("LISTENING")
    assert bar.item("large")["toggle-state"] and bar.item("Activate small")


def test_an_update_is_installed_and_omni_starts_again(omni, bar, checkout):
    omni_starts = omni.omni.output.count("Ready in")
    bar.trigger("Update available")
    wait_until(lambda: omni.omni.output.count("Ready in") == omni_starts + 1)
    assert (checkout.folder / "news.txt").exists()
    bar.reaches("LISTENING")
    assert omni("status")["starts"] == 1, "a new program, and not a reload"
    assert not any(label.startswith("Update") for label in bar.menu())
