"""What a task's receipts prove, whatever its model says of them."""

from collections.abc import Sequence

from omni_core.contracts import Effect, ToolCall
from omni_tasks_background.records import Step

FILES = "workspace_file"


def actions(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.effect]


def current(steps: Sequence[Step]) -> list[Step]:
    """The actions since the last change, even a failed one. Only they show things as they are."""
    last = max((step.number for step in steps if step.changes), default=0)
    return [s for s in actions(steps) if s.number > last or (s.number == last and s.pictured)]


def verified(steps: Sequence[Step]) -> bool:
    return any(step.outcome == "ok" for step in current(steps))


def unread_file(steps: Sequence[Step]) -> str | None:
    """The file that the last change wrote, if nothing has looked at that file since."""
    for step in [step for step in steps if step.changes and step.outcome == "ok"][-1:]:
        if step.name == FILES and step.arguments["action"] != "mkdir":
            path = str(step.result["path"])
            looks = (s.written for s in steps[step.number :] if s.effect and s.outcome == "ok")
            return None if any(path in str(v) for look in looks for v in look.values()) else path
    return None


def objection(steps: Sequence[Step], cited: Sequence[int]) -> str | None:
    """Why these receipts do not show that the task is complete, if they do not."""
    successes = [step.number for step in actions(steps) if step.outcome == "ok"]
    if not successes:
        return "Nothing has been done yet. Use a tool to do the task."
    if not verified(steps):
        return "Check your work first: look at what you changed, without changing it."
    if path := unread_file(steps):
        return f"Check your work first: read {path}."
    if successes[-1] not in cited or not set(cited) <= set(successes):
        return f"evidence_ids must include {successes[-1]}, and only steps that succeeded."
    return None


def already_done(steps: Sequence[Step], call: ToolCall, effect: Effect) -> Step | None:
    """The completed change that this call would make again."""
    before, done = None, actions(steps)
    for step in done:
        same = (step.name, step.arguments) == (call.name, call.arguments)
        # "Next" may be pressed again, but not twice running, nor from the same screen.
        same_place = effect != "computer_use" or _same_screen(done[-1], before, step)
        if same and same_place and step.changes and step.outcome == "ok":
            return step
        before = step
    return None


def is_news(steps: Sequence[Step], step: Step) -> bool:
    """Whether it did, or found, anything that the earlier steps had not."""
    known = current(steps) if step.effect == "read" else steps
    facts = (step.name, step.arguments, step.result)
    return all((other.name, other.arguments, other.result) != facts for other in known)


def _same_screen(now: Step, before: Step | None, after: Step) -> bool:
    return now.result in (before and before.result, after.result)
