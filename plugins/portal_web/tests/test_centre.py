"""The control centre in Chromium, on a real `omni run` whose models are scripted."""

import json
import tomllib

import cv2
import httpx
import numpy as np
import pytest
import soundfile
from models.mock_hub import Hub
from omni_memory_sqlite.store import Memory, Store
from playwright.sync_api import expect
from rigs.browser import DESKTOP, PHONE, accessibility_faults
from rigs.process import wait_until
from rigs.workshop import PROFILE, running_workshop

from omni_core.control import Tokens
from omni_core.testing import tone

WITH_PORTAL = f"""{PROFILE}
[plugins.api_http]
[plugins.portal_web]
[plugins.tasks_background]
[plugins.memory_sqlite]
[plugins.documents]
[plugins.garden]
"""
MARKUP = '<img src=x onerror="alert(1)"><script>alert(1)</script>'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def hub():
    with Hub().serving() as hub:
        yield hub


@pytest.fixture(scope="module")
def omni(tmp_path_factory, hub):
    with running_workshop(tmp_path_factory.mktemp("centre"), hub, WITH_PORTAL) as omni:
        yield omni


@pytest.fixture(scope="module")
def page(omni, chromium):
    """One for all the tests, which saves seconds. None leaves it unfit for the next."""
    page = chromium.open(omni("links.open", page="centre")["url"])
    yield page
    assert not chromium.faults


