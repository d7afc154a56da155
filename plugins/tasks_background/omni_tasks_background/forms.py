"""Checking a form against the task, by what the page says that its fields hold."""

import json
import re
from collections.abc import Sequence

import attrs

from omni_core.contracts import ToolCall
from omni_tasks_background import particulars
from omni_tasks_background.particulars import holds
from omni_tasks_background.records import Step, Task

BROWSER = "browser_interact"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_FIELD = re.compile(rf"e\d+ textbox ({_QUOTED}) \((?:(empty)|has ({_QUOTED})\)$)?")
_CLAUSE_END = re.compile(r"[,;.](?:\s|$)|\b(?:and|then|with the|for the)\b")
_VAGUE = {"a", "an", "the", "your", "of", "to", "in", "for", "or", "and", "enter", "type", "text"}
_LONG = 50  # characters, past which the page's report of a value may be cut short


@attrs.frozen
class _Field:
    name: str
    value: str | None  # None for a password, or a date that the browser has put in its own format

    def is_named_in(self, text: str) -> bool:
        words = set(re.findall(r"\w+", self.name.lower().replace("e-mail", "email"))) - _VAGUE
        return bool(words) and all(holds(text, word) for word in words)


def unready(task: Task, steps: Sequence[Step], call: ToolCall) -> str | None:
    """Why a call that may send the form must wait."""
    if call.name != BROWSER:
        return None
    if call.arguments.get("action") == "click":
        return fault(task, steps)
    if call.arguments.get("submit") and len(_named(task, _fields(steps))) > 1:
        return "Fill in each field without submit, and then click the form's button."
    return None


def fault(task: Task, steps: Sequence[Step]) -> str | None:
    """What is wrong with the page in hand, if the task has begun to fill it in."""
    pages = [step for step in steps if step.name == BROWSER and "elements" in step.result]
    here = [step for step in pages if step.result.get("url") == pages[-1].result.get("url")]
    if not any(step.arguments.get("action") == "type" for step in here):
        return None
    text, fields = particulars.asked(task), _named(task, _fields(steps))
    for field in fields:
        if field.value == "" and not any(field.name in str(s.result.get("done")) for s in here):
            return f"The {field.name} field is empty."
        if field.value and len(field.value) < _LONG and not _fits(field, fields, text):
            return f'The {field.name} field has "{field.value}", which is not what was asked.'
    return None


def _fits(field: _Field, fields: Sequence[_Field], text: str) -> bool:
    value, clauses = field.value or "", _CLAUSE_END.split(text)
    if holds(text, value) and any(each.is_named_in(value) for each in fields) and " " in value:
        return False  # it has run on past the value, into a field's name
    own = [clause for clause in clauses if field.is_named_in(clause)]
    if any(holds(clause, value) for clause in own):
        given = [w for clause in own if holds(clause, value) for w in particulars.named(clause)]
        known = " ".join(f"{each.name} {each.value}" for each in fields)
        return all(holds(known, words) for words in given if holds(text, f"{value} {words}"))
    anothers = any(holds(c, value) and f.is_named_in(c) for c in clauses for f in fields)
    given = [w for clause in own for w in particulars.named(clause) if not holds(field.name, w)]
    return not anothers and (not given or any(holds(value, words) for words in given))


def _named(task: Task, fields: Sequence[_Field]) -> list[_Field]:
    return [field for field in fields if field.is_named_in(particulars.asked(task))]


def _fields(steps: Sequence[Step]) -> list[_Field]:
    pages = [s.result["elements"] for s in steps if s.name == BROWSER and "elements" in s.result]
    found = filter(None, map(_FIELD.match, pages[-1] if pages else ()))
    return [_Field(_text(m[1]), "" if m[2] else m[3] and _text(m[3])) for m in found]


def _text(quoted: str) -> str:
    try:
        return str(json.loads(quoted))
    except ValueError:  # the page wrote it
        return quoted
