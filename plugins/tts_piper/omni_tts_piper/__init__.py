"""Speech by Piper voices."""

import re
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path

import attrs
from anyio.abc import TaskGroup
from attrs.validators import ge, le

from omni_core import Register, hookimpl
from omni_core.compute import Compute
from omni_core.contracts import Audio, Component, Phrase, Speech, VoiceChoice
from omni_core.errors import InvalidInput, ModelError, Unsupported
from omni_core.models import ModelStore, Plan
from omni_core.profile import ModelReference

_CATALOGUE_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")


@attrs.frozen
class Settings:
    voice: ModelReference = ModelReference("en_US-ljspeech-medium")
    other_voices: tuple[ModelReference, ...] = ()  # that a request may choose by name
    speed: float = attrs.field(default=1.0, validator=[ge(0.25), le(4)])


class Piper(Component, Speech, VoiceChoice):
    joins_phrases = True

    def __init__(self, settings: Settings, models: ModelStore, compute: Compute) -> None:
        self._settings = settings
        self._models = models
        self._threads = compute.threads
        self._worker = compute.worker("piper", "omni_tts_piper.engine:Engine")
        self._files: dict[str, Path] = {}
        self._references: dict[str, str] = {}  # by name, with the default first

    async def fetch(self) -> None:
        for voice in (self._settings.voice, *self._settings.other_voices):
            weights = await self._models.resolve([_reference(voice)], _plan)
            file = next(file for file in weights.files if file.suffix != ".json")
            self._files[file.stem] = file
            self._references[file.stem] = voice

    async def start(self, tasks: TaskGroup) -> None:
        await self._worker.start(tasks, self._files, self._threads)

    @property
    def ready(self) -> bool:
        return self._worker.ready

    async def check(self) -> str:
        return ", ".join(self._files)

    def voices(self) -> list[str]:
        return list(self._references)

    async def choose_voice(self, name: str) -> dict[str, object]:
        self._references = {name: self._references[name]} | self._references
        first, *others = self._references.values()
        return {"voice": first, "other_voices": others}

    async def synthesize(self, phrase: Phrase) -> AsyncGenerator[Audio, None]:
        voice = phrase.voice
        if voice.reference:
            raise Unsupported("Piper cannot clone a voice. Leave out the reference clip.")
        name = voice.name or self.voices()[0]
        if name not in self._files:
            raise InvalidInput(
                f"There is no voice named {name!r}. Choose from {', '.join(self._files)}, or add "
                "it to other_voices under [plugins.tts_piper]."
            )
        speed = voice.speed * self._settings.speed
        yield await self._worker.call(
            "speak", name, phrase.text, phrase.lead_in, phrase.continues, speed
        )


def _reference(voice: str) -> str:
    """A name from Piper's catalogue stands for its file on the hub."""
    if not (parts := _CATALOGUE_NAME.fullmatch(voice)):
        return voice
    locale, language, speaker, quality = parts.groups()
    return f"rhasspy/piper-voices/{language}/{locale}/{speaker}/{quality}/{voice}.onnx"


def _plan(files: Sequence[str], named: str | None) -> Plan:
    voices = [name for name in ([named] if named else files) if f"{name}.json" in files]
    if len(voices) != 1:
        raise ModelError("Name one Piper voice: an .onnx file with its .onnx.json beside it.")
    (voice,) = voices
    return Plan((voice, f"{voice}.json"), "omni_tts_piper.convert:add_durations", (voice,))


@hookimpl
def register_speech(register: Register) -> None:
    register(Piper)
