"""Sentence embeddings by MiniLM."""

from collections.abc import Sequence

import attrs
import numpy as np
from anyio.abc import TaskGroup
from numpy.typing import NDArray

from omni_core import Register, hookimpl
from omni_core.compute import Compute
from omni_core.contracts import Component, Embedder, Embedding, EmbeddingModel
from omni_core.errors import ModelError
from omni_core.models import ModelStore, Plan, Weights
from omni_core.profile import ModelReference

TOKENIZER = "tokenizer.json"
STEP_CHARS = 1000  # about 20 ms of work, which is as long as a spoken turn can be kept waiting
MAX_CHARS = 4000  # well past the tokens that the model reads


@attrs.frozen
class Settings:
    model: tuple[ModelReference, ...] = (ModelReference("Xenova/all-MiniLM-L6-v2"),)


class MiniLm(Component, Embedder, EmbeddingModel):
    _weights: Weights
    _last: tuple[tuple[str, ...], NDArray[np.float32]] | None = None

    def __init__(self, settings: Settings, models: ModelStore, compute: Compute) -> None:
        self._settings = settings
        self._models = models
        self._worker = compute.worker("minilm", "omni_embed_minilm.engine:Engine")

    async def fetch(self) -> None:
        self._weights = await self._models.resolve(self._settings.model, _plan)

    async def start(self, tasks: TaskGroup) -> None:
        await self._worker.start(tasks, *self._weights.files)
        self.name = self._weights.name
        self.width = len((await self._worker.call("embed", ["Warm."]))[0])

    @property
    def ready(self) -> bool:
        return self._worker.ready

    async def check(self) -> str:
        return self._weights.name

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Several sources may ask about one request, and all but the first are told at once."""
        if self._last and self._last[0] == tuple(texts):
            return self._last[1].copy()
        vectors = await self._embed(texts)
        if len(texts) == 1:
            self._last = tuple(texts), vectors.copy()
        return vectors

    async def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows, step, size = [], [], 0
        for count, text in enumerate(texts, 1):
            step.append(text[:MAX_CHARS].encode(errors="replace").decode())
            size += len(step[-1]) + 1
            if size >= STEP_CHARS or count == len(texts):
                rows += await self._worker.call("embed", step)
                step, size = [], 0
        return np.array(rows, np.float32).reshape(len(texts), self.width)

    async def embed_whole(self, text: str) -> Embedding:
        """The mean of its windows' vectors. Each window is a step of its own."""
        windows = await self._worker.call("windows", text.encode(errors="replace").decode())
        total = np.zeros(self.width, np.float32)
        for tokens in windows:
            total += len(tokens) * await self._worker.call("embed_tokens", tokens)
        return Embedding(total / np.linalg.norm(total), sum(map(len, windows)))


def _plan(files: Sequence[str], named: str | None) -> Plan:
    choices = [named] if named else ["onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"]
    network = next((name for name in choices if name in files), None)
    if not network or TOKENIZER not in files:
        raise ModelError(f"Name a sentence model that has an ONNX file and a {TOKENIZER}.")
    return Plan((network, TOKENIZER))


@hookimpl
def register_memory(register: Register) -> None:
    register(MiniLm)
