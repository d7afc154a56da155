"""Putting a tool's confirmation to whoever is at the terminal."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from omni_core.cli import keyboard
from omni_core.cli.terminal import remark
from omni_core.contracts import OWNER
from omni_core.control import Controller
from omni_core.errors import InvalidInput
from omni_core.escaping import escaped


def describe(request: Mapping[str, Any]) -> str:
    """The name comes again at the end, since long arguments scroll the first line away."""
    name, who = escaped(request["name"]), request["principal"]
    asker = "" if who == OWNER.name else f" for {escaped(who)}"
    arguments = json.dumps(request["arguments"], indent=2, ensure_ascii=False).split("\n")
    lines = [f"omni wants to run {name}{asker}, with:", *(f"  {escaped(a)}" for a in arguments)]
    return "\n".join([*lines, f"{name} needs a yes. {request['reason']}"])


async def confirm(assistant: Controller, request: Mapping[str, Any]) -> None:
    """With no terminal the answer is no, so that piped text can never be taken for a yes."""
    approve = False
    if keyboard.in_foreground(2) and sys.stderr.isatty():
        remark(describe(request))
        approve = (await keyboard.reply_to("Allow it? [y/N] ")).lower() in ("y", "yes")
    else:
        remark(f"{escaped(request['name'])} needs a yes, and there is no terminal to ask on.")
    with suppress(InvalidInput):  # it has just expired, which its receipt will say
        await assistant.request("tools.answer", {"id": request["id"], "approve": approve})
