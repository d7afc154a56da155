"""Passages from the folders that plainly match a request, offered without a search."""

import logging
import re
from collections.abc import Sequence

import anyio
import attrs
from omni_memory_sqlite.retrieval import Hit

from omni_core.contracts import ContextSource, Excerpt, Query
from omni_core.database import StorageError
from omni_core.tools import Gate
from omni_documents.folders import Folders

log = logging.getLogger(__name__)

TOOL = "document_search"
MOST = 3
SPOKEN_S = 0.5  # at most, for an index that is being rewritten
LEAST_SCORE, LEAST_WORDING = 0.5, 0.75  # with an embedding to go by, and with none
_PERSONAL = re.compile(r"\b(my|our)\b", re.IGNORECASE)


class Unasked(ContextSource):
    def __init__(self, folders: Folders, gate: Gate) -> None:
        self._folders = folders
        self._gate = gate

    async def recall(self, query: Query) -> Sequence[Excerpt]:
        """Only in a turn that would be allowed to search for them."""
        turn, access = query.turn, query.turn.tools
        if not access or access.documents or not self._folders.open_to(turn.principal):
            return ()
        if self._gate.settings.rule(TOOL, "read") != "allow":
            return ()
        if TOOL not in (access.allowed if access.allowed is not None else [TOOL]):
            return ()
        if turn.live and not _PERSONAL.search(query.text):
            return ()
        hits = list[Hit]()
        try:
            with anyio.move_on_after(SPOKEN_S if turn.live else None):
                hits = await self._folders.search(query.text, MOST, hurry=turn.live)
        except StorageError as error:
            log.warning("The folders cannot be searched. %s", error)
            return ()
        return [attrs.evolve(hit.excerpt, cited=True) for hit in hits if _plain(hit)]


def _plain(hit: Hit) -> bool:
    return hit.score >= (LEAST_WORDING if hit.meaning is None else LEAST_SCORE)
