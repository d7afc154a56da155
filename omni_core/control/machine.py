"""The commands that tell what this machine has to spare, and what omni can do on it."""

import os
from contextlib import suppress
from typing import Any

import anyio
import anyio.to_thread
import attrs
import psutil

from omni_core import contracts, fit, plugins
from omni_core.compute import Compute, Lane, Scheduler
from omni_core.compute.governor import GovernorSettings
from omni_core.contracts import GIB, Language, Launcher, ModelCard
from omni_core.control.commands import Control
from omni_core.home import Home
from omni_core.runtime import Runtime

_ROLES: dict[str, type] = {
    "Conversation": Language,
    "Hearing": contracts.Transcriber,
    "Speech": contracts.Speech,
    "Voice cloning": contracts.VoiceCloner,
    "Wake phrase": contracts.WakeDetector,
    "Echo cancellation": contracts.EchoCanceller,
}


@attrs.frozen
class Usage:
    name: str
    bytes: int  # resident; 0 for an engine that is unloaded


@attrs.frozen
class GpuMemory:
    name: str
    total: int
    free: int


@attrs.frozen
class Resources:
    total: int  # bytes of system memory
    available: int
    floor: int  # below which the governor refuses new work; 0 if it is off
    processes: list[Usage]
    gpu: GpuMemory | None
    queue: dict[str, int]  # steps that are running or waiting, by lane


@attrs.frozen
class Capability:
    name: str
    available: bool
    detail: str  # what provides it, or why nothing does


def add_machine_commands(control: Control, runtime: Runtime, started: anyio.Event) -> None:
    compute, scheduler = runtime.get(Compute), runtime.get(Scheduler)
    governor = runtime.profile.settings(("governor",), GovernorSettings)
    floor = int(governor.soft_floor_gib * GIB) if governor.enabled else 0
    launcher: Launcher | None = _if_provided(runtime, Launcher)
    language: Language | None = _if_provided(runtime, Language)

    async def resources() -> Resources:
        pids = [("omni", os.getpid()), *((w.name, w.pid) for w in compute.workers)]
        processes = await anyio.to_thread.run_sync(lambda: [_usage(*each) for each in pids])
        memory, gpu = psutil.virtual_memory(), None
        if launcher:
            found = await launcher.detect()
            engine = next((worker.name for worker in compute.workers), "")
            gpu = GpuMemory(found.name, found.total_bytes, await launcher.free_bytes(engine))
        queue = {lane.name.lower(): scheduler.queue.count(lane) for lane in reversed(Lane)}
        return Resources(memory.total, memory.available, floor, processes, gpu, queue)

    async def capabilities() -> list[Capability]:
        await started.wait()
        found = [_provided(runtime, name, role) for name, role in _ROLES.items()]
        found += _of_model(language.describe()) if language else []
        if launcher:
            return [*found, Capability("GPU", True, (await launcher.detect()).name)]
        reason = await anyio.to_thread.run_sync(_why_no_gpu, runtime.get(Home))
        return [*found, Capability("GPU", False, reason)]

    control.add("resources", resources)
    control.add("capabilities", capabilities)


def _if_provided(runtime: Runtime, role: type) -> Any:
    return runtime.get(role) if runtime.provides(role) else None


def _usage(name: str, pid: int | None) -> Usage:
    with suppress(psutil.Error):
        return Usage(name, psutil.Process(pid).memory_info().rss if pid else 0)
    return Usage(name, 0)


def _provided(runtime: Runtime, name: str, role: type) -> Capability:
    offered = [offer.plugin for offer in runtime.offers if role in offer.component.__mro__]
    lacking = "No plugin in this profile provides it."
    return Capability(name, bool(offered), offered[-1] if offered else lacking)


def _of_model(card: ModelCard) -> list[Capability]:
    abilities = [
        ("Vision", card.sees, "does not take pictures"),
        ("Tool calls", card.tools, "cannot call tools"),
        ("Reasoning", card.thinks, "has no thinking mode"),
    ]
    return [
        Capability(name, able, card.name if able else f"{card.name} {lack}.")
        for name, able, lack in abilities
    ]


def _why_no_gpu(home: Home) -> str:
    fits = anyio.run(fit.survey, home)  # in a loop of its own, since it imports plugins
    if fitting := next((each for each in fits if each.gpu), None):
        return f"This profile uses none, but {fitting.profile.name} fits. Run `omni setup`."
    installed = plugins.installed().keys()
    if not (fits := [each for each in fits if installed >= {*each.profile.plugins}]):
        return "This profile uses none, and the plugins of the GPU profiles are not installed."
    # Launchers differ in their reasons, and each one's least demanding profile speaks for it.
    by_kind = {each.profile.name.partition("-")[0]: each.problem for each in reversed(fits)}
    return " ".join(dict.fromkeys(by_kind.values()))
