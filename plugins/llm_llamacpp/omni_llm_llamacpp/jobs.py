"""What the engine does with the logits of a prompt, once it has them."""

from typing import TYPE_CHECKING

import attrs
import numpy as np

from omni_core.contracts import Finish, FinishReason, ToolCall, Usage
from omni_llm_llamacpp.cache import Slot, Stretch, shared_length
from omni_llm_llamacpp.encoder import Encoded
from omni_llm_llamacpp.native import Logits, Span
from omni_llm_llamacpp.orders import Event, Odds, Order
from omni_llm_llamacpp.reply import ReplyParser
from omni_llm_llamacpp.sampler import Sampler
from omni_llm_llamacpp.vocabulary import Vocabulary

if TYPE_CHECKING:
    from omni_llm_llamacpp.projector import Chunk

_WORTH_WAITING_FOR = 8  # tokens


@attrs.define(eq=False)
class Job:
    """Evaluates `tokens` and no more: a prefill. Places are counts of tokens."""

    order: Order
    tokens: list[int] = attrs.Factory(list)
    needed: set[int] = attrs.Factory(set)  # places whose logits the job cannot do without
    useful: set[int] = attrs.Factory(set)  # those that a later job is likely to need
    landmarks: set[int] = attrs.Factory(set)  # where later prompts are likely to diverge
    chunks: "dict[int, Chunk]" = attrs.field(init=False, factory=dict)  # by where each begins
    events: list[Event] = attrs.field(init=False, factory=list)
    slot: Slot | None = attrs.field(init=False, default=None)
    cached: int | None = attrs.field(init=False, default=None)
    displaced: bool = attrs.field(init=False, default=False)  # and waiting for another to end
    done: bool = attrs.field(init=False, default=False)

    @property
    def unread(self) -> int:
        return len(self.tokens) - (len(self.slot.tokens) if self.slot else 0)

    @property
    def writing(self) -> bool:
        """Whether all that is left to evaluate is a token that the job itself chose."""
        return False

    def should_follow(self, other: "Job") -> bool:
        """Whether `other` is about to evaluate something that this job could then reuse."""
        if other.writing:
            return False
        if (name := self.order.prompt.conversation) and name == other.order.prompt.conversation:
            return True
        read = len(other.tokens) - other.unread
        return shared_length(self.tokens, other.tokens) - read >= _WORTH_WAITING_FOR

    @property
    def chunk_start(self) -> int | None:
        """Where the chunk begins that the next token belongs to, if it belongs to one."""
        read = len(self.tokens) - self.unread
        return next((n for n, chunk in self.chunks.items() if n <= read < n + chunk.size), None)

    def span(self, room: int) -> Span:
        """The next tokens to evaluate: either text, or rows of one chunk."""
        assert self.slot
        start, begun = len(self.slot.tokens), self.chunk_start
        end = min(len(self.tokens), start + room, *(n for n in self.chunks if n > start))
        if begun is not None:
            end = min(end, begun + self.chunks[begun].size)
        if self.slot.context.model.recurrent:
            end = min([end, *(place for place in self.landmarks if place > start)])
        outputs = [n - 1 - start for n in sorted(self.needed | self.useful) if start < n <= end]
        position = self.slot.position(start if begun is None else begun)
        span = Span(self.slot.number, position, self.tokens[start:end], outputs)
        if begun is None:
            return span
        chunk, rows = self.chunks[begun], range(start - begun, end - begun)
        return attrs.evolve(span, rows=chunk.rows[rows], places=chunk.places(position, rows))

    def absorb(self, span: Span, rows: list[Logits]) -> None:
        assert self.slot
        start = self._extend(self.slot, span)
        for index, row in zip(span.outputs, rows, strict=True):
            self.slot.keep(start + index + 1, row, self.needed)

    def _extend(self, slot: Slot, span: Span) -> int:
        start = len(slot.tokens)
        if chunk := self.chunks.get(start):
            slot.stretches += (Stretch(start, start + chunk.size, chunk.positions),)
        slot.tokens += span.tokens
        return start

    def act(self, slot: Slot) -> None:
        """Called whenever every token has been evaluated."""
        self.end(Odds())

    def end(self, event: Event) -> None:
        self.events.append(event)
        self.done = True


@attrs.define(eq=False, kw_only=True)
class OddsJob(Job):
    """Gives the probability of each group of tokens at one place."""

    place: int
    groups: list[list[int]]

    def act(self, slot: Slot) -> None:
        logits = slot.logits[self.place]
        weights = np.exp(logits - logits.max(), dtype=np.float64)
        self.end(Odds(tuple(float(weights[group].sum() / weights.sum()) for group in self.groups)))


class ReplyJob(Job):
    def __init__(
        self,
        order: Order,
        encoded: Encoded,
        vocabulary: Vocabulary,
        sampler: Sampler,
        parser: ReplyParser,
        limit: int,
    ) -> None:
        size = self._prompt_size = len(encoded.tokens)
        super().__init__(order, list(encoded.tokens), {size}, set(), {encoded.opening, encoded.end})
        sampling = order.prompt.sampling
        self._vocabulary = vocabulary
        self._sampler = sampler
        self._parser = parser
        self._most = limit if sampling.max_tokens is None else size + sampling.max_tokens
        self._most = min(self._most, limit)
        self._next: Logits | None = None

    @property
    def writing(self) -> bool:
        return self.unread == 1 and len(self.tokens) > self._prompt_size

    def absorb(self, span: Span, rows: list[Logits]) -> None:
        assert self.slot
        if len(self.tokens) == self._prompt_size:
            super().absorb(span, rows)
        else:  # the prompt's logits are the ones to keep, in case the reply is asked for again
            self._extend(self.slot, span)
            self._next = rows[-1] if rows else None

    def act(self, slot: Slot) -> None:
        if len(self.tokens) >= self._most:
            return self._finish("length")
        logits = slot.logits.get(len(self.tokens), self._next)
        assert logits is not None
        self._write(self._sampler.sample(logits))
        for token in [] if self.done else self._sampler.forced():
            if not self.done:
                self._write(token)
        if self._sampler.complete and not self.done:
            self._finish("stop")
        return None

    def _write(self, token: int) -> None:
        self.tokens.append(token)
        self.needed = {len(self.tokens)}
        if token in self._vocabulary.enders:
            return self._finish("stop")
        self.events += self._parser.feed(self._vocabulary.pieces[token])
        if self._parser.stopped or len(self.tokens) >= self._most:
            return self._finish("stop" if self._parser.stopped else "length")
        return None

    def _finish(self, reason: FinishReason) -> None:
        self.events += self._parser.feed(b"", final=True)
        if reason == "stop" and self.events and isinstance(self.events[-1], ToolCall):
            reason = "tool_calls"
        size = self._prompt_size
        self.end(Finish(reason, Usage(size, self.cached or 0, len(self.tokens) - size)))
