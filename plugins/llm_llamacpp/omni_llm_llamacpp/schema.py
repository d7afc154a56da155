"""JSON Schemas as grammar rules."""

import json
from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]

_OPTIONS = {
    "whitespace_flexible": False,  # or a small model may write white space until the context ends
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    "lenient": True,  # keywords that no grammar can express, such as uniqueItems, are passed over
}
_COMBINING = {"anyOf", "oneOf", "$ref"}


def rule(schema: Schema) -> str:
    """The right-hand side of a grammar rule that matches only what the schema allows."""
    merges = '"allOf": ' in json.dumps(schema)  # closed objects cannot be merged
    return "%json " + json.dumps(
        {**(schema if merges else _closed(schema)), "x-guidance": _OPTIONS}
    )


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _closed(schema: Any) -> Any:
    """An object that lists its properties gets no others: a small model would invent them."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    closed, listed = dict(schema), schema.get("properties")
    if isinstance(listed, Mapping):
        if schema.keys() & _COMBINING:
            return schema
        required = schema.get("required", [])
        if listed and isinstance(required, list) and set(map(str, required)) <= listed.keys():
            closed.setdefault("additionalProperties", False)
    for key, value in schema.items():
        if key in ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf"):
            closed[key] = _closed(value)
        elif key in ("properties", "$defs", "definitions") and isinstance(value, Mapping):
            closed[key] = {name: _closed(item) for name, item in value.items()}
    return closed
