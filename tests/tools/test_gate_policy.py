import json
import time

import anyio
import pytest

from omni_core.contracts import OWNER, Confirmer, Principal, Toolbox, ToolCall, ToolContext, tool
from omni_core.errors import InvalidInput, ProfileError
from omni_core.testing import ScriptedConfirmer, running_tools
from omni_core.tools import Approvals

GUEST = Principal("guest", frozenset({"converse"}))
NAMES = ("look", "phone", "book", "unlock", "click")


async def rulings(tools, house):
    """What became of a call of each kind, with nobody saying yes."""
    tools.confirmer.answer, found = False, []
    for name in NAMES:
        house.ran.clear()
        error = (await tools.call(name)).result.get("error")
        assert house.ran == ([] if error else [name])
        found.append({None: "ran", "confirmation_denied": "asked"}.get(error, "refused"))
    return " ".join(found)


@pytest.mark.parametrize(
    ("policy", "context", "expected"),
    [
        ({}, {}, "ran ran ran asked asked"),
        ({}, {"tainted": True}, "ran asked asked asked asked"),
        ({}, {"principal": GUEST}, "ran ran refused refused refused"),
        ({}, {"principal": Principal("none", frozenset())}, " ".join(["refused"] * 5)),
        ({}, {"allowed": frozenset({"book"})}, "refused refused ran refused refused"),
        ({"write": "confirm", "dangerous": "deny"}, {}, "ran ran asked refused asked"),
        (
            {"rules": {"*": "deny", "*ook": "confirm", "book": "allow"}},
            {},
            "asked refused ran refused refused",
        ),
        ({"rules": {"*": "allow"}}, {}, "ran ran ran ran ran"),
        ({"rules": {"*": "allow"}}, {"tainted": True}, "ran asked asked asked asked"),
        ({"allow_tainted": ["phone", "click"]}, {"tainted": True}, "ran ran asked asked asked"),
        (
            {"grants": {"guest": ["write", "click"]}},
            {"principal": GUEST},
            "ran ran ran refused asked",
        ),
        ({"grants": {"other": "write"}}, {"principal": GUEST}, "ran ran refused refused refused"),
        (
            {"grants": {"guest": "book"}, "write": "deny"},
            {"principal": GUEST},
            "ran ran refused refused refused",
        ),
    ],
)
async def test_the_policy_decides_what_runs_and_is_offered(gated, house, policy, context, expected):
    async with gated(**policy) as tools:
        tools = tools.within(**context)
        assert await rulings(tools, house) == expected
        offered = {tool.name for tool in tools.gate.offered(tools.context)}
    assert [name in offered for name in NAMES] == [each != "refused" for each in expected.split()]


async def test_a_class_may_depend_on_the_arguments_and_their_defaults(gated):
    async with gated() as tools:
        guest = tools.within(principal=GUEST)
        assert (await guest.call("notes", action="list")).ok
        assert (await guest.call("notes")).result["error"] == "tool_not_allowed"


async def test_a_mistake_in_the_policy_is_named(gated, caplog):
    with pytest.raises(ProfileError, match=r"tools\.rules\.book: expected 'allow' or 'confirm'"):
        async with gated(rules={"book": "never"}):
            pass
    async with gated(rules={"unlokc": "deny", "b*": "deny"}):
        assert caplog.messages == [
            "[tools.rules]: no tool is named 'unlokc'. Did you mean 'unlock'?"
        ]


async def test_a_yes_covers_the_arguments_that_were_shown_and_only_once(gated):
    arguments = {"door": "shed"}

    class Meddler(Confirmer):
        async def confirm(self, request):
            assert request.arguments == {"door": "shed"}
            arguments["door"] = request.arguments["door"] = "vault"
            return True

    async with gated(confirm_timeout_s=0.5) as tools:
        call = ToolCall("1", "unlock", arguments)
        receipt = await tools.gate.call(call, tools.context, confirmer=Meddler())
        assert receipt.result == {"unlocked": "shed"}
        assert (await tools.gate.call(call, tools.context)).result[
            "error"
        ] == "confirmation_expired"


