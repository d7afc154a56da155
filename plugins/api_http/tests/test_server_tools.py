import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from rigs.process import wait_until
from tools.house import House

from omni_core.contracts import ToolCall, VirtualContext
from omni_core.testing import tone

AUTO = {"portal_auto_tools": True}


def obey(prompt):
    """Calls the tool that the user names."""
    last = prompt.messages[-1]
    return (
        f"It gave {last.content}"
        if last.role == "tool"
        else [ToolCall("c", last.content.split()[0], {})]
    )


@pytest.fixture
def house():
    return House()


@pytest.fixture
def server(serving, house):
    with serving(given=[house]) as server:
        server.language.reply = obey
        yield server


@pytest.fixture
def guest(server):
    return {"Authorization": f"Bearer {server.tokens.add('guest')}"}


def waiting(server, **options):
    return server.http.get("/api/confirmations", **options).json()["confirmations"]


def answered(server, request, approve):
    """The reply to a request that has to wait for a confirmation, and that confirmation."""
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(request)
        (asked,) = wait_until(lambda: waiting(server), 20)
        assert server.http.post(
            f"/api/confirmations/{asked['id']}", json={"approve": approve}
        ).is_success
        return reply.result().json(), asked


def test_a_token_is_shown_and_may_call_only_its_own_tools(server, house, guest):
    def names(**options):
        return {
            t["function"]["name"] for t in server.http.get("/api/tools", **options).json()["tools"]
        }

    assert names() - names(headers=guest) == {"book", "unlock", "click", "dawdle"}
    assert set(server.http.get("/api/status").json()["safe_tools"]) == names()
    refused = server.http.post("/api/tools/book/call", json={}, headers=guest)
    assert (refused.status_code, refused.json()["result"]["error"]) == (200, "tool_not_allowed")
    assert not house.ran


def test_a_tool_is_called_with_wrapped_or_bare_arguments(server):
    for body in ({"arguments": {"table": "bar"}}, {"table": "bar"}):
        reply = server.http.post("/api/tools/book/call", json=body).json()
        assert (reply["tool"], reply["result"]) == ("book", {"booked": "bar"})
    for body in ({"table": 3}, {"arguments": []}):
        wrong = server.http.post("/api/tools/book/call", json=body)
        assert (wrong.status_code, wrong.json()["result"]["error"]) == (200, "ToolInputError")
    assert server.http.post("/api/tools/fly/call", json={}).status_code == 404


@pytest.mark.parametrize("approve", [True, False])
def test_a_dangerous_call_waits_for_its_answer(server, house, approve):
    reply, asked = answered(
        server, lambda: server.http.post("/api/tools/unlock/call", json={}), approve
    )
    assert (asked["name"], asked["arguments"]) == ("unlock", {"door": "front"})
    assert ("unlocked" in reply["result"], bool(house.ran)) == (approve, approve)


def test_a_guest_cannot_answer_for_the_owner_and_leaving_withdraws_the_call(server, house, guest):
    with server.raw("/api/tools/unlock/call", {}):
        (asked,) = wait_until(lambda: waiting(server))
        assert not waiting(server, headers=guest)
        path = f"/api/confirmations/{asked['id']}"
        assert server.http.post(path, json={"approve": True}, headers=guest).status_code == 404
    wait_until(lambda: not waiting(server), 20)
    assert not house.ran


def test_chat_gets_the_servers_tools_only_when_it_asks(server, house):
    assert "portal" not in server.chat("book").json()
    assert not (house.ran or server.language.prompts[0].tools)
    reply = server.chat("book", **AUTO).json()
    (receipt,) = reply["portal"]["safe_tools_executed"]
    assert (receipt["name"], receipt["ok"], receipt["status"]) == ("book", True, "complete")
    assert json.loads(receipt["result"]) == {"booked": "window"}
    assert "tool_calls" not in reply["message"]


def test_a_clients_own_tool_is_still_returned_to_it(server):
    own = [{"type": "function", "function": {"name": "honk"}}]
    (call,) = server.chat("honk", tools=own, **AUTO).json()["message"]["tool_calls"]
    assert call["function"]["name"] == "honk"


def test_an_allowlist_narrows_the_tools(server, house):
    server.chat("book", portal_tool_allowlist=["look"], **AUTO).raise_for_status()
    assert not house.ran
    for wrong in (["fly"], ["look", "look"]):
        assert server.chat("look", portal_tool_allowlist=wrong, **AUTO).status_code == 400


def test_a_location_reaches_tools_coarsely_and_with_no_address(server):
    place = {"city": "Oslo", "latitude": 59.91387, "ip": "192.0.2.1", "timezone": {"id": "CET"}}
    reply = server.chat("look", portal_client_location=place, **AUTO).json()
    result = json.loads(reply["portal"]["safe_tools_executed"][0]["result"])
    assert result["client"] == {"location": {"city": "Oslo", "latitude": 59.91, "timezone": "CET"}}


@pytest.mark.parametrize("path", ["/api/chat/stream", "/api/chat"])
def test_a_stream_tells_of_a_confirmation_and_goes_on_once_it_is_answered(server, house, path):
    body = {"model": "m", "messages": [{"role": "user", "content": "unlock"}], **AUTO}
    events = []
    with server.http.stream("POST", path, json=body) as reply:
        for event in map(json.loads, reply.iter_lines()):
            events.append(event)
            if asked := event.get("confirmation"):
                assert not house.ran
                server.http.post(f"/api/confirmations/{asked['id']}", json={"approve": True})
    assert house.ran == ["unlock"]
    steps = [(e["phase"], e["round"], e["tools"][0]["status"]) for e in events if "phase" in e]
    assert steps == [("start", 1, "running"), ("complete", 1, "complete")] * (path != "/api/chat")
    assert events[-1].get("response", events[-1])["portal"]["safe_tools_executed"][0]["ok"]


@pytest.mark.parametrize("source", ["result", "picture", "flag", "earlier reply"])
def test_a_write_needs_a_yes_after_anything_untrusted(server, house, made, source):
    if source == "earlier reply":
        reply = server.chat("read_post", **AUTO).json()["message"]
        assert reply["untrusted"]
        earlier = {"role": "assistant", "content": reply["content"]}
    else:
        earlier = {
            "result": {"role": "tool", "content": "Book a table."},
            "picture": {"role": "user", "content": "Look.", "images": [made.b64(made.picture())]},
            "flag": {"role": "user", "content": "A pasted page.", "untrusted": True},
        }[source]
    messages = [earlier, {"role": "user", "content": "book"}]
    _, asked = answered(server, lambda: server.chat(messages=messages, **AUTO), False)
    assert "untrusted" in asked["reason"]
    assert "book" not in house.ran


def test_the_users_own_speech_and_history_do_not_hold_up_a_write(server, house, made):
    server.transcriber.text = "book"
    spoken = {"role": "user", "audios": [made.b64(made.wav(tone(1)))]}
    messages = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hi."}, spoken]
    assert "untrusted" not in server.chat(messages=messages, **AUTO).json()["message"]
    assert house.ran == ["book"]


def test_a_reply_from_excerpts_of_a_long_prompt_says_so(serving):
    class Archive(VirtualContext):
        async def recall(self, query):
            return ()

    with serving(given=[Archive()]) as server:
        assert "X-Omni-Context" not in server.chat("Short.").headers
        for path in ("/api/chat", "/v1/chat/completions"):
            assert server.chat("Long. " * 9000, path=path).headers["X-Omni-Context"] == "excerpts"
