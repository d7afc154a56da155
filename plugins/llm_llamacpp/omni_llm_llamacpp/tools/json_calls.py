"""Notations in which a call is a JSON object."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from omni_core.contracts import ToolSpec
from omni_llm_llamacpp.schema import Schema, literal, rule
from omni_llm_llamacpp.tools.notation import CLOSE, OPEN, Call, Notation

_DECODER = json.JSONDecoder()
_PROSE = ("type", "title", "description", "$schema")


class _Json(Notation):
    arguments_key = "arguments"

    def read(self, text: str, tools: Sequence[ToolSpec]) -> Iterator[Call]:
        end = 0
        with suppress(ValueError, RecursionError):  # no more calls, or one that was cut short
            while True:
                call, end = _DECODER.raw_decode(text, text.index("{", end))
                match call.get("name"), call.get(self.arguments_key):
                    case str(name), dict(arguments):
                        yield name, arguments

    def _rules(self, tools: Sequence[ToolSpec]) -> list[str]:
        """Defines `call`, and `named`, which is a call from its name on."""
        key = literal(f', "{self.arguments_key}": ')
        choices = (
            f"{literal(' ' + literal(tool.name))} {key} arguments_{n}"
            for n, tool in enumerate(tools)
        )
        return [
            r'call: "{\"name\":" named',
            f'named: ({" | ".join(choices)}) "}}"',
            *(f"arguments_{n}: {rule(_arguments(tool))}" for n, tool in enumerate(tools)),
        ]


class TaggedJson(_Json):
    """Qwen 2.5 and 3, and Hermes: each call is in tags of its own."""

    def rules(self, tools: Sequence[ToolSpec], parallel: bool) -> list[str]:
        more = f' (GAP? "{OPEN}" tagged)*' if parallel else ""
        return [f"calls: tagged{more}", rf'tagged: "\n" call "\n{CLOSE}"', *self._rules(tools)]


class JsonList(_Json):
    """SmolLM2: one pair of tags holds a list of calls."""

    def rules(self, tools: Sequence[ToolSpec], parallel: bool) -> list[str]:
        more = ' (", " call)*' if parallel else ""
        return [f'calls: "[" call{more} "]{CLOSE}"', *self._rules(tools)]

    def write(self, calls: Sequence[Call]) -> str:
        listed = [{"name": name, "arguments": arguments} for name, arguments in calls]
        return OPEN + json.dumps(listed, ensure_ascii=False) + CLOSE


class BareJson(_Json):
    """Llama 3: the whole reply is the call."""

    openers = ('{"name":', '{"type": "function", "name":')
    follows_text = False
    arguments_key = "parameters"

    def rules(self, tools: Sequence[ToolSpec], parallel: bool) -> list[str]:
        more = ' (";"? GAP? OPENER named)*' if parallel else ""
        return [f"calls: named{more}", *self._rules(tools)]


def _arguments(tool: ToolSpec) -> Schema:
    """Always an object, and an empty one for a tool that describes no parameters."""
    bare = not any(value for key, value in tool.parameters.items() if key not in _PROSE)
    return {**tool.parameters, "type": "object"} | ({"additionalProperties": False} if bare else {})
