"""Whether what a task did matches what it was asked, as far as code can tell."""

import json
import re
from collections.abc import Iterator, Sequence

from omni_core.contracts import ToolCall
from omni_tasks_background.records import Step, Task

_ADDRESS = re.compile(r"https?://\S+")
_EXACT = re.compile(r"[\w.+-]+@[\w.-]*\w|\b[\w-]{2,}\.[a-z]{2,4}\b|(?<=[\"“])\w[^\"”]*(?=[\"”])")
_FILE = re.compile(r"(?<![@\w.-])[\w/-]{2,}\.[a-z]{2,4}\b")
_NAMED = re.compile(r"\b\d+\b|(?<=[a-z,] )[A-Z]\w+")
LISTED = re.compile(r"(\w+), (\w+),? and (?!then\b)(\w+)")


def asked(task: Task) -> str:
    """Guidance may have overruled anything that came before it. An address is checked elsewhere."""
    return _ADDRESS.sub("", task.guidance[-1].content if task.guidance else task.objective)


def named(text: str) -> list[str]:
    """Its file names, email addresses, quotations, numbers and proper names."""
    return [*_EXACT.findall(text), *_NAMED.findall(_EXACT.sub("-", text))]


def holds(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", text, re.IGNORECASE))


def missing(task: Task, steps: Sequence[Step], strict: bool) -> str | None:
    """Something that was asked for and is in no receipt. `strict` is for a small model."""
    done = [step for step in steps if step.effect and step.outcome == "ok"]
    shown = "\n".join(text for step in done for text in _texts([step.written, step.result]))
    wanted = _EXACT.findall(asked(task))
    if strict and any(step.changes for step in done):
        wanted = [*named(asked(task)), *(w for ws in LISTED.findall(asked(task)) for w in ws)]
    absent = [words for words in dict.fromkeys(wanted) if not holds(shown, words)]
    return f"No step shows this, which was asked for: {', '.join(absent)}." if absent else None


def invented(task: Task, steps: Sequence[Step], call: ToolCall) -> str | None:
    """What a small model has made up for the plan's next part.

    It may name a file of its own, or write down the part's words in place of what they describe.
    """
    assert task.plan
    part, path, files = task.plan[0], call.arguments.get("path"), _FILE.findall(asked(task))
    known = "\n".join([asked(task), *_texts([step.result for step in steps])])
    if files and call.arguments.get("action") == "write" and not holds(known, str(path)):
        return f"The task names only {', '.join(files)}, so write to that."
    if str(call.arguments.get("content")).strip(" .").lower() == part.strip(" .").lower():
        return "Do not write the instruction itself."
    if any(step.effect == "read" for step in steps):
        for key in ("content", "new_text", "text"):
            words = str(call.arguments.get(key, "")).strip(" .\n").lower().removeprefix("the ")
            if words and holds(part, f"the {words}"):
                return f'Give the {words} itself, from the result, and not the words "{words}".'
    return None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield value if isinstance(value, str) else json.dumps(value)
