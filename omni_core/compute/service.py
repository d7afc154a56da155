"""The core service that plugins ask for workers."""

import os

import attrs
import psutil

from omni_core.compute.governor import Governor
from omni_core.compute.residency import Residency
from omni_core.compute.scheduler import Scheduler
from omni_core.compute.worker import Worker
from omni_core.home import Home


@attrs.frozen
class ComputeSettings:
    threads: int = attrs.field(default=0, validator=attrs.validators.ge(0))  # 0: one a core


class Compute:
    def __init__(
        self,
        settings: ComputeSettings,
        home: Home,
        scheduler: Scheduler,
        governor: Governor | None = None,
        residency: Residency | None = None,
    ) -> None:
        cores = psutil.cpu_count(logical=False) or 1
        if hasattr(os, "sched_getaffinity"):
            cores = min(cores, len(os.sched_getaffinity(0)))
        self.threads = settings.threads or cores
        self.has_launcher = residency is not None  # whether this is a GPU profile
        self.workers: list[Worker] = []
        self._logs = home.state / "logs"
        self._services = scheduler, governor, residency

    def worker(self, name: str, engine: str) -> Worker:
        """A worker for `engine`, a "module:Class" that only the worker process imports."""
        scheduler, governor, residency = self._services
        worker = Worker(name, engine, scheduler, self._logs / f"{name}.log", governor, residency)
        self.workers.append(worker)
        return worker
