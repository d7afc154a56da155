"""Prompts to tokens, such that only the template can produce a special token."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from omni_core.contracts import Image, Message, Prompt
from omni_core.errors import InvalidInput, TooLarge, Unsupported
from omni_core.thinking import THINK
from omni_llm_llamacpp.cache import shared_length
from omni_llm_llamacpp.limits import parts_of
from omni_llm_llamacpp.template import ChatTemplate
from omni_llm_llamacpp.vocabulary import Vocabulary

if TYPE_CHECKING:
    from omni_llm_llamacpp.projector import Chunk, Piece, Projector

# Unicode noncharacters, which pass through a template unchanged. No token spans a break.
_BREAK, _OPENING, _START, _WORDS_END, _END, _MEDIA = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"
_LANDMARKS = re.compile(f"[{_OPENING}-{_END}]")
_RESERVED = re.compile(f"[{_BREAK}-{_MEDIA}]")
_PUNCTUATION = ".?!,;:…-–—\"'”’)。？！，、؟। \n"


@attrs.frozen
class Encoded:
    """The places are counts of tokens."""

    tokens: tuple[int, ...]
    thinking: bool  # the template has opened a think block
    opening: int  # before the text of the user's first message
    start: int  # before the last message's text
    words_end: int  # after it, but before its trailing punctuation
    end: int  # after all of it
    chunks: "dict[int, Chunk]"  # of attachments, by where each begins


class Encoder:
    def __init__(
        self,
        template: ChatTemplate,
        vocabulary: Vocabulary,
        limit: int,
        projector: "Projector | None" = None,
    ) -> None:
        self._projector = projector
        self._template = template
        self._vocabulary = vocabulary
        self.limit = limit
        markup = [text for text in vocabulary.user_defined if text in template.source]
        specials = [text for text in (*vocabulary.control, *markup) if len(text.strip()) > 1]
        self._special = _first_characters(specials)
        self._boundary = _first_characters(t for t in vocabulary.control if t in template.source)

    def encode(self, prompt: Prompt) -> Encoded:
        if not prompt.messages:
            raise InvalidInput("There are no messages to answer. Send at least one.")
        most_characters = self.limit * self._vocabulary.longest_piece
        if len(prompt.messages) > self.limit or (
            sum(len(message.content) for message in prompt.messages) > most_characters
        ):
            raise self._too_large()
        media = self._read(prompt)
        defused = self._defuse(prompt)
        if media:
            defused = attrs.evolve(defused, messages=tuple(map(_with_places, defused.messages)))
        marked = self._template.render(_with_landmarks(defused))
        if marked.count(_MEDIA) != len(media):
            raise InvalidInput("The model's chat template has no place for an attachment there.")
        if len(marked) > most_characters:
            raise self._too_large()
        if self._vocabulary.adds_bos and not marked.startswith(self._vocabulary.bos):
            marked = self._vocabulary.bos + marked
        tokens, chunks = self._spliced(marked, media)
        if not 0 < len(tokens) < self.limit:
            raise self._too_large() if tokens else InvalidInput("The prompt is empty.")

        def place(landmark: str) -> int:
            return shared_length(tokens, self._spliced(marked.partition(landmark)[0], media)[0])

        thinking = marked.rstrip().endswith(THINK)
        opening, start, words_end, end = map(place, (_OPENING, _START, _WORDS_END, _END))
        return Encoded(tokens, thinking, opening, start, words_end, end, chunks)

    def count(self, text: str) -> int:
        return len(self._tokens(self._defuse(text)))

    def first_token(self, text: str) -> int:
        if not (tokens := self._tokens(self._defuse(text[:256]))):
            raise InvalidInput("An opening must not be empty.")
        return tokens[0]

    def _read(self, prompt: Prompt) -> "list[list[Piece]]":
        """The pictures share half of the context."""
        if not (parts := [part for message in prompt.messages for part in parts_of(message.media)]):
            return []
        if not self._projector:
            raise Unsupported(
                "This language model reads only text. Use a profile that sees or hears."
            )
        share = self.limit // 2 // max(1, sum(isinstance(part, Image) for part in parts))
        media, size = [], 0
        for part in parts:
            media.append(pieces := self._projector.read(part, max(1, share)))
            size += sum(len(p) if isinstance(p, Sequence) else p.size for p in pieces)
            if size >= self.limit:
                raise self._too_large()
        return media

    def _spliced(
        self, marked: str, media: "list[list[Piece]]"
    ) -> "tuple[tuple[int, ...], dict[int, Chunk]]":
        first, *texts = marked.split(_MEDIA)
        tokens, chunks = list(self._tokens(first)), {}
        for pieces, text in zip(media, texts, strict=False):
            for piece in (*pieces, self._tokens(text)):
                if isinstance(piece, Sequence):
                    tokens += piece
                else:
                    chunks[len(tokens)] = piece
                    tokens += [piece.token] * piece.size
        return tuple(tokens), chunks

    def _tokens(self, marked: str) -> tuple[int, ...]:
        # Cutting before the template's control tokens changes nothing, and lets pieces be cached.
        text = self._boundary.sub(_BREAK + r"\g<0>", _LANDMARKS.sub("", marked))
        return tuple(itertools.chain(*map(self._vocabulary.encode, text.split(_BREAK))))

    def _defuse(self, value: Any) -> Any:
        """Put a break inside everything that spells a special token."""
        if isinstance(value, str):
            return self._special.sub(r"\g<0>" + _BREAK, _RESERVED.sub("\ufffd", value))
        if isinstance(value, Mapping):
            return {self._defuse(key): self._defuse(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._defuse, value))
        if attrs.has(type(value)):
            return type(value)(**self._defuse(attrs.asdict(value, recurse=False)))
        return value

    def _too_large(self) -> TooLarge:
        return TooLarge(
            f"The prompt does not fit the model's context of {self.limit} tokens. Shorten it, or "
            "raise context_tokens under [plugins.llm_llamacpp]."
        )


def _with_places(message: Message) -> Message:
    """Attachments come before their message's text."""
    places = _MEDIA * len(parts_of(message.media))
    return attrs.evolve(message, content="\n".join(filter(None, (places, message.content))))


def _with_landmarks(prompt: Prompt) -> Prompt:
    """Landmarks go inside any white space, so that a template trims just as it would have."""
    messages = list(prompt.messages)

    def mark(index: int, before: str, after: Sequence[str] = ("", "")) -> None:
        content = messages[index].content
        text = content.strip()
        words = text.rstrip(_PUNCTUATION)
        marked = before + words + after[0] + text[len(words) :] + after[1]
        messages[index] = attrs.evolve(messages[index], content=content.replace(text, marked, 1))

    if messages[-1].role in ("user", "tool"):
        mark(-1, _START, (_WORDS_END, _END))
    if (first := next((n for n, m in enumerate(messages) if m.role == "user"), None)) is not None:
        mark(first, _OPENING)
    return attrs.evolve(prompt, messages=tuple(messages))


def _first_characters(texts: Iterable[str]) -> re.Pattern[str]:
    """Matches the first character of any of `texts`."""
    groups = itertools.groupby(sorted(filter(None, texts)), key=lambda text: text[0])
    options = (
        f"{re.escape(first)}(?={'|'.join(re.escape(text[1:]) for text in group)})"
        for first, group in groups
    )
    return re.compile("|".join(options) or "(?!)")
