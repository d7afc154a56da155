"""A turn's events as the page takes them."""

from omni_api_http.ollama.portal import receipt
from omni_api_http.wire import Json

from omni_core.contracts import (
    Confirmation,
    Heard,
    Spoken,
    TextDelta,
    ThinkingDelta,
    ToolFinished,
    ToolStarted,
    TurnEvent,
)
from omni_core.media import to_pcm16


def translated(event: TurnEvent) -> Json | None:
    match event:
        case Heard(text, sound, audible=True):
            return {"type": "heard", "text": text, "sound": sound}
        case ThinkingDelta(text):
            return {"type": "thinking", "text": text}
        case TextDelta(text):
            return {"type": "text", "text": text}
        case Spoken(samples):
            return {"type": "audio", "pcm": to_pcm16(samples)}
        case ToolStarted() | ToolFinished():
            return {"type": "tool", "receipt": receipt(event)}
        case Confirmation():
            return {"type": "confirmation", "confirmation": event}
    return None
