"""Finding and loading the documents in a folder. All of it blocks."""

import os
import stat
from pathlib import Path

from omni_core import media
from omni_core.contracts import Document
from omni_core.errors import InvalidInput, TooLarge

MAX_FILES = 50_000  # in a folder
_UNWANTED = (".", "~$", "node_modules", "__pycache__")  # "~$" begins Word's lock files


def stamps(folder: Path, private: Path) -> dict[Path, str]:
    """Links are not followed, and neither hidden files nor those under `private` are taken."""
    found = {}
    try:
        next(folder.iterdir(), None)
    except OSError as error:
        raise InvalidInput(f"Cannot read {folder}: {error.strerror}.") from None
    for parent, folders, names in os.walk(folder):
        if Path(parent).is_relative_to(private):
            continue
        folders[:] = [name for name in folders if not name.startswith(_UNWANTED)]
        for path in (Path(parent, name) for name in names if not name.startswith(_UNWANTED)):
            if path.suffix.lower() in media.DOCUMENT_SUFFIXES and (mark := stamp(path)):
                found[path] = mark
        if len(found) > MAX_FILES:
            raise TooLarge(f"{folder} holds over {MAX_FILES:,} documents. Name a smaller folder.")
    return found


def stamp(path: Path) -> str | None:
    """None unless it is an ordinary file. The change time catches a copy that keeps its dates."""
    try:
        status = path.lstat()
    except OSError:
        return None
    marks = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return marks if stat.S_ISREG(status.st_mode) else None


def load(path: Path, name: str) -> Document:
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            media.check_document(os.fstat(file.fileno()).st_size)
            return media.document(name, file.read(media.MAX_DOCUMENT_BYTES + 1))
    except OSError as error:
        raise InvalidInput(f"It cannot be read: {error.strerror}.") from None
