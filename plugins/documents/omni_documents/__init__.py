"""Answers from files: those attached to a turn, and those in folders that are kept indexed."""

from omni_core import Register, hookimpl


@hookimpl
def register_memory(register: Register) -> None:
    from omni_memory_sqlite.retrieval import Reader

    from omni_documents.attached import Attached
    from omni_documents.control import Commands
    from omni_documents.folders import Folders
    from omni_documents.reading import Files
    from omni_documents.unasked import Unasked

    for component in (Reader, Files, Attached, Folders, Unasked, Commands):
        register(component)


@hookimpl
def register_tools(register: Register) -> None:
    from omni_documents.toolbox import DocumentTools

    register(DocumentTools)


@hookimpl
def register_frontends(register: Register) -> None:
    from omni_documents.keeper import Keeper

    register(Keeper)
