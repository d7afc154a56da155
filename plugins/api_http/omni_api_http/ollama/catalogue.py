"""What is loaded and what the protocol allows, in Ollama's and the adapter's terms."""

import hashlib
import importlib.metadata
from datetime import UTC, datetime

from omni_api_http.attachments import MAX_ITEMS
from omni_api_http.engines import Engines
from omni_api_http.failures import ADAPTER_SCHEMA
from omni_api_http.ollama.shapes import OllamaShow
from omni_api_http.wire import Json
from omni_core import media
from omni_core.contracts import Audio, Document, Image, ModelCard, Video

OLLAMA_VERSION = "0.12.0"  # whose API this follows; clients switch features on by it
NEVER = datetime(2999, 1, 1, tzinfo=UTC)


async def tags(engines: Engines) -> Json:
    """The profile's language model."""
    return {"models": [_listed(engines, card) for card in engines.cards]}


async def running(engines: Engines) -> Json:
    """The profile's language model, which stays loaded."""
    return {"models": [_listed(engines, card) | {"expires_at": NEVER} for card in engines.cards]}


async def show(engines: Engines, body: OllamaShow) -> Json:
    """The details and capabilities of the model that answers, whatever name is asked for."""
    card = engines.card
    family = card.details.get("family", "unknown")
    facts = {"general.architecture": family, f"{family}.context_length": card.context_tokens}
    return _listed(engines, card) | {"model_info": facts | {"general.basename": card.name}}


async def version(engines: Engines) -> Json:
    """The version of Ollama's API that is followed, and omni's own."""
    return {"version": OLLAMA_VERSION, "omni": importlib.metadata.version("omni-core")}


async def contract(engines: Engines) -> Json:
    """A description of the adapter protocol, with this server's limits."""
    sizes = {
        Audio: media.MAX_AUDIO_BYTES,
        Image: media.MAX_IMAGE_BYTES,
        Video: media.MAX_VIDEO_BYTES,
        Document: media.MAX_DOCUMENT_BYTES,
    }
    return {
        "schema": ADAPTER_SCHEMA,
        "transport": {
            "endpoint": "/api/chat",
            "stream_endpoint": "/api/chat/stream",
            "content_type": "application/json",
            "streaming_v1": False,
            "binary_encoding": "base64",
        },
        "compatibility": {
            "preserved_ollama_fields": ["model", "messages", "tools", "format", "options", "think"],
            "message_extensions": ["audios", "videos", "documents"],
            "request_extensions": ["omni", "response_modalities", "speech_mode", "speech"],
            "response_extensions": ["message.audio", "adapter"],
        },
        "request": {
            "tasks": ["chat", "transcribe", "describe", "synthesize"],
            "response_modalities": ["text", "audio"],
            "speech_mode": ["auto", "always", "never"],
        },
        "media": {
            kind.__name__.lower(): {
                "encoding": "base64",
                "max_decoded_bytes": min(size, engines.settings.max_body_bytes * 3 // 4),
                "max_items": MAX_ITEMS[kind],
            }
            for kind, size in sizes.items()
        },
        "routing": {
            "chat": ["comprehension", "language", "tts"],
            "transcribe": ["comprehension", "tts"],
            "describe": ["comprehension", "language", "tts"],
            "synthesize": ["tts"],
        },
        "response": {"text": "message.content", "audio": "message.audio", "trace": "adapter"},
    }


def _listed(engines: Engines, card: ModelCard) -> Json:
    abilities = {
        "completion": True,
        "tools": card.tools,
        "vision": card.sees,
        "thinking": card.thinks,
        "audio": engines.maybe_recordings,
    }
    family = card.details.get("family", "unknown")
    details = {"parent_model": "", "family": family, "families": [family], **card.details}
    return {
        "name": card.name,
        "model": card.name,
        "modified_at": engines.started,
        "digest": hashlib.sha256(card.name.encode()).hexdigest(),  # clients use it only as a key
        "size": 0,
        "details": details,
        "context_length": card.context_tokens,
        "capabilities": [name for name, able in abilities.items() if able],
    }
