"""The network, in the worker process."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

MAX_TOKENS = 256  # what the model was published for


class Engine:
    def __init__(self, network: Path, tokenizer: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a pool would spin, and slow the reply that follows
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        # The file may ask for every text to be cut or padded to a length of its own choosing.
        unbounded = json.loads(tokenizer.read_bytes()) | {"truncation": None, "padding": None}
        self._tokenizer = Tokenizer.from_str(json.dumps(unbounded)).compile()

    def embed(self, texts: list[str]) -> list[NDArray[np.float32]]:
        """One at a time: a quantised network's output would otherwise depend on its batch."""
        return [self.embed_tokens(self.windows(text)[0]) for text in texts]

    def windows(self, text: str) -> list[NDArray[np.int64]]:
        """All of its tokens, in runs that the model can take, each between its two markers."""
        tokens = np.array(self._tokenizer.encode(text).ids, np.int64)
        runs = np.split(tokens[1:-1], range(MAX_TOKENS - 2, len(tokens) - 2, MAX_TOKENS - 2))
        return [np.concatenate([tokens[:1], run, tokens[-1:]]) for run in runs]

    def embed_tokens(self, tokens: NDArray[np.int64]) -> NDArray[np.float32]:
        ids = tokens[np.newaxis]
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        mean: NDArray[np.float32] = states[0].mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean
