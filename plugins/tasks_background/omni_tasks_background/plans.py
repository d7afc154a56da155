"""For a small model, a task is split into parts, and each is put to it as a request of its own.

Such a model makes one good call from a plain request. Shown its earlier calls, it copies them.
"""

import json
import re
from collections.abc import Sequence
from contextlib import aclosing, suppress

from omni_core.contracts import Language, Message, Prompt, Sampling, TextDelta
from omni_tasks_background.particulars import LISTED, holds
from omni_tasks_background.records import Task

MAX_PARTS = 12
_SCHEMA = {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": MAX_PARTS}
_SEVERAL = re.compile(r"\b(and|then)\b|[.;:]\s+\w|\n", re.IGNORECASE)
_THEN = re.compile(r"(?:[,;.] (?:and )?| and )then,? ", re.IGNORECASE)
_WORD = re.compile(r"[\w@-]+(?:\.\w+)*")
_INSTRUCTIONS = re.compile(
    r"create|make|call|name|file|folder|write|save|copy|change|then|that|with|into|from|which|"
    r"please|containing|says|give|text|word|also|after|afterwards|first|finally"
)
_SYSTEM = "List the task's steps in JSON: as few as will do, but one for each field of a form."
_EXAMPLES = {
    "Create a file called todo.md and put call Sam in it.": ["Write call Sam to the file todo.md."],
    "Copy the price in offer.md into cost.md.": [
        "Read the file offer.md.",
        "Write the price to the file cost.md.",
    ],
    "Change blue to green in style.css.": ["Replace blue with green in the file style.css."],
    "Go to https://example.com/in and fill in the user kim and the PIN 77, then log in.": [
        "Navigate to https://example.com/in",
        "Type kim into the user textbox.",
        "Type 77 into the PIN textbox.",
        "Click the Log in button.",
    ],
    "Use the browser to order at https://example.org/shop with the item green tea, 3 boxes and "
    "the town Bath. Press Buy to finish.": [
        "Navigate to https://example.org/shop",
        "Type green tea into the item textbox.",
        "Type 3 into the boxes textbox.",
        "Type Bath into the town textbox.",
        "Click the Buy button.",
    ],
    "Run tar xf old.tar": ["Run the command: tar xf old.tar"],
}


async def parts(language: Language, task: Task) -> list[str]:
    """None at all, if the model gives no usable list."""
    whole = " Also: ".join([task.objective, *(guidance.content for guidance in task.guidance)])
    # The user's own words lose nothing, and the model is apt to invent steps.
    own = [whole] if "://" in whole else [*filter(None, _THEN.split(whole, MAX_PARTS - 1))]
    if not any(_SEVERAL.search(LISTED.sub("these", part)) for part in own):
        return own
    said = [Message("system", _SYSTEM)]
    for example, steps in _EXAMPLES.items():
        said += [Message("user", example), Message("assistant", json.dumps(steps))]
    prompt = Prompt(
        (*said, Message("user", whole, untrusted=task.tainted)),
        Sampling(max_tokens=512, temperature=0),
        json_schema=_SCHEMA,
        conversation=f"task-{task.task_id}-aside",
    )
    async with aclosing(language.generate(prompt)) as deltas:
        text = "".join([delta.text async for delta in deltas if isinstance(delta, TextDelta)])
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case [str()]:
                return own
            case [*steps] if all(isinstance(step, str) for step in steps):
                plan = [step.encode(errors="replace").decode() for step in steps[:MAX_PARTS]]
                return plan if "://" in whole or _keeps(whole, plan) else own
    return []


def _keeps(objective: str, plan: Sequence[str]) -> bool:
    """Whether the plan has all of the objective's longer words, but for its instructions."""
    words = (word for word in _WORD.findall(objective.lower()) if len(word) > 3)
    return all(_INSTRUCTIONS.match(word) or holds(" ".join(plan), word) for word in words)
