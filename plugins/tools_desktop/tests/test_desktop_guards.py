"""What computer use refuses, in a real GNOME Shell on Wayland, with a form of the tests' own."""

import io
import json
import re
from pathlib import Path

import anyio
import anyio.to_thread
import PIL.Image
import pytest
from dbus_fast import Variant
from rigs.computer import PORTAL, computer_use
from rigs.process import wait_until

from omni_core.activity import Activity
from omni_core.contracts import OWNER, GrantEnded, ModelCard, Principal, ToolCall
from omni_core.home import Home
from omni_core.testing import ScriptedConfirmer, ScriptedLanguage
from omni_core.tools import Approvals

pytestmark = pytest.mark.real_time

FORM = ("gjs", "-c", Path(__file__).with_name("form.js").read_text())
ACTIONS = ("org.example.Form", "/org/example/Form", "org.gtk.Actions")
PORTALS = ("org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop")
WORD = {"x": 750, "y": 600}  # where the form's canvas has one painted


@pytest.fixture(scope="module")
def eyes():
    return ScriptedLanguage(card=ModelCard("scripted", 4096, sees=True))


@pytest.fixture(scope="module")
async def running(gnome, new_home, eyes):
    plugins = {"tools_desktop": {}, "ocr_rapid": {}}
    tables = {"plugins": plugins, "tools": {"grants": {"guest": ["gui_interact"]}}}
    async with computer_use(new_home(), gnome, eyes, tables=tables) as computer:
        await computer.take()
        async with computer.showing("Form", *FORM):
            yield computer


@pytest.fixture
async def computer(running):
    if not running.desktop.grant:
        await running.take()
    await running.until(lambda seen: seen["window"] == "Form")
    running.tools.confirmer.asked.clear()
    running.tools.confirmer.answer = True
    return running


async def behind_its_back(computer, action):
    """Change the form, and wait until another conversation can see that."""
    other = computer.elsewhere()
    before = (await other.call("snapshot")).images
    computer.gnome.call(*ACTIONS, "Activate", "sava{sv}", action, [], {})
    with anyio.fail_after(20):
        while (await other.call("snapshot")).images == before:  # noqa: ASYNC110
            await anyio.sleep(0.05)


def happened(computer, text):
    return computer.gnome.log.read_text().count(f"form: {text}")


async def test_a_dbus_action_is_preferred_and_no_change_is_reported(computer):
    greeted, idle = [await computer.do("click", target=name) for name in ("Greet", "Idle")]
    assert (greeted["by"], greeted["changed"]) == ("dbus", True)
    assert greeted["text"] == "Greeted over D-Bus"
    assert (idle["by"], idle["changed"]) == ("accessibility", False)


async def test_typing_goes_on_from_where_it_stopped(computer):
    await computer.do("type", target="Name", text="Zoë", clear=True)
    typed = await computer.do("type", text=" Ng", submit=True)
    assert typed["text"] == "Hello Zoë Ng"


async def test_a_painted_word_is_found_by_ocr_and_a_shape_by_the_model(computer, eyes):
    (found,) = (await computer.do("find", target="launch"))["pixels"]
    assert abs(found["x"] - WORD["x"]) < 30 > abs(found["y"] - WORD["y"])
    read = await computer.do("click", target="Launch")
    assert (read["found_by"], read["text"]) == ("ocr", "Clicked on the word") and not eyes.prompts
    eyes.reply = '{"visible": true, "x": 200, "y": 850}'
    pointed = await computer.do("click", target="the yellow band")
    assert (pointed["found_by"], pointed["text"]) == ("vision", "Clicked on the blank")


async def test_zoom_enlarges_what_is_at_a_point(computer):
    (image,) = (await computer.call("zoom", x=560, y=600)).images
    picture = PIL.Image.open(io.BytesIO(image.data))
    red, green, blue = picture.getpixel((480, 480))
    assert picture.size == (960, 960) and min(red, green) > 230 > 30 > blue


