import base64
import json
import time
from types import SimpleNamespace

import pytest
from omni_portal_web.chat import diagnostics, replies

ID = "t" * 16


@pytest.fixture
def http(site):
    site.http.headers["X-Omni-Conversation"] = "k" * 16
    return site.http


def take(http, id=ID, **question):
    lines = http.post(f"/portal/turns/{id}", json=question).text.splitlines()
    return [json.loads(line) for line in lines]


def test_a_turn_that_is_sent_twice_runs_once_and_its_speech_is_not_kept(site, http):
    first, again = take(http, text="Hi.", voice={}), take(http, text="Hi.", voice={})
    assert len(site.language.prompts) == 1
    assert again == [event for event in first if event["type"] != "audio"] != first
    http.delete(f"/portal/turns/{ID}")
    assert http.get(f"/portal/turns/{ID}").status_code == 404


def test_a_key_is_of_no_use_with_another_token(site, http):
    take(http, text="Hi.")
    guest = {"Authorization": f"Bearer {site.tokens.add('guest')}"}
    assert http.get(f"/portal/turns/{ID}", headers=guest).status_code == 404
    assert http.get(f"/portal/turns/{ID}", headers={"Authorization": ""}).status_code == 401
    http.delete("/portal/conversation", headers=guest)
    assert http.get(f"/portal/turns/{ID}").status_code == 200


def test_bad_input_is_named(http):
    assert "16 to 128" in http.get("/portal/about", headers={"X-Omni-Conversation": "k"}).text
    assert "$.text" in take(http, text=1)[0]["error"]
    assert "no question" in take(http, "a" * 16)[-1]["note"]
    assert "no such voice" in take(http, "b" * 16, text="Hi.", voice={"name": "../x"})[-1]["note"]
    broken = [{"name": "cat.png", "data": "AAAA"}]
    assert take(http, "c" * 16, attachments=broken)[-1]["note"].startswith("cat.png: ")
    assert http.get("/api/activity").json() == {"running": 0, "waiting": 0, "calls": 0}


def test_diagnostics_last_five_minutes_from_when_the_page_was_last_open(http, monkeypatch):
    def after(seconds):
        monkeypatch.setattr(diagnostics, "time", SimpleNamespace(time=lambda: began + seconds))
        return len(http.get("/portal/diagnostics").json()["turns"])

    take(http, text="Hi.")
    began = time.time()
    assert after(200) == 1
    http.get("/portal/about")
    assert (after(499), after(501)) == (1, 0)


async def test_uncollected_replies_are_bounded_and_expire(monkeypatch):
    kept = replies.Replies()
    kept.begin("theirs", "0", "guest").add({"type": "end"})
    for number in range(200):
        kept.begin("mine", str(number), "owner").add({"type": "end"})
    assert kept.find("theirs", "0") and kept.find("mine", "199") and not kept.find("mine", "100")
    later = time.time() + 31 * 24 * 3600
    monkeypatch.setattr(replies, "time", SimpleNamespace(time=lambda: later))
    kept.expire()
    assert not kept.find("mine", "199")


def test_a_document_is_answered_from_and_trash_erases_the_transcripts_of_one_browser(serving):
    with serving(plugins={"memory_sqlite": {"transcripts": True}, "documents": {}}) as site:
        site.http.headers["X-Omni-Conversation"] = "j" * 16
        take(site.http, text="Why do walruses sing?", tools=True)
        site.http.headers["X-Omni-Conversation"] = "k" * 16
        notes = [{"name": "notes.txt", "data": base64.b64encode(b"The code is 4417.").decode()}]
        context = take(site.http, text="Any news?", attachments=notes)[-1]["context"]
        about = {"turns_ago": 1, "attachments": notes}
        take(
            site.http, "n" * 16, text="The narwhal code?", about=about, context=context, tools=True
        )
        assert "4417" in site.language.prompts[-1].messages[-1].content

        site.http.delete("/portal/conversation")
        kept = b"".join(file.read_bytes() for file in site.home.state.rglob("*.sqlite*"))
        assert b"walruses" in kept and b"narwhal" not in kept
