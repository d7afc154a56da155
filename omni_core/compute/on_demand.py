"""An engine that is seldom used, and so takes no time or memory until it is."""

from typing import Any

import anyio
from anyio.abc import TaskGroup

from omni_core.compute.worker import Worker

IDLE_S = 120.0


class OnDemand:
    """Starts a worker's process at the first call, and ends it whenever it has lain idle."""

    def __init__(self, worker: Worker, tasks: TaskGroup, *args: object) -> None:
        self._worker = worker
        self._tasks = tasks
        self._args = args
        self._starting = anyio.Lock()

    async def call(self, method: str, *args: object) -> Any:
        async with self._starting:
            if not self._worker.starts:
                await self._worker.start(self._tasks, *self._args)
                self._tasks.start_soon(self._unload_when_idle)
        return await self._worker.call(method, *args)

    async def _unload_when_idle(self) -> None:
        while True:
            await anyio.sleep(IDLE_S / 4)
            if self._worker.idle_s >= IDLE_S:
                await self._worker.unload()
