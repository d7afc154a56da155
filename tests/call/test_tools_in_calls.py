import json

import anyio
import anyio.to_thread
import attrs
import pytest
from rigs.house import House, call, model
from rigs.room import room

from omni_core.call import ReplyEnded
from omni_core.contracts import (
    OWNER,
    Confirmation,
    TextDelta,
    ToolAccess,
    Toolbox,
    ToolFinished,
    ToolStarted,
    tool,
)
from omni_core.control import Outbox
from omni_core.tools import Approvals

BOOKS = model(call("book_table", people=2))
ASKS_FIRST = {"tools": {"write": "confirm"}}


@pytest.fixture(autouse=True)
def no_threads(monkeypatch):
    """The simulated clock would leap ahead while a thread worked."""

    async def run_here(function, *args, **options):
        return function(*args)

    monkeypatch.setattr(anyio.to_thread, "run_sync", run_here)


def house_room(home, house, reply=BOOKS, *more, **options):
    return room(home, reply, given=[house, *more], tools=ToolAccess(), **options)


def results(here):
    return [json.loads(content) for role, content in here.history if role == "tool"]


def voiced(here):
    return " ".join(phrase.text for phrase in here.speech.phrases)


async def test_a_draft_runs_nothing_and_a_hesitation_gives_one_booking(home):
    async with house_room(home, house := House()) as here:
        await here.say("book a table")
        await anyio.sleep(1.2)
        assert here.language.prompts[-1].tools, "the draft has decided on its call"
        assert house.done == []
        await here.exchange("for two.")
    assert house.done == [("book_table", 2)]
    assert here.history[-1] == ("assistant", "Your table is booked.")


@pytest.mark.parametrize("after_s", [0.1, 0.3, 0.45, 0.6, 0.9, 1.2, 1.6, 2.2, 3.0, 3.6, 4.2])
async def test_an_interrupted_write_runs_at_most_once_and_has_one_final_result(home, after_s):
    async with house_room(home, house := House(seconds=2)) as here:
        here.language.seconds_per_token = 0.8
        await here.say("book a table.")
        await anyio.sleep(after_s)
        await here.say("for lunch.")
        here.language.reply = model(call("book_table", people=3)) if not house.done else "Fine."
        await anyio.sleep(20)
    assert len(house.done) == 1
    assert results(here) == [{"say": "Your table is booked."}]
    assert len(here.events(ToolStarted)) == len(here.events(ToolFinished)) == 1


async def test_asking_again_over_a_write_does_not_repeat_it(home):
    async with house_room(home, house := House(seconds=2)) as here:
        await here.say("book a table.")
        await here.until(ToolStarted)
        await here.say("book a table for two.")
        await anyio.sleep(15)
    assert len(house.done) == 1
    assert "already done that" in voiced(here)


@pytest.mark.parametrize("words", ["do not book a table.", "I already booked a table."])
async def test_saying_what_not_to_do_writes_nothing(home, words):
    async with house_room(home, house := House()) as here:
        await here.exchange(words)
    assert house.done == []


async def test_a_turn_is_not_reopened_once_its_write_has_started(home):
    async with house_room(home, house := House(seconds=5)) as here:
        await here.say("book a table.")
        await here.until(ToolStarted)
        await here.say("tell me a joke.")
        await anyio.sleep(10)
    assert here.outcomes == ["interrupted", "completed"] and len(house.done) == 1
    assert [role for role, _ in here.history] == ["user", "assistant", "tool", "user", "assistant"]
    assert "booked" not in voiced(here)


@pytest.mark.parametrize("size", [1, 2, 5, 100])
@pytest.mark.parametrize(
    "written",
    [
        '{"name": "book_table", "arguments": {"people": 2}}',
        '<tool_call>[{"name": "book_table", "arguments": {"people": 2}}]</tool_call>',
        "book_table(people=2)",
    ],
)
async def test_a_call_written_as_text_is_never_spoken(home, written, size):
    text = f"It is at eight. {written} Enjoy."
    pieces = [TextDelta(text[n : n + size]) for n in range(0, len(text), size)]
    async with house_room(home, House(), lambda _: pieces) as here:
        await here.exchange("read the invite.")
    assert voiced(here) == "It is at eight. Enjoy."


async def test_no_success_is_spoken_for_a_tool_that_failed(home):
    boast = [TextDelta("I have booked it. "), *call("book_table")]
    async with house_room(home, House(fault="They are full."), model(boast, "Booked!")) as here:
        await here.exchange("book a table.")
    assert voiced(here) == "I couldn't do that. They are full."


@pytest.mark.parametrize("said", ["open the blinds.", "open the shutters."])
@pytest.mark.parametrize(
    "boast", ["Sure, I've opened them.", "They are now open.", "Done!", "As an AI, I cannot."]
)
async def test_no_success_is_spoken_when_there_is_no_such_tool(home, said, boast):
    async with house_room(home, House(), boast) as here:
        await here.exchange(said)
    assert voiced(here) == "I can't do that."


