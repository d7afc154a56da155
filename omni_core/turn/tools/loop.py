"""The tool loop: route the request, let the model fill in a call, run it, and say what happened.

Tools are decided on a short sequence of their own, so the conversation's cached prompt never holds
a schema, and a turn of chat costs only the routing.
"""

import re
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

import attrs

from omni_core.contracts import (
    Done,
    Finish,
    Language,
    Message,
    Prompt,
    Receipt,
    TextDelta,
    ThinkingDelta,
    Tool,
    ToolAccess,
    ToolCall,
    ToolContext,
    Turn,
    Usage,
)
from omni_core.tools import Gate
from omni_core.turn.evidence import own_words
from omni_core.turn.tools.claims import CANNOT, ClaimGuard, report
from omni_core.turn.tools.classifier import Scores
from omni_core.turn.tools.filling import CALL_TOKENS, fill
from omni_core.turn.tools.mood import is_denial, is_question, is_remark
from omni_core.turn.tools.route import SEARCH, Route, choose
from omni_core.turn.tools.router import MAX_CHARS, Router
from omni_core.turn.tools.runner import Declined, Runner, Stage
from omni_core.turn.tools.showing import called_for, shown
from omni_core.turn.tools.steps import is_tainted, step

BACKGROUND = "background_task"
PLAINLY_A_TOOL = 0.5  # below this score, a request is taken to be about an attached document
MAX_ROUNDS = 6
MAX_CALLS = 4  # in a round
SECOND_REQUEST = 0.55  # the score at which a clause is taken for a request of its own
PREAMBLE_CHARS = 60  # of words before a call; a model that goes on is not going to make one
SPOKEN_RESULT_CHARS = 1200  # someone is waiting while the model reads it

_REFERS_BACK = re.compile(
    r"\b(it|that|them|those|one|same|too|also|again|instead|about|this|these|result)\b", re.I
)
_ONLY_REFERS = re.compile(r"(?:^|\s)(?:it|that|this|them|those|these|one|same|result)\W*$", re.I)
_SEVERAL = re.compile(r"\b(?:and then|and|then)\b", re.I)


class ToolLoop:
    def __init__(self, gate: Gate, router: Router, language: Language) -> None:
        self.gate = gate
        self.router = router
        self.language = language

    def has(self, name: str, access: ToolAccess | None) -> bool:
        allowed = access and (access.allowed is None or name in access.allowed)
        return bool(allowed and name in self.gate.tools)

    async def take(
        self,
        turn: Turn,
        prompt: Prompt,
        complete: Callable[[Prompt], Prompt],
        stage: Stage,
        known: float = 0.0,
    ) -> Done | None:
        """Write the reply. None, with nothing said, leaves it to be written as any other is."""
        if not (turn.tools and self.gate.toolboxes and prompt.messages):
            return None
        if prompt.messages[-1].role != "user" or prompt.require_tool or prompt.json_schema:
            return None
        await self.gate.opened()
        return await _Errand(self, turn, turn.tools, prompt, complete(prompt), stage).run(known)


@attrs.define
class _Round:
    calls: list[ToolCall] = attrs.Factory(list)
    held: str = ""  # words that claim a deed, and all that followed them
    spoke: bool = False


