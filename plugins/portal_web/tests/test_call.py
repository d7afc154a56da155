import base64
import json
from difflib import SequenceMatcher

import numpy as np
import pytest
from playwright.sync_api import expect
from rigs.browser import PLAIN_HOST, accessibility_faults
from rigs.house import House, call, model
from rigs.portal import LISTEN, ask, button, played
from rigs.process import SMALLEST, running_omni, wait_until

from omni_core.call import CallOptions, Calls
from omni_core.contracts import OWNER, Image
from omni_core.media import decode_audio, encode_audio
from omni_core.testing import silence, tone

pytestmark = pytest.mark.real_time

WAKE_LOCK = """
window.locks = 0;
const request = async () => ((locks += 1), { release: () => (locks -= 1) });
Object.defineProperty(navigator, "wakeLock", { value: { request } });
"""
QUESTION = np.concatenate([silence(0.5), 3 * tone(0.5)])


def state(page):
    return page.locator(".call .state")


def test_a_spoken_question_gets_an_audible_answer_from_real_models(new_home, browser, shared):
    profile = SMALLEST.replace("[plugins]\n", "[plugins]\nportal_web = {}\n")
    profile = profile.replace("max_tokens = 60", "max_tokens = 10")
    with running_omni(new_home(), profile) as omni:
        assert omni.token not in omni.output, "a link is printed only to a terminal"
        page = browser.open(f"{omni.url}/#token={omni.token}", LISTEN)
        question = decode_audio(shared / "audio/questions/00.flac").samples
        browser.will_hear(np.concatenate([silence(0.5), question]))
        button(page, "Start a call").click()
        expect(page.locator(".captions .heard")).to_contain_text("capital of France")
        expect(page.locator(".captions .reply")).to_contain_text("Paris")
        expect(state(page)).to_have_text("Listening")
        file = {
            "name": "a.wav",
            "mimeType": "audio/wav",
            "buffer": encode_audio(played(page), "wav"),
        }
        heard = page.request.post(
            f"{omni.url}/v1/audio/transcriptions",
            headers={"Authorization": f"Bearer {omni.token}"},
            multipart={"file": file},
        )
        # The smallest recogniser mishears a word or two.
        written = page.locator(".captions .reply").inner_text()
        assert SequenceMatcher(None, heard.json()["text"], written, False).ratio() > 0.6


def test_talking_over_a_reply_stops_it_and_the_chat_goes_on_from_the_call(site, browser):
    story = "Once upon a time " * 40
    site.speech.seconds_per_word = 0.2
    page = browser.open(site.link, LISTEN + WAKE_LOCK)
    ask(page, "Typed first.")
    site.transcriber.text = lambda _: "Where is my hat?" if site.speech.phrases else "Any story?"
    site.language.reply = lambda prompt: "Here." if "hat" in prompt.messages[-1].content else story
    browser.will_hear(np.concatenate([QUESTION, silence(1.5), QUESTION]))
    button(page, "Start a call").click()
    expect(state(page)).to_have_text("Speaking")
    expect(page.locator(".call .orb")).not_to_have_css("--level", "0")
    expect(page.locator(".captions .reply")).to_have_text("Here.")
    expect(state(page)).to_have_text("Listening")
    wait_until(lambda: page.evaluate("pieces.every((piece) => piece.over)"))
    assert page.evaluate("pieces.reduce((sum, piece) => sum + piece.seconds, 0)") < 16  # of 32
    assert page.evaluate("locks") == 1
    button(page, "End").click()
    wait_until(lambda: page.evaluate("locks") == 0 and not site.runtime.get(Calls).active)

    page.reload()
    expect(page.locator(".bubble")).to_have_text(["Typed first.", "Any story?", "Where is my hat?"])
    heard = page.locator(".markdown").nth(1).inner_text()
    assert story.startswith(heard) and 0 < len(heard) < len(story) / 2
    ask(page, "Typed last.")
    assert [message.content for message in site.language.prompts[-1].messages[1:]] == [
        *("Typed first.", "This is a reply.", "Any story?", heard),
        *("Where is my hat?", "Here.", "Typed last."),
    ]
    assert len({prompt.conversation for prompt in site.language.prompts}) == 1


