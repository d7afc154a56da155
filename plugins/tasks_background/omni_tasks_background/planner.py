"""Asking the model for a task's next call, within a share of its window."""

from collections.abc import Mapping, Sequence
from contextlib import aclosing

import attrs

from omni_core.contracts import (
    Image,
    Language,
    Message,
    Prompt,
    Sampling,
    Tool,
    ToolCall,
    ToolSpec,
)
from omni_core.turn import Router, fill
from omni_tasks_background import evidence, menu, particulars, plans, transcript
from omni_tasks_background.records import Step, Task
from omni_tasks_background.settings import Settings

RESTATED_CHARS = 400
PLAIN = 0.4  # the score at which a part is taken to call for one tool, and no other
CUES = {
    "work": "Call a tool for the next part that is not done yet, or else task_checkpoint.",
    "verify": "Read what you changed.",
    "review": "Is every part of it done? Call task_checkpoint.",
}


class Planner:
    def __init__(self, language: Language, router: Router, settings: Settings) -> None:
        self._language = language
        self._router = router
        self._card = language.describe()
        self._small = self._card.context_tokens <= menu.SMALL_WINDOW
        self._budget = int(settings.context_share * self._card.context_tokens)
        self.stepwise = self._small if settings.stepwise is None else settings.stepwise
        self.result_chars = max(300, self._budget * transcript.CHARS_PER_TOKEN // 5)

    async def plan(self, task: Task) -> list[str]:
        return await plans.parts(self._language, task) if self.stepwise else []

    async def fold(self, task: Task, steps: Sequence[Step], usable: Mapping[str, Tool]) -> int:
        """How many steps to fold. Many go at once, because each folding spoils the cache."""
        tools = await self._tools(attrs.evolve(task, focus="work"), steps, usable)
        for kept in (len(steps), transcript.KEPT_WHOLE, 1):
            trial = attrs.evolve(task, folded=max(task.folded, len(steps) - kept))
            said = transcript.messages(trial, steps, self.result_chars)
            if transcript.tokens(said, tools) <= self._budget:
                break
        return trial.folded

    async def next_call(
        self, task: Task, steps: Sequence[Step], usable: Mapping[str, Tool], seen: tuple[Image, ...]
    ) -> ToolCall | None:
        if call := await self._filled(task, steps, usable):
            return call
        write = transcript.request if task.plan else transcript.messages
        said = write(task, steps, self.result_chars)
        if seen and self._card.sees:
            said[-1] = attrs.evolve(said[-1], media=seen)
        if cue := self._cue(task, steps):
            said.append(Message("user", cue))
        prompt = Prompt(
            tuple(said),
            Sampling(max_tokens=min(3072, self._card.context_tokens // 5), temperature=0),
            tools=tuple(await self._tools(task, steps, usable)),
            require_tool=True,
            parallel_tools=False,
            conversation=f"task-{task.task_id}" + ("" if task.focus == "work" else "-aside"),
        )
        async with aclosing(self._language.generate(prompt)) as deltas:
            return next(iter([d async for d in deltas if isinstance(d, ToolCall)]), None)

    async def misfit(
        self, task: Task, steps: Sequence[Step], usable: Mapping[str, Tool], call: ToolCall
    ) -> str | None:
        """Why this call would not do the plan's next part, although it might succeed."""
        if not task.plan:
            return None
        scores = await self._router.score(task.plan[0])
        best = next((name for name in scores.tools if name in usable), "")
        uses = {choice: s for (name, choice), s in scores.uses.items() if name == best and choice}
        if uses and scores.tools[best] >= PLAIN and call.name != menu.SEARCH:
            likely = [choice for choice in uses if uses[choice] >= max(uses.values()) / 2]
            if call.name != best or all(c and c[0] not in call.arguments.items() for c in likely):
                return f"Use {best}, with {' '.join(max(likely, key=uses.__getitem__)[0])}."
        return particulars.invented(task, steps, call)

    async def _filled(
        self, task: Task, steps: Sequence[Step], usable: Mapping[str, Tool]
    ) -> ToolCall | None:
        """The first try at a part that needs no earlier result is made as a turn would make it."""
        if not self.stepwise or task.stalls:
            return None
        if task.focus == "verify" and (path := evidence.unread_file(steps)):
            return ToolCall("", evidence.FILES, {"action": "read", "path": path})
        if not task.plan or any(step.effect == "read" for step in steps):
            return None
        request = task.plan[0]
        scores = await self._router.score(request)
        best = [usable[name] for name in scores.tools if name in usable][:1]
        if not (best and scores.tools[best[0].name] >= PLAIN and best[0].traits.examples):
            return None
        return await fill(self._language, request, best, scores, f"task-{task.task_id}-aside")

    def _cue(self, task: Task, steps: Sequence[Step]) -> str:
        """A small model answers whatever was said last, so it is told the task again."""
        if task.plan or not (task.nudge or task.focus != "work" or (steps and self._small)):
            return ""
        wishes = [task.objective, *(guidance.content for guidance in task.guidance[-1:])]
        again = " Also: ".join(wish[:RESTATED_CHARS] for wish in wishes)
        return f"{task.nudge}\nThe task is: {again}\n{CUES[task.focus]}".strip()

    async def _tools(
        self, task: Task, steps: Sequence[Step], usable: Mapping[str, Tool]
    ) -> list[ToolSpec]:
        if task.focus == "review":
            citable = [step.number for step in evidence.actions(steps) if step.outcome == "ok"]
            return [menu.checkpoint_spec(task, citable[-1:] if self._small else citable)]
        ranked = await menu.ranked(self._router, task, usable, self._small)
        # A small model is offered the search only once the likely tools have failed it.
        lost = not self._small or any(step.outcome == "failed" for step in steps)
        names = [*ranked, *task.tools_used, *task.found_tools, *[menu.SEARCH] * lost]
        tools = [usable[name] for name in dict.fromkeys(names) if name in usable]
        if task.focus == "verify":
            failed = [step.name for step in steps[-1:] if step.outcome == "failed"]
            tools = [tool for tool in tools if tool.name not in failed] or tools
            if specs := menu.specs([t for t in tools if t.name != menu.SEARCH], self._small, True):
                return specs
        specs = menu.specs(tools, self._small)
        if task.plan and specs:
            return specs
        hidden = task.folded or any(transcript.is_cut(step, self.result_chars) for step in steps)
        return [*specs, menu.checkpoint_spec(task), *[menu.EXPAND_SPEC] * bool(hidden)]
