"""The component. It holds no native code: all of that is in its worker."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

import anyio
import attrs
from anyio.abc import TaskGroup

from omni_core.compute import Compute, Lane, current_lane, in_lane
from omni_core.contracts import (
    Component,
    ContextUse,
    Delta,
    Elastic,
    Foresight,
    GpuNeed,
    Language,
    ModelCard,
    Perception,
    Prompt,
    Samples,
    TokenCounter,
    TurnDetector,
)
from omni_core.errors import OmniError
from omni_core.models import ModelStore, Weights
from omni_llm_llamacpp.dispatcher import Dispatcher
from omni_llm_llamacpp.limits import checked
from omni_llm_llamacpp.orders import FIRST_TOKENS, Goal, Odds, Order
from omni_llm_llamacpp.settings import SUGGESTED, ModelSettings, Settings
from omni_llm_llamacpp.weights import is_projector, plan, plan_projector, plan_with_projector

SHRINK_AFTER_S = 300  # of idleness, when a cache that has grown goes back to its first size


class _Model(Component, Elastic):
    _card: ModelCard
    _use: ContextUse | None = None

    def __init__(
        self, name: str, settings: ModelSettings, models: ModelStore, compute: Compute
    ) -> None:
        self._settings = settings
        self._models = models
        self._threads = compute.threads
        self._worker = compute.worker(name, "omni_llm_llamacpp.engine:Engine")
        self._dispatcher = Dispatcher(self._worker)
        self._weights: Weights | None = None
        self._projector: Path | None = None

    async def fetch(self) -> None:
        await self._resolve()

    async def start(self, tasks: TaskGroup) -> None:
        weights = await self._resolve()
        files = filter(None, {*weights.files, self._projector})
        need = GpuNeed(sum(file.stat().st_size for file in files), elastic=self)
        arguments = weights.files[0], self._settings, self._threads, self._projector
        await self._worker.start(tasks, *arguments, gpu=need)
        name = PurePath(weights.name.removesuffix("/model.gguf")).name.removesuffix(".gguf")
        self._card = await self._worker.call("describe", name)
        use: ContextUse = await self._worker.call("context_use")
        self._use, self._dispatcher.allocated = use, use.allocated
        await tasks.start(self._dispatcher.run)
        tasks.start_soon(self._shrink_when_idle)

    def context_use(self) -> ContextUse | None:
        return self._use and attrs.evolve(self._use, allocated=self._dispatcher.allocated)

    async def limit_context(self, tokens: int) -> None:
        self._dispatcher.allocated = await self._worker.call("limit_context", tokens)
        assert self._use
        self._card = attrs.evolve(self._card, context_tokens=min(tokens, self._use.ceiling))

    async def _shrink_when_idle(self) -> None:
        worker, dispatcher = self._worker, self._dispatcher
        while True:
            await anyio.sleep(SHRINK_AFTER_S / 5)
            grown = worker.loaded and dispatcher.allocated > FIRST_TOKENS
            if grown and worker.idle_s >= SHRINK_AFTER_S:
                # Not upkeep, which is the first work to be refused when memory is short.
                with in_lane(Lane.API), suppress(OmniError):
                    dispatcher.allocated = await worker.call("shrink", FIRST_TOKENS)

    @property
    def ready(self) -> bool:
        return self._worker.ready

    async def check(self) -> str:
        weights = await self._resolve()
        return f"{weights.name}, {self._settings.context_tokens} tokens of context"

    def describe(self) -> ModelCard:
        return self._card

    async def generate(self, prompt: Prompt) -> AsyncGenerator[Delta, None]:
        with self._dispatcher.submit(_order(Goal.REPLY, prompt)) as events:
            async for event in events:
                if isinstance(event, OmniError):
                    raise event
                assert not isinstance(event, Odds)
                yield event

    async def _resolve(self) -> Weights:
        if self._weights:
            return self._weights
        settings, kind = self._settings, self._settings.quantization
        planner = plan_with_projector if settings.media and not settings.projector else plan
        weights = await self._models.resolve(settings.model, partial(planner, kind), variant=kind)
        if settings.media and settings.projector:
            (self._projector,) = (
                await self._models.resolve(settings.projector, plan_projector)
            ).files
        else:
            self._projector = next((f for f in weights.files[1:] if is_projector(f.name)), None)
        self._weights = weights
        return weights


class LlamaCppPerception(_Model, Perception):
    """A second model, which only hears and sees."""

    def __init__(self, settings: ModelSettings, models: ModelStore, compute: Compute) -> None:
        super().__init__("llama.cpp-perception", settings, models, compute)


class LlamaCpp(_Model, Language, Foresight, TokenCounter, TurnDetector):
    suggested_models = SUGGESTED

    def __init__(self, settings: Settings, models: ModelStore, compute: Compute) -> None:
        super().__init__("llama.cpp", settings, models, compute)

    async def count_tokens(self, texts: Sequence[str]) -> list[int]:
        counts: list[int] = await self._worker.call("count_tokens", list(texts))
        return counts

    async def prefill(self, prompt: Prompt) -> None:
        await self._ask(_order(Goal.PREFILL, prompt))

    async def odds(self, prompt: Prompt, openings: Sequence[str]) -> list[float]:
        return list(await self._ask(_order(Goal.ODDS, prompt, openings)))

    async def finished(self, prompt: Prompt, samples: Samples) -> float:
        """How likely a sentence is to end where the last message does. Readies the reply too."""
        return (await self._ask(_order(Goal.END_OF_TURN, prompt)))[0]

    async def _ask(self, order: Order) -> tuple[float, ...]:
        with self._dispatcher.submit(order) as events:
            answer = await events.receive()
        if isinstance(answer, OmniError):
            raise answer
        assert isinstance(answer, Odds)
        return answer.values


def _order(goal: Goal, prompt: Prompt, openings: Sequence[str] = ()) -> Order:
    return Order(goal, current_lane(), checked(prompt), tuple(openings))
