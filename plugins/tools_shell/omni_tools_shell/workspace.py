"""The one folder that the tools may touch.

A path is opened a name at a time, each from the folder before it and never through a link. So no
check is made that a link, swapped in afterwards, could get round.
"""

import errno
import os
import posixpath
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import attrs

from omni_core.errors import InvalidInput, TooLarge

MOUNT = PurePosixPath("/workspace")  # where the sandbox shows it
MAX_FILE_BYTES = 16 * 1024 * 1024

_ITS_NAMES = ("workspace", "my workspace", "the workspace", "~")  # as small models write its top
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # or opening a pipe would wait for ever
_PROBLEMS = {
    errno.ELOOP: "It is a link, and links are not followed",
    errno.ENOTDIR: "Part of it is a file or a link, where a folder is needed",
    errno.ENOENT: "There is no such file or folder in the workspace",
}


class Missing(InvalidInput):
    pass


@attrs.frozen
class Entry:
    path: PurePosixPath
    status: os.stat_result

    @property
    def kind(self) -> str:
        kinds = {stat.S_IFDIR: "directory", stat.S_IFREG: "file", stat.S_IFLNK: "link"}
        return kinds.get(stat.S_IFMT(self.status.st_mode), "other")


class Workspace:
    """Its methods block. All but `locate` take a path that `locate` gave."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def locate(self, given: str) -> PurePosixPath:
        """The path from the workspace's top, with no `..` in it."""
        path = PurePosixPath(posixpath.normpath(given))
        for top in (PurePosixPath(self.root), MOUNT):
            if path.is_relative_to(top):
                path = path.relative_to(top)
        if path.is_absolute() or ".." in path.parts or "\0" in given:
            raise InvalidInput("That path is outside the workspace. Give a relative one.")
        top = PurePosixPath(*path.parts[:1])
        if top.name.lower() in _ITS_NAMES and not self.status(top):
            return path.relative_to(top)
        return path

    @contextmanager
    def folder(self, path: PurePosixPath, create: bool = False) -> Iterator[int]:
        """An open folder. Failures in the block are explained too."""
        with _explained():
            held = os.open(self.root, _FOLDER)
            try:
                for name in path.parts:
                    if create:
                        with suppress(FileExistsError):
                            os.mkdir(name, dir_fd=held)
                    outer, held = held, os.open(name, _FOLDER, dir_fd=held)
                    os.close(outer)
                yield held
            finally:
                os.close(held)

    def status(self, path: PurePosixPath) -> os.stat_result | None:
        with suppress(Missing), self.folder(path.parent) as folder:
            return os.stat(path.name or ".", dir_fd=folder, follow_symlinks=False)
        return None

    def read(self, path: PurePosixPath, max_bytes: int = MAX_FILE_BYTES) -> bytes:
        with self.folder(path.parent) as folder:
            held = os.open(path.name or ".", _FILE, dir_fd=folder)
            try:
                status = os.fstat(held)
                if not stat.S_ISREG(status.st_mode):
                    raise InvalidInput("That is not a file. Use action list for a folder.")
                if status.st_size > max_bytes:
                    raise TooLarge(f"The file is over {max_bytes:,} bytes. Use shell on it.")
                with os.fdopen(held, "rb", closefd=False) as file:
                    return file.read(max_bytes)
            finally:
                os.close(held)

    def write(self, path: PurePosixPath, data: bytes) -> None:
        """A reader, or a restart, finds the old file or the new one, and never a part."""
        before, draft = self.status(path), f".draft-{secrets.token_hex(6)}"
        if before and not stat.S_ISREG(before.st_mode):
            raise InvalidInput("A folder or a link already has that name. Choose another.")
        with self.folder(path.parent, create=True) as folder:
            held = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)
            try:
                with os.fdopen(held, "wb") as file:
                    if before:
                        os.fchmod(held, before.st_mode & 0o777)
                    file.write(data)
                    file.flush()
                    os.fsync(held)
                os.rename(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
                os.fsync(folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def walk(self, top: PurePosixPath, depth: int) -> Iterator[Entry]:
        """Level by level, so that a listing which is cut short still shows the top."""
        level = self._entries(top)
        for remaining in reversed(range(depth)):
            yield from level
            folders, level = [e.path for e in level if remaining and e.kind == "directory"], []
            for folder in folders:
                with suppress(InvalidInput):  # it has gone, or may not be read
                    level += self._entries(folder)

    def _entries(self, path: PurePosixPath) -> list[Entry]:
        entries = []
        with self.folder(path) as folder:
            for name in sorted(os.listdir(folder)):  # noqa: PTH208
                with suppress(FileNotFoundError):
                    entries.append(Entry(path / name, os.lstat(name, dir_fd=folder)))
        return entries


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = _PROBLEMS.get(error.errno or 0, error.strerror)
        kind = Missing if error.errno == errno.ENOENT else InvalidInput
        raise kind(f"The path cannot be used. {problem}.") from None
