import base64
import re
import threading

import anyio.to_thread
import attrs
import pytest
from playwright.sync_api import expect
from rigs.house import House, call, model
from rigs.portal import LISTEN, ask, attach, button, field, picture, played, send, stored
from rigs.process import wait_until

from omni_core.contracts import (
    Audio,
    Forgetter,
    Image,
    TextDelta,
    ThinkingDelta,
    VoiceCloner,
)
from omni_core.errors import EngineError
from omni_core.media import encode_audio
from omni_core.testing import ScriptedSpeech, tone

DAY_MS = 24 * 3600 * 1000
CLIP = "clip.wav", "audio/wav", encode_audio(Audio(tone(1), 16_000), "wav")

# As on an iPhone: a context runs only if it is resumed inside a tap's own handler.
STRICT_ABOUT_SOUND = """
window.refusing = false;
window.AudioContext = class extends AudioContext {
  constructor(options) { super(options); this.suspend(); }
  resume() {
    const tapped = window.event?.isTrusted && window.event.type === "click";
    return tapped && !refusing ? super.resume() : new Promise(() => {});
  }
};
"""


@pytest.fixture
def gate(site, monkeypatch):
    """Holds every reply after its first word, until it is set."""
    opened, generate = threading.Event(), type(site.language).generate

    async def held(language, prompt):
        async for delta in generate(language, prompt):
            yield delta
            await anyio.to_thread.run_sync(opened.wait, abandon_on_cancel=True)

    monkeypatch.setattr(type(site.language), "generate", held)
    yield opened
    opened.set()


def said(prompt):
    return [message.content for message in prompt.messages if message.role != "system"]


def test_a_reply_streams_goes_on_without_its_page_and_is_merged_once(site, browser, gate):
    site.language.reply = "One two three."
    page = browser.open(site.link)
    send(page, "Count.")
    expect(page.locator(".markdown")).to_have_text("One")
    page.reload()
    expect(page.locator(".markdown")).to_have_text("One")
    tabs = page.context
    page.close()
    gate.set()
    wait_until(lambda: not site.language.generating)

    pages = [tabs.new_page(), tabs.new_page()]
    for page in pages:
        page.goto(site.url, wait_until="commit")
    for page in pages:
        expect(page.locator(".turn[aria-busy=false] .markdown")).to_have_text(["One two three."])
    ask(page, "Again.")
    assert [said(each) for each in site.language.prompts] == [
        ["Count."],
        ["Count.", "One two three.", "Again."],
    ]
    expect(pages[0].locator(".bubble")).to_have_text(["Count.", "Again."])


def test_stop_keeps_what_was_written_and_a_failure_can_be_tried_again(site, browser, gate):
    site.language.reply = "One two three."
    page = browser.open(site.link)
    send(page, "Count.")
    expect(page.locator(".markdown")).to_have_text("One")
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped")).to_be_visible()
    assert not site.language.generating

    gate.set()
    site.language.reply = EngineError("The engine fell over.")
    expect(ask(page, "Go on.")).to_contain_text("The engine fell over.")
    site.language.reply = "Two."
    button(page, "Try again").click()
    expect(page.locator(".markdown")).to_have_text(["One", "Two."])
    assert said(site.language.prompts[-1]) == ["Count.", "One", "Go on."]


def test_drafts_and_media_outlive_a_reload_but_restored_media_is_not_sent(site, browser):
    def pictures():
        sent = [each for message in site.language.prompts[-1].messages for each in message.media]
        return sum(isinstance(each, Image) for each in sent)

    page = browser.open(site.link)
    attach(page, picture())
    field(page).fill("What is this?")
    assert "What is this?" in stored(page)
    page.reload()
    expect(field(page)).to_have_value("What is this?")
    ask(page, "What is this?")
    assert pictures() == 1
    ask(page, "And its colour?")
    assert pictures() == 1

    page.reload()
    expect(page.get_by_alt_text("garden.png")).to_have_js_property("naturalWidth", 64)
    with page.expect_request("**/portal/turns/*") as request:
        ask(page, "Anything else?")
    assert pictures() == 0
    assert base64.b64encode(picture()[2]).decode() not in request.value.post_data


