import itertools
from datetime import datetime

import anyio
from rigs.room import room

from omni_core.call import ReplyEnded
from omni_core.contracts import Message, Prompt, ToolAccess, ToolSpec, TurnObserver
from omni_core.errors import TooLarge


async def test_each_of_200_turns_finds_its_history_cached_and_keeps_its_instructions(home):
    tool = ToolSpec("lamp", "Switch the lamp.", {})
    prompt = Prompt((Message("system", "Be brief."),), tools=(tool,))
    async with room(home, "Yes.", prompt=prompt) as here:
        for _ in range(200):
            warm = here.ahead.prefilled[-1]
            await here.exchange("go on.")
            asked = here.language.prompts[-1]
            assert asked.messages[:-1] == warm.messages[:-1]
    assert asked.messages[0].content == "Be brief." and asked.tools == (tool,)
    prompts = [prompt.messages for prompt in here.language.prompts]
    trims = sum(new[: len(old)] != old for old, new in itertools.pairwise(prompts))
    assert 1 <= trims <= 6
    assert max(map(len, prompts)) < 140


async def test_stale_history_goes_while_idle_and_the_cache_is_warm_again(home):
    async with room(home, tables={"assistant": {"history_minutes": 2}}) as here:
        await here.exchange("hello there.")
        await anyio.sleep(100)
        assert len(here.history) == 2
        await anyio.sleep(100)
        assert here.history == []
        assert [message.role for message in here.ahead.prefilled[-1].messages] == ["system", "user"]
        assert await here.ask("still there?") < 0.45


async def test_the_time_is_current_and_leaves_the_prefix_alone(home):
    async with room(home) as here:
        await here.exchange("hello there.")
        await here.exchange("what time is it?")
        await here.exchange("thank you.")
    first, second, third = (prompt.messages for prompt in here.language.prompts)
    assert f"{datetime.now():%Y}" in second[-1].content
    assert second[: len(first)] == first and third[: len(second)] == second


async def test_a_client_can_cut_history_to_what_it_played(home):
    async with room(home, "one two three four five six.", lead_s=float("inf")) as here:
        await here.exchange("count up.")
        assert here.call.truncate(here.events(ReplyEnded)[0].id, 0.9)
    assert here.history[1] == ("assistant", "one two three")


async def test_a_message_too_long_for_the_model_fails_only_its_own_turn(home):
    def reply(prompt):
        return (
            TooLarge("No room.") if any(len(m.content) > 999 for m in prompt.messages) else "Yes."
        )

    async with room(home, reply) as here:
        here.call.conversation.add(Message("user", "word " * 999))
        await here.exchange("first try.")
        await here.exchange("second try.")
    assert here.outcomes == ["failed", "completed"]


async def test_memory_is_told_what_was_heard_and_nothing_of_drafts(home):
    told = []

    class Recorder(TurnObserver):
        def finished(self, exchange):
            told.append((exchange.asked, exchange.reply))

    story = "Once there was a very small fox who lived beside a cold river in the far north."
    async with room(home, story, given=[Recorder()], tools=ToolAccess()) as here:
        await here.say("tell me")
        await anyio.sleep(0.3)  # long enough for a reply to be drafted
        await here.ask("a story.")
        await anyio.sleep(2)
        here.call.cancel()
    (_, asked), (_, heard) = here.history
    assert told == [(asked, heard)]
    assert 0 < len(heard) < len(story)
