"""Sorts a reply's bytes into thinking, text and tool calls, however its tokens split them."""

import codecs
import secrets
from collections.abc import Callable, Sequence

from omni_core.contracts import Delta, TextDelta, ToolCall, ToolSpec
from omni_core.thinking import ThinkTags, split
from omni_llm_llamacpp.tools import TAUGHT, Notation


class ReplyParser:
    def __init__(
        self,
        thinking: bool = False,
        stop: Sequence[str] = (),
        tools: Sequence[ToolSpec] = (),
        notation: Notation = TAUGHT,
    ) -> None:
        self._tools, self._notation = tools, notation
        self._openers = notation.openers if tools else ()
        self.stopped = False  # by a stop string
        self._stop = [text for text in stop if text]
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""
        self._deltas: list[Delta] = []
        self._tags = ThinkTags(thinking)
        self._state: Callable[[bool], None] = self._first_text

    def feed(self, piece: bytes, final: bool = False) -> list[Delta]:
        self._deltas = []
        for delta in self._tags.feed(self._decoder.decode(piece, final), last=final):
            if isinstance(delta, TextDelta):
                self._held += delta.text
            else:
                self._deltas.append(delta)
        while not self.stopped:
            state = self._state
            state(final)
            if self._state == state:
                break
        return self._deltas

    def _first_text(self, final: bool) -> None:
        text = self._held.lstrip()
        if text.startswith(self._openers):
            self._state = self._calls
        elif final or not any(opener.startswith(text) for opener in self._openers):
            self._state = self._text

    def _text(self, final: bool) -> None:
        openers = self._openers if self._notation.follows_text else ()
        text, marker, self._held = split(self._held, [*self._stop, *openers], final)
        if text:
            self._deltas.append(TextDelta(text))
        if marker and marker in openers:
            self._held, self._state = marker + self._held, self._calls
        else:
            self.stopped = marker is not None

    def _calls(self, final: bool) -> None:
        if final:
            for name, arguments in self._notation.read(self._held, self._tools):
                self._deltas.append(ToolCall(f"call_{secrets.token_hex(8)}", name, arguments))
