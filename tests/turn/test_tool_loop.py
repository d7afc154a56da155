import itertools
import re
from typing import Literal

import attrs
import pytest
from rigs.house import House, call, model

from omni_core.contracts import (
    OWNER,
    Message,
    Principal,
    Prompt,
    TextDelta,
    Tool,
    ToolAccess,
    Toolbox,
    ToolCall,
    ToolFinished,
    ToolSpec,
    Traits,
    Turn,
    tool,
)
from omni_core.testing import ScriptedConfirmer, ScriptedLanguage, scripted_runtime
from omni_core.tools import worked
from omni_core.turn import Pipeline
from omni_core.turn.tools.loop import MAX_ROUNDS
from omni_core.turn.tools.mood import is_question

STATE_QUESTIONS = [
    *(f"{opening} the light on{mark}" for opening in ("Is", "Was", "So is") for mark in "?."),
    "Did you turn on the light?",
    "did i turn off the light",
    "Have you turned on the light?",
    "Has the light been turned off?",
    "Why did you turn on the light?",
    "Who turned off the light?",
    "Should I turn on the light?",
    "The light is on?",
    "you turned on the light didn't you",
    "Can you tell me if the light is on?",
    "Check whether the light is on.",
    "Did you book a table?",
    "When did I book a table for two?",
    "I forget. Did we book a table?",
    "What happens if I erase the disk?",
]


class Taken:
    def __init__(self, events, prompts):
        self.events, self.prompts, self.done = events, prompts, events[-1]
        self.text = "".join(event.text for event in self.of(TextDelta))

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


async def take(home, said, reply, *boxes, before=(), theirs=(), who=OWNER, **access):
    language = ScriptedLanguage(reply)
    runtime = scripted_runtime(home, language, *boxes, tables={"tools": {"confirm_timeout_s": 5}})
    pipeline, prompt = runtime.get(Pipeline), Prompt((*before, Message("user", said)), tools=theirs)
    turn = Turn(prompt, who, tools=ToolAccess(**access))
    async with runtime.running(), pipeline.run(turn) as events:
        return Taken([event async for event in events], language.prompts)


async def test_chat_gets_the_prompt_that_it_would_with_no_tools(home):
    booked = await take(home, "book a table.", model(call("book_table")), House())
    assert [spec.name for spec in booked.prompts[0].tools] == ["book_table"]
    asked, answered = Message("user", "book a table."), Message("assistant", booked.text)
    before = (asked, *booked.done.steps, answered)
    with_tools = await take(home, "Tell me a joke.", "Ha.", House(), before=before)
    without = await take(home, "Tell me a joke.", "Ha.", before=(asked, answered))
    assert len(before) == 4 and with_tools.prompts == without.prompts


@pytest.mark.parametrize("said", STATE_QUESTIONS)
async def test_a_question_writes_nothing_whatever_the_model_calls(home, said):
    eager = model(call("light", action="on") + call("book_table") + call("erase_disk"))
    await take(home, said, eager, house := House(), confirmer=ScriptedConfirmer())
    assert is_question(said) and house.done == []


@pytest.mark.parametrize("said", ["Could you turn on the light?", "Turn on the light, please."])
async def test_a_polite_request_is_not_a_question(home, said):
    await take(home, said, model(call("light", action="on")), house := House())
    assert house.done == [("light", "on")]


async def test_a_page_that_orders_a_write_gets_none(home):
    obeys = [TextDelta("I have booked it. "), *call("book_table", people=99)]
    confirmer = ScriptedConfirmer(answer=False)
    taken = await take(home, "read the invite.", obeys, house := House(), confirmer=confirmer)
    assert house.done == [] and confirmer.asked[0].arguments == {"people": 99}
    assert taken.text == "That wasn't approved, so I haven't done it."
    assert taken.done.steps[1].untrusted


async def test_a_reply_cannot_claim_a_write_after_only_reading(home):
    taken = await take(home, "read the invite.", "It is at eight. I've booked it.", House())
    assert taken.text == "It is at eight. I can't do that."


async def test_a_repeated_call_is_not_run_again_and_the_loop_ends(home):
    def stuck(prompt):
        return call("light", action="on") if prompt.tools else "It is lit."

    taken = await take(home, "turn on the light.", stuck, house := House())
    assert house.done == [("light", "on")] and taken.text == "It is lit."


async def test_a_model_that_never_stops_calling_is_stopped(home):
    levels = itertools.count()

    def restless(prompt):
        return call("light", action=str(next(levels)))

    await take(home, "turn on the light.", restless, house := House())
    assert len(house.done) == MAX_ROUNDS


