"""An engine in a supervised process, so that a native crash costs one turn and not omni."""

import logging
import signal
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus

from omni_core.compute.engine_side import Interrupted, frame
from omni_core.compute.governor import Governor
from omni_core.compute.link import PIPE_ERRORS, Link
from omni_core.compute.residency import Residency
from omni_core.compute.scheduler import Scheduler, current_lane
from omni_core.contracts import GpuNeed
from omni_core.errors import EngineError, OmniError
from omni_core.tasks import Changes

log = logging.getLogger(__name__)

RETRY_S = 5  # between attempts to restart an engine that no longer loads
STALL_S = 10  # with no step finished, after which a job no longer keeps its engine loaded


class Worker:
    def __init__(
        self,
        name: str,
        engine: str,
        scheduler: Scheduler,
        log_file: Path,
        governor: Governor | None = None,
        residency: Residency | None = None,
    ) -> None:
        self.name = name
        self.starts = 0  # a change means that the engine has lost its state
        self._engine = engine
        self._scheduler = scheduler
        self._log_file = log_file
        self._governor = governor
        self._residency = residency
        self._link: Link | None = None
        self._load_error: OmniError | None = None
        self._settled = anyio.Event()  # the engine has loaded, or failed to
        self._unloaded = False  # on purpose, until it has loaded again
        self._wanted = anyio.Event()  # back, after being unloaded
        self._exited = anyio.Event()  # the process has gone, and given up its place on the GPU
        self._holds = 0
        self._released = Changes()
        self._used_at = 0.0

    @property
    def ready(self) -> bool:
        """Whether a call would be served, if need be after reloading."""
        return self.loaded or self._unloaded

    @property
    def loaded(self) -> bool:
        return self._link is not None

    @property
    def pid(self) -> int | None:
        return self._link.process.pid if self._link else None

    @property
    def idle_s(self) -> float:
        return 0.0 if self._holds else anyio.current_time() - self._used_at

    async def start(self, tasks: TaskGroup, *args: object, gpu: GpuNeed | None = None) -> None:
        """Build `engine(*args)` in a new process, and again whenever that process dies.

        With `gpu`, the profile's launcher, if it has one, places the process and proves that it
        is on the GPU. It may then be unloaded whenever it is not `held`.
        """
        await tasks.start(self._supervise, args, gpu)

    async def call(self, method: str, *args: object) -> Any:
        """Run one step, a method of the engine, when the scheduler grants the caller's lane.

        Cancelling asks the engine to stop early, and waits until it has. A step that gives way to
        a higher lane by raising `Interrupted` is run again later.
        """
        lane = current_lane()
        with self.held():
            while True:
                if self._governor and lane < self._governor.refused_below:
                    raise self._governor.refusal(f"the {self.name} engine")
                self.wake()
                await self._settled.wait()
                if not (link := self._link):
                    raise self._load_error or EngineError(f"The {self.name} engine has stopped.")
                async with self._scheduler.step(lane, link.interrupt):
                    try:
                        return await link.request(method, args)
                    except Interrupted:
                        continue
                    except PIPE_ERRORS:
                        self._lose(link)
                        raise await self._death(link, "and is being restarted; try again") from None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps the engine, and so its state, from being unloaded between the steps of one job."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            self._used_at = anyio.current_time()
            self._released.notify()

    async def unload(self) -> None:
        """End the process as soon as nothing holds it. The next call loads the engine again.

        A job that has stalled is lost: it may be queued behind the very turn that needs the room.
        """
        with suppress(TimeoutError):
            while self._holds and self._link:
                with anyio.fail_after(STALL_S):
                    await self._released.next()
        if link := self._link:
            self._unloaded, self._wanted = True, anyio.Event()
            self._lose(link)
            link.kill()
            await self._exited.wait()

    def wake(self) -> None:
        """Begin loading an unloaded engine, ahead of a call."""
        if self._unloaded:
            self._wanted.set()

    def interrupt(self) -> None:
        """Ask the step in progress, if there is one, to end early."""
        if self._link:
            self._link.interrupt()

    def _lose(self, link: Link) -> None:
        if self._link is link:
            self._link, self._settled = None, anyio.Event()

    async def _death(self, link: Link, sequel: str) -> EngineError:
        code = await link.process.wait()
        cause = signal.Signals(-code).name if code < 0 else f"exit code {code}"
        return EngineError(f"The {self.name} engine died ({cause}) {sequel}. See {self._log_file}")

    async def _supervise(
        self, args: tuple[object, ...], gpu: GpuNeed | None, *, task_status: TaskStatus[None]
    ) -> None:
        self._log_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._log_file.write_bytes(b"")
        try:
            while True:
                try:
                    await self._run_once(args, gpu, task_status)
                except OmniError as error:
                    if not self.starts:
                        raise
                    log.error("%s", error)
                    self._load_error, self._unloaded = error, False
                    self._settled.set()
                    await anyio.sleep(RETRY_S)
                    continue
                if self._unloaded:
                    await self._wanted.wait()
                else:
                    log.warning("The %s engine died; restarting it.", self.name)
        finally:
            self._link, self._unloaded = None, False
            self._settled.set()

    async def _run_once(
        self, args: tuple[object, ...], gpu: GpuNeed | None, task_status: TaskStatus[None]
    ) -> None:
        async with AsyncExitStack() as until_exit:
            self._exited = anyio.Event()
            until_exit.callback(self._exited.set)
            placing = (
                self._residency.loading(self, gpu, until_exit) if gpu and self._residency else None
            )
            async with placing or nullcontext() as seat:
                try:
                    self._log_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    link = await Link.open(self._log_file, seat.environment if seat else {})
                except OSError as error:
                    raise EngineError(f"The {self.name} engine cannot start: {error}") from error
                until_exit.push_async_callback(link.close)
                try:
                    await link.send(frame((self._engine, args)))
                    await link.reply()
                except PIPE_ERRORS:
                    raise await self._death(link, "while loading") from None
                if seat:
                    await seat.prove(link.process.pid)
            self.starts += 1
            self._link, self._load_error, self._unloaded = link, None, False
            self._used_at = anyio.current_time()
            self._settled.set()
            if self.starts == 1:
                task_status.started()
            await link.process.wait()
            self._lose(link)