async def test_a_stale_frame_refuses_the_click(computer):
    clicks = happened(computer, "Clicked")
    await behind_its_back(computer, "repaint")
    assert await computer.refusal("click", **WORD) == "stale_frame"
    assert happened(computer, "Clicked") == clicks
    await computer.do("click", **WORD)  # the refusal showed the screen as it is
    assert happened(computer, "Clicked") == clicks + 1
    await behind_its_back(computer, "repaint")
    assert await computer.elsewhere("unseen").refusal("click", **WORD) == "stale_frame"


async def test_an_element_that_has_changed_its_name_is_refused(computer):
    (keep,) = (await computer.do("find", target="keep"))["elements"]
    await behind_its_back(computer, "rename")
    assert await computer.refusal("click", target=keep.split()[0]) == "stale_element"


async def test_a_change_of_focus_refuses_the_click(computer):
    other = (
        "gjs",
        "-c",
        FORM[2].replace("example.Form", "example.Other").replace('"form"', '"other"'),
    )
    with computer.gnome.launch(*other):
        await computer.elsewhere().until(lambda seen: seen["application"] == "other")
        assert await computer.refusal("click", target="Idle") == "focus_changed"


async def test_password_fields_are_neither_read_nor_filled(computer):
    seen = await computer.do("snapshot")
    assert "hunter2" not in json.dumps([seen, (await computer.desktop.look(OWNER)).result])
    for field in ("Secret", "Key"):  # the second is only a masked entry
        assert await computer.refusal("type", target=field, text="x") == "password_field"
    await computer.do("click", target="Name")
    await computer.do("key", key="Tab")
    assert await computer.refusal("type", text="x") == "password_field"
    assert await computer.refusal("hotkey", key="ctrl+v") == "password_field"
    assert (await computer.desktop.dictate(OWNER, "x")).result["error"] == "password_field"
    await computer.do("hotkey", key="shift+Tab")
    assert not happened(computer, "The secret changed")


async def test_what_is_hard_to_undo_is_asked_about_by_name(computer):
    confirmer = computer.tools.confirmer
    (delete,) = (await computer.do("find", target="delete"))["elements"]
    assert await computer.refusal("click", target=delete.split()[0]) == "needs_confirmation"
    assert (
        await computer.refusal("click", target=f'{delete.split()[0]} button "Idle"')
        == "stale_element"
    )
    confirmer.answer = False
    assert await computer.refusal("click", target=delete) == "confirmation_denied"
    assert not happened(computer, "Deleted") and not confirmer.asked[0].by_voice
    confirmer.answer = True
    assert (await computer.do("click", target=delete))["text"] == "Deleted"


async def test_nothing_is_touched_while_a_confirmation_waits(computer):
    gate, approvals = computer.tools.gate, computer.tools.runtime.get(Approvals)
    async with anyio.create_task_group() as tasks:
        take = ToolCall("1", "desktop_control", {"action": "take"})
        tasks.start_soon(gate.call, take, computer.tools.context)
        await anyio.to_thread.run_sync(wait_until, lambda: approvals.pending(OWNER))
        assert await computer.refusal("click", target="Idle") == "own_prompt"
        assert await computer.refusal("key", key="Enter") == "own_prompt"
        assert (await computer.desktop.dictate(OWNER, "y1")).result["error"] == "own_prompt"
        approvals.answer(OWNER, approvals.pending(OWNER)[0].id, False)


async def test_the_top_bar_and_other_windows_are_out_of_reach(computer):
    assert await computer.refusal("click", x=1256, y=16) == "desktop_shell"
    assert await computer.refusal("click", x=100, y=400) == "outside_window"
    assert await computer.refusal("drag", **WORD, to_x=100, to_y=400) == "outside_window"


