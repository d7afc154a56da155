"""Durable memory, and conversations longer than the model's window."""

from omni_core import Register, hookimpl
from omni_memory_sqlite.commands import Commands
from omni_memory_sqlite.forgetting import Forgetting
from omni_memory_sqlite.history import History
from omni_memory_sqlite.recall import Recall
from omni_memory_sqlite.retrieval import Reader
from omni_memory_sqlite.store import Store
from omni_memory_sqlite.toolbox import MemoryTools
from omni_memory_sqlite.transcripts import Transcripts


@hookimpl
def register_memory(register: Register) -> None:
    for component in (Store, Recall, Transcripts, Forgetting, Reader, History):
        register(component)


@hookimpl
def register_tools(register: Register) -> None:
    register(MemoryTools)


@hookimpl
def register_frontends(register: Register) -> None:
    register(Commands)
