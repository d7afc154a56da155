"""Holding a reply to its tools' schemas, or to its own, with llguidance.

One grammar covers the whole reply. It allows any text in thinking and before a call opens. From
there on it allows one layout, that of the templates, so that most tokens need not be sampled.
"""

import functools
from collections.abc import Sequence

import llguidance
import numpy as np
from numpy.typing import NDArray

from omni_core.contracts import Prompt
from omni_core.errors import InvalidInput
from omni_core.thinking import END_THINK
from omni_llm_llamacpp import schema
from omni_llm_llamacpp.tools import Notation
from omni_llm_llamacpp.vocabulary import Vocabulary

_LIMITS = llguidance.LLParserLimits(
    initial_lexer_fuel=300_000,
    max_lexer_states=50_000,
    max_grammar_size=50_000,
    verbose_errors=False,
)


def source(prompt: Prompt, notation: Notation, thinking: bool) -> str:
    """The grammar, in llguidance's dialect of Lark."""
    rules, choices = [r"GAP: /[ \n]{1,8}/"], []
    if prompt.json_schema is not None and not prompt.require_tool:
        rules.append(f"answer: {schema.rule(prompt.json_schema)}")
        choices.append("GAP? answer" if thinking else "answer")
    if prompt.tools:
        rules.append(f"OPENER: {' | '.join(map(schema.literal, notation.openers))}")
        rules += [r"ANY: /(?s:.*)/", *notation.rules(prompt.tools, prompt.parallel_tools)]
        if choices or prompt.require_tool:
            choices.append(f"{'GAP? ' * (thinking or bool(choices))}OPENER calls")
        else:
            before = "ANY" if notation.follows_text else r"/\s*/"
            rules += [f"opened[lazy]: {before} OPENER", f"TEXT: ANY & ~({before} OPENER ANY)"]
            choices += ["TEXT", "opened calls"]
    if thinking:
        rules.append(f'thought[lazy]: /(?s:.*)/ "{END_THINK}"')
    return "\n".join([f"start: {'thought ' if thinking else ''}({' | '.join(choices)})", *rules])


class Grammar:
    """The state of one reply."""

    def __init__(self, matcher: llguidance.LLMatcher) -> None:
        self._matcher = matcher

    def allows(self, token: int) -> bool:
        return self._matcher.validate_tokens([token]) == 1

    def forbidden(self) -> NDArray[np.bool_]:
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)
        self._raise_error()
        return ~allowed.astype(np.bool_)

    def forced(self) -> list[int]:
        """Accept, and return, the next tokens that leave the model no choice."""
        tokens: list[int] = self._matcher.compute_ff_tokens()
        self._matcher.consume_tokens(tokens)
        self._raise_error()
        return tokens

    @property
    def complete(self) -> bool:
        """Whether nothing at all may follow."""
        return bool(self._matcher.is_stopped())

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._raise_error()

    def _raise_error(self) -> None:
        if self._matcher.is_error():
            raise _refusal(self._matcher)


class Grammars:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._compile = functools.lru_cache(4)(self._matcher)  # a conversation's tools recur

    def start(self, text: str) -> Grammar:
        return Grammar(self._compile(text).deep_copy())

    def _matcher(self, text: str) -> llguidance.LLMatcher:
        text = text.encode(errors="replace").decode()
        matcher = llguidance.LLMatcher(self._tokenizer, text, log_level=0, limits=_LIMITS)
        if matcher.is_error():
            raise _refusal(matcher)
        return matcher

    @functools.cached_property
    def _tokenizer(self) -> llguidance.LLTokenizer:
        wrapper = llguidance.TokenizerWrapper(_Tokens(self._vocabulary))
        return llguidance.LLTokenizer(wrapper, eos_token=sorted(self._vocabulary.enders))


class _Tokens:
    """The vocabulary as llguidance asks for it. Markup is text, whether it is one token or many."""

    bos_token_id = None

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.eos_token_id = min(vocabulary.enders, default=0)
        self.tokens = [piece or b"<%d>" % n for n, piece in enumerate(vocabulary.pieces)]
        self.special_token_ids = [n for n, piece in enumerate(vocabulary.pieces) if not piece]

    def __call__(self, text: bytes) -> Sequence[int]:
        return list(self._vocabulary.encode(text.decode(errors="replace")))


def _refusal(matcher: llguidance.LLMatcher) -> InvalidInput:
    reason = matcher.get_error().partition("\n")[0][:200]
    return InvalidInput(f"A JSON Schema cannot be used: {reason}")
