import pytest
from playwright.sync_api import expect
from rigs.browser import DESKTOP, PHONE, accessibility_faults
from rigs.house import House
from rigs.portal import ask, attach, button, field, picture, send
from rigs.process import wait_until

from omni_core.contracts import TextDelta, ThinkingDelta


def test_a_page_needs_no_token_and_is_sent_once(site):
    page = site.http.get("/", headers={"Authorization": ""})
    assert page.headers["Content-Encoding"] == "gzip"
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert site.http.get("/", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304


def test_only_the_static_files_are_served(site):
    assert site.http.get("/static/lib/dom.js").headers["Content-Type"].startswith("text/javascript")
    for name in ("%2e%2e/pages.py", "lib", "nothing.js"):
        assert site.http.get(f"/static/{name}").status_code == 404


def test_the_token_leaves_the_address_and_outlives_a_reload(site, browser):
    page = browser.open(site.link)
    model = "import('/static/lib/api.js').then(m => m.api('/api/status')).then(s => s.model)"
    assert page.evaluate(model) == "tiny"
    assert page.url == f"{site.url}/"
    page.reload()
    assert page.evaluate(model) == "tiny"


def test_the_first_visit_is_under_200_kb_and_the_app_installs_and_opens_offline(serving, browser):
    with serving() as site:
        page = browser.open(site.link, service_workers="allow")
        ask(page, "Hello.")
        entries = "performance.getEntries().map((entry) => entry.transferSize ?? 0)"
        assert 20_000 < sum(page.evaluate(entries)) < 200_000
        faults = page.context.new_cdp_session(page).send("Page.getInstallabilityErrors")
        assert {each["errorId"] for each in faults["installabilityErrors"]} <= {"in-incognito"}
        page.evaluate("navigator.serviceWorker.ready")
        wait_until(lambda: page.evaluate("caches.match('/', { ignoreVary: true }).then(Boolean)"))
    page.reload()
    expect(page.locator(".banner")).to_contain_text("cannot be reached")
    expect(page.locator(".markdown")).to_have_text("This is a reply.")


@pytest.mark.parametrize("look", [PHONE | {"color_scheme": "dark"}, DESKTOP], ids=["dark", "light"])
def test_axe_finds_nothing_serious(serving, browser, look):
    with serving(House()) as site:
        text = "# A\n\n| b | c |\n|-|-|\n| 1 | 2 |\n\n```py\nd\n```\n- [e](https://f.example)"
        site.language.reply = [ThinkingDelta("Hm."), TextDelta(text)]
        page = browser.open(site.link, **look)
        button(page, "Tools").click()
        faults = accessibility_faults(page)
        ask(page, "What is this?")
        send(page, "Erase the disk.")
        button(page, "Allow once").wait_for()
        attach(page, picture())
        assert page.evaluate("document.documentElement.scrollWidth") == look["viewport"]["width"]
        faults += accessibility_faults(page)
        button(page, "Settings").click()
        assert not faults + accessibility_faults(page)


def test_the_keyboard_alone_can_chat_call_and_erase(site, browser):
    def reach(name, key="Enter"):
        for _ in range(25):
            if button(page, name).evaluate("(button) => button.matches(':focus-visible')"):
                return page.keyboard.press(key)
            page.keyboard.press("Tab")
        return pytest.fail(f"Tab never reaches {name}")

    page = browser.open(site.link)
    expect(field(page)).to_be_focused()
    page.keyboard.type("One")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("two\n")
    expect(page.locator(".markdown")).to_have_text("This is a reply.")
    assert site.language.prompts[0].messages[-1].content == "One\ntwo"
    reach("Start a call")
    reach("Mute", "Space")
    expect(page.locator(".state")).to_have_text("Muted")
    page.keyboard.press("Escape")
    expect(button(page, "Start a call")).to_be_focused()
    reach("Trash")
    reach("Erase")
    expect(page.get_by_text("How can I help?")).to_be_visible()
