"""The readers, in a worker process. A file that hangs one, or fills the memory, costs only it."""

import os
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from omni_core.compute import return_freed_memory
from omni_core.contracts import GIB, Document
from omni_core.errors import TooLarge, UnreadableMedia
from omni_documents import formats
from omni_documents.contents import Contents
from omni_documents.formats import lookup, pdf

MAX_S = 60  # of processor time, for one file
MAX_BYTES = 2 * GIB


class Engine:
    def __init__(self) -> None:
        os.nice(10)  # it runs beside the models, and must not slow them
        if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_AS)[0] < 0:
            most = psutil.Process().memory_info().vms + MAX_BYTES
            resource.setrlimit(resource.RLIMIT_AS, (most, most))

    def read(self, document: Document) -> Contents:
        with _limited():
            return formats.read(document)

    def picture(self, document: Document, page: int) -> bytes:
        with _limited():
            return pdf.picture(document.data, page)

    def look(self, document: Document, path: str, start: int, count: int) -> dict[str, Any]:
        with _limited():
            return lookup.look(formats.values(document), path, start, count)


@contextmanager
def _limited() -> Iterator[None]:
    """The timer's signal has no handler, so it ends even a loop in native code."""
    signal.setitimer(signal.ITIMER_PROF, MAX_S)
    try:
        yield
    except MemoryError:
        raise TooLarge(
            f"Reading it takes over {MAX_BYTES // GIB} GiB of memory. Split it."
        ) from None
    except RecursionError:
        raise UnreadableMedia("It is nested too deeply to read.") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        return_freed_memory()
