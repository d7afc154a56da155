"""A task completes only if what it did is what was asked. The browser and the files are real."""

import json
from contextlib import asynccontextmanager

import anyio
import pytest
from omni_tasks_background import forms
from omni_tasks_background.records import UNFINISHED, Step, Task
from omni_tasks_background.store import Store
from omni_tools_web.testing import PUBLIC, PretendNetwork, Site, loopback_only

from omni_core.contracts import OWNER, ToolCall, ToolContext
from omni_core.testing import ScriptedLanguage, scripted_runtime

MINE = ToolContext(OWNER, "test")
URL = "http://site.example/"
SIGN_UP = f"Go to {URL} and fill in the name Ada and the email ada@example.org, then click Send."
FORM = (
    "<form action=/sent><label>Name <input name=n></label><label>Email <input name=e></label>"
    "<label>Phone <input name=p></label><button>Send</button></form>"
)


def browse(action, **arguments):
    return ToolCall("", "browser_interact", {"action": action, **arguments})


def file(action, path, **arguments):
    return ToolCall("", "workspace_file", {"action": action, "path": path, **arguments})


def complete(cited):
    return ToolCall("", "task_checkpoint", {"action": "complete", "evidence_ids": [cited]})


@asynccontextmanager
async def attempts(home, plugins, *given, stepwise=False):
    """The model makes each attempt's calls in turn, and then the last for ever."""
    script, plan = [], []

    def reply(prompt):
        if prompt.tools:
            return [script.pop(0) if len(script) > 1 else script[0]]
        return json.dumps(plan)

    async def attempt(objective, *calls, parts=()):
        script[:], plan[:] = calls, parts
        await store.add(task := Task.new(objective, "", MINE))
        with anyio.fail_after(60):
            while (task := await store.get(task.task_id)).status in UNFINISHED:  # noqa: ASYNC110
                await anyio.sleep(0.02)
        return task

    tables = {
        "plugins": {"tasks_background": {"stepwise": stepwise}, **plugins},
        "tools": {"computer_use": "allow", "allow_tainted": ["browser_interact", "workspace_file"]},
    }
    runtime = scripted_runtime(home, ScriptedLanguage(reply), *given, tables=tables)
    store = runtime.get(Store)
    runtime.frontends()
    async with runtime.running():
        yield attempt


async def test_a_form_with_both_values_in_one_field_is_neither_sent_nor_complete(home, program):
    plugins = {"tools_browser": {"executable": program("chromium")}}
    opens, sends = browse("navigate", url=URL), browse("click", element_id="the Send button")
    both = browse("type", element_id="name", text="Ada ada@example.org")
    name = browse("type", element_id="name", text="Ada")
    email = browse("type", element_id="email", text="ada@example.org")
    with loopback_only(), Site() as site:
        network = PretendNetwork(site)
        network.names, site.routes["/"] = {"site.example": [PUBLIC]}, FORM
        async with attempts(home, plugins, network) as attempt:
            assert (await attempt(SIGN_UP, opens, both, sends, complete(2))).status == "blocked"
            assert "/sent" not in str(site.requests)
            site.routes["/sent?n=Ada&e=ada%40example.org&p="] = site.routes["/sent"] = "Thanks."
            mended = await attempt(SIGN_UP, opens, both, sends, name, email, sends, complete(5))
    assert mended.status == "completed" and str(site.requests).count("/sent?n=Ada&e=ada") == 1


@pytest.mark.parametrize(
    ("objective", "values", "right"),
    [
        (SIGN_UP, {"Your name": "Ada", "E-mail": "ada@example.org", "Phone": ""}, True),
        (SIGN_UP, {"Name": "ada@example.org", "Email": "Ada"}, False),
        (SIGN_UP, {"Name": "the name Ada", "Email": "ada@example.org"}, False),
        (SIGN_UP, {"Name": "John", "Email": "ada@example.org"}, False),
        ("Book for the guest Omar Aziz and 4 seats.", {"Guest": "Omar Aziz", "Seats": "4"}, True),
        ("Book for the guest Omar Aziz and 4 seats.", {"Guest": "Omar", "Seats": "4"}, False),
        ("Book for the guest Omar and 4 seats.", {"Guest": "Omar", "Seats": "2"}, False),
        ("Use the user kim and the town bath.", {"User": "bath", "Town": "kim"}, False),
        ("Write something kind in the message box.", {"Message": "Well done"}, True),
    ],
)
def test_each_field_that_the_task_names_must_hold_its_own_value(objective, values, right):
    states = {name: f'has "{value}"' if value else "empty" for name, value in values.items()}
    page = {"elements": [f'e1 textbox "{name}" ({state})' for name, state in states.items()]}
    step = Step(1, "browser_interact", {"action": "type"}, "computer_use", "ok", page)
    assert (forms.fault(Task.new(objective, "", MINE), [step]) is None) == right


async def test_the_file_that_was_asked_for_must_be_written_and_read_back(home):
    async with attempts(home, {"tools_shell": {}}) as attempt:
        other = [file("write", "other.txt", content="hi"), file("read", "other.txt"), complete(2)]
        assert (await attempt("Write hi to plan.txt", *other)).status == "blocked"
        writes = file("write", "plan.txt", content="hi")
        task = await attempt(
            "Write hi to plan.txt", writes, *other[1:], file("read", "plan.txt"), complete(3)
        )
        assert (task.status, task.evidence_ids) == ("completed", [3])


async def test_a_small_model_may_not_drop_an_item_change_the_action_or_copy_a_description(home):
    async with attempts(home, {"tools_shell": {}}, stepwise=True) as attempt:
        objective = "Make a new file fruit.txt listing figs, plums and pears."
        short = file("write", "fruit.txt", content="figs, plums")
        task = await attempt(objective, short, complete(2))
        assert task.status == "blocked" and "pears" in task.error

        task = await attempt(objective, file("write", "file.txt", content="figs, plums, pears"))
        assert (task.status, task.round) == ("blocked", 0)

        clobbers = file("write", "fruit.txt", content="dates")
        task = await attempt("In the file fruit.txt, replace figs with dates.", clobbers)
        assert (task.status, task.round) == ("blocked", 0)

        parts = ["Read the file fruit.txt.", "Write the first fruit to the file one.txt."]
        calls = file("read", "fruit.txt"), file("write", "one.txt", content="the first fruit")
        task = await attempt("Read fruit.txt and save the first fruit.", *calls, parts=parts)
        assert (task.status, task.round) == ("blocked", 1)
