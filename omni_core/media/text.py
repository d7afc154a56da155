"""A text file's characters, and the JSON in it."""

import json
import re
import unicodedata
from typing import Any

from omni_core.errors import UnreadableMedia

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets save
_VALUE = re.compile(r"\S")


def decode_text(data: bytes) -> str:
    """With one kind of line end, and each accented letter as one character."""
    import charset_normalizer

    if (match := charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()) is None:
        raise UnreadableMedia("The file is not text in a known encoding. Save it as UTF-8.")
    return tidy(str(match).removeprefix("\ufeff"))


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def json_values(text: str) -> list[tuple[int, Any]]:
    """The one value of a JSON file, or all of a JSON Lines file, each with its first line."""
    decoder, values, end, line, counted = json.JSONDecoder(strict=False), [], 0, 1, 0
    try:
        while found := _VALUE.search(text, end):
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            value, end = decoder.raw_decode(text, found.start())
            values.append((line, value))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UnreadableMedia(f"The JSON is broken at {place}: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise UnreadableMedia("The JSON is nested too deeply, or has a huge number.") from None
    return values
