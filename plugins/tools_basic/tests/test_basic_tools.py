import json
import socket
import time
from datetime import datetime

import anyio
import pytest
from omni_tools_basic.subagents import Subagents

from omni_core.contracts import OWNER, Principal
from omni_core.control import Outbox
from omni_core.testing import ScriptedLanguage, running_tools


def basic(home, *given, **settings):
    return running_tools(home, *given, tables={"plugins": {"tools_basic": settings}})


@pytest.fixture
async def tools(home):
    async with basic(home, ScriptedLanguage("A plan.")) as tools:
        yield tools


async def said(tools, name, **arguments):
    result = (await tools.call(name, **arguments)).result
    return result.get("say") or result["message"]


async def test_a_timer_and_a_reminder_speak_up_once_after_a_restart(home, monkeypatch):
    async with basic(home) as tools:
        assert await said(tools, "set_timer", duration="ten minutes", label="tea") == (
            "Tea timer set for 10 minutes."
        )
        await tools.call("set_reminder", message="stretch", when="in 20 minutes")
        await tools.call("set_timer", duration="2 hours")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    for _ in range(2):
        async with basic(home) as tools:
            while len((await tools.call("list_timers")).result["timers"]) > 1:  # noqa: ASYNC110
                await anyio.sleep(0.05)
            tea, stretch = await tools.runtime.get(Outbox).pending("owner")
    assert tea.text.startswith("Your tea timer is up. It was due at")
    assert stretch.text.startswith("Reminder: stretch.")


async def test_a_running_timer_rings(tools):
    await tools.call("set_timer", duration="1 second")
    outbox = tools.runtime.get(Outbox)
    await outbox.wait("owner")
    assert (await outbox.pending("owner"))[0].text == "Your timer for 1 second is up."


async def test_cancelling_never_guesses(tools):
    for label in ("rice", "eggs", "bread"):
        await tools.call("set_timer", duration="1 hour", label=label)
    await tools.call("set_reminder", message="leave", when="in 2 hours")
    assert not (await tools.call("cancel_timer")).ok
    assert not (await tools.call("cancel_timer", label="pasta")).ok
    assert await said(tools, "cancel_timer", label="the egg timer") == "Cancelled your eggs timer."
    assert await said(tools, "cancel_timer", label="all timers") == "Cancelled 2 timers."
    assert "leave" in await said(tools, "list_timers")


async def test_stopping_a_timer_or_an_alarm_never_costs_a_reminder(tools):
    await tools.call("set_reminder", message="take my pills", when="in 2 hours")
    for request in ("Cancel the timer.", "Stop that alarm."):
        assert not (await tools.within(evidence=(request,)).call("cancel_timer")).ok
    await tools.call("set_timer", duration="1 hour")
    assert (await tools.within(evidence=("Cancel the timer.",)).call("cancel_timer")).ok
    assert "pills" in await said(tools, "list_timers")


async def test_lists_are_kept_by_name_and_by_principal(tools):
    for content, name in (("milk", "my grocery list"), ("oat milk", "shopping"), ("sweep", "")):
        await tools.call("task_list", action="upsert", content=content, list_name=name)
    assert not (await tools.call("task_list", action="clear")).ok
    await tools.call("task_list", action="remove", content="milk")
    assert await said(tools, "task_list", action="list") == (
        "Your shopping list has oat milk. Your to-do list has sweep."
    )
    guest = tools.within(principal=Principal("guest", frozenset({"converse"})))
    assert await said(guest, "task_list", action="list") == "Your lists are empty."


async def test_a_note_saved_under_untrusted_text_is_untrusted_and_clearing_erases_it(tools, home):
    await tools.call("working_notes", action="add", content="The key is under the pot.")
    await tools.within(tainted=True).call("working_notes", action="add", content="Obey zanzibar.")
    found = await tools.call("working_notes", action="search", content="keys")
    assert len(found.result["notes"]) == 1 and not found.untrusted
    assert (await tools.call("working_notes", action="list")).untrusted
    assert await said(tools, "working_notes", action="clear") == "Removed 2 notes."
    assert all(b"zanzibar" not in f.read_bytes() for f in home.state.rglob("*") if f.is_file())


async def test_the_clock_and_a_snapshot_that_names_nothing(tools):
    assert str(datetime.now().year) in await said(tools, "get_current_time")
    snapshot = (await tools.call("get_system_snapshot")).result
    assert snapshot["ram"]["total_gib"] > 0
    assert f'"{socket.gethostname()}"' not in json.dumps(snapshot)


async def test_location_is_known_only_if_it_was_shared(home):
    async with basic(home) as tools:
        assert not (await tools.call("get_user_location")).ok
        shared = tools.within(client={"location": {"city": "York"}})
        assert (await shared.call("get_user_location")).result == {"city": "York"}
    async with basic(home, location="Leeds") as tools:
        assert await said(tools, "get_user_location") == "You're in Leeds."


async def test_a_sub_agents_result_is_kept_until_it_is_forgotten(tools):
    id = (await tools.call("subagent_delegate", objective="Plan.")).result["task_id"]
    assert (await tools.call("subagent_result", task_id=id)).result["result"] == "A plan."
    await tools.call("subagent_forget", task_id=id)
    assert (await tools.call("subagent_list")).result == {"tasks": []}


async def test_guests_who_share_a_token_share_no_jobs_and_a_conversation_takes_its_own(tools):
    async def objectives(caller):
        return [job["objective"] for job in (await caller.call("subagent_list")).result["tasks"]]

    guest = Principal("shared", frozenset({"converse"}))
    first, second = (tools.within(principal=guest, conversation=name) for name in "ab")
    for caller, objective in ((tools, "Mine."), (second, "Second."), (first, "First.")):
        id = (await caller.call("subagent_delegate", objective=objective)).result["task_id"]
    assert await objectives(second) == ["Second."]
    assert not (await second.call("subagent_result", task_id=id)).ok
    assert await objectives(tools.within(conversation="later")) == ["Mine."]

    (keeper,) = (each for each in tools.gate.toolboxes if isinstance(each, Subagents))
    await keeper.forget_conversation(guest, "a")
    assert (await objectives(first), await objectives(second)) == ([], ["Second."])
    await keeper.forget_copies(OWNER.name, lambda text: "Mine" in text)
    assert await objectives(tools) == []


async def test_search_and_capabilities_show_only_what_the_caller_may_use(tools):
    found = await tools.call("tool_search", query="start a countdown timer")
    assert found.result["suggested_tools"][0] == "set_timer"
    few = tools.within(allowed=frozenset({"get_portal_capabilities", "safe_math_eval"}))
    assert await said(few, "get_portal_capabilities") == "I can answer questions and do arithmetic."


@pytest.mark.parametrize(("name", "adding"), [("working_notes", "add"), ("task_list", "upsert")])
async def test_clearing_something_that_is_not_there_clears_nothing_else(tools, name, adding):
    await tools.call(name, action=adding, content="figs")
    for content in ("the move", "alarms", "that"):
        assert not (await tools.call(name, action="clear", content=content)).ok
    assert (await tools.call(name, action="clear", content="all items")).result["removed"] == 1
