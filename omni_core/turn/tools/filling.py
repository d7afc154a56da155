"""Filling in a call by showing the model the few examples that are most like the request.

That is half the tokens of a schema and its instructions, and a small model copies a pattern better
than it follows a description. What the examples always quote is held to the user's own words.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import Any

import attrs

from omni_core.contracts import (
    Example,
    Finish,
    Language,
    Message,
    Prompt,
    Sampling,
    TextDelta,
    Tool,
    ToolCall,
)
from omni_core.turn.tools import quoting
from omni_core.turn.tools.classifier import Scores
from omni_core.turn.tools.router import MAX_CHARS, examples_of
from omni_core.turn.tools.showing import reading_choices

SHOWN = 3  # examples, or two for each use if the model is to choose among several
MOST_USES = 3
RIVAL = 0.5  # the share of a tool's best choice's score at which the model may pick another
CALL_TOKENS = 1024  # a limit on replies is for words, and must not cut a call short
SYSTEM = "Turn each request into JSON."
TOOL = "tool"


@attrs.frozen
class _Use:
    tool: Tool
    choice: Mapping[str, str]
    examples: Sequence[Example]  # the most like the request first

    @property
    def keys(self) -> list[str]:
        given = {key for example in self.examples for key in example.arguments}
        return [key for key in self.tool.parameters.get("properties", ()) if key in given]


async def fill(
    language: Language,
    request: str,
    tools: Sequence[Tool],
    scores: Scores,
    conversation: str = "tools/fill",
    *,
    reading: bool = False,
    count: Callable[[Finish], None] = lambda _: None,
) -> ToolCall | None:
    """A call of one of `tools`. None leaves it to their schemas, as for want of examples."""
    found = [_uses(tool, scores, reading) for tool in tools]
    if not (found and all(found)) or len(request) > MAX_CHARS:
        return None
    uses = [*(each[0] for each in found), *found[0][1:]][:MOST_USES]
    if len(uses) == 1 and (plain := _without_model(request, uses[0])) is not None:
        return ToolCall("", uses[0].tool.name, {**uses[0].choice, **plain})
    tags = [
        ({TOOL: use.tool.name} if len(tools) > 1 else {})
        | dict(use.choice if len(uses) > 1 else {})
        for use in uses
    ]
    text, prompt = "", attrs.evolve(_prompt(request, uses, tags), conversation=conversation)
    async with aclosing(language.generate(prompt)) as deltas:
        async for delta in deltas:
            if isinstance(delta, TextDelta):
                text += delta.text
            elif isinstance(delta, Finish):
                count(delta)
    with suppress(ValueError, RecursionError):  # a remote model may not hold to the schema
        if isinstance(written := json.loads(text), dict):
            for use, tag in zip(uses, tags, strict=True):
                if all(written.get(key) == value for key, value in tag.items()):
                    given = {key: written[key] for key in use.keys if key in written}
                    given = {k: v.strip() if isinstance(v, str) else v for k, v in given.items()}
                    return ToolCall("", use.tool.name, {**use.choice, **given})
    return None


def _uses(tool: Tool, scores: Scores, reading: bool) -> list[_Use]:
    """Its likely uses, best first."""
    worked = any(isinstance(each, Example) for each in tool.traits.examples)
    if tool.parameters.get("properties") and not worked:
        return []
    alike = zip(scores.likeness[tool.name], examples_of(tool), strict=True)
    examples = [example for _, example in sorted(alike, key=lambda pair: -pair[0])]
    choices = {e.choice: scores.uses[tool.name, e.choice] for e in examples} or {(): 1.0}
    if reading and callable(tool.traits.effect):
        key, reads = reading_choices(tool) or ("", [])
        choices = {each: s for each, s in choices.items() if dict(each).get(key) in reads}
    best = sorted(choices, key=lambda each: -choices[each])
    likely = best[:1] + [each for each in best[1:] if choices[each] >= RIVAL * choices[best[0]]]
    return [_Use(tool, dict(each), [e for e in examples if e.choice == each]) for each in likely]


def _without_model(request: str, use: _Use) -> Mapping[str, str] | None:
    if not use.keys:
        return {}
    copied = quoting.copied(request, use.examples)
    quoted = copied and all("pattern" in _values(request, use, key) for key in copied)
    return copied if quoted or copied == {} else None


def _prompt(request: str, uses: Sequence[_Use], tags: Sequence[Mapping[str, str]]) -> Prompt:
    messages = [Message("system", SYSTEM)]
    count = SHOWN if len(uses) == 1 else 2
    for rank in reversed(range(count)):
        for use, tag in reversed([*zip(uses, tags, strict=True)]):
            for example in sorted(use.examples[:count], key=_quotes_nothing)[rank : rank + 1]:
                given = {k: _typed(use, k, example) for k in use.keys if k in example.arguments}
                answer = json.dumps({**tag, **given}, ensure_ascii=False)
                messages += [Message("user", example.said), Message("assistant", answer)]
    shapes = [_shape(request, use, tag) for use, tag in zip(uses, tags, strict=True)]
    return Prompt(
        (*messages, Message("user", request)),
        Sampling(CALL_TOKENS, temperature=0),
        json_schema=shapes[0] if len(shapes) == 1 else {"anyOf": shapes},
    )


def _quotes_nothing(example: Example) -> bool:
    """Shown last, such an example leads a small model to leave out what the request does say."""
    return not any(quoting.is_quoted(value, example.said) for value in example.arguments.values())


def _typed(use: _Use, key: str, example: Example) -> Any:
    value = example.arguments[key]
    is_text = use.tool.parameters["properties"][key].get("type") == "string"
    return json.loads(value) if isinstance(value, str) and not is_text else value


def _shape(request: str, use: _Use, tag: Mapping[str, str]) -> dict[str, Any]:
    always = [key for key in use.keys if all(key in each.arguments for each in use.examples)]
    properties = {key: {"const": value} for key, value in tag.items()}
    return {
        "type": "object",
        "properties": properties | {key: _values(request, use, key) for key in use.keys},
        "required": [*tag, *always],
        "additionalProperties": False,
    }


def _values(request: str, use: _Use, key: str) -> dict[str, Any]:
    """The request's words in their order, or a value that recurs in examples that do not say it."""
    schema = use.tool.parameters["properties"][key]
    if schema.get("type") != "string" or "enum" in schema:
        return dict(schema)
    given = [(each.arguments[key], each.said) for each in use.examples if key in each.arguments]
    unsaid = Counter(value for value, said in given if not quoting.is_quoted(value, said))
    if 1 in unsaid.values():
        return {"type": "string"}
    return {"type": "string", "pattern": quoting.pattern(request, [*unsaid])}
