"""The few tools that a task's model is shown."""

from collections.abc import Mapping, Sequence
from typing import Any

from omni_core.contracts import Tool, ToolSpec
from omni_core.turn import Router, reading_choices, shown
from omni_tasks_background.records import Task

CHECKPOINT, EXPAND, SEARCH = "task_checkpoint", "task_expand", "tool_search"
SMALL_WINDOW = 8192
CLOSE = 0.3  # the share of the best tool's score at which a small model is shown another too
SENTENCES = 8

EXPAND_SPEC = ToolSpec(
    EXPAND,
    "Read the rest of an earlier step's result.",
    {
        "type": "object",
        "properties": {"evidence_id": {"type": "integer"}, "offset": {"type": "integer"}},
        "required": ["evidence_id"],
    },
)


async def ranked(router: Router, task: Task, usable: Mapping[str, Tool], small: bool) -> list[str]:
    """The tools that fit the objective or any part of it, best first."""
    parts = [*task.objective.split(". ")[:SENTENCES], *(task.plan or ())[:1]]
    scores: dict[str, float] = {}
    for text in dict.fromkeys([task.objective, *parts, *(g.content for g in task.guidance[-2:])]):
        found = await router.score(text)
        for name, score in (dict(found.tools) | dict.fromkeys(found.described[:2], 0.5)).items():
            if name in usable and name != SEARCH:
                scores[name] = max(score, scores.get(name, score))
    best = sorted(scores, key=lambda name: -scores[name])
    if small and task.focus != "verify":
        return best[:1] + [name for name in best[1:3] if scores[name] >= CLOSE * scores[best[0]]]
    return best[: 3 if small else 8]


def specs(tools: Sequence[Tool], small: bool, looking: bool = False) -> list[ToolSpec]:
    """If the model is only `looking`, a tool that cannot do just that is left out."""
    able = (t for t in tools if not looking or t.traits.effect == "read" or reading_choices(t))
    return [shown(tool, _is_needed if small else None, reading=looking) for tool in able]


def checkpoint_spec(task: Task, citable: Sequence[int] = ()) -> ToolSpec:
    ids: dict[str, Any] = {"type": "integer"} | ({"enum": list(citable)} if citable else {})
    properties = {
        "action": {"type": "string", "enum": ["progress", "complete", "blocked"]},
        "report": {"type": "string"},
        **({"criteria_assessment": {"type": "string"}} if task.completion_criteria else {}),
        "evidence_ids": {"type": "array", "items": ids, "minItems": 1, "maxItems": 16},
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return ToolSpec(CHECKPOINT, "Say how the task stands, citing the steps that show it.", schema)


def _is_needed(key: str, schema: Mapping[str, Any]) -> bool:
    """Not so an argument that is best left at its default, which a small model would make up."""
    tuning = "default" in schema and "enum" not in schema and schema.get("type") != "string"
    return not tuning and key not in ("expected_sha256", "mutation_paths")
