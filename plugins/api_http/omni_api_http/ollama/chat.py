"""The views of /api/chat, /api/chat/stream and /api/generate."""

from collections.abc import Callable

from omni_api_http import prompts, wire
from omni_api_http.answers import Answer
from omni_api_http.engines import Engines
from omni_api_http.ollama import portal, replies
from omni_api_http.ollama.events import AdapterEvents
from omni_api_http.ollama.job import Job
from omni_api_http.ollama.shapes import Asked, ChatMessage, OllamaChat, OllamaGenerate
from omni_api_http.streams import LINES, json_stream
from omni_api_http.wire import Json
from omni_core.contracts import Confirmation, TextDelta, ThinkingDelta, ToolCall, TurnEvent
from omni_core.errors import InvalidInput
from omni_core.tasks import until


async def chat(engines: Engines, body: OllamaChat) -> Json | None:
    """Chat, transcribe, describe or synthesize. Streams in Ollama's form unless stream is false."""
    return await _answer(engines, body, lambda response: response)


async def generate(engines: Engines, body: OllamaGenerate) -> Json | None:
    """Answer one prompt, through the model's chat template."""
    prompts.refuse(raw=body.raw, suffix=body.suffix, template=body.template, context=body.context)
    messages = [ChatMessage("system", body.system)] if body.system else []
    messages.append(ChatMessage("user", body.prompt, images=body.images))
    shared = {name: getattr(body, name) for name in Asked.__struct_fields__}
    asked = OllamaChat(**shared, messages=messages if body.prompt or body.images else None)
    return await _answer(engines, asked, _as_generated)


async def chat_events(engines: Engines, body: OllamaChat) -> None:
    """The adapter's stream: stages, text, and speech while the text is still being written."""
    if body.stream is False:
        raise InvalidInput("This route streams. Use /api/chat with stream set to false.")
    job = await Job.read(engines, body, streamed=True)
    async with json_stream(LINES, on_error={"type": "error"}) as send:
        answer = Answer(events := AdapterEvents(job, send))
        confirmer = portal.StreamConfirmer(events.confirmation)
        await until(events.keep_alive, lambda: job.run(engines, answer, confirmer))
        await events.finish(await _response(engines, body, job, answer, streamed=True))


async def _answer(
    engines: Engines, body: OllamaChat, reshape: Callable[[Json], Json]
) -> Json | None:
    if not (body.messages or body.omni):  # how Ollama's clients ask for a model to be loaded
        empty = {"done_reason": "load", "message": {"role": "assistant", "content": ""}}
        return reshape(replies.heading(body.model, done=True) | empty)
    job = await Job.read(engines, body, streamed=False)
    if body.stream is False:
        await job.run(engines, answer := Answer())
        return reshape(await _response(engines, body, job, answer, streamed=False))

    async def tell(event: TurnEvent) -> None:
        message: Json = {"role": "assistant", "content": ""}
        if isinstance(event, TextDelta | ThinkingDelta):
            message |= replies.delta(event)
        elif isinstance(event, ToolCall):
            message["tool_calls"] = [replies.tool_call(event, len(answer.calls) - 1)]
        else:
            return
        await send(reshape(replies.heading(body.model, done=False) | {"message": message}))

    async def ask(request: Confirmation) -> None:
        chunk = {"message": {"role": "assistant", "content": ""}, "confirmation": request}
        await send(replies.heading(body.model, done=False) | chunk)

    async with json_stream(LINES) as send:
        await job.run(engines, answer := Answer(tell), portal.StreamConfirmer(ask))
        response = await _response(engines, body, job, answer, streamed=True)
        for streamed_already in ("thinking", "tool_calls"):
            response["message"].pop(streamed_already, None)
        response["message"]["content"], response["adapter"]["audio_streamed"] = "", False
        await send(reshape(response))
    return None


async def _response(
    engines: Engines, body: OllamaChat, job: Job, answer: Answer, *, streamed: bool
) -> Json:
    return replies.ending(body.model, answer) | {
        "message": await replies.message(answer),
        "adapter": replies.adapter(engines, job, answer, streamed=streamed),
        **({"portal": portal.summary(body, answer)} if job.turn.tools else {}),
    }


def _as_generated(response: Json) -> Json:
    message = response.pop("message")
    response.pop("adapter", None)
    said = {"response": message["content"], "thinking": message.get("thinking")}
    return response | wire.present(said)