def test_two_browsers_share_nothing_and_trash_erases_both_sides(serving, browser):
    class Keeper(Forgetter):
        erased = ()

        async def forget_conversation(self, principal, conversation):
            self.erased += (conversation,)

    with serving(keeper := Keeper()) as site:
        mine, theirs = browser.open(site.link), browser.open(site.link)
        mine.route(
            "**/portal/turns/*",
            lambda r: r.abort() if r.request.method == "DELETE" else r.fallback(),
        )
        with mine.expect_request("**/portal/turns/*") as asked:
            ask(mine, "My secret is saffron.")
        with theirs.expect_request("**/portal/turns/*") as other:
            ask(theirs, "Hello.")
        first, second = site.language.prompts
        assert said(second) == ["Hello."]
        assert first.conversation != second.conversation
        expect(theirs.locator(".bubble")).to_have_text(["Hello."])

        def seen_by(request):
            key = {"X-Omni-Conversation": request.value.headers["x-omni-conversation"]}
            journal = site.http.get("/portal/diagnostics", headers=key)
            assert "saffron" not in journal.text
            return site.http.get(asked.value.url, headers=key).status_code, len(
                journal.json()["turns"]
            )

        assert (seen_by(asked), seen_by(other)) == ((200, 1), (404, 1))

        attach(mine, picture())
        field(mine).fill("More saffron")
        button(mine, "Trash").click()
        with mine.expect_navigation():
            button(mine, "Erase").click()
        expect(mine.get_by_text("How can I help?")).to_be_visible()
        assert stored(mine) == "[[],[]]"
        assert (seen_by(asked), seen_by(other)) == ((404, 0), (404, 1))
        assert keeper.erased == (first.conversation,)
        assert "Hello." in stored(theirs)


def test_history_expires_after_30_days_from_the_page_and_from_the_model(site, browser):
    page = browser.open(
        site.link, script="Date.now = ((now) => () => now() + +window.name)(Date.now)"
    )

    def on_day(day):
        page.evaluate(f"window.name = {day * DAY_MS}")
        page.reload()

    ask(page, "Old news.")
    on_day(29)
    ask(page, "Recent news.")
    on_day(31)
    expect(page.locator(".bubble")).to_have_text(["Recent news."])
    assert "Old news" not in stored(page)
    ask(page, "Today.")
    assert said(site.language.prompts[-1]) == ["Recent news.", "This is a reply.", "Today."]


