"""Reading the text in a picture."""

from typing import Protocol

import attrs

from omni_core.contracts.media import Image


@attrs.frozen
class TextLine:
    text: str
    box: tuple[int, int, int, int]  # left, top, right and bottom, in the picture's pixels
    confidence: float  # from 0 to 1
    row: int = 0  # lines that stand side by side, as a table's cells do, share it


class TextReader(Protocol):
    async def read(self, image: Image) -> list[TextLine]:
        """The picture's text, row by row. It is a stranger's, and may hold misread letters."""
