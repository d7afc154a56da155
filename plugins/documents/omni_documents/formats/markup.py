"""HTML: what a reader of the page would see."""

from typing import Any

from lxml import etree

from omni_core.errors import UnreadableMedia
from omni_documents.contents import Contents
from omni_documents.formats.outline import Outline

_UNSEEN = {"script", "style", "template", "noscript", "svg"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_CELLS = {"td", "th"}
_BLOCKS = _HEADINGS | set(
    "address article aside blockquote br caption dd details div dt figcaption footer form header "  # noqa: SIM905
    "hr li main nav ol option p pre section summary table title tr ul".split()
)


def read(text: str) -> Contents:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root, outline = etree.fromstring(text.encode(), parser), Outline()
    if fatal := parser.error_log.filter_from_fatals():
        raise UnreadableMedia(f"The HTML cannot be read past line {fatal[0].line}.")
    if root is None:
        return Contents([])
    walk, verbatim = etree.iterwalk(root, ("start", "end")), 0

    def write(words: str | None) -> None:
        outline.write((words or "") if verbatim else (words or "").replace("\n", " "))

    for event, element in walk:
        starting = event == "start"
        verbatim += (element.tag == "pre") * (1 if starting else -1)
        if starting and (element.tag in _UNSEEN or element.get("hidden") is not None):
            walk.skip_subtree()
            continue
        if starting and element.tag in _HEADINGS:
            outline.heading("".join(element.itertext()))
        if element.tag in _BLOCKS:
            outline.write(" " if _fills_a_cell(element) else "\n")
        elif element.tag in _CELLS and not starting:
            outline.write(" | ")
        write(element.text if starting else element.tail)
    return Contents(outline.sections())


def _fills_a_cell(element: Any) -> bool:
    """Word processors put a paragraph in every cell, which must not break the row."""
    parent = element.getparent()
    alone = element.getprevious() is None and element.getnext() is None
    return parent is not None and parent.tag in _CELLS and alone
