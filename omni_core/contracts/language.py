"""The language role: prompts in, a stream of deltas out."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import attrs

from omni_core.contracts.media import Media

Role: TypeAlias = Literal["system", "user", "assistant", "tool"]
FinishReason: TypeAlias = Literal["stop", "length", "tool_calls"]


@attrs.frozen
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON Schema


@attrs.frozen
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any]


@attrs.frozen
class Message:
    role: Role
    content: str = ""
    media: tuple[Media, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None  # which call a "tool" message answers
    untrusted: bool = False  # a stranger may have written some of it; it taints every turn it is in


@attrs.frozen
class Excerpt:
    """Stored text, word for word, and where it is from."""

    text: str
    source: str = ""  # a file's name, or who said it
    page: int | None = None
    untrusted: bool = True  # it taints the reply that it is shown for
    position: int = 0  # the model is shown excerpts in this order
    partial: bool = False  # it was picked out of a text that the request may be about as a whole
    cited: bool = False  # a reply that draws on it ends by naming it
    notice: bool = False  # it says what went unread, and the reply ends with it too
    relevance: float = 0.0  # from 0 to 1; a question that it fits better than any tool needs none

    @property
    def citation(self) -> str:
        return self.source if self.page is None else f"{self.source}, page {self.page}"


@attrs.frozen
class Sampling:
    """None leaves the choice to the profile, and then to the engine."""

    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    seed: int | None = None
    stop: tuple[str, ...] = ()


@attrs.frozen
class Prompt:
    messages: tuple[Message, ...]
    sampling: Sampling = Sampling()
    think: bool = False
    tools: tuple[ToolSpec, ...] = ()
    require_tool: bool = False  # the reply must call one of `tools`
    parallel_tools: bool = True
    json_schema: Mapping[str, Any] | None = None  # the reply must be JSON of this shape
    conversation: str = ""  # prompts that share it extend one another, so share a cache


@attrs.frozen
class TextDelta:
    text: str


@attrs.frozen
class ThinkingDelta:
    text: str


@attrs.frozen
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0  # those of the prompt that were not evaluated again
    reply_tokens: int = 0


@attrs.frozen
class Finish:
    reason: FinishReason = "stop"
    usage: Usage = Usage()


Delta: TypeAlias = TextDelta | ThinkingDelta | ToolCall | Finish


@attrs.frozen
class ModelCard:
    name: str
    context_tokens: int
    sees: bool = False  # accepts `Image` media in messages
    tools: bool = False
    thinks: bool = False
    details: Mapping[str, str] = attrs.Factory(dict)  # family, parameter_size, quantization_level
    hears: bool = False  # accepts `Audio` media in messages


class Language(Protocol):
    def describe(self) -> ModelCard:
        """What is loaded. Valid once started."""

    def generate(self, prompt: Prompt) -> AsyncGenerator[Delta, None]:
        """Stream the reply, ending with one `Finish`. Closing the stream stops the work."""


class Perception(Protocol):
    """A second model, which is asked about sound and pictures in place of the `Language`."""

    def describe(self) -> ModelCard: ...

    def generate(self, prompt: Prompt) -> AsyncGenerator[Delta, None]: ...


class TokenCounter(Protocol):
    """For a `Language` that has its tokenizer to hand. Any other's tokens are estimated."""

    async def count_tokens(self, texts: Sequence[str]) -> list[int]: ...


class Foresight(Protocol):
    """What an engine with its own cache can do before a reply is asked for."""

    async def prefill(self, prompt: Prompt) -> None:
        """Cache the prompt up to the end of its last message's text, which may yet grow."""

    async def odds(self, prompt: Prompt, openings: Sequence[str]) -> list[float]:
        """The probability that the reply begins with the first token of each opening."""
