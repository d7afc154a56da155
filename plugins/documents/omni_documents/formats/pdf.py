"""PDF, by PDFium."""

import ctypes
import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2
from pypdfium2 import raw

from omni_core.errors import TooLarge, UnreadableMedia
from omni_core.media import tidy
from omni_documents.contents import MAX_PAGES, Contents, Section, check_length

STAMP_CHARS = 200  # a scan may bear this much real text: a page number, a scanner app's name
SCAN_DPI, MAX_SCAN_SIDE = 200, 2600
_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
_MARKS = {0x02: None, 0xFFFE: None, 0xAD: None}  # PDFium leaves one where it joined a broken word


def read(data: bytes) -> Contents:
    sections, scans, length = [], [], 0
    with _opened(data) as document:
        if len(document) > MAX_PAGES:
            raise TooLarge(f"The PDF has over {MAX_PAGES:,} pages. Split it.")
        for number in range(1, len(document) + 1):
            with _page(document, number) as page, closing(page.get_textpage()) as letters:
                text = tidy(letters.get_text_range()).translate(_MARKS).strip()
                if _is_scan(page, text):
                    scans.append(number)
                text = "\n".join(filter(None, [text, *_filled_in(document, page)]))
            check_length(length := length + len(text))
            sections.append(Section(text, page=number))
    return Contents(sections, scans, len(sections))


def picture(data: bytes, number: int) -> bytes:
    """The page, as a PNG."""
    with _opened(data) as document, _page(document, number) as page:
        scale = min(SCAN_DPI / 72, MAX_SCAN_SIDE / max(*page.get_size(), 1))
        page.render(scale, grayscale=True).to_pil().save(
            png := io.BytesIO(), "PNG", compress_level=1
        )
    return png.getvalue()


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise UnreadableMedia(
                "The PDF is encrypted, and needs a password. Save a copy that has none."
            ) from None
        raise UnreadableMedia("The PDF is damaged or cut short.") from None
    with closing(document):
        document.init_forms()
        yield document


@contextmanager
def _page(document: Any, number: int) -> Iterator[Any]:
    try:
        with closing(document[number - 1]) as page:
            yield page
    except pypdfium2.PdfiumError:
        raise UnreadableMedia(f"Page {number} of the PDF is damaged.") from None


def _is_scan(page: Any, text: str) -> bool:
    """A page with no text may also have had its letters turned into outlines."""
    if not text:
        return bool(raw.FPDFPage_CountObjects(page) > 0)
    if len(text) > STAMP_CHARS:
        return False
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _filled_in(document: Any, page: Any) -> Iterator[str]:
    """What was typed into a form is no part of the page's own text."""

    def text_of(getter: Any, field: Any) -> str:
        size = getter(document.formenv, field, None, 0)
        buffer = (ctypes.c_ushort * (size // 2))()
        getter(document.formenv, field, buffer, size)
        return tidy(bytes(buffer)[:-2].decode("utf-16-le", "replace"))

    for index in range(raw.FPDFPage_GetAnnotCount(page) if document.formenv else 0):
        field = raw.FPDFPage_GetAnnot(page, index)
        if value := text_of(raw.FPDFAnnot_GetFormFieldValue, field):
            label = text_of(raw.FPDFAnnot_GetFormFieldAlternateName, field)
            yield f"{label or text_of(raw.FPDFAnnot_GetFormFieldName, field)}: {value}"
        raw.FPDFPage_CloseAnnot(field)
