"""Real applications in a real GNOME Shell, on both display servers."""

import io
import json
from pathlib import Path

import anyio
import numpy as np
import PIL.Image
import pytest
from rigs.computer import GnomeOnX11, computer_use
from rigs.gnome import ROOT

from omni_core.activity import Activity
from omni_core.contracts import OWNER, ComputerGrant, ComputerStep

pytestmark = pytest.mark.real_time

FORM = ("gjs", "-c", Path(__file__).with_name("form.js").read_text())


@pytest.fixture(scope="module", params=["wayland", "x11"])
def session(request, program):
    if request.param == "wayland":
        yield request.getfixturevalue("gnome")
    else:
        for name in ("bwrap", "Xvfb", f"{ROOT}/usr/bin/gnome-shell"):
            program(name)
        with GnomeOnX11() as gnome:
            yield gnome


@pytest.fixture(scope="module")
async def computer(session, new_home):
    async with computer_use(new_home(), session) as computer:
        await computer.take(steps=100)
        await computer.leave_overview()
        yield computer


def yellow_band(screenshot):
    """The middle of the form's canvas."""
    pixels = np.asarray(PIL.Image.open(io.BytesIO(screenshot.data)), int)
    rows, columns = np.nonzero(abs(pixels - (255, 255, 0)).sum(axis=2) < 30)
    return round(columns.mean()), round(rows.mean())


async def test_seven_times_six_is_worked_out_in_the_calculator(computer):
    with computer.tools.runtime.get(Activity).watch() as feed:
        opened = await computer.do("open", target="calculator")
        try:
            seven = next(each for each in opened["elements"] if each.endswith('button "7"'))
            results = [await computer.do("click", target=key) for key in (seven.split()[0], *"×6=")]
            receipt = await computer.call("snapshot")
        finally:
            closed = await computer.do("click", target="quit")
        events = [feed.receive_nowait().event for _ in range(feed.statistics().current_buffer_used)]
    assert 'has "42"' in results[-1]["elements"][0] and seven in results[-1]["elements"]
    assert {(result["by"], result["changed"]) for result in results} == {("accessibility", True)}
    assert closed["by"] == "dbus" and closed["application"] != "gnome-calculator"
    assert receipt.untrusted and receipt.images and not computer.tools.confirmer.asked

    aiming, pressed = (e for e in events if isinstance(e, ComputerStep) and '"7"' in e.target)
    assert (aiming.result, pressed.result, aiming.in_window) == ("aiming", "changed", False)
    assert aiming.box == pressed.box and 20 < aiming.box.height < aiming.box.width < 100
    assert computer.desktop.grant == ComputerGrant(
        "owner", computer.desktop.grant.expires_at, pressed.steps_left - 4
    )


async def test_unicode_is_typed_into_the_editor(computer):
    words = "Grüße, Ελλάδα, 世界 🙂"
    async with computer.showing(
        "Text Editor", "gnome-text-editor", "--standalone", "--ignore-session"
    ):
        await computer.do("type", text=words)
        await computer.do("hotkey", key="ctrl+Home")
        typed = await computer.do("type", text="¡\n")
        dictated = await computer.desktop.dictate(OWNER, "née ")
        looked = await computer.desktop.look(OWNER)
    assert json.dumps(f"¡\n{words}", ensure_ascii=False) in typed["elements"][0]
    assert dictated.ok and looked.result["text"].startswith(f"¡\nnée {words}")
    assert looked.untrusted and looked.images


async def test_a_window_with_no_accessibility_gets_pointer_and_keys(computer):
    log, asked = computer.gnome.log, computer.tools.confirmer.asked

    async def noted(text):
        with anyio.fail_after(20):
            while f"form: {text}" not in log.read_text():  # noqa: ASYNC110
                await anyio.sleep(0.05)

    with computer.gnome.launch(*FORM, env={"GTK_A11Y": "none"}):
        await computer.until(lambda seen: "lists no elements" in seen.get("note", ""))
        await computer.do("type", text="Aß! é世🙂", submit=True, wait_ms=200)
        await noted("Hello Aß! é世🙂")
        x, y = yellow_band((await computer.call("snapshot")).images[0])
        clicked = await computer.do("click", x=x + 110, y=y)
        await noted("Clicked on the word")
        await computer.do("drag", x=x, y=y, to_x=x + 80, to_y=y)
        await noted("Dragged 80")
        await computer.do("scroll", x=x, y=y, amount=-2)
        await noted("Scrolled up")
    assert clicked["changed"] and clicked["by"] in ("portal", "xtest")
    assert [each.arguments["action"] for each in asked] == ["type", "click", "drag"]
    asked.clear()