class _Errand:
    def __init__(
        self,
        loop: ToolLoop,
        turn: Turn,
        access: ToolAccess,
        asked: Prompt,
        chat: Prompt,
        stage: Stage,
    ) -> None:
        self._loop, self._asked, self._chat, self._stage = loop, asked, chat, stage
        self._live, self._documents = turn.live, access.documents
        self._request = own_words(asked.messages[-1])
        self._question = is_question(self._request[:MAX_CHARS])
        self._seen_whole = self._request[:MAX_CHARS] == asked.messages[-1].content.strip()
        context = ToolContext(
            turn.principal,
            asked.conversation,
            is_tainted(asked.messages),
            turn.live,
            evidence=tuple(m.content for m in asked.messages if m.role in ("user", "tool")),
            client=access.client,
            allowed=access.allowed,
            documents=access.documents,
        )
        self._runner = Runner(
            loop.gate,
            access,
            context,
            stage,
            self._question or is_denial(self._request[:MAX_CHARS]),
        )
        self._runner.recall_untold(asked.messages[:-1])
        clients = {spec.name for spec in asked.tools}
        self._usable = {t.name: t for t in loop.gate.offered(context) if t.name not in clients}
        self._finish = Finish()

    async def run(self, known: float) -> Done | None:
        scores = await self._loop.router.score(self._request)
        route = choose(scores, self._usable, self._request[:MAX_CHARS], known)
        if self._documents and not self._plainly(route, scores):
            route = Route("chat" if self._question or route.kind == "chat" else "doubtful")
        if route.kind == "unsupported" and not self._seen_whole:
            route = Route("doubtful")
        if route.tools:
            try:
                if await self._use(route, scores):
                    return self._done()
            except Declined as declined:
                await self._stage.say(str(declined))
                return self._done()
        if route.kind == "chat" or self._asked.tools or (route.tools and self._question):
            return None
        if route.kind == "unsupported" or (await self._write(self._chat, reporting=False)).held:
            await self._stage.say(CANNOT)
        return self._done()

    def _plainly(self, route: Route, scores: Scores) -> bool:
        triggers = filter(None, (self._usable[name].traits.trigger for name in route.tools))
        triggered = any(trigger(self._request[:MAX_CHARS]) for trigger in triggers)
        return triggered or max(scores.tools.values(), default=0) >= PLAINLY_A_TOOL

    def _done(self) -> Done:
        return Done(self._finish.reason, self._finish.usage, steps=self._runner.steps)

    async def _use(self, route: Route, scores: Scores) -> bool:
        """False if no tool turned out to be wanted."""
        tools = [self._usable[name] for name in route.tools]
        sure, several = route.kind == "tools", bool(_SEVERAL.search(self._request))
        if self._live and tools[0].traits.slow:
            return sure and await self._hand_over()
        parts = await self._parts() if several else []
        calls = await self._fill(tools, scores) if sure and not parts else []
        search = [SEARCH] if (several or not sure) and SEARCH in self._usable else []
        tools = [self._usable[name] for name in dict.fromkeys([*route.tools, *parts, *search])]
        prompt = attrs.evolve(self._prompt(tools, parallel=several), require_tool=sure)
        if not (calls := calls or await self._decide(prompt)):
            return False

        for rounds_left in reversed(range(MAX_ROUNDS)):
            theirs = [call for call in calls if call.name in {s.name for s in self._asked.tools}]
            ours = self._runner.fresh([call for call in calls if call not in theirs])[:MAX_CALLS]
            if self._live and any(self._is_slow(call) for call in ours):
                return await self._hand_over()
            receipts = await self._run(ours)
            reports = [report(receipt) for receipt in receipts]
            if theirs or (receipts and all(reports)) or not all(r.ok for r in receipts):
                await self._tell(receipts)
                return await self._return(theirs)
            await self._tell(receipts)
            tools += self._found(receipts, tools)
            final = any(self._usable[receipt.name].traits.final for receipt in receipts)
            prompt = self._prompt(tools if ours and rounds_left and not final else [], several)
            written = await self._write(prompt, reporting=True)
            if not (calls := written.calls if prompt.tools else []):
                break
        if written.held and self._runner.changed_something:
            await self._stage.emit(TextDelta(written.held))
        elif written.held or not written.spoke:
            await self._stage.say("That is done." if self._runner.changed_something else CANNOT)
        return True

    async def _parts(self) -> list[str]:
        """The tool for each thing that is asked, if there are several things."""
        names = []
        for clause in _SEVERAL.split(self._request[:MAX_CHARS])[:MAX_CALLS]:
            name, score = next(iter((await self._loop.router.score(clause)).tools.items()))
            names += [name] if score > SECOND_REQUEST and name in self._usable else []
        return names if len(names) > 1 else []

    async def _fill(self, tools: list[Tool], scores: Scores) -> list[ToolCall]:
        """The quick way, for a request that stands alone. With none, the schemas are shown."""
        tools = [tool for tool in tools if not (self._live and tool.traits.slow)]
        needs_nothing = len(tools) == 1 and not tools[0].parameters.get("properties")
        if self._asked.tools or not (self._seen_whole or needs_nothing):
            return []
        language, request = self._loop.language, self._request[:MAX_CHARS]
        call = await fill(
            language, request, tools, scores, reading=self._question, count=self._count
        )
        follows = any(message.role == "user" for message in self._asked.messages[:-1])
        if call and follows and _REFERS_BACK.search(request):
            for key, value in call.arguments.items():
                free = "enum" not in self._usable[call.name].parameters["properties"][key]
                if free and (str(value) not in request or _ONLY_REFERS.search(str(value))):
                    return []
        return [call] if call else []

    async def _run(self, calls: list[ToolCall]) -> list[Receipt]:
        """A later call may depend on an earlier one, so the first failure ends them."""
        receipts = []
        for call in calls:
            receipts.append(await self._runner.run(call))
            if not receipts[-1].ok:
                break
        return receipts

    async def _tell(self, receipts: list[Receipt]) -> None:
        for words in filter(None, map(report, receipts)):
            await self._stage.say(words)

    async def _return(self, calls: list[ToolCall]) -> bool:
        for call in calls:
            await self._stage.emit(call)
        self._finish = attrs.evolve(self._finish, reason="tool_calls" if calls else "stop")
        return True

    async def _hand_over(self) -> bool:
        """Slow work would stall the conversation."""
        if self._question or BACKGROUND not in self._usable:
            await self._stage.say("I can't do that in a spoken conversation.")
        else:
            start = {"action": "start", "objective": self._request, "independent": True}
            await self._tell(await self._run(self._runner.fresh([ToolCall("", BACKGROUND, start)])))
        return await self._return([])

    def _is_slow(self, call: ToolCall) -> bool:
        return call.name in self._usable and self._usable[call.name].traits.slow

    def _found(self, receipts: list[Receipt], offered: list[Tool]) -> list[Tool]:
        searches = (r.result.get("suggested_tools", ()) for r in receipts if r.name == SEARCH)
        names = {name for found in searches for name in found} - {tool.name for tool in offered}
        return [tool for name, tool in self._usable.items() if name in names]

    def _prompt(self, tools: list[Tool], parallel: bool) -> Prompt:
        """The request, with the exchange before it only if it seems to refer to that."""
        card, messages = self._loop.language.describe(), self._asked.messages
        requests = [index for index, message in enumerate(messages) if message.role == "user"]
        since = requests[-2:][0] if _REFERS_BACK.search(self._request) else requests[-1]
        room = SPOKEN_RESULT_CHARS if self._live else card.context_tokens
        steps: list[Message] = []
        for call, receipt in reversed(self._runner.done):  # the newest result gets the most room
            called, result = step(call, receipt.result, receipt.untrusted, max(200, room))
            pictures = receipt.images if card.sees and not steps else ()
            steps[:0] = called, attrs.evolve(result, media=pictures)
            room -= len(result.content)
        whole = self._runner.changed_something or any(m.tool_calls for m in messages[since:])
        wanted = (lambda *_: True) if whole else partial(called_for, self._request)
        specs = [
            shown(tool, wanted, reading=self._question)
            for tool in tools
            if not (self._live and tool.traits.slow)
        ]
        system = [message for message in self._chat.messages[:1] if message.role == "system"]
        return attrs.evolve(
            self._chat,
            messages=(*system, *messages[since:], *steps),
            sampling=attrs.evolve(self._chat.sampling, temperature=0),
            tools=(*specs, *self._asked.tools) if specs else (),
            parallel_tools=parallel and self._chat.parallel_tools,
            conversation=f"tools/{'+'.join(spec.name for spec in specs)}",
        )

    async def _decide(self, prompt: Prompt) -> list[ToolCall]:
        """Nothing has been done yet, so no words of this round are passed on."""
        calls, written = [], 0
        sampling = attrs.evolve(prompt.sampling, max_tokens=CALL_TOKENS, stop=())
        prompt = attrs.evolve(prompt, sampling=sampling, think=False)
        async with aclosing(self._loop.language.generate(prompt)) as deltas:
            async for delta in deltas:
                if isinstance(delta, ToolCall):
                    calls.append(delta)
                elif isinstance(delta, Finish):
                    self._count(delta)
                elif (written := written + len(delta.text)) > PREAMBLE_CHARS and not calls:
                    break
        return calls

    async def _write(self, prompt: Prompt, *, reporting: bool) -> _Round:
        command = not (reporting or self._question or is_remark(self._request[:MAX_CHARS]))
        guard, written = ClaimGuard(reporting=reporting, command=command), _Round()

        async def release(text: str) -> None:
            if text.strip() and not written.spoke:
                written.spoke = True
                await self._stage.say(text.lstrip())
            elif text and written.spoke:
                await self._stage.emit(TextDelta(text))

        async with aclosing(self._loop.language.generate(prompt)) as deltas:
            async for delta in deltas:
                match delta:
                    case TextDelta(text):
                        await release(guard.feed(text))
                    case ThinkingDelta():
                        await self._stage.emit(delta)
                    case ToolCall():
                        written.calls.append(delta)
                    case Finish():
                        self._count(delta)
                if guard.claimed and not reporting:
                    break
        await release(guard.feed("", last=True))
        written.held = guard.held
        return written

    def _count(self, finish: Finish) -> None:
        sums = map(sum, zip(*map(attrs.astuple, (self._finish.usage, finish.usage)), strict=True))
        self._finish = Finish("length" if finish.reason == "length" else "stop", Usage(*sums))
