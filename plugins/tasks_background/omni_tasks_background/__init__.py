"""Work that goes on between conversations, and survives a restart."""

from omni_core import Register, hookimpl


@hookimpl
def register_tools(register: Register) -> None:
    from omni_tasks_background.store import Store
    from omni_tasks_background.toolbox import TaskTools

    register(Store)
    register(TaskTools)


@hookimpl
def register_memory(register: Register) -> None:
    from omni_tasks_background.forgetting import Forgetting

    register(Forgetting)


@hookimpl
def register_frontends(register: Register) -> None:
    from omni_tasks_background.control import Commands
    from omni_tasks_background.worker import Worker

    register(Commands)
    register(Worker)  # so only `omni run` works on tasks, and never a command that soon exits
