"""Durable memory, and conversations longer than the model's window."""

from omni_core import Register, hookimpl
from omni_memory_sqlite.history import History
from omni_memory_sqlite.retrieval import Reader


@hookimpl
def register_memory(register: Register) -> None:
    for component in (Reader, History):
        register(component)