def visit(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    expect(page.locator(".page .card").first).to_be_visible()


def press(page, name, confirm=None):
    page.get_by_role("button", name=name, exact=True).click()
    if confirm:
        page.get_by_role("dialog").get_by_role("button", name=confirm).click()


def row(page, text):
    return page.locator(".row", has_text=text)


def saved(omni):
    return tomllib.loads(omni.omni.profile.read_text())


def test_a_shared_link_is_made_scanned_refused_by_the_centre_and_revoked(omni, page, chromium):
    visit(page, "Shared links")
    expect(page.get_by_text("Only this machine can reach omni")).to_be_visible()
    page.get_by_label("Who or what is it for?").fill("guest")
    press(page, "Make a link")
    picture = np.frombuffer(page.get_by_role("img", name="QR code").screenshot(), np.uint8)
    link = cv2.QRCodeDetectorAruco().detectAndDecode(cv2.imdecode(picture, 0))[0]
    assert link == page.get_by_label("Link", exact=True).input_value()
    address, token = link.split("#token=")

    guest = chromium.open(f"{address}centre#token={token}")
    expect(guest.get_by_text("This link can talk to omni, but not run it.")).to_be_visible()
    expect(guest.get_by_role("navigation")).to_have_count(0)
    assert not accessibility_faults(guest)

    def status(token, method, path):
        headers = {"Authorization": f"Bearer {token}"}
        return http.request(method, path, headers=headers).status_code

    deputy = Tokens(omni.home).add("deputy", ["converse", "administer"])
    with httpx.Client(base_url=address, trust_env=False) as http:
        assert status(token, "GET", "/api/status") == 200
        for command in omni("status")["commands"]:
            assert status(token, "POST", f"/centre/commands/{command}") == 403
        assert status(deputy, "POST", "/centre/commands/links.open") == 403
        assert status("wrong", "POST", "/centre/commands/status") == 401

        page.get_by_label("Tools for guest").select_option("write")
        wait_until(lambda: saved(omni).get("tools", {}).get("grants") == {"guest": ["write"]})
        expect(page.locator("option[selected]", has_text="write too")).to_have_count(1)
        press(page, "Revoke guest", "Revoke")
        expect(row(page, "guest")).to_have_count(0)
        assert status(token, "GET", "/api/status") == 401
        assert not saved(omni)["tools"].get("grants")
    guest.reload()
    expect(guest.get_by_text("wrong or revoked")).to_be_visible()
    guest.context.close()


def test_status_charts_a_spoken_turn_and_says_what_is_missing(omni, page):
    omni("stage.speak")
    waited = wait_until(lambda: omni("status")["timings"])[0]["audible"]
    visit(page, "Status")
    expect(page.get_by_role("img", name=f"latest {waited * 1000:.0f} ms")).to_be_visible()
    expect(row(page, "Vision")).to_contain_text("does not take pictures")
    expect(row(page, "Wake phrase")).to_contain_text("No plugin in this profile provides it")


def test_models_download_pause_roll_back_activate_and_delete(omni, hub, page):
    visit(page, "Models")
    expect(row(page, "acme/bridge")).to_contain_text("It needs a GPU")
    expect(row(page, "acme/bridge").get_by_role("button")).to_have_count(0)
    hub.flowing.clear()
    page.get_by_role("button", name="Download acme/large").focus()
    page.keyboard.press("Enter")
    expect(row(page, "acme/large")).to_contain_text("Downloading 0%")
    page.keyboard.press("Enter")  # the focus has passed to Pause
    expect(row(page, "acme/large")).to_contain_text("Paused")
    hub.flowing.set()
    page.keyboard.press("Enter")
    press(page, "Activate acme/large")
    expect(row(page, "acme/large")).to_contain_text("In use")

    page.get_by_label("Model", exact=True).fill("acme/cracked")
    page.keyboard.press("Enter")
    press(page, "Activate acme/cracked")
    expect(page.locator(".banner")).to_contain_text("The weights are cracked")
    expect(row(page, "acme/large")).to_contain_text("In use")
    press(page, "Dismiss")
    press(page, "Delete acme/cracked", "Delete")
    expect(row(page, "acme/cracked")).to_have_count(0)


def test_a_setting_is_saved_by_keyboard_and_a_bad_one_is_explained(omni, page):
    page.reload()
    expect(page.get_by_role("navigation")).to_be_visible()
    for _ in range(20):
        if page.locator(":focus", has_text="Settings").count():
            break
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Settings")).to_be_focused()
    page.locator("summary", has_text="assistant").press("Enter")
    page.get_by_label("Temperature").press_sequentially("-1")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("'temperature' must be >= 0")
    assert "assistant" not in saved(omni)
    page.get_by_label("Prompt").fill(MARKUP)
    page.keyboard.press("Tab")
    press(page, "Reload now")
    expect(page.locator(".banner")).to_have_text("")
    assert saved(omni)["assistant"] == {"prompt": MARKUP}
    assert not omni("settings.get")["pending"]
    assert omni.omni.profile.read_text().count("#") == PROFILE.count("#")


def test_a_tool_is_approved_forbidden_and_audited(omni, page):
    visit(page, "Tools")
    page.get_by_label("Permission for paint").select_option("deny")
    expect(page.locator("option[selected]", has_text="Never")).to_have_count(1)
    assert saved(omni)["tools"]["rules"] == {"paint": "deny"}
    asked = omni.loop.start_task_soon(
        omni.socket.request, "ask", {"text": "burn script <script>\u202e"}
    )
    expect(row(page, "Asked by owner")).to_contain_text("<script>\\u{202e}")
    press(page, "Allow burn")
    assert "burnt" in asked.result(60)["text"]

    visit(page, "Audit")
    expect(row(page, "burn")).to_contain_text("Done")
    (omni.home.state / "logs" / "desktop.jsonl").write_text('{"action": "click"}\n')
    with page.expect_download() as download:
        press(page, "Export the audit")
    *_, last, click = map(json.loads, download.value.path().read_text().splitlines())
    assert (last["tool"], last["outcome"], click["action"]) == ("burn", "ok", "click")
    press(page, "Erase the audit", "Erase")
    expect(page.get_by_text("No tool call is on record.")).to_be_visible()
    assert not list((omni.home.state / "logs").glob("*.jsonl"))


def test_a_voice_is_added_heard_and_chosen(omni, page, tmp_path):
    soundfile.write(tmp_path / "me.wav", tone(1), 16_000)
    visit(page, "Voices")
    page.get_by_label("Name").fill("mine")
    page.get_by_label("Recording").set_input_files(tmp_path / "me.wav")
    press(page, "Add")
    with page.expect_response("**/v1/audio/speech") as speech:
        press(page, "Hear mine")
    assert speech.value.ok
    press(page, "Use mine")
    expect(row(page, "mine").first).to_contain_text("In use")
    assert saved(omni)["plugins"]["choir"] == {"voice": "mine"}


def test_a_plugin_that_cannot_run_stays_off_and_another_adds_a_page(omni, page):
    visit(page, "Plugins")
    page.get_by_role("switch", name="submarine").click()
    expect(row(page, "submarine")).to_contain_text("There is no <b>sea</b> here.")
    expect(page.get_by_role("switch", name="submarine")).not_to_be_checked()
    assert "submarine" not in saved(omni)["plugins"]
    visit(page, "Garden")
    expect(page.locator(".row")).to_have_text(["fern", "moss"])


def test_a_task_is_started_as_text_and_erased(omni, page):
    visit(page, "Tasks")
    page.get_by_label("What should omni do?").fill(MARKUP)
    press(page, "Start")
    expect(row(page, MARKUP)).to_be_visible()
    expect(page.locator("main img, main script")).to_have_count(0)
    omni("tasks.cancel", id=omni("tasks.list")[0]["task_id"])
    press(page, "Erase ended tasks", "Erase")
    expect(page.get_by_text("There are no tasks.")).to_be_visible()


def test_a_memory_shows_as_text_and_is_forgotten(omni, page):
    omni.loop.call(
        Store(omni.home, None).restore, [Memory(MARKUP), Memory("The key is in the shed.")]
    )
    visit(page, "Memory")
    expect(row(page, MARKUP)).to_be_visible()
    press(page, "Forget “The key is in the shed.”", "Forget")
    expect(row(page, "shed")).to_have_count(0)
    assert [each["text"] for each in omni("memory.list")] == [MARKUP]


def test_a_folder_is_indexed_and_its_text_stays_text(page, tmp_path):
    (tmp_path / "<b>notes.txt").write_text(f"The pineapple says {MARKUP}")
    visit(page, "Documents")
    page.get_by_label("A folder").fill(str(tmp_path))
    press(page, "Add")
    press(page, f"Read {tmp_path} now")
    expect(page.get_by_text("Up to date.")).to_be_visible()
    page.get_by_label("Look for").fill("pineapple")
    press(page, "Search")
    expect(row(page, "<b>notes.txt")).to_contain_text(MARKUP)


def test_the_logs_are_erased(omni, page):
    (older := omni.home.state / "logs" / "run-cpu.log.1").write_text("pineapple")
    visit(page, "Privacy")
    expect(page.get_by_role("switch", name="Keep transcripts")).not_to_be_checked()
    press(page, "Erase the logs", "Erase")
    expect(page.get_by_text("of logs.")).to_be_visible()
    assert older.read_text() == ""


def test_every_page_is_accessible_and_fits_a_phone(page):
    titles = page.get_by_role("navigation").get_by_role("link").all_inner_texts()
    assert len(titles) == 13
    page.set_viewport_size(PHONE["viewport"])
    for title, scheme in zip(titles, ["light", "dark"] * 7, strict=False):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        visit(page, title)
        assert not accessibility_faults(page), title
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), title
    page.set_viewport_size(DESKTOP["viewport"])
