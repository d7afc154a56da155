"""The engine in the worker process. Each step advances the jobs of one lane, briefly."""

import time
from pathlib import Path

import attrs

from omni_core.compute import Interrupted, Lane, interrupt_requested, return_freed_memory
from omni_core.contracts import Audio, ContextUse, Message, ModelCard, Prompt
from omni_core.errors import EngineError, ModelError, OmniError, TooLarge
from omni_llm_llamacpp import grammar
from omni_llm_llamacpp.cache import Cache, cells_for
from omni_llm_llamacpp.encoder import Encoded, Encoder
from omni_llm_llamacpp.huge_pages import use_huge_pages
from omni_llm_llamacpp.jobs import Job, OddsJob, ReplyJob
from omni_llm_llamacpp.native import CacheFull, Context, Model, Span
from omni_llm_llamacpp.orders import FIRST_TOKENS, Event, Goal, Order, Report, Step
from omni_llm_llamacpp.reply import ReplyParser
from omni_llm_llamacpp.sampler import Sampler
from omni_llm_llamacpp.settings import ModelSettings
from omni_llm_llamacpp.template import ChatTemplate
from omni_llm_llamacpp.vocabulary import Vocabulary

# An aborted batch is lost, so on a CPU it is the smallest that runs at full speed.
_CPU_BATCH = {"q8_0": 32, "f16": 64}
_GPU_BATCH = 512
_LARGEST_F16_CACHE_BYTES = 1 << 30


