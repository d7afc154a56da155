"""The notation of Qwen3.5 and Qwen3-Coder: a tag for each parameter, with strings left bare."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from omni_core.contracts import ToolSpec
from omni_core.errors import InvalidInput, TooLarge
from omni_llm_llamacpp.schema import Schema, literal, rule
from omni_llm_llamacpp.tools.notation import CLOSE, OPEN, Call, Notation

_FUNCTION = re.compile(rf"\s*{OPEN}\s*<function=([^>\n]+)>\n")
_PARAMETER = re.compile(r"<parameter=([^>\n]+)>\n(.*?)\n</parameter>\n", re.DOTALL)
_FUNCTION_END = re.compile(rf"</function>\s*{CLOSE}")
_VALUE_END = literal("\n</parameter>")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}  # as the template writes them
_MAX_DEFINITION_CHARACTERS = 1_000_000  # each parameter gets a copy of the definitions
_CHOICES = ("anyOf", "oneOf", "allOf")


class TaggedXml(Notation):
    def rules(self, tools: Sequence[ToolSpec], parallel: bool) -> list[str]:
        more = f' (GAP? "{OPEN}" tagged)*' if parallel else ""
        functions = " | ".join(f"function_{n}" for n in range(len(tools)))
        rules = [
            f"calls: tagged{more}",
            rf'tagged: "\n" ({functions}) "</function>\n{CLOSE}"',
            f"string[lazy]: /(?s:.*)/ {_VALUE_END}",
        ]
        for n, tool in enumerate(tools):
            parts = [_tag("function", tool.name)]
            required = tool.parameters.get("required")
            for m, (name, schema) in enumerate(_parameters(tool).items()):
                optional = "" if isinstance(required, list | tuple) and name in required else "?"
                parts.append(f'({_tag("parameter", name)} value_{n}_{m} "\\n"){optional}')
                rules += _value_rules(f"value_{n}_{m}", schema)
            rules.append(f"function_{n}: {' '.join(parts)}")
        return rules

    def read(self, text: str, tools: Sequence[ToolSpec]) -> Iterator[Call]:
        at = 0
        while function := _FUNCTION.match(text, at):
            schemas = next((_parameters(tool) for tool in tools if tool.name == function[1]), {})
            arguments, at = {}, function.end()
            while parameter := _PARAMETER.match(text, at):
                name, at = parameter[1], parameter.end()
                arguments[name] = _value(parameter[2], _types(schemas.get(name, {})))
            if not (end := _FUNCTION_END.match(text, at)):
                return
            yield function[1], arguments
            at = end.end()


def _tag(kind: str, name: str) -> str:
    if not re.fullmatch(r"[^>\n]+", name):
        raise InvalidInput(f"This model cannot write the {kind} name {name!r}. Rename it.")
    return literal(f"<{kind}={name}>\n")


def _parameters(tool: ToolSpec) -> dict[str, Schema]:
    """Each parameter's schema, with the definitions that it may refer to."""
    whole = tool.parameters
    shared = {key: whole[key] for key in ("$defs", "definitions") if key in whole}
    listed = whole.get("properties", {})
    if not isinstance(listed, Mapping):
        raise InvalidInput(f"The properties of the tool {tool.name} must be an object.")
    if len(listed) * len(json.dumps(shared)) > _MAX_DEFINITION_CHARACTERS:
        raise TooLarge(f"The tool {tool.name} has too many parameters and definitions.")
    return {name: shared | dict(s) if isinstance(s, Mapping) else {} for name, s in listed.items()}


def _branches(schema: Schema) -> Iterator[Schema]:
    """The alternatives that a schema allows, with references followed."""
    pending: list[Any] = [schema]
    followed = set()
    while pending:
        match pending.pop():
            case {"$ref": str(path)}:
                section, _, name = path.removeprefix("#/").partition("/")
                if path not in followed and isinstance(schema.get(section), Mapping):
                    pending.append(schema[section].get(name))
                followed.add(path)
            case dict(branch):
                groups = [branch[key] for key in _CHOICES if isinstance(branch.get(key), list)]
                if groups:
                    pending += groups[0]
                else:
                    yield branch


def _options(branch: Schema) -> list[Any] | None:
    options = [branch["const"]] if "const" in branch else branch.get("enum")
    return list(options) if isinstance(options, list | tuple) else None


def _types(schema: Schema) -> set[str]:
    types = set()
    for branch in _branches(schema):
        if (options := _options(branch)) is not None:
            types |= {_type_of(option) for option in options}
        else:
            kind = branch.get("type", ["string", "number", "boolean", "null", "object", "array"])
            types |= set(map(str, kind if isinstance(kind, list | tuple) else [kind]))
    return types


def _type_of(value: object) -> str:
    names = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
    return "null" if value is None else names.get(type(value), "object")


def _value_rules(name: str, schema: Schema) -> list[str]:
    types = _types(schema)
    if "string" not in types:
        words = ' | "True" | "False"' if "boolean" in types else ""
        return [f"{name}: ({name}_json{words}) {_VALUE_END}", f"{name}_json: {rule(schema)}"]
    words_allowed = []
    for branch in _branches(schema):
        options = [None] if branch.get("type") == "null" else _options(branch)
        if options is None:
            return [f"{name}: string"]
        words_allowed += [o if isinstance(o, str) else json.dumps(o) for o in options]
    return [f"{name}: " + " | ".join(literal(f"{word}\n</parameter>") for word in words_allowed)]


def _value(text: str, types: set[str]) -> Any:
    """A string, unless it reads as JSON of another type that the schema allows."""
    try:
        value = json.loads(_PYTHON_WORDS.get(text, text), parse_constant=str)
    except (ValueError, RecursionError):
        return text
    kind = _type_of(value)
    allowed = kind in types or (kind == "integer" and "number" in types)
    return value if "string" not in types or (allowed and kind != "string") else text
