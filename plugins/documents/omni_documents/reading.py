"""From a file's bytes to its contents, with OCR for what is only a picture of text."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs
from anyio.abc import TaskGroup

from omni_core import media
from omni_core.compute import OnDemand, Scheduler, Worker
from omni_core.contracts import Component, Document, Image, TextReader
from omni_core.errors import EngineError, InvalidInput, UnreadableMedia, Unsupported
from omni_core.home import Home
from omni_documents.contents import Contents, Section, ranges

ADD_OCR = "Add [plugins.ocr_rapid] to the profile to have its text read."


class Files(Component):
    _engine: OnDemand

    def __init__(self, home: Home, ocr: TextReader | None) -> None:
        # With a scheduler of its own: reading cannot be interrupted, and must hold up no model.
        log = home.state / "logs" / "documents.log"
        self._worker = Worker("document reading", "omni_documents.engine:Engine", Scheduler(), log)
        self._ocr = ocr
        self.can_scan = ocr is not None

    async def start(self, tasks: TaskGroup) -> None:
        self._engine = OnDemand(self._worker, tasks)

    async def read(self, document: Document) -> Contents:
        """A PDF's scanned pages are left for `scan`."""
        if media.is_picture(document.data):
            return await self._picture(document)
        contents: Contents = await self._call("read", document)
        if not (contents.scans or any(each.text.strip() for each in contents.sections)):
            raise UnreadableMedia("The file has no text.")
        return contents

    async def scan(self, document: Document, contents: Contents, pages: Iterable[int]) -> Contents:
        """The contents, with these pages as OCR reads them."""
        sections, left = list(contents.sections), set(contents.scans)
        for page in pages:
            text = await self._text_in(await self._call("picture", document, page))
            if text:
                sections[page - 1] = Section(text, page=page, ocr=True)
            left.discard(page)
        return attrs.evolve(contents, sections=sections, scans=sorted(left))

    async def look(self, document: Document, path: str, start: int, count: int) -> dict[str, Any]:
        return dict(await self._call("look", document, path, start, count))

    def unread(self, contents: Contents) -> str:
        """What to tell the user of the scanned pages that are left."""
        if not contents.scans:
            return ""
        pages = f"page{'s' * (len(contents.scans) > 1)} {ranges(contents.scans)}"
        return f"Scanned {pages} went unread.{'' if self.can_scan else f' {ADD_OCR}'}"

    async def _picture(self, document: Document) -> Contents:
        if not self.can_scan:
            raise Unsupported(f"This profile cannot see. {ADD_OCR}")
        if not (text := await self._text_in(document.data)):
            raise Unsupported("This profile cannot see, and OCR found no text in the picture.")
        return Contents([Section(text, ocr=True)])

    async def _text_in(self, picture: bytes) -> str:
        if not self._ocr:
            raise Unsupported(f"It is a scan. {ADD_OCR}")
        rows = itertools.groupby(await self._ocr.read(Image(picture, "")), lambda line: line.row)
        return media.tidy("\n".join(" | ".join(line.text for line in row) for _, row in rows))

    async def _call(self, method: str, *args: object) -> Any:
        try:
            return await self._engine.call(method, *args)
        except EngineError as error:
            if not self._worker.starts:
                raise
            slow = "SIGPROF" in str(error)
            raise UnreadableMedia(
                "Reading it took too long. Split it."
                if slow
                else "Its reader failed; it is damaged."
            ) from error


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, Unsupported) as error:
        raise type(error)(f"{name}: {error}") from None