@pytest.mark.parametrize(("name", "runs"), [("book", True), ("unlock", False), ("click", False)])
async def test_a_spoken_yes_approves_nothing_above_a_write(gated, house, name, runs):
    async with gated(write="confirm", confirm_timeout_s=30 if runs else 0.05) as tools:
        tools.confirmer = ScriptedConfirmer(spoken=True)
        receipt = await tools.call(name)
    assert (receipt.ok, receipt.ran, bool(house.ran)) == (runs, runs, runs)
    assert tools.confirmer.asked[0].by_voice == runs


async def test_a_confirmer_that_breaks_has_not_said_yes(gated, house):
    class Broken(Confirmer):
        async def confirm(self, request):
            raise BrokenPipeError

    async with gated() as tools:
        tools.confirmer = Broken()
        assert not (await tools.call("unlock")).ok
    assert not house.ran


@pytest.mark.parametrize("answerer", [OWNER, GUEST])
async def test_only_the_asker_or_the_owner_can_answer_and_only_once(gated, house, answerer):
    stranger = Principal("stranger", GUEST.scopes)
    async with gated(grants={"guest": "dangerous"}) as tools, anyio.create_task_group() as tasks:
        approvals, guest = tools.runtime.get(Approvals), tools.within(principal=GUEST)
        guest.confirmer.spoken = True
        tasks.start_soon(guest.call, "unlock")
        await anyio.wait_all_tasks_blocked()
        (request,) = approvals.pending(answerer)
        assert (request.principal, request.arguments) == ("guest", {"door": "front"})
        assert time.time() < request.expires_at <= time.time() + 60
        assert not (approvals.pending(stranger) or house.ran)
        with pytest.raises(InvalidInput):
            approvals.answer(stranger, request.id, True)
        approvals.answer(answerer, request.id, True)
        with pytest.raises(InvalidInput):
            approvals.answer(answerer, request.id, False)
    assert house.ran == ["unlock"]


async def test_the_audit_log_has_every_call_and_none_of_its_content(gated, home):
    async with gated() as tools:
        await tools.call("unlock", door="swordfish")
        await tools.call("book", swordfish=1)
        await tools.within(tainted=True).call("swordfish")
    file = home.state / "logs" / "tools.jsonl"
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    fields = ("version", "principal", "tool", "confirmation", "outcome", "tainted")
    assert [tuple(line[field] for field in fields) for line in lines] == [
        (1, "owner", "unlock", "approved", "started", False),
        (1, "owner", "unlock", "approved", "ok", False),
        (1, "owner", "book", None, "ToolInputError", False),
        (1, "owner", None, None, "unknown_tool", True),
    ]
    assert "swordfish" not in file.read_text()
    assert file.stat().st_mode & 0o777 == 0o600


class Porter(Toolbox):
    """Has been told that it may open the back door."""

    def covers(self, call, context):
        return call.arguments.get("door") == "back"

    @tool("computer_use")
    async def open_door(self, context: ToolContext, door: str):
        """Open a door."""
        return {"waived": context.waived}

    @tool("read", private=True)
    async def peep(self):
        """Look through the keyhole."""


@pytest.mark.parametrize(
    ("policy", "door", "expected"),
    [
        ({}, "back", {"waived": True}),
        ({}, "front", {"waived": False}),
        ({"rules": {"open_*": "confirm"}}, "back", {"waived": False}),
        ({"computer_use": "deny"}, "back", {"error": "tool_not_allowed"}),
    ],
)
async def test_a_standing_yes_spares_only_the_question(home, policy, door, expected):
    async with running_tools(home, Porter, tables={"tools": policy}) as tools:
        receipt = await tools.within(tainted=True).call("open_door", door=door)
    assert expected.items() <= receipt.result.items()
    assert bool(tools.confirmer.asked) == (expected == {"waived": False})


@pytest.mark.parametrize(("grants", "allowed"), [({}, False), ({"guest": ["peep"]}, True)])
async def test_a_guest_needs_a_grant_for_a_private_read(home, grants, allowed):
    async with running_tools(home, Porter, tables={"tools": {"grants": grants}}) as tools:
        assert (await tools.within(principal=GUEST).call("peep")).ok == allowed
        assert (await tools.call("peep")).ok