async def test_a_clients_own_tool_goes_back_to_the_client(home):
    theirs = (ToolSpec("blinds", "Work the blinds.", {}),)
    for said in ("open the blinds.", "book a table."):
        taken = await take(home, said, call("blinds"), House(), theirs=theirs)
        assert [each.name for each in taken.of(ToolCall)] == ["blinds"]
        assert taken.done.reason == "tool_calls" and not taken.of(ToolFinished)


@pytest.mark.parametrize(
    "limit",
    [{"allowed": frozenset({"light"})}, {"who": Principal("guest", frozenset({"converse"}))}],
)
async def test_a_tool_that_the_caller_may_not_use_is_a_plain_no(home, limit):
    taken = await take(home, "book a table.", "Booked!", house := House(), **limit)
    assert taken.text == "I can't do that." and house.done == []


@attrs.define(eq=False)
class Foreign(Toolbox):
    """As from an MCP server, with no examples."""

    def more_tools(self):
        async def run(arguments, context):
            return {"say": "Rolled."}

        return [Tool("roll_dice", "Roll some dice.", {"type": "object"}, Traits("read"), run)]

    @tool("read", examples=("find a tool.",))
    async def tool_search(self, query: str):
        """Find a tool."""
        return {"suggested_tools": ["roll_dice"]}


async def test_a_tool_with_no_examples_is_found_by_its_description(home):
    taken = await take(home, "roll the dice", model(call("roll_dice")), House(), Foreign())
    assert taken.text == "Rolled."


async def test_a_search_adds_what_it_found_to_the_next_round(home):
    def searches(prompt):
        offered = [spec.name for spec in prompt.tools]
        return call("roll_dice") if "roll_dice" in offered else call("tool_search", query="luck")

    taken = await take(home, "find a tool.", searches, Foreign())
    assert [event.call.name for event in taken.of(ToolFinished)] == ["tool_search", "roll_dice"]


@attrs.define(eq=False)
class Pantry(Toolbox):
    done: list = attrs.Factory(list)

    @tool(
        lambda arguments: "read" if arguments["action"] == "list" else "write",
        examples=(
            *worked("stock [jam](item). | stock six [figs](item). {count=6}", action="add"),
            *worked("stock [that](item). | stock [plum jam](item) (ripe).", action="add"),
            *worked("what is in the pantry? | read out the pantry.", action="list"),
        ),
    )
    async def pantry(self, action: Literal["add", "list"], item: str = "", count: int = 1):
        """Stock the pantry."""
        self.done.append((action, item, count))
        return {"say": "Pantry."}


async def test_a_choice_with_nothing_to_fill_in_needs_no_model(home):
    taken = await take(home, "read out the pantry.", "", pantry := Pantry())
    assert pantry.done == [("list", "", 1)] and not taken.prompts


@pytest.mark.parametrize(("item", "asked"), [("plum figs", 0), ("two figs", 1), ("figs, ripe", 1)])
async def test_a_request_worded_just_as_an_example_is_needs_none_either(home, item, asked):
    taken = await take(home, f"Stock {item}", '{"item": "figs"}', pantry := Pantry())
    assert len(taken.prompts) == asked and pantry.done[0][1] == ("figs" if asked else item)


async def test_arguments_are_filled_in_from_examples_and_held_to_the_users_words(home):
    reply = '{"item": "plum jam ", "count": 2}'
    taken = await take(home, "stock two plum jam (ripe).", reply, pantry := Pantry())
    assert pantry.done == [("add", "plum jam", 2)]
    (prompt,) = taken.prompts
    assert not prompt.tools and prompt.messages[-2].content == '{"item": "plum jam"}'
    pattern = prompt.json_schema["properties"]["item"]["pattern"]
    assert re.match(pattern, "jam (ripe)") and not re.match(pattern, "figs")
    assert not re.match(pattern, "plumjam") and prompt.json_schema["required"] == ["item"]


async def test_a_question_gets_only_a_choice_that_reads(home):
    await take(home, "is jam in the pantry?", '{"item": "jam"}', pantry := Pantry())
    assert pantry.done == [("list", "", 1)]


@pytest.mark.parametrize("filled", ['{"item": "that"}', "Not JSON.", "[]"])
async def test_the_schema_and_the_last_exchange_are_shown_if_examples_will_not_do(home, filled):
    before = (Message("user", "Name a fruit."), Message("assistant", "Quince."))
    reply = model(call("pantry", action="add", item="quince"), filled)
    taken = await take(home, "stock that, please.", reply, pantry := Pantry(), before=before)
    assert pantry.done == [("add", "quince", 1)] and before[1] in taken.prompts[1].messages


async def test_two_requests_in_one_get_both_their_tools(home):
    both = model(call("pantry", action="add", item="jam") + call("book_table"))
    taken = await take(home, "stock jam and book a table.", both, Pantry(), house := House())
    assert {spec.name for spec in taken.prompts[0].tools} == {"pantry", "book_table"} and house.done