class Engine:
    def __init__(
        self, file: Path, settings: ModelSettings, threads: int, projector: Path | None = None
    ) -> None:
        model = self._model = Model(file, settings.gpu_layers)
        self._ceiling = self._limit = min(settings.context_tokens, model.trained_context)
        self._most = self._capacity = settings.context_tokens  # what the cache may grow to
        cache_type = _cache_type(model, settings)
        batch_tokens = _GPU_BATCH if model.on_gpu else _CPU_BATCH[cache_type]
        self._context = Context(
            model,
            tokens=min(FIRST_TOKENS, self._capacity),
            sequences=settings.sequences,
            threads=threads,
            batch_tokens=max(batch_tokens, 2 * settings.sequences),
            cache_type=cache_type,
        )
        words = self._vocabulary = Vocabulary(model)
        source = _template_source(model, settings)
        self._template = ChatTemplate(source, words.bos, words.eos, settings.thinking_switch)
        self._projector = None
        if projector:  # a text model is spared libmtmd and the image libraries
            from omni_llm_llamacpp.projector import Projector

            self._projector = Projector(projector, model, threads, settings.image_tokens)
        self._encoder = Encoder(self._template, words, self._limit, self._projector)
        self._grammars = grammar.Grammars(words)
        self._cache = Cache(self._context, settings.sequences)
        self._jobs: dict[int, Job] = {}  # oldest first
        self._read_last = False
        if not model.on_gpu:
            use_huge_pages()
        self._bytes_per_token = self._warm_up()

    def _warm_up(self) -> int:
        """Start the threads, and see what one more token adds: a recurrent layer keeps nothing."""
        sizes = []
        for span in (Span(0, 0, [0] * 4), Span(0, 4, [0], [0])):
            self._context.decode([span])
            sizes.append(self._context.state_bytes(0))
        self._context.remove(0)
        return sizes[1] - sizes[0]

    def context_use(self) -> ContextUse:
        return ContextUse(self._bytes_per_token, self._ceiling, self._context.tokens)

    def limit_context(self, tokens: int) -> int:
        """Returns the cache's size."""
        self._limit = self._encoder.limit = min(tokens, self._ceiling)
        self._capacity = tokens if tokens < self._ceiling else self._most
        return self.shrink(self._capacity)

    def shrink(self, tokens: int) -> int:
        """Returns the cache's size. A job that loses its sequence reads its text again."""
        if tokens < self._context.tokens:
            while self._cache.most_cells > tokens:
                if not self._cache.evict(live_too=True):
                    self._release(self._running()[-1])
            self._resize(tokens)
        return self._context.tokens

    def _resize(self, tokens: int) -> bool:
        resized = self._context.resize(tokens)
        return_freed_memory()
        if not self._model.on_gpu:
            use_huge_pages()
        return resized

    def describe(self, name: str) -> ModelCard:
        billions = self._model.parameters / 1e9
        details = {
            "family": self._model.metadata("general.architecture") or "",
            "parameter_size": f"{billions:.1f}B" if billions >= 1 else f"{billions * 1e3:.0f}M",
            "quantization_level": self._model.quantization,
        }
        return ModelCard(
            name,
            self._limit,
            sees=bool(self._projector and self._projector.sees),
            hears=bool(self._projector and self._projector.hears),
            tools=True,
            thinks=self._template.thinks,
            details=details,
        )

    def count_tokens(self, texts: list[str]) -> list[int]:
        return [self._encoder.count(text) for text in texts]

    def step(self, step: Step) -> Report:
        """Advance the lane's jobs."""
        for number in self._jobs.keys() - step.received.keys():
            self._release(self._jobs.pop(number))
        for number, order in step.orders.items():
            if number not in self._jobs:
                self._jobs[number] = self._prepare(order)
        lost = EngineError("The llama.cpp engine was restarted during this request; try again.")

        def news() -> dict[int, list[Event]]:
            jobs = self._jobs
            return {n: jobs[n].events[seen:] for n, seen in step.received.items() if n in jobs}

        self._admit(step.lane)
        if not any(news().values()):  # a token that is ready never waits for a decode
            self._burst(step.lane, step.burst_s)
        fresh = news()
        return Report({n: fresh.get(n, [lost]) for n in step.received}, self._context.tokens)

    def _prepare(self, order: Order) -> Job:
        refused = Job(order)
        try:
            return self._job_for(order)
        except OmniError as error:
            refused.end(error)
        except Exception as error:  # one odd prompt must not fail those batched with it
            refused.end(EngineError(f"The prompt could not be prepared: {error!r}"))
        return refused

    def _job_for(self, order: Order) -> Job:
        prompt = order.prompt
        spoken_last = prompt.messages and prompt.messages[-1].role in ("user", "tool")
        if order.goal is Goal.PREFILL and not spoken_last:
            # Templates render the last message specially, and this one will not stay last.
            prompt = attrs.evolve(prompt, messages=(*prompt.messages, Message("user")))
        text = self._encoder.encode(prompt)
        job = self._job_of_kind(order, prompt, text)
        job.chunks = text.chunks
        if text.chunks:  # the words after the last attachment may change while it stays
            last = max(text.chunks)
            job.landmarks.add(last + text.chunks[last].size)
        return job

    def _job_of_kind(self, order: Order, prompt: Prompt, text: Encoded) -> Job:
        notation, held = self._template.notation, None
        if prompt.tools or prompt.json_schema is not None:  # a prefill compiles it ahead of time
            held = self._grammars.start(grammar.source(prompt, notation, text.thinking))
        tokens, size = list(text.tokens), len(text.tokens)
        pause, landmarks = max(1, text.words_end), {text.opening, text.start}
        match order.goal:
            case Goal.REPLY:
                sampler = Sampler(prompt.sampling, self._vocabulary, self._limit, held)
                parser = ReplyParser(text.thinking, prompt.sampling.stop, prompt.tools, notation)
                return ReplyJob(order, text, self._vocabulary, sampler, parser, self._limit)
            case Goal.PREFILL:
                return Job(order, tokens[: text.end], set(), {pause}, landmarks)
            case Goal.END_OF_TURN:
                groups = [self._vocabulary.sentence_enders]
                needed = {pause, size}
                return OddsJob(order, tokens, needed, set(), landmarks, place=pause, groups=groups)
            case Goal.ODDS:
                groups = [[self._encoder.first_token(opening)] for opening in order.openings]
                return OddsJob(order, tokens, {size}, set(), landmarks, place=size, groups=groups)

    def _running(self) -> list[Job]:
        """Jobs that hold a slot, the most deserving first."""
        return sorted((j for j in self._jobs.values() if j.slot), key=lambda j: -j.order.lane)

    def _admit(self, lane: Lane) -> None:
        """Seat waiting jobs in the order that they came."""
        for job in self._jobs.values():
            if job.order.lane != lane or job.slot or job.done:
                continue
            peers = [other for other in self._running() if other.order.lane >= lane]
            if peers and (job.displaced or not self._fits(job, peers)):
                return
            if any(job.should_follow(peer) for peer in peers) or not self._seat(job):
                return
            self._act(job)

    def _fits(self, job: Job, peers: list[Job]) -> bool:
        return cells_for([each.tokens for each in (*peers, job)]) < self._capacity

    def _seat(self, job: Job) -> bool:
        lane, conversation = job.order.lane, job.order.prompt.conversation
        live = lane is Lane.LIVE or job.order.goal is Goal.PREFILL  # which readies a live turn
        if any(isinstance(each, Audio) for each in job.order.prompt.messages[-1].media):
            live = False  # a clip is heard once, and must not push out the call that it is from
        while not (slot := self._cache.take(job.tokens, job.needed, conversation, live)):
            if not (lower := [other for other in self._running() if other.order.lane < lane]):
                return False
            self._release(lower[-1])
        job.slot = slot
        job.cached = len(slot.tokens) if job.cached is None else job.cached
        return True

    def _burst(self, lane: Lane, seconds: float) -> None:
        until, running = time.monotonic() + seconds, self._running()
        self._decode(lane)
        while time.monotonic() < until and self._running() == running and not interrupt_requested():
            self._decode(lane)

    def _decode(self, lane: Lane) -> None:
        while batch := self._batch(lane):
            readers = [job for job in batch if not job.writing]
            for job in readers:
                assert job.slot
                job.slot.checkpoint(landmark=len(job.slot.tokens) in job.landmarks)
            # An abort would lose a whole picture, and not only this batch of its rows.
            abortable = readers and batch[readers[0]].rows is None
            try:
                abort = interrupt_requested if abortable else None
                outputs = self._context.decode(list(batch.values()), abort)
            except CacheFull:
                self._make_room()
                continue
            except Interrupted:
                for job in batch:
                    assert job.slot
                    job.slot.rewind(len(job.slot.tokens))
                return
            self._read_last = bool(readers)
            for (job, span), rows in zip(batch.items(), outputs, strict=True):
                job.absorb(span, rows)
                self._act(job)
            return

    def _batch(self, lane: Lane) -> dict[Job, Span]:
        jobs = [job for job in self._running() if job.order.lane == lane]
        batch = {job: job.span(1) for job in jobs if job.writing}
        readers = [job for job in jobs if not job.writing]
        room = self._context.batch_tokens
        if self._model.recurrent or any(job.chunk_start is not None for job in readers):
            # An abort spoils every recurrent state in the batch, and an attachment's rows cannot
            # be mixed with tokens, so such a prompt takes turns alone.
            if readers and not (batch and self._read_last):
                return {readers[0]: readers[0].span(room)}
            return batch
        room -= len(batch)
        for job in readers:
            if room:
                batch[job] = job.span(room)
                room -= len(batch[job].tokens)
        return batch

    def _act(self, job: Job) -> None:
        if job.slot and not job.unread:
            try:
                job.act(job.slot)
            except OmniError as error:
                job.end(error)
            if job.done:
                self._release(job)

    def _make_room(self) -> None:
        """Stale sequences go first, and then the cache grows. At its limit, other idle sequences
        go, then the least deserving job, and the newest live conversation last.
        """
        size = self._context.tokens
        if (
            self._cache.evict(only_stale=True)
            or (size < self._capacity and self._resize(min(2 * size, self._capacity)))
            or self._cache.evict()
        ):
            return
        *others, last = self._running()
        if others:
            self._release(last)
            last.displaced = True
        elif not self._cache.evict(live_too=True):
            last.end(TooLarge("The prompt and its reply do not fit the model's context."))
            self._release(last)

    def _release(self, job: Job) -> None:
        if job.slot:
            job.slot.busy = False
            job.slot = None
            if job.done or job not in self._jobs.values():
                for other in self._jobs.values():
                    other.displaced = False


def _cache_type(model: Model, settings: ModelSettings) -> str:
    """q8_0 halves the cache and slows long prompts, so it is only for a cache that is large."""
    if settings.cache_type != "auto":
        return settings.cache_type
    if model.on_gpu or model.recurrent or model.head_size % 32:  # the size of a q8_0 block
        return "f16"
    values = 2 * model.cached_heads * model.head_size * settings.context_tokens
    return "q8_0" if 2 * values > _LARGEST_F16_CACHE_BYTES else "f16"


def _template_source(model: Model, settings: ModelSettings) -> str:
    if settings.chat_template:
        try:
            return settings.chat_template.read_text(encoding="utf-8")
        except (OSError, ValueError) as error:
            raise ModelError(f"The chat_template file cannot be read: {error}") from None
    if source := model.metadata("tokenizer.chat_template"):
        return source
    raise ModelError(
        "The model has no chat template. Use its Instruct version, or set chat_template."
    )