def test_a_wrong_token_is_told_so_and_a_right_one_can_be_pasted(site, browser):
    page = browser.open(f"{site.url}/#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("wrong, or has been revoked")
    expect(field(page)).to_have_count(0)
    page.get_by_label("Link or token").fill(f"{site.url}/#token={site.tokens.add('guest')}")
    page.keyboard.press("Enter")
    expect(ask(page, "Hello.")).to_contain_text("This is a reply.")
    expect(page.get_by_label("Control centre")).to_be_hidden()
    site.tokens.revoke("guest")
    ask(page, "Hello again.")
    expect(page.locator(".banner")).to_contain_text("revoked")


def test_tools_and_reasoning_are_off_until_chosen_and_a_danger_is_confirmed(serving, browser):
    with serving(house := House()) as site:
        site.language.reply = model(call("erase_disk"))
        page = browser.open(site.link)
        ask(page, "Erase the disk.")
        assert not any(each.tools or each.think for each in site.language.prompts)
        assert not site.speech.phrases

        button(page, "Tools").click()
        for answer, outcome, done in (
            ("Deny", "failed", []),
            ("Allow once", "done", [("erase_disk",)]),
        ):
            send(page, "Erase the disk.")
            button(page, answer).click()
            expect(page.locator(f".turn[aria-busy=false] .outcome.{outcome}")).to_be_visible()
            assert house.done == done
        page.locator(".outcome.done").click()
        expect(page.locator("[open] .receipt")).to_contain_text("Erased.")

        site.language.reply = [ThinkingDelta("Let me see."), TextDelta("Blue.")]
        button(page, "Think").click()
        thought = ask(page, "Why is the sky that colour?").get_by_text("Let me see.")
        assert site.language.prompts[-1].think
        expect(thought).to_be_hidden()
        page.get_by_text("Thought it through").last.click()
        expect(thought).to_be_visible()


def test_the_page_records_a_photo_a_video_and_a_sound_that_is_shown_dimly(site, browser):
    browser.will_hear(3 * tone(30))
    page = browser.open(site.link)
    for kind, finish in (("Photo", "Take photo"), ("Video", "Done")):
        button(page, "Attach").click()
        button(page, kind).click()
        expect(page.locator(".viewfinder")).to_have_js_property("readyState", 4)
        if kind == "Video":  # a busy machine's encoder is slow to give its first frame
            expect(page.get_by_role("timer")).not_to_have_text(re.compile("0:0[01]"))
        button(page, finish).click()
        page.get_by_label(f"Remove {kind}").wait_for()
    expect(ask(page, "Look.")).to_contain_text("This is a reply.")
    assert 'kind="image"' in said(site.language.prompts[-1])[-1]
    assert 'kind="video"' in said(site.language.prompts[-1])[-1]

    site.transcriber.text = ""
    button(page, "Record a voice message").click()
    expect(page.locator(".recorder .orb")).not_to_have_css("--level", "0")
    page.wait_for_timeout(300)
    button(page, "Done").click()
    button(page, "Send").click()
    expect(page.locator(".sound-only")).to_have_text("No words were heard")
    assert len(site.language.prompts) == 1


def test_a_voice_is_chosen_or_cloned_and_is_played_without_gaps(serving, browser):
    @attrs.define(eq=False)
    class Mimic(ScriptedSpeech, VoiceCloner):
        def voices(self):
            return ["ada", "bo"]

    with serving(mimic := Mimic(seconds_per_word=0.2)) as site:
        site.language.reply = "This is one sentence. Here is another."
        page = browser.open(site.link, LISTEN)
        button(page, "Speak").click()
        button(page, "Settings").click()
        page.get_by_label("Voice", exact=True).select_option("bo")
        with page.expect_file_chooser() as choosing:
            button(page, "Choose a file").click()
        choosing.value.set_files(dict(zip(("name", "mimeType", "buffer"), CLIP, strict=True)))
        page.get_by_label("Remove the cloned voice").wait_for()
        page.keyboard.press("Escape")
        ask(page, "Speak.")
        assert {(p.voice.name, p.voice.reference.seconds) for p in mimic.phrases} == {("bo", 1)}
        first, second, *_ = page.evaluate("pieces")
        assert second["at"] == pytest.approx(first["at"] + first["seconds"], abs=1e-9)


def test_sound_is_unlocked_in_the_tap_and_a_refusal_offers_a_retry(site, browser, gate):
    """Field case 25."""
    page = browser.open(site.link, LISTEN + STRICT_ABOUT_SOUND)
    page.clock.install()
    site.speech.seconds_per_word, retry = 0.1, button(page, "Tap to hear the reply")
    button(page, "Speak").click()
    send(page, "Hello.")
    page.clock.fast_forward(10_000)
    gate.set()
    wait_until(lambda: page.evaluate("pieces.length && pieces.every((piece) => piece.over)"))
    assert abs(played(page).samples).max() > 0.1
    expect(retry).to_be_hidden()

    page.reload()
    page.evaluate("refusing = true")
    ask(page, "Hello again.")
    expect(retry).to_be_visible()
    assert not page.evaluate("pieces.some((piece) => piece.over)")
    page.evaluate("refusing = false")
    retry.click()
    wait_until(lambda: page.evaluate("pieces.every((piece) => piece.over)"))
    expect(retry).to_be_hidden()
    expect(button(page, "Start a call")).to_be_visible()
