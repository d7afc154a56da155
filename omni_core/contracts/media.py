"""Decoded media, as components exchange it."""

from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]  # mono, from -1 to 1

HEARING_RATE = 16_000  # of every `Samples` that omni listens to
SPEAKING_RATE = 24_000  # of every `Samples` that leaves a turn or a call


@attrs.frozen(eq=False)
class Audio:
    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


@attrs.frozen
class Image:
    data: bytes = attrs.field(repr=False)  # the encoded file, already checked against the limits
    mime_type: str


@attrs.frozen
class Video:
    frames: tuple[Image, ...]  # sampled, in order
    soundtrack: Audio | None = None


@attrs.frozen
class Document:
    """A file of text or data. No model is sent one: the pipeline puts excerpts in its place."""

    name: str  # its ending tells one kind of text from another
    data: bytes = attrs.field(repr=False)


Media: TypeAlias = Audio | Image | Video | Document
