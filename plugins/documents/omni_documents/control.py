"""The folders' commands, for the command line and the control centre."""

from pathlib import Path

import anyio.to_thread
import attrs

from omni_core.compute import Lane, in_lane
from omni_core.control import Control, Emit
from omni_core.errors import InvalidInput
from omni_core.tasks import Changes
from omni_documents import catalogue, disk
from omni_documents.catalogue import Entry
from omni_documents.folders import Folders
from omni_documents.passages import passages
from omni_documents.reading import Files, naming

MOST_PROBLEMS = 100  # listed for a folder


@attrs.frozen
class Indexed:
    file: str
    problem: str  # empty if all of it was read


@attrs.frozen
class Folder:
    path: Path
    files: int
    problem: str  # with the folder itself
    problems: list[Indexed]


@attrs.frozen
class Found:
    citation: str
    text: str


class Commands:
    def __init__(self, folders: Folders, files: Files, control: Control) -> None:
        self.added = Changes()
        self._folders = folders
        self._files = files
        for command in (self.add, self.remove, self.reindex, self.search, self.read):
            control.add(f"documents.{command.__name__}", command)
        control.add("documents.list", self.listed)

    async def listed(self) -> list[Folder]:
        return [await self._about(folder) for folder in await self._folders.all()]

    async def add(self, folder: Path) -> Folder:
        """It returns at once. A running omni reads the files when it is idle."""
        await self._folders.add(folder := await _resolved(folder))
        self.added.notify()
        return await self._about(folder)

    async def remove(self, folder: Path) -> None:
        resolved = await _resolved(folder)
        await self._folders.database.write(lambda db: catalogue.remove_folder(db, resolved))

    async def reindex(
        self, emit: Emit, folder: Path | None = None, everything: bool = False
    ) -> list[Folder]:
        """Read now what has changed, or `everything`. Each file is an `Indexed` event."""

        async def tell(entry: Entry) -> None:
            await emit(Indexed(entry.name, entry.problem))

        folders, chosen = self._folders, await self._folders.all()
        if folder and (folder := await _resolved(folder)) not in chosen:
            raise InvalidInput(f"{folder} is not indexed. Add it first.")
        chosen = [folder] if folder else chosen
        with in_lane(Lane.BACKGROUND):
            if everything:
                await folders.database.write(lambda db: catalogue.outdate(db, chosen))
            for each in chosen:
                await folders.update(each, tell)
                await folders.scan(each, tell)
            await folders.index.embed_waiting()
        return [await self._about(each) for each in chosen]

    async def search(self, query: str, limit: int = 5) -> list[Found]:
        hits = await self._folders.search(query, min(max(limit, 1), 100))
        return [Found(hit.excerpt.citation, hit.excerpt.text.strip()) for hit in hits]

    async def read(self, file: Path) -> list[Found]:
        """Any file, whole. It is not indexed."""
        with naming(file.name):
            document = await anyio.to_thread.run_sync(disk.load, file, file.name)
            contents = await self._files.read(document)
            contents = await self._files.scan(document, contents, contents.scans)
        texts = await anyio.to_thread.run_sync(passages, document.name, contents)
        return [Found(each.citation, each.text) for each in texts]

    async def _about(self, folder: Path) -> Folder:
        entries = await self._folders.entries(folder)
        problems = [Indexed(entry.name, entry.problem) for entry in entries if entry.problem]
        missing = "" if await anyio.Path(folder).is_dir() else "The folder is missing."
        problem = missing or self._folders.problems.get(folder, "")
        return Folder(folder, len(entries), problem, problems[:MOST_PROBLEMS])


async def _resolved(folder: Path) -> Path:
    if "\0" in str(folder) or not (folder := folder.expanduser()).is_absolute():
        raise InvalidInput("Give the folder's whole path, such as ~/Documents.")
    return await anyio.to_thread.run_sync(folder.resolve)
