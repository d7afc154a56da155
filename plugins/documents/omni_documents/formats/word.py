"""DOCX. Walking its XML directly also finds text boxes, form fields and tracked changes."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from lxml import etree

from omni_core.errors import TooLarge, UnreadableMedia
from omni_documents.contents import Contents, Section
from omni_documents.formats.outline import Outline

MAX_XML_BYTES = 128 << 20
_BODY = re.compile(r"word/document\d*\.xml")
_ASIDES = re.compile(r"word/(footnotes|endnotes|header|footer|comments)\d*\.xml")
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr"}  # a Fallback repeats what stands before it
_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


def read(data: bytes) -> Contents:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read(archive)
    except (*_DAMAGE, etree.XMLSyntaxError):
        raise UnreadableMedia("The Word file is damaged or cut short.") from None


def _read(archive: zipfile.ZipFile) -> Contents:
    if any(part.flag_bits & 1 for part in archive.infolist()):
        raise UnreadableMedia("The archive is encrypted. Unpack it, and give the files inside.")
    names = archive.namelist()
    if not (main := next(filter(_BODY.fullmatch, names), None)):
        raise UnreadableMedia(
            "The file is a spreadsheet. Save the sheet as CSV."
            if any(name.startswith("xl/") for name in names)
            else "The file is an archive, or an office file other than DOCX. Save it as PDF."
        )
    if sum(p.file_size for p in archive.infolist() if p.filename.endswith(".xml")) > MAX_XML_BYTES:
        raise TooLarge(f"The Word file unpacks to over {MAX_XML_BYTES >> 20} MiB. Split it.")

    def part(name: str) -> Any:
        return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False))

    headings = set(_heading_styles(part("word/styles.xml")) if "word/styles.xml" in names else ())
    sections = _Walk(part(main), headings).sections()
    for aside in filter(None, map(_ASIDES.fullmatch, names)):
        sections += [
            Section(each.text, aside[1]) for each in _Walk(part(aside[0]), set()).sections()
        ]
    return Contents(sections)


def _heading_styles(styles: Any) -> Iterator[str]:
    """A style's id is in the language of whoever made it, but its name is always English."""
    for style in styles.iterfind("{*}style"):
        if _value(style.find("{*}name")).lower().startswith(("heading", "title")):
            yield _value(style, "styleId")


def _style(paragraph: Any) -> str:
    return _value(paragraph.find("{*}pPr/{*}pStyle"))


def _value(element: Any, attribute: str = "val") -> str:
    items = () if element is None else element.items()
    return next((value for name, value in items if name.endswith(f"}}{attribute}")), "")


class _Walk:
    """Word notes where its pages broke. Other programs' files are cited by heading."""

    def __init__(self, root: Any, headings: set[str]) -> None:
        self._root = root
        self._paged = root.find(".//{*}lastRenderedPageBreak") is not None
        self._headings = headings
        self._page = 1
        self._outline = Outline(page=1 if self._paged else None)
        self._row_broke = False

    def sections(self) -> list[Section]:
        self._visit(self._root, in_row=False)
        return self._outline.sections()

    def _visit(self, element: Any, in_row: bool) -> None:
        tag, outline = str(element.tag).rpartition("}")[2], self._outline
        if tag in _UNSEEN:
            return
        if tag == "lastRenderedPageBreak" and not (in_row and self._row_broke):
            self._row_broke = in_row  # each cell of a row repeats the mark
            self._page += 1
            outline.begin(page=self._page)
        elif tag == "tr":
            self._row_broke = False
        elif tag == "p" and not (self._paged or in_row) and _style(element) in self._headings:
            outline.heading("".join(each.text or "" for each in element.iterfind(".//{*}t")))
        outline.write((element.text or "") if tag == "t" else _SIGNS.get(tag, ""))
        for child in element:
            self._visit(child, in_row or tag == "tr")
        outline.write({"p": " " if in_row else "\n", "tc": "| ", "tr": "\n"}.get(tag, ""))
