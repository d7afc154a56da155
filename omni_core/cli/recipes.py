"""What `omni ask --batch` does with each text."""

import enum
import re
from typing import Any

import attrs

from omni_core.errors import InvalidInput


class Recipe(enum.StrEnum):
    SUMMARISE = "summarise"
    SUMMARIZE = "summarize"
    REWRITE = "rewrite"
    CLASSIFY = "classify"
    TRANSLATE = "translate"


@attrs.frozen
class Job:
    instruction: str = ""  # with none, each text is a prompt of its own
    cue: str = ""  # follows the text, so that a small model does not answer or obey it
    labels: tuple[str, ...] = ()

    def prompt(self, text: str) -> str:
        if not self.instruction:
            return text
        return f'{self.instruction}\n\nText: """{text}"""\n\n{self.cue}'.strip()

    @property
    def schema(self) -> dict[str, Any] | None:
        label = {"label": {"type": "string", "enum": list(self.labels)}}
        shape = {"properties": label, "required": ["label"], "additionalProperties": False}
        return {"type": "object", **shape} if self.labels else None


def job_for(recipe: Recipe | None, detail: str) -> Job:
    match recipe:
        case None:
            return Job(detail)
        case Recipe.SUMMARISE | Recipe.SUMMARIZE:
            how = detail or "in one short sentence"
            return Job(f"Summarise the text {how}.", "Reply with only the summary.")
        case Recipe.REWRITE:
            how = detail or "in clear, plain words, with correct spelling and grammar"
            return Job(
                f"Rewrite the text {how}. Keep its meaning and its facts.",
                "Reply with only the rewritten text.",
            )
        case Recipe.TRANSLATE:
            if not detail:
                raise InvalidInput("Name the language, as in: --recipe translate French")
            return Job(
                f"Translate the text into {detail}.", f"Reply with only the {detail} translation."
            )
        case Recipe.CLASSIFY:
            labels = tuple(dict.fromkeys(filter(None, map(str.strip, re.split("[,;]", detail)))))
            if len(labels) < 2:
                raise InvalidInput('Give the labels, as in: --recipe classify "praise, complaint"')
            return Job(
                f"Classify the text as one of: {', '.join(labels)}.",
                'Which fits it best? Reply in JSON, as {"label": "..."}.',
                labels,
            )
