"""The view of /v1/chat/completions."""

import time

import anyio.to_thread

from omni_api_http import wire
from omni_api_http.answers import SKIPPED, Answer
from omni_api_http.engines import Engines
from omni_api_http.openai.shapes import Completion, audio_id
from omni_api_http.streams import EVENTS, Send, json_stream
from omni_api_http.wire import Json
from omni_core.contracts import Spoken, TextDelta, ThinkingDelta, ToolCall, TurnEvent, Usage
from omni_core.media import AudioEncoder
from omni_core.turn import new_id

NEVER = 2**31 - 1  # when an audio id expires
_WHOLE = 6  # bytes: whole samples, whose base64 has no padding and so can be joined


async def completions(engines: Engines, body: Completion) -> Json | None:
    """Chat, with tools, JSON schemas, media in and speech out."""
    turn = await body.turn(engines)
    model = body.model or engines.card.name
    heading = {"id": new_id("chatcmpl"), "created": int(time.time()), "model": model}
    if body.stream:
        async with json_stream(EVENTS, last=b"[DONE]") as send:
            encoder = AudioEncoder(body.audio_format) if turn.voice else None
            chunks = _Chunks(heading, send, encoder)
            await (answer := Answer(chunks, keep_audio=False)).take(engines, turn)
            await chunks.finish(
                answer, bool(body.stream_options and body.stream_options.include_usage)
            )
        return None
    await (answer := Answer()).take(engines, turn)
    content = answer.text or (None if answer.calls else "")
    message: Json = {"role": "assistant", "content": content, "refusal": None}
    if answer.thinking:
        message["reasoning_content"] = answer.thinking
    if answer.calls:
        message["tool_calls"] = [_tool_call(call) for call in answer.calls]
    if answer.pcm:
        data = await answer.audio_file(body.audio_format)
        message["audio"] = _audio_identity(answer) | {"data": data, "transcript": answer.text}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _reason(answer)}
    usage = _usage(answer.done.usage)
    return heading | {"object": "chat.completion", "choices": [choice], "usage": usage}


class _Chunks:
    def __init__(self, heading: Json, send: Send, encoder: AudioEncoder | None) -> None:
        self._heading = heading | {"object": "chat.completion.chunk"}
        self._send = send
        self._encoder = encoder
        self._role: Json = {"role": "assistant"}  # for the first chunk only
        self._calls = 0
        self._unsent = b""

    async def __call__(self, event: TurnEvent) -> None:
        match event:
            case TextDelta(text):
                spoken = {"audio": {"transcript": text}} if self._encoder else {}
                await self._chunk({"content": text, **spoken})
            case ThinkingDelta(text):
                await self._chunk({"reasoning_content": text})
            case ToolCall():
                await self._chunk({"tool_calls": [{"index": self._calls, **_tool_call(event)}]})
                self._calls += 1
            case Spoken(samples) if self._encoder:
                data = self._unsent + await anyio.to_thread.run_sync(self._encoder.feed, samples)
                whole = len(data) - len(data) % _WHOLE
                self._unsent = data[whole:]
                await self._chunk({"audio": {"data": data[:whole]}})

    async def finish(self, answer: Answer, with_usage: bool) -> None:
        if self._encoder:
            rest = self._unsent + self._encoder.finish()
            await self._chunk({"audio": _audio_identity(answer) | {"data": rest, "transcript": ""}})
        await self._chunk({}, _reason(answer))
        if with_usage:
            await self._send(self._heading | {"choices": [], "usage": _usage(answer.done.usage)})

    async def _chunk(self, delta: Json, finish_reason: str | None = None) -> None:
        choice = {"index": 0, "delta": self._role | delta, "finish_reason": finish_reason}
        self._role = {}
        await self._send(self._heading | {"choices": [choice]})


def _tool_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": wire.text(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _audio_identity(answer: Answer) -> Json:
    return {"id": audio_id(answer.text), "expires_at": NEVER}


def _reason(answer: Answer) -> str:
    return "stop" if answer.done.reason in SKIPPED else answer.done.reason


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.reply_tokens,
        "total_tokens": usage.prompt_tokens + usage.reply_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
