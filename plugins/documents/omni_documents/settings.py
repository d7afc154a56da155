"""The [plugins.documents] table."""

import attrs
from attrs.validators import ge


@attrs.frozen
class Settings:
    ocr_pages: int = attrs.field(
        default=20, validator=ge(0)
    )  # of an attachment, while a turn waits
    rescan_s: float = attrs.field(default=60.0, validator=ge(1))
    shared_with: tuple[str, ...] = ()  # the tokens, besides the owner's, that may read the folders
