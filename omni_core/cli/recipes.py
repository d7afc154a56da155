"""What `omni ask --batch` does with each text."""

import enum
import json
import re
from typing import Any

import attrs

from omni_core.errors import EngineError, InvalidInput


class Recipe(enum.StrEnum):
    SUMMARISE = "summarise"
    SUMMARIZE = "summarize"
    REWRITE = "rewrite"
    CLASSIFY = "classify"
    TRANSLATE = "translate"


@attrs.frozen
class Job:
    instruction: str = ""  # with none, each text is a prompt of its own
    field: str = ""  # the reply is asked for as this key of JSON, which leaves no room for chatter
    labels: tuple[str, ...] = ()

    def prompt(self, text: str) -> str:
        if not self.instruction:
            return text
        asked = f"{self.instruction}\n\n<text>{text}</text>"
        return f"{asked}\n\nReply in JSON, with the key {self.field}." if self.field else asked

    @property
    def schema(self) -> dict[str, Any] | None:
        value = {"type": "string", **({"enum": list(self.labels)} if self.labels else {})}
        shape = {"properties": {self.field: value}, "required": [self.field]}
        return {"type": "object", **shape, "additionalProperties": False} if self.field else None

    def result(self, reply: str, cut_short: bool) -> str:
        if not self.field:
            return reply.strip()
        try:
            value = json.loads(reply)[self.field]
        except (ValueError, KeyError, TypeError):
            value = None
        if not isinstance(value, str) or (self.labels and value not in self.labels):
            wanted = "one of the labels" if self.labels else "in the form that was asked for"
            problem = "cut short at its limit of tokens" if cut_short else f"not {wanted}"
            raise EngineError(f"The reply was {problem}.")
        return value.strip()


def job_for(recipe: Recipe | None, detail: str) -> Job:
    match recipe:
        case None:
            return Job(detail)
        case Recipe.SUMMARISE | Recipe.SUMMARIZE:
            return Job(f"Summarise the text {detail or 'in one short sentence'}.", "summary")
        case Recipe.REWRITE:
            how = detail or "in clear, plain words, with correct spelling and grammar"
            return Job(f"Rewrite the text {how}. Keep its meaning and its facts.", "rewritten_text")
        case Recipe.TRANSLATE:
            if not detail:
                raise InvalidInput("Name the language, as in: --recipe translate French")
            key = "_".join([*re.findall(r"\w+", detail.lower()), "translation"])
            return Job(f"Translate the text into {detail}.", key)
        case Recipe.CLASSIFY:
            labels = tuple(dict.fromkeys(filter(None, map(str.strip, re.split("[,;]", detail)))))
            if len(labels) < 2:
                raise InvalidInput('Give the labels, as in: --recipe classify "praise, complaint"')
            return Job(f"Classify the text as one of: {', '.join(labels)}.", "label", labels)