async def test_untrusted_text_holds_up_writes_until_it_has_left_the_history(home):
    tables = {"assistant": {"history_minutes": 2}}
    async with house_room(home, house := House(), tables=tables) as here:
        for said in ("read the invite.", "thanks a lot.", "book a table."):
            await here.exchange(said)
        assert house.done == [] and len(here.events(Confirmation)) == 1
        await anyio.sleep(300)
        await here.exchange("book a table.")
    assert len(house.done) == 1 and len(here.events(Confirmation)) == 1


async def test_taint_outlasts_a_trim_that_takes_the_page_and_keeps_later_replies(home):
    tables = {"assistant": {"history_tokens": 100}}
    async with house_room(home, house := House(), tables=tables) as here:
        await here.exchange("read the invite.")
        for _ in range(8):
            await here.exchange("thanks a lot.")
        assert here.history and not results(here)
        await here.exchange("book a table.")
    assert house.done == [] and len(here.events(Confirmation)) == 1


class Reader(Toolbox):
    @tool("read", always_confirm=True, examples=("fetch the page.",))
    async def fetch_page(self, url: str):
        """Fetch a page."""


async def test_a_spoken_confirmation_gives_the_whole_of_an_address(home):
    fetches = model(call("fetch_page", url="https://example.org/drop/secret?word=pelican"))
    async with house_room(home, Reader(), fetches) as here:
        await here.say("fetch the page.")
        await here.until(Confirmation)
    assert all(word in voiced(here) for word in ("example", "drop", "secret", "pelican"))


@pytest.mark.parametrize("options", [{}, {"barge_in": False}])
@pytest.mark.parametrize(
    ("answer", "runs"),
    [("yes.", 1), ("yes go ahead.", 1), ("no.", 0), ("yes but later.", 0), ("hello.", 0), ("", 0)],
)
async def test_only_a_plain_yes_approves_a_write(home, answer, runs, options):
    async with house_room(home, house := House(), tables=ASKS_FIRST, **options) as here:
        await here.say("book a table.")
        await here.until(Confirmation)
        assert "book table, people two" in voiced(here) and here.call.state == "listening"
        await anyio.sleep(0.5)
        here.language.reply = "Very well."
        if answer:
            await here.say(answer)
        await anyio.sleep(20)
    assert len(house.done) == runs == ("booked" in voiced(here))
    assert len(results(here)) == 1


async def test_a_yes_before_the_question_is_over_approves_nothing(home):
    async with house_room(home, house := House(), tables=ASKS_FIRST) as here:
        await here.ask("book a table.")
        await anyio.sleep(1)
        await here.say("yes.")
        await anyio.sleep(30)
    assert house.done == [] and not here.events(ToolFinished)[0].ok


async def test_a_dangerous_tool_takes_a_typed_yes_and_never_a_spoken_one(home):
    async with house_room(home, house := House()) as here:
        await here.say("erase the disk.")
        await anyio.sleep(8)
        await here.say("yes.")
        await anyio.sleep(8)
        assert house.done == [] and "on a screen" in voiced(here)
        approvals = here.runtime.get(Approvals)
        approvals.answer(OWNER, approvals.pending(OWNER)[0].id, True)
        await here.until(ReplyEnded)
    assert house.done == [("erase_disk",)]


class Tasks(Toolbox):
    @tool("write", examples=("start a job.",))
    async def background_task(self, action: str, objective: str, independent: bool):
        """Start a job."""
        self.objective = objective
        return {"accepted": True}


async def test_slow_work_goes_to_the_background_or_is_declined(home):
    async with house_room(home, house := House(), BOOKS, tasks := Tasks()) as here:
        await here.exchange("compile the kernel.")
    assert tasks.objective == "compile the kernel." and "in the background" in voiced(here)
    async with house_room(home, house) as here:
        await here.exchange("compile the kernel.")
    assert "can't" in voiced(here) and house.done == []


async def test_an_announcement_waits_for_a_lull_and_is_spoken_once(home):
    async with house_room(home, House(), "one two three four five six.") as here:
        outbox = here.runtime.get(Outbox)
        await here.ask("tell me a joke.")
        await outbox.post("guest", "Not for the owner.")
        await outbox.post("owner", "Your tea is ready.", untrusted=True)
        await anyio.sleep(20)
        assert await outbox.pending("owner") == []
    assert [e.text for e in here.events(ReplyEnded)][1:] == ["Your tea is ready."]
    assert here.outcomes == ["completed"] * 2 and here.call.conversation.messages[-1].untrusted


async def test_an_announcement_is_kept_until_there_is_a_loudspeaker(home):
    async with house_room(home, House()) as here:
        here.call.options = attrs.evolve(here.call.options, audible=False)
        await here.runtime.get(Outbox).post("owner", "Your tea is ready.")
        await anyio.sleep(20)
        assert here.outcomes == []
        here.call.options = attrs.evolve(here.call.options, audible=True)
        await anyio.sleep(20)
    assert [event.text for event in here.events(ReplyEnded)] == ["Your tea is ready."]
