import anyio
from rigs.room import room

from omni_core.call import ReplyEnded, Shortcut


async def test_a_frontends_shortcut_acts_once_on_all_the_words_and_leaves_no_turn(home):
    noted = []

    def find(text):
        return Shortcut(lambda: noted.append(text), 1.0) if text.startswith("note") else None

    async with room(home, shortcuts=find) as here:
        await here.say("note this")
        await anyio.sleep(0.7)
        await here.say("down")
        await anyio.sleep(3)
        assert noted == ["note this down"] and not here.history
        await here.exchange("hello there.")
        assert len(noted) == 1 and len(here.history) == 2


async def test_words_that_a_frontend_has_said_replace_the_reply(home):
    async with room(home, "One two three four five six.") as here:
        await here.ask("count.")
        here.call.say("Lunch.")
        await here.until(ReplyEnded, 2)
        assert here.outcomes == ["cancelled", "completed"]
        assert here.history[-1] == ("assistant", "Lunch.")
