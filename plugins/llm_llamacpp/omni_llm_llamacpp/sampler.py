"""Choosing the next token, with llama.cpp's samplers."""

import ctypes
import weakref

import attrs
import llama_cpp as lib
import numpy as np

from omni_core.contracts import Sampling
from omni_llm_llamacpp.grammar import Grammar
from omni_llm_llamacpp.native import Logits
from omni_llm_llamacpp.vocabulary import Vocabulary

_REPEAT_WINDOW = 64
_RANDOM_SEED = 0xFFFFFFFF
_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
_DEFAULTS = Sampling(
    temperature=0.7,
    top_p=0.95,
    top_k=40,
    min_p=0.05,
    repeat_penalty=1,
    presence_penalty=0,
    frequency_penalty=0,
)


class Sampler:
    """For one reply. Penalties count the reply's own tokens, and not the prompt's."""

    def __init__(
        self, sampling: Sampling, vocabulary: Vocabulary, limit: int, grammar: Grammar | None
    ) -> None:
        self._grammar = grammar
        given = attrs.asdict(sampling, filter=lambda _, value: value is not None)
        asked = attrs.asdict(_DEFAULTS) | given
        size = len(vocabulary.pieces)
        stages = []
        if asked["repeat_penalty"] != 1:
            repeat = asked["repeat_penalty"]
            stages.append(lib.llama_sampler_init_penalties(size, _REPEAT_WINDOW, repeat, 0, 0))
        if any(flat := (asked["frequency_penalty"], asked["presence_penalty"])):
            stages.append(lib.llama_sampler_init_penalties(size, limit, 1, *flat))
        self._suppressed = vocabulary.suppressed
        self._plain = not stages and not asked["temperature"] and not self._suppressed
        if asked["temperature"] < 1e-4:
            stages.append(lib.llama_sampler_init_greedy())
        else:
            seed = _RANDOM_SEED if sampling.seed is None else sampling.seed % _RANDOM_SEED
            stages += [
                lib.llama_sampler_init_top_k(max(0, min(asked["top_k"], size))),
                lib.llama_sampler_init_top_p(asked["top_p"], 1),
                lib.llama_sampler_init_min_p(asked["min_p"], 1),
                lib.llama_sampler_init_temp(asked["temperature"]),
                lib.llama_sampler_init_dist(seed),
            ]
        self._chain = lib.llama_sampler_chain_init(lib.llama_sampler_chain_default_params())
        weakref.finalize(self, lib.llama_sampler_free, self._chain)
        for stage in stages:
            lib.llama_sampler_chain_add(self._chain, stage)

    def sample(self, logits: Logits) -> int:
        token = self._choose(logits)
        if self._grammar:
            # Checking one token is far cheaper than masking them all, and it usually passes.
            if not self._grammar.allows(token):
                token = self._choose(np.where(self._grammar.forbidden(), -np.inf, logits))
            self._grammar.accept(token)
        lib.llama_sampler_accept(self._chain, token)
        return token

    def forced(self) -> list[int]:
        """The tokens that the grammar dictates next. They are evaluated together."""
        tokens = self._grammar.forced() if self._grammar else []
        for token in tokens:
            lib.llama_sampler_accept(self._chain, token)
        return tokens

    @property
    def complete(self) -> bool:
        return bool(self._grammar and self._grammar.complete)

    def _choose(self, logits: Logits) -> int:
        if self._plain:
            return int(logits.argmax())
        candidates = np.zeros(len(logits), _CANDIDATE)
        candidates["id"], candidates["logit"] = np.arange(len(logits)), logits
        candidates["logit"][self._suppressed] = -np.inf
        pointer = candidates.ctypes.data_as(lib.llama_token_data_p)
        array = lib.llama_token_data_array(pointer, len(candidates), -1, False)
        lib.llama_sampler_apply(self._chain, ctypes.byref(array))
        return int(array.data[array.selected].id)
