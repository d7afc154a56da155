"""Each format's reader. Only the worker process imports these."""

from pathlib import PurePath
from typing import Any

from omni_core import media
from omni_core.contracts import Document
from omni_core.errors import InvalidInput, UnreadableMedia
from omni_documents.contents import (
    DATA_SUFFIXES,
    JSON,
    TABLE,
    YAML,
    Contents,
    Section,
    check_length,
)
from omni_documents.formats import data, markup, pdf, word

_HTML = (".html", ".htm", ".xhtml")


def read(document: Document) -> Contents:
    content, suffix = document.data, _suffix(document)
    if content.startswith(media.PDF) or (suffix == ".pdf" and media.PDF in content[:1024]):
        return pdf.read(content)
    if content.startswith(media.ZIP):
        return word.read(content)
    text = _text(document)
    if suffix in _HTML:
        return markup.read(text)
    if suffix in TABLE:
        return data.table_contents(media.read_table(text))
    if suffix in JSON:
        return data.json_contents(text)
    if suffix in YAML:
        data.load_yaml(text)  # to check it; its comments and lines are worth keeping as they are
    return Contents([Section(text, numbered="line")])


def values(document: Document) -> Any:
    """A `Table`, or what the JSON or YAML holds."""
    if (suffix := _suffix(document)) not in DATA_SUFFIXES:
        raise InvalidInput("It is not CSV, TSV, JSON or YAML. Use document_search.")
    text = _text(document)
    if suffix in TABLE:
        return media.read_table(text)
    return data.load_json(text) if suffix in JSON else data.load_yaml(text)


def _suffix(document: Document) -> str:
    return PurePath(document.name).suffix.lower()


def _text(document: Document) -> str:
    content, suffix = document.data, _suffix(document)
    if not content:
        raise UnreadableMedia("The file is empty.")
    if content.startswith(media.OLE):
        raise UnreadableMedia(
            "The Office file is encrypted, and needs a password. Save a copy that has none."
            if "EncryptedPackage".encode("utf-16-le") in content
            else "The file is in an old Office format. Save it as DOCX, CSV or PDF."
        )
    if suffix in (".pdf", ".docx"):
        raise UnreadableMedia(f"The file is damaged, or is not really a {suffix[1:].upper()}.")
    if content.startswith(b"{\\rtf"):
        raise UnreadableMedia("The file is RTF. Save it as DOCX or PDF.")
    check_length(len(text := media.decode_text(content)))
    return text
