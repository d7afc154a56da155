"""The speech role: plain words in, audio out."""

from collections.abc import AsyncGenerator, AsyncIterable, Mapping
from pathlib import Path
from typing import Any, Protocol

import attrs

from omni_core.contracts.media import Audio, Samples


@attrs.frozen
class Voice:
    name: str | None = None  # None is the profile's voice
    speed: float = 1.0
    language: str | None = None
    reference: Audio | None = None  # a clip to clone; a voice that cannot raises `Unsupported`
    reference_text: str = ""
    options: Mapping[str, Any] = attrs.Factory(dict)  # an engine ignores those it does not have


@attrs.frozen
class Phrase:
    """At most one sentence. A voice that `joins_phrases` may be given part of one."""

    text: str
    voice: Voice = Voice()
    lead_in: str = ""  # the words of this sentence that have been spoken already
    continues: bool = False  # the sentence goes on with no pause


class Speech(Protocol):
    joins_phrases: bool = False  # whether parts of a sentence, made apart, sound as one

    def voices(self) -> list[str]:
        """The names that `Voice.name` may take, the default first."""
        return ["default"]

    def synthesize(self, phrase: Phrase) -> AsyncGenerator[Audio, None]:
        """Stream the phrase at any one rate, with no silence before it."""


class VoiceChoice(Protocol):
    """A `Speech` whose default voice can be changed while it runs."""

    async def choose_voice(self, name: str) -> Mapping[str, Any]:
        """Returns those of the plugin's settings that must be saved for the choice to last."""


class VoiceCloner(Protocol):
    """A `Speech` that keeps voices made from recordings."""

    async def add_voice(self, name: str, recording: Path | bytes, text: str) -> None:
        """`text` is the recording's words, if they are known."""

    async def remove_voice(self, name: str) -> None: ...


class Loudspeaker(Protocol):
    async def play(self, audio: AsyncIterable[Samples]) -> None:
        """Play samples at `SPEAKING_RATE` on this machine. Returns once they have been heard."""
