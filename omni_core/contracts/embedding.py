"""Embeddings for other programs, which need to know more of them than omni's own parts do."""

from typing import Protocol

import attrs
import numpy as np
from numpy.typing import NDArray


@attrs.frozen(eq=False)
class Embedding:
    vector: NDArray[np.float32]  # of unit length
    tokens: int


class EmbeddingModel(Protocol):
    name: str  # both are valid once started
    width: int

    async def embed_whole(self, text: str) -> Embedding:
        """Unlike an `Embedder`, it reads all of a text that is longer than the model's window."""
