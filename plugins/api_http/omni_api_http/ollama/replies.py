"""An answer as Ollama's response object, with the adapter's audio and `adapter` block."""

from collections.abc import Sequence
from datetime import UTC, datetime

import anyio

from omni_api_http import wire
from omni_api_http.answers import SKIPPED, Answer
from omni_api_http.connections import exchange
from omni_api_http.engines import Engines
from omni_api_http.failures import ADAPTER_SCHEMA
from omni_api_http.ollama.job import Job
from omni_api_http.wire import Json
from omni_core.contracts import (
    SPEAKING_RATE,
    Audio,
    Document,
    Image,
    Media,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    Video,
)

PCM = {
    "codec": "pcm_s16le",
    "sample_rate_hz": SPEAKING_RATE,
    "channels": 1,
    "sample_width_bits": 16,
}


def heading(model: str, *, done: bool) -> Json:
    return {"model": model, "created_at": datetime.now(UTC), "done": done}


def delta(event: TextDelta | ThinkingDelta) -> Json:
    return {
        "role": "assistant",
        "content" if isinstance(event, TextDelta) else "thinking": event.text,
    }


def tool_call(call: ToolCall, index: int) -> Json:
    function = {"index": index, "name": call.name, "arguments": call.arguments}
    return {"id": call.id, "function": function}


def ending(model: str, answer: Answer) -> Json:
    timings, usage = answer.done.timings, answer.done.usage
    first, last = timings.get("first_token", 0), timings.get("last_token", 0)
    return heading(model, done=True) | {
        "done_reason": "length" if answer.done.reason == "length" else "stop",
        "total_duration": round((anyio.current_time() - exchange().began) * 1e9),
        "load_duration": 0,
        "prompt_eval_count": usage.prompt_tokens,
        "prompt_eval_duration": round(max(0, first - timings.get("heard", 0)) * 1e9),
        "eval_count": usage.reply_tokens,
        "eval_duration": round((last - first) * 1e9),
    }


async def message(answer: Answer) -> Json:
    said: Json = {"role": "assistant", "content": answer.text}
    if answer.thinking:
        said["thinking"] = answer.thinking
    if answer.untrusted:
        said["untrusted"] = True
    if answer.calls:
        said["tool_calls"] = [tool_call(call, n) for n, call in enumerate(answer.calls)]
    if frames := len(answer.pcm) // 2:
        data = await answer.audio_file("wav")
        said["audio"] = PCM | {
            "type": "audio",
            "mime_type": "audio/wav",
            "encoding": "base64",
            "container": "wav",
            "frames": frames,
            "duration_ms": round(frames * 1000 / SPEAKING_RATE),
            "decoded_bytes": len(data),
            "data": data,
            "transcript": answer.text,
        }
    return said


def adapter(engines: Engines, job: Job, answer: Answer, *, streamed: bool) -> Json:
    voice, spoke = job.turn.voice, bool(answer.pcm)
    wrote = job.writes and answer.done.reason not in SKIPPED
    stages = {"comprehension": job.has_media, "language": wrote, "tts": spoke}
    sent = [each for message in job.turn.prompt.messages for each in message.media]
    current = _modalities(job.newest.media)
    sees = "image" in current or "video" in current
    typed = any(message.content for message in job.turn.prompt.messages)
    block = {
        "schema": ADAPTER_SCHEMA,
        "task": job.task,
        "route": [stage for stage, ran in stages.items() if ran],
        "input_modalities": ["text"] * typed + _modalities(sent),
        "speech_synthesized": spoke,
        "text_streamed": streamed and wrote,
        "audio_streamed": streamed and spoke,
        "evidence_provenance": {
            "current_media_modalities": current,
            "current_visual_input": sees,
            "tool_data_is_visual_input": False,
            "prior_dialogue_is_current_observation": False,
        },
        "observation": answer.text if job.task == "describe" else answer.heard,
        "input_transcript": answer.heard,
        "audio_observation": answer.sound,
        "visual_observation": answer.text if job.task == "describe" and sees else answer.sight,
        "language_backend_model": engines.card.name if wrote else None,
    }
    if voice and spoke:
        cloned = "reference_prompt" if voice.reference_text else "speaker_embedding"
        block["voice_conditioning"] = cloned if voice.reference else "unconditioned"
        block["tts_blocks"], block["speech_locale"] = answer.phrases, voice.language
    elif voice:
        silent = "unresolved_tool_calls" if answer.calls else "empty_assistant_response"
        block["tts_skipped_reason"] = SKIPPED.get(answer.done.reason, silent)
    if job.turn.overheard and answer.heard:
        block["speech_addressee"] = "other" if answer.done.reason == "overheard" else "self"
    return wire.present(block)


def _modalities(media: Sequence[Media]) -> list[str]:
    kinds = (kind for kind in (Audio, Image, Video, Document) if kind in map(type, media))
    return [kind.__name__.lower() for kind in kinds]