def test_mute_push_to_talk_the_camera_and_a_confirmation(serving, browser):
    with serving(house := House()) as site:
        browser.will_hear(3 * tone(120))
        page, sent = browser.open(site.link), []
        page.on(
            "websocket", lambda ws: ws.on("framesent", lambda text: sent.append(json.loads(text)))
        )

        def loud():
            page.wait_for_timeout(20)
            frames = [each["audio"] for each in sent if "audio" in each][-10:]
            return any(base64.b64decode(frame).strip(b"\0") for frame in frames)

        def say(words):
            site.transcriber.text = words
            page.keyboard.down(" ")
            wait_until(loud)
            page.wait_for_timeout(300)
            page.keyboard.up(" ")

        def pictures():
            return [m for each in site.language.prompts for m in each.messages[-1].media]

        button(page, "Tools").click()
        button(page, "Start a call").click()
        button(page, "Camera").click()
        wait_until(loud)
        page.wait_for_timeout(300)
        button(page, "Mute").click()
        expect(page.locator(".captions .reply")).to_have_text("This is a reply.")
        expect(state(page)).to_have_text("Muted")
        button(page, "Push to talk").click()
        assert not loud()
        expect(page.locator(".viewfinder")).to_have_js_property("readyState", 4)
        assert not pictures() and "input_image" not in json.dumps(sent)

        site.language.reply = model(call("request_camera_view"), "A test card.")
        say("What am I holding?")
        expect(page.locator(".captions .reply")).to_have_text("A test card.")
        assert [type(each) for each in pictures()] == [Image]
        expect(page.locator(".captions .receipts")).to_contain_text("camera view")

        site.language.reply = model(call("erase_disk"))
        expect(state(page)).to_have_text("Hold to talk")
        say("Erase the disk.")
        allow = page.locator(".call").get_by_role("button", name="Allow once")
        allow.wait_for()
        assert not house.done and not accessibility_faults(page)
        allow.click()
        expect(page.locator(".captions .outcome")).to_have_text("done")
        assert house.done == [("erase_disk",)]


def test_omnis_own_microphone_hears_nothing_while_a_page_on_its_machine_is_in_a_call(site, browser):
    opened = site.runtime.get(Calls).open("microphone", OWNER, CallOptions(barge_in=False))
    with site.loop.wrap_async_context_manager(opened) as local:

        def hears():
            site.transcriber.clips.clear()
            site.loop.call(local.hear, tone(0.5))
            site.loop.call(local.release)
            return bool(site.transcriber.clips)

        browser.will_hear(silence(1))
        page = browser.open(site.link)
        with page.expect_response("**/portal/floor"):
            button(page, "Start a call").click()
        assert not hears()
        button(page, "End").click()
        wait_until(hears)


def test_a_page_with_no_microphone_names_the_cause_and_the_fix(serving, browser):
    """Field case 24."""
    with serving(plugins={"api_http": {"port": 0, "allowed_hosts": [PLAIN_HOST]}}) as site:
        page = browser.open(site.link.replace("127.0.0.1", PLAIN_HOST))
        expect(page.locator(".banner")).to_contain_text("plain HTTP")
        button(page, "Start a call").click()
        expect(page.get_by_role("alert")).to_contain_text("omni run --share")
        button(page, "Speak").click()
        expect(ask(page, "Hello.")).to_contain_text("This is a reply.")

        page = browser.open(site.link, permissions=[])
        button(page, "Start a call").click()
        expect(page.get_by_role("alert")).to_contain_text("Allow it in this site's settings")
        expect(page.locator(".call")).to_have_count(0)
