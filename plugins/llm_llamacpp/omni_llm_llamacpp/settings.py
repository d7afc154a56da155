"""The [plugins.llm_llamacpp] table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs.validators import ge, le

from omni_core.models import Suggestion
from omni_core.profile import ModelReference

_BRIDGE = "ollama:robit/{}-omni-audio-bridge:q4km/model.gguf"
SUGGESTED = (
    Suggestion("HuggingFaceTB/SmolLM2-1.7B-Instruct", 2),
    Suggestion("bartowski/Qwen_Qwen3.5-2B-GGUF", 3),
    Suggestion("unsloth/Qwen3.5-4B-GGUF", 5),
    Suggestion(_BRIDGE.format("ornith-1.5"), 13, gpu=True),
    Suggestion(_BRIDGE.format("qwen3.8-27b-e03-obliterated"), 23, gpu=True),
)


def _upper(text: str) -> str:
    return text.upper()


@attrs.frozen
class ModelSettings:
    model: tuple[ModelReference, ...]
    quantization: str = attrs.field(default="Q4_0", converter=_upper)
    context_tokens: int = attrs.field(default=4096, validator=ge(256))  # shared by all sequences
    sequences: int = attrs.field(default=5, validator=[ge(1), le(64)])
    gpu_layers: int = attrs.field(default=-1, validator=ge(-1))  # -1: all, if built for a GPU
    cache_type: Literal["auto", "f16", "q8_0"] = "auto"
    chat_template: Path | None = None  # a Jinja file, in place of the model's own
    thinking_switch: bool = True  # whether the template is told when thinking is off
    projector: tuple[ModelReference, ...] = ()  # by default, the one that comes with the model
    media: bool = True  # false loads no projector
    image_tokens: int = attrs.field(default=1024, validator=ge(64))  # the most for one picture


@attrs.frozen
class Settings(ModelSettings):
    perception: Mapping[str, Any] = attrs.Factory(dict)  # the second model's own `ModelSettings`
