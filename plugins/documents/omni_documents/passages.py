"""A document's contents as excerpts, each of which says where it is from."""

from collections.abc import Iterator

from omni_core.contracts import Excerpt
from omni_documents.contents import Contents, Section

RUN_CHARS = 450  # under the index's own span, so that it does not cut a run of lines again
OCR = "(text read by OCR)"


def passages(name: str, contents: Contents) -> list[Excerpt]:
    found = []
    for section in contents.sections:
        file = f"{name} {OCR}" if section.ocr else name
        for place, text in _runs(section) if section.numbered else [(section.place, section.text)]:
            if text.strip():
                found.append(Excerpt(text, f"{file}, {place}" if place else file, section.page))
    return found


def _runs(section: Section) -> Iterator[tuple[str, str]]:
    """Whole lines, a few at a time. A blank line ends a run that is already half full."""
    run: list[str] = []
    first = last = size = 0

    def finished() -> tuple[str, str]:
        many = f"{section.numbered}s {first}-{last}"
        return many if last > first else f"{section.numbered} {first}", "\n".join(run)

    for number, line in enumerate(section.text.split("\n"), 1):
        if not (line := line.rstrip()):
            continue
        if run and (size + len(line) > RUN_CHARS or (number > last + 1 and size > RUN_CHARS / 2)):
            yield finished()
            run, size = [], 0
        first = first if run else number
        run.append(line)
        last, size = number, size + len(line) + 1
    if run:
        yield finished()
