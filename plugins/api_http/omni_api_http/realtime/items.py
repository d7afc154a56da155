"""A call's history as Realtime items, and a client's items as history."""

from typing import Any

import anyio.to_thread

from omni_api_http import tools, wire
from omni_api_http.attachments import Attachments
from omni_api_http.engines import Engines
from omni_api_http.realtime.client_events import (
    MAX_ITEMS,
    CallItem,
    Item,
    OutputItem,
    Part,
    Reference,
)
from omni_api_http.realtime.config import Format
from omni_api_http.wire import Json
from omni_core.contracts import Audio, Hints, Image, Message, ToolCall
from omni_core.errors import InvalidInput, TooLarge
from omni_core.turn import Conversation, Entry, check_sight, new_id

MAX_HISTORY_BYTES = 32 << 20


def _item(id: str, kind: str, status: str, **fields: Any) -> Json:
    return {"id": id, "object": "realtime.item", "type": kind, "status": status, **fields}


def message_item(id: str, role: str, parts: list[Json], status: str = "completed") -> Json:
    return _item(id, "message", status, role=role, content=parts)


def call_item(call: ToolCall, id: str | None = None) -> Json:
    named = {"call_id": call.id, "name": call.name, "arguments": wire.text(call.arguments)}
    return _item(id or f"item_{call.id}", "function_call", "completed", **named)


def entry_item(entry: Entry) -> Json:
    message = entry.message
    if message.role == "tool":
        result = {"call_id": message.tool_call_id, "output": message.content}
        return _item(entry.id, "function_call_output", "completed", **result)
    if message.tool_calls and not message.content:
        return call_item(message.tool_calls[0], entry.id)
    kind = "output_text" if message.role == "assistant" else "input_text"
    return message_item(entry.id, message.role, [{"type": kind, "text": message.content}])


def find(conversation: Conversation, id: str) -> Entry:
    """A reply's function calls are items of their own, but share its entry."""
    for entry in conversation.entries:
        if id == entry.id or any(id == f"item_{call.id}" for call in entry.message.tool_calls):
            return entry
    raise InvalidInput("No item has that id. It may have been trimmed from the history.")


def retrieve(conversation: Conversation, id: str) -> Json:
    entry = find(conversation, id)
    calls = (call_item(call) for call in entry.message.tool_calls)
    return next((item for item in calls if item["id"] == id), None) or entry_item(entry)


def insert(conversation: Conversation, entry: Entry, after: str | None) -> str | None:
    """Returns the id of the item before it."""
    entries = conversation.entries
    if conversation.find(entry.id):
        raise InvalidInput("An item already has that id.")
    answered = entry.message.tool_call_id
    if answered and all(c.id != answered for m in conversation.messages for c in m.tool_calls):
        raise InvalidInput("No function call in the conversation has that call_id.")
    size = sum(_size(each.message) for each in (*entries, entry))
    if len(entries) >= MAX_ITEMS or size > MAX_HISTORY_BYTES:
        raise TooLarge("The conversation is full. Delete some items.")
    at = len(entries)
    if after:
        at = 0 if after == "root" else entries.index(find(conversation, after)) + 1
    entries.insert(at, entry)
    return entries[at - 1].id if at else None


async def to_messages(
    given: list[Item | Reference], conversation: Conversation, format: Format, engines: Engines
) -> tuple[Message, ...]:
    messages = [
        find(conversation, item.id).message
        if isinstance(item, Reference)
        else await to_message(item, format, engines)
        for item in given
    ]
    if sum(map(_size, messages)) > MAX_HISTORY_BYTES:
        raise TooLarge("The response's input is too large. Give it fewer items.")
    return tuple(messages)


async def to_message(item: Item, format: Format, engines: Engines) -> Message:
    if isinstance(item, OutputItem):
        return Message("tool", item.output, tool_call_id=item.call_id)
    if isinstance(item, CallItem):
        call = ToolCall(item.call_id or new_id("call"), item.name, tools.arguments(item.arguments))
        return Message("assistant", tool_calls=(call,))
    pictures = []
    for part in item.content:
        if part.type == "input_image":
            check_sight(engines.card)
            pictures.append(await Attachments().image(part.image_url or ""))
    texts = [await _words(part, format, engines) for part in item.content]
    return Message(item.role, "\n".join(filter(None, texts)), tuple(pictures))


async def _words(part: Part, format: Format, engines: Engines) -> str:
    if not part.audio:
        return part.text or part.transcript or ""
    samples = await anyio.to_thread.run_sync(format.decode, part.audio)
    return (await engines.recordings.transcript(Audio(samples, format.hertz), Hints())).text


def _size(message: Message) -> int:
    pictures = sum(len(each.data) for each in message.media if isinstance(each, Image))
    return pictures + len(message.content) + len(str(message.tool_calls))
