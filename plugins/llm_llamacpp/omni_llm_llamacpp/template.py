"""A model's chat template, run in a sandbox because it came with the weights."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NoReturn

import attrs
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from omni_core.contracts import Message, Prompt, ToolCall, ToolSpec
from omni_core.errors import InvalidInput, ModelError
from omni_core.thinking import END_THINK, THINK
from omni_llm_llamacpp.tools import NATIVE, TAUGHT, Notation
from omni_llm_llamacpp.tools.lesson import teach

_PROBE_TOOL = ToolSpec("probe", "", {"type": "object", "properties": {"a": {"type": "string"}}})
_PROBE_CALL = ToolCall("probe0001", "probe", {"a": "b"})


class ChatTemplate:
    def __init__(self, source: str, bos: str = "", eos: str = "", switch: bool = True) -> None:
        self._switch = switch
        self.source = source
        self.thinks = THINK in source
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = _to_json
        jinja.globals.update(
            bos_token=bos,
            eos_token=eos,
            raise_exception=_refuse,
            strftime_now=lambda pattern: datetime.now().strftime(pattern),
        )
        try:
            # The generation tag only marks text for training.
            self._jinja = jinja.from_string(re.sub(r"{%-?\s*(end)?generation\s*-?%}", "", source))
        except TemplateError as error:
            raise ModelError(
                f"The chat template is not valid Jinja ({error}). Set chat_template to another."
            ) from None
        # What a template can do is found out by trying it.
        asked, late = Message("user", "question"), Message("system", "late probe")
        self._late_system = late.content in self._try(asked, Message("assistant", "a"), late, asked)
        called = self._try(asked, Message("assistant", tool_calls=(_PROBE_CALL,)))
        self.notation = next((n for n in NATIVE if _shows_probe(called, n)), TAUGHT)
        self._parallel = bool(self._try(asked, Message("assistant", tool_calls=(_PROBE_CALL,) * 2)))

    def render(self, prompt: Prompt) -> str:
        """The prompt as text, up to where the reply begins."""
        messages, tools = list(prompt.messages), prompt.tools
        if self.notation is TAUGHT:
            messages, tools = teach(messages, [_listing(tool) for tool in tools]), ()
        elif not self._parallel:
            messages = list(_one_call_each(messages))
        if not self._late_system:
            messages[1:] = (
                attrs.evolve(m, role="user") if m.role == "system" else m for m in messages[1:]
            )
        text = self._render(messages, tools, prompt.think)
        # A grammar has to know whether the reply begins with thinking, so the model is not asked.
        held = prompt.tools or prompt.json_schema is not None
        if held and prompt.think and self.thinks and not text.rstrip().endswith((THINK, END_THINK)):
            text += THINK + "\n"
        return text

    def _render(self, messages: Sequence[Message], tools: Sequence[ToolSpec], think: bool) -> str:
        try:
            return self._jinja.render(
                messages=[_entry(message) for message in messages],
                tools=[_listing(tool) for tool in tools] or None,
                add_generation_prompt=True,
                **({"enable_thinking": think} if think or self._switch else {}),
            )
        except (TemplateError, TypeError, ValueError, LookupError, ArithmeticError) as error:
            raise InvalidInput(f"The model's chat template refused the messages: {error}") from None

    def _try(self, *messages: Message) -> str:
        try:
            return self._render(messages, [_PROBE_TOOL], think=False)
        except InvalidInput:
            return ""


def _shows_probe(text: str, notation: Notation) -> bool:
    _, opener, rest = text.rpartition(notation.openers[0])
    calls = notation.read(opener + rest, [_PROBE_TOOL]) if opener else ()
    return (_PROBE_CALL.name, _PROBE_CALL.arguments) in calls


def _one_call_each(messages: Sequence[Message]) -> Iterator[Message]:
    """Parallel calls as a series, each followed by its result."""
    waiting: list[ToolCall] = []
    for message in messages:
        if message.role == "tool" and waiting:
            call = next((call for call in waiting if call.id == message.tool_call_id), waiting[0])
            waiting.remove(call)
            yield Message("assistant", tool_calls=(call,))
        elif len(message.tool_calls) > 1:
            waiting = list(message.tool_calls)
            continue
        yield message


def _entry(message: Message) -> dict[str, Any]:
    entry: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_call_id:
        entry["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        entry["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.tool_calls
        ]
    return entry


def _listing(tool: ToolSpec) -> dict[str, Any]:
    return {"type": "function", "function": attrs.asdict(tool, recurse=False)}


def _to_json(value: Any, **options: Any) -> str:
    """Jinja's own filter escapes for HTML and sorts keys, which is not what models saw."""
    options["ensure_ascii"] = False
    return json.dumps(value, **options)


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)
