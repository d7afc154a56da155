"""What the component asks of the engine, checked before any native code sees it."""

import enum
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from omni_core.contracts import Audio, Samples
from omni_core.errors import InvalidInput, TooLarge, Unsupported
from omni_core.media import decode_audio, resample

RATE = 24_000
FRAME_SAMPLES = 1_920
WINDOW_FRAMES = 72  # the codec's decoder always runs over this many
LANGUAGES = {
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "ja": "japanese",
    "ko": "korean",
    "pt": "portuguese",
    "ru": "russian",
    "zh": "chinese",
}
MIN_CLIP_S, MAX_CLIP_S = 0.5, 30
MAX_TRANSCRIPT_LETTERS = 2048
MIN_SPEED, MAX_SPEED = 0.25, 4
SILENCE = 0.001  # as a standard deviation: -60 dB, whatever constant offset there is


def _between(low: float, high: float) -> Callable[[object, "attrs.Attribute[Any]", Any], None]:
    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        whole = field.type is int
        if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"'{field.name}' must be {kind} from {low} to {high}.")

    return check


@attrs.frozen
class CodecSampling:
    temperature: float = attrs.field(default=0.7, validator=_between(0, 2))
    top_k: int = attrs.field(default=40, validator=_between(0, 1000))  # 0: no limit
    top_p: float = attrs.field(default=0.9, validator=_between(0, 1))
    seed: int = attrs.field(default=42, validator=_between(-1, 2**31 - 1))  # -1: a fresh one
    max_frames: int = attrs.field(default=512, validator=_between(1, 2048))  # of each block

    def overridden(self, options: Mapping[str, Any]) -> Self:
        known = attrs.fields_dict(CodecSampling).keys() & options.keys()
        try:
            return attrs.evolve(self, **{name: options[name] for name in known})
        except ValueError as error:
            raise InvalidInput(f"The voice's {error}") from None


@attrs.frozen(eq=False)
class Reference:
    """A voice to clone. Make one with `checked`."""

    samples: Samples  # at `RATE`
    transcript: str

    @classmethod
    def decoded(cls, recording: Path | bytes, transcript: str) -> Self:
        try:
            clip = decode_audio(recording, None, MAX_CLIP_S)
        except TooLarge:
            name = recording if isinstance(recording, Path) else "The recording"
            raise TooLarge(f"{name} is too long. Cut it to {MAX_CLIP_S} seconds or less.") from None
        return cls.checked(clip, transcript)

    @classmethod
    def checked(cls, clip: Audio, transcript: str) -> Self:
        if clip.rate <= 0 or clip.samples.ndim != 1:
            raise InvalidInput("A clip to clone must be mono sound with a positive sample rate.")
        lengths = f"Give {MIN_CLIP_S} to {MAX_CLIP_S} seconds of one person speaking."
        if clip.seconds > MAX_CLIP_S:
            raise TooLarge(f"The clip to clone is too long. {lengths}")
        if clip.seconds < MIN_CLIP_S:
            raise InvalidInput(f"The clip to clone is too short. {lengths}")
        if not np.isfinite(clip.samples).all():
            raise InvalidInput("The clip to clone is damaged: it has NaN or infinite samples.")
        samples = np.clip(clip.samples, -1, 1).astype(np.float32)
        if samples.std() < SILENCE:
            raise InvalidInput("The clip to clone is silent. Record it again, nearer or louder.")
        if len(transcript) > MAX_TRANSCRIPT_LETTERS:
            raise TooLarge(
                f"The clip's transcript is over {MAX_TRANSCRIPT_LETTERS:,} characters. "
                "Give only the words that are said in the clip."
            )
        if "\0" in transcript:
            raise InvalidInput("The clip's transcript has a NUL character. Remove it.")
        resampled = resample(Audio(samples, clip.rate), RATE)
        return cls(resampled.samples, " ".join(transcript.split()))


@attrs.frozen
class Order:
    """One block of text, and how to say it."""

    text: str
    language: str  # a value of `LANGUAGES`
    reference: Reference | None
    sampling: CodecSampling
    speed: float = attrs.field(default=1.0)

    @speed.validator
    def _check_speed(self, _: object, speed: float) -> None:
        if not MIN_SPEED <= speed <= MAX_SPEED:
            raise InvalidInput(f"The voice's speed must be from {MIN_SPEED} to {MAX_SPEED}.")


def language_name(tag: str) -> str:
    """The model's name for the language of a tag such as pt-BR."""
    if name := LANGUAGES.get(tag.replace("_", "-").partition("-")[0].lower()):
        return name
    raise Unsupported(f"Qwen3-TTS does not speak {tag!r}. Choose from: {', '.join(LANGUAGES)}.")


class Ending(enum.Enum):
    """The engine's last answer about an order."""

    FINISHED = enum.auto()
    OUT_OF_FRAMES = enum.auto()
