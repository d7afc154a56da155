"""What is refused before a prompt is sent to the engine."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from omni_core.contracts import Audio, Image, Media, Prompt, Sampling, Video
from omni_core.errors import InvalidInput, TooLarge

MAX_TOOLS = 256
MAX_ATTACHMENTS, MAX_SOUND_S = 256, 600  # in one prompt; each frame of a video counts
MAX_DEPTH = 40
MAX_VALUES = 50_000  # in all of a prompt's schemas and arguments; a long string counts as several
# In one schema. The grammar compiler recurses along references and required names.
MAX_SCHEMA_VALUES, MAX_SCHEMA_OBJECTS = 4000, 600
MAX_STOPS, MAX_STOP_LENGTH = 64, 256
_CHARACTERS_A_VALUE = 32
_RANGES = {
    "max_tokens": (0, math.inf),
    "temperature": (0, 100),
    "top_p": (0, 1),
    "min_p": (0, 1),
    "repeat_penalty": (0.01, 100),
    "presence_penalty": (-100, 100),
    "frequency_penalty": (-100, 100),
}


def checked(prompt: Prompt) -> Prompt:
    """The prompt with its schemas and arguments as plain JSON values, of bounded size and depth."""
    _check_media(prompt)
    if prompt.require_tool and not prompt.tools:
        raise InvalidInput("A tool call is required, but no tools were given.")
    if len(prompt.tools) > MAX_TOOLS:
        raise TooLarge(f"Give at most {MAX_TOOLS} tools.")
    if len({tool.name for tool in prompt.tools}) < len(prompt.tools):
        raise InvalidInput("Two tools have the same name. Rename one.")
    _check_sampling(prompt.sampling)

    copier = _Copier()
    messages = list(prompt.messages)
    for n, message in enumerate(messages):
        if calls := [
            attrs.evolve(c, arguments=copier.object(c.arguments)) for c in message.tool_calls
        ]:
            messages[n] = attrs.evolve(message, tool_calls=tuple(calls))
    return attrs.evolve(
        prompt,
        messages=tuple(messages),
        tools=tuple(attrs.evolve(t, parameters=copier.schema(t.parameters)) for t in prompt.tools),
        json_schema=None if prompt.json_schema is None else copier.schema(prompt.json_schema),
    )


def _check_media(prompt: Prompt) -> None:
    parts = [part for message in prompt.messages for part in parts_of(message.media)]
    if len(parts) > MAX_ATTACHMENTS:
        raise TooLarge(f"Attach at most {MAX_ATTACHMENTS} pictures, frames and sounds.")
    sounds = [part for part in parts if isinstance(part, Audio)]
    if any(sound.rate <= 0 for sound in sounds):
        raise InvalidInput("The audio's sample rate must be above zero.")
    if sum(sound.seconds for sound in sounds) > MAX_SOUND_S:
        raise TooLarge(f"Attach at most {MAX_SOUND_S} seconds of sound.")


def parts_of(media: Iterable[Media]) -> list[Audio | Image]:
    """A video is its frames, and then its soundtrack."""
    groups = ((*m.frames, m.soundtrack) if isinstance(m, Video) else (m,) for m in media)
    return [part for group in groups for part in group if isinstance(part, Audio | Image)]


def _check_sampling(sampling: Sampling) -> None:
    for name, (low, high) in _RANGES.items():
        if (value := getattr(sampling, name)) is not None and not low <= value <= high:
            raise InvalidInput(f"{name} must be from {low} to {high}, not {value}.")
    if len(sampling.stop) > MAX_STOPS or any(len(s) > MAX_STOP_LENGTH for s in sampling.stop):
        raise InvalidInput(
            f"Give at most {MAX_STOPS} stop strings, of at most {MAX_STOP_LENGTH} characters."
        )


class _Copier:
    def __init__(self) -> None:
        self._values = self._objects = 0

    def schema(self, value: Any) -> Any:
        values, objects = self._values, self._objects
        copy = self.object(value)
        if (
            self._values - values > MAX_SCHEMA_VALUES
            or self._objects - objects > MAX_SCHEMA_OBJECTS
        ):
            raise TooLarge(
                f"A schema may hold {MAX_SCHEMA_OBJECTS} objects and {MAX_SCHEMA_VALUES:,} values. "
                "Simplify it."
            )
        return copy

    def object(self, value: Any) -> Any:
        if not isinstance(value, Mapping):
            raise InvalidInput("A schema, or a call's arguments, must be a JSON object.")
        return self._copy(value, 0)

    def _copy(self, value: Any, depth: int) -> Any:
        self._values += 1 + (len(value) // _CHARACTERS_A_VALUE if isinstance(value, str) else 0)
        if self._values > MAX_VALUES:
            raise TooLarge(f"The schemas and arguments hold over {MAX_VALUES:,} values.")
        if depth > MAX_DEPTH:
            raise TooLarge(f"A schema, or a call's arguments, is nested over {MAX_DEPTH} deep.")
        match value:
            case Mapping():
                self._objects += 1
                return {self._copy(str(k), 0): self._copy(v, depth + 1) for k, v in value.items()}
            case list() | tuple():
                return [self._copy(item, depth + 1) for item in value]
            case None | str():
                return value
            case int() | float() if abs(value) < 1e308:
                return value
        raise InvalidInput("A schema, or a call's arguments, holds a value that is not JSON.")