async def test_consent_dialogs_are_refused(computer):
    gnome = computer.gnome
    assert await computer.refusal("click", target="Allow") == "consent_dialog"

    remote, token = "org.freedesktop.portal.RemoteDesktop", Variant("s", "test")
    with gnome.signals("org.freedesktop.portal.Request") as answers:
        gnome.call(*PORTALS, remote, "CreateSession", "a{sv}", {"session_handle_token": token})
        session = wait_until(lambda: answers)[0][2]["session_handle"].value
        gnome.call(*PORTALS, remote, "Start", "osa{sv}", session, "", {"handle_token": token})
        await computer.until(lambda seen: seen["application"] == PORTAL)
        assert await computer.refusal("click", target="Share") == "consent_dialog"
        assert await computer.refusal("key", key="Enter") == "consent_dialog"
        assert len(answers) == 1
        await computer.press("Cancel", "button", PORTAL)
    await computer.until(lambda seen: seen["window"] == "Form")

    # This one is drawn by the Shell, as those for a password or a camera are.
    screenshot = ("org.freedesktop.portal.Screenshot", "Screenshot", "sa{sv}", "")
    gnome.call(*PORTALS, *screenshot, {"handle_token": Variant("s", "shot")})
    await computer.until(lambda seen: seen["application"] == "gnome-shell")
    for action, arguments in (("click", {"x": 740, "y": 476}), ("key", {"key": "Escape"})):
        assert await computer.refusal(action, **arguments) == "consent_dialog"
    gnome.press("Escape")


async def test_the_audit_has_hashes_and_nothing_that_was_seen_or_typed(computer):
    await computer.do("type", target="Name", text="quetzal", clear=True)
    state = computer.tools.runtime.get(Home).state
    last = json.loads((state / "logs/desktop.jsonl").read_text().splitlines()[-1])
    assert (last["action"], last["application"], last["outcome"]) == ("type", "form", "changed")
    assert (
        len({digest for digest in last["frames_sha256"] if re.fullmatch("[0-9a-f]{64}", digest)})
        == 2
    )
    for file in (each for each in state.rglob("*") if each.is_file()):
        assert "quetzal" not in file.read_text()  # which a picture would not be


async def test_a_grant_is_for_whoever_took_it(computer):
    guest = computer.tools.within(principal=Principal("guest", frozenset({"converse"})))
    assert (await guest.call("gui_interact", action="snapshot")).result["error"] == "no_grant"
    assert (await guest.call("look_at_screen")).result["error"] == "tool_not_allowed"


async def test_revoking_stops_an_action_and_a_spoken_yes_grants_nothing(computer):
    async def slow():
        assert await computer.refusal("click", target="Idle", wait_ms=10_000) == "no_grant"

    with computer.tools.runtime.get(Activity).watch() as feed:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(slow)
            assert (await feed.receive()).event.result == "aiming"
            computer.desktop.revoke("for a test")
        assert feed.receive_nowait().event == GrantEnded("for a test")
    with anyio.move_on_after(0.2):
        await computer.desktop.take(OWNER, confirmer=ScriptedConfirmer(spoken=True))
    assert await computer.refusal("snapshot") == "no_grant"
    assert await computer.refusal("click", target="Idle") == "no_grant"


async def test_a_grant_ends_with_its_steps(running):
    await running.take(steps=1)
    await running.until(lambda seen: seen["window"] == "Form")
    assert (await running.do("click", target="Greet"))["grant_ended"] == "spent"
    assert await running.refusal("click", target="Greet") == "no_grant"


async def test_a_grant_ends_on_time(computer, monkeypatch):
    later = computer.desktop.grant.expires_at
    monkeypatch.setattr("omni_tools_desktop.grant.time", type("Clock", (), {"time": lambda: later}))
    assert await computer.refusal("click", target="Greet") == "no_grant"


async def test_the_lock_screen_is_neither_seen_nor_touched(computer):
    with computer.gnome.locked():
        assert await computer.refusal("type", text="guess") in ("screen_locked", "no_grant")
        assert not computer.desktop.grant
        for receipt in (
            await computer.desktop.take(OWNER, confirmer=computer.tools.confirmer),
            await computer.desktop.look(OWNER),
            await computer.desktop.dictate(OWNER, "guess"),
        ):
            assert receipt.result["error"] == "screen_locked" and not receipt.images
