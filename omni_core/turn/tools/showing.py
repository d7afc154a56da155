"""A tool's schema as a model is shown it."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from omni_core.contracts import Tool, ToolSpec

Schema = Mapping[str, Any]

_NUMBER = re.compile(r"(?<![\w/.-])\d")
_CHECKED_BY_GATE = ("minimum", "maximum", "minLength", "maxLength", "default")


def shown(tool: Tool, wanted: Callable[[str, Schema], bool] | None, *, reading: bool) -> ToolSpec:
    """With `wanted`, it lacks what would cost a small model time or tempt it into a mistake.

    If the model may be only `reading`, the choices that would change something are left out.
    """
    if not tool.lenient:  # someone else's schema, whose parts may depend on one another
        return ToolSpec(tool.name, tool.description, tool.parameters)
    required = list(tool.parameters.get("required", ()))
    key, reads = (reading and reading_choices(tool)) or (None, [])
    required += [key] if key and key not in required else []
    properties = {
        name: {k: v for k, v in schema.items() if not (wanted and k in _CHECKED_BY_GATE)}
        for name, schema in tool.parameters["properties"].items()
        if not wanted or name in required or wanted(name, schema)
    }
    if key:
        properties[key] = {"type": properties[key]["type"], "enum": reads}
    parameters = {"type": "object", "properties": properties, "required": required}
    return ToolSpec(tool.name, tool.description, parameters)


def called_for(request: str, name: str, schema: Schema) -> bool:
    """An id, or a parameter with a useful default, is left out unless the request touches on it."""
    if schema.get("default", "") == "" and not name.endswith(("_id", "_sha256")):
        return True
    if schema.get("type") in ("integer", "number"):
        return bool(_NUMBER.search(request))
    words = [name.split("_")[-1], *(str(value).split("_")[-1] for value in schema.get("enum", ()))]
    return not set(words).isdisjoint(re.findall(r"\w+", request.lower()))


def reading_choices(tool: Tool) -> tuple[str, list[Any]] | None:
    """The parameter that decides the tool's effect, and those of its values that only read."""
    if not (tool.lenient and callable(effect := tool.traits.effect)):
        return None
    properties = tool.parameters["properties"]
    defaults = {key: schema.get("default") for key, schema in properties.items()}
    for key, schema in properties.items():
        with suppress(Exception):  # it may need other arguments; the gate has the last word
            values = [v for v in schema["enum"] if effect(defaults | {key: v}) == "read"]
            if 0 < len(values) < len(schema["enum"]):
                return key, values
    return None
