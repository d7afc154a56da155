"""The `Speech` role: chooses the voice, cuts the text into blocks and steps the engine."""

import itertools
import logging
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

import anyio
import attrs
import numpy as np
from anyio.abc import TaskGroup

from omni_core.compute import Compute, Lane, current_lane
from omni_core.contracts import (
    Audio,
    Component,
    GpuNeed,
    Phrase,
    Samples,
    Speech,
    Voice,
    VoiceChoice,
    VoiceCloner,
)
from omni_core.errors import InvalidInput
from omni_core.home import Home
from omni_core.media import decode_audio
from omni_core.models import ModelStore
from omni_tts_qwen3 import builtin, weights
from omni_tts_qwen3.blocks import blocks
from omni_tts_qwen3.orders import RATE, SILENCE, Ending, Order, Reference, language_name
from omni_tts_qwen3.settings import Settings
from omni_tts_qwen3.store import VoiceStore

log = logging.getLogger(__name__)

UNCLONED = "default"  # the one name when there is no voice to clone: the model makes one up
BRIDGE_SAMPLES = 240  # from one block's last sample to the next one's first, so there is no click


class Qwen3Tts(Component, Speech, VoiceChoice, VoiceCloner):
    def __init__(
        self, settings: Settings, models: ModelStore, compute: Compute, home: Home
    ) -> None:
        self._settings = settings
        self._models = models
        self._threads = compute.threads
        self._worker = compute.worker("qwen3-tts", "omni_tts_qwen3.engine:Engine")
        self._store = VoiceStore(home, builtin.PIPER_VOICES if settings.builtin_voices else ())
        self._files: tuple[Path, ...] = ()
        self._builtin_clips: dict[str, Path] = {}
        self._numbers = itertools.count()
        self._wanted: set[int] = set()
        # Changing utterance swaps the talker's cache, so equals take turns by chunk, not by frame.
        self._turns: defaultdict[Lane, anyio.Lock] = defaultdict(anyio.Lock)

    async def fetch(self) -> None:
        model, projector = self._settings.model, self._settings.projector
        plan = weights.plan_talker if projector else weights.plan_both
        self._files = (await self._models.resolve(model, plan)).files
        if projector:
            self._files += (await self._models.resolve(projector, weights.plan_projector)).files
        if self._settings.builtin_voices:
            self._builtin_clips = await builtin.fetch_clips(self._models)

    async def start(self, tasks: TaskGroup) -> None:
        warm_up = await anyio.to_thread.run_sync(self._order, Voice(options={"max_frames": 1}))
        need = GpuNeed(sum(file.stat().st_size for file in self._files), intermittent=True)
        arguments = (*self._files, self._settings, self._threads, warm_up)
        await self._worker.start(tasks, *arguments, gpu=need)

    @property
    def ready(self) -> bool:
        return self._worker.ready

    async def check(self) -> str:
        return f"{self._files[0].name}, in the voice {self.voices()[0]}"

    def voices(self) -> list[str]:
        return self._store.names() or [UNCLONED]

    async def choose_voice(self, name: str) -> dict[str, object]:
        await anyio.to_thread.run_sync(self._store.use, name)
        return {}

    async def add_voice(self, name: str, recording: Path | bytes, text: str) -> None:
        reference = await anyio.to_thread.run_sync(Reference.decoded, recording, text)
        await anyio.to_thread.run_sync(self._store.add, name, reference)

    async def remove_voice(self, name: str) -> None:
        await anyio.to_thread.run_sync(self._store.remove, name)

    async def synthesize(self, phrase: Phrase) -> AsyncGenerator[Audio, None]:
        order = await anyio.to_thread.run_sync(self._order, phrase.voice)
        last: float | None = None  # the latest sample, once there has been any sound
        with self._worker.held():
            for text in blocks(phrase.text):
                join = last
                async with aclosing(self._speak(attrs.evolve(order, text=text))) as chunks:
                    async for samples in chunks:
                        if last is None and np.abs(samples).max() < SILENCE:
                            continue
                        if join is not None:
                            bridge = np.linspace(join, samples[0], BRIDGE_SAMPLES, dtype=np.float32)
                            samples = np.concatenate([bridge, samples])
                        join, last = None, float(samples[-1])
                        yield Audio(samples, RATE)

    async def _speak(self, order: Order) -> AsyncGenerator[Samples, None]:
        number = next(self._numbers)
        self._wanted.add(number)
        try:
            await self._worker.call("begin", number, order)
            while not isinstance(outcome := await self._next_chunk(number), Ending):
                yield outcome
            if outcome is Ending.OUT_OF_FRAMES:
                log.warning("Speech was cut short at max_frames (%d).", order.sampling.max_frames)
        finally:
            # The engine hears of this with its next step, so cancelling waits for no turn.
            self._wanted.discard(number)

    async def _next_chunk(self, number: int) -> Samples | Ending:
        outcome: Samples | Ending | None = None
        async with self._turns[current_lane()]:
            while outcome is None:
                outcome = await self._worker.call("step", number, self._wanted)
        return outcome

    def _order(self, voice: Voice) -> Order:
        """All but the text. It reads files and resamples, so call it in a thread."""
        language = language_name(voice.language or self._settings.language)
        sampling = self._settings.sampling.overridden(voice.options)
        return Order("", language, self._reference(voice), sampling, voice.speed)

    def _reference(self, voice: Voice) -> Reference | None:
        if voice.reference:
            return Reference.checked(voice.reference, voice.reference_text)
        if voice.reference_text:
            raise InvalidInput("reference_text needs the clip that it is the words of.")
        name = voice.name or self.voices()[0]
        if clip := self._builtin_clips.get(name):
            return Reference.checked(decode_audio(clip, None), builtin.SENTENCE)
        if name == UNCLONED and not self._store.names():
            return None
        return self._store.load(name)
