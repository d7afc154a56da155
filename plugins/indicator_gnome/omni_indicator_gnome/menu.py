"""The indicator's menu. Each item is one of the control service's commands, or of `Controls`."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from omni_core.control import Control, Links
from omni_core.errors import Unsupported
from omni_core.handover import Handover, Switches
from omni_indicator_gnome.controls import Controls, Work
from omni_indicator_gnome.dbusmenu import Item
from omni_indicator_gnome.host import Host
from omni_indicator_gnome.session import shut_down
from omni_indicator_gnome.tasks import Tasks
from omni_indicator_gnome.updates import Updates


class Menu:
    def __init__(
        self,
        controls: Controls,
        control: Control,
        links: Links,
        host: Host,
        tasks: Tasks,
        updates: Updates,
    ) -> None:
        self._controls = controls
        self._control = control
        self._links = links
        self._host = host
        self._tasks = tasks
        self._updates = updates
        self._voices: dict[str, Any] = {}
        self._models: list[dict[str, Any]] = []

    async def refresh(self) -> None:
        """Read again what changes without telling."""
        if "voices.list" in self._control.commands:
            self._voices = await self._control.request("voices.list")
        if "models.list" in self._control.commands:
            self._models = await self._control.request("models.list")
        await self._tasks.refresh_steps()

    def items(self) -> list[Item]:
        controls = self._controls
        switches = [
            self._switch("Mute", controls.muted, controls.mute),
            self._switch("Tools", controls.tools, controls.use_tools),
            self._switch("Reasoning", controls.reasoning, controls.reason),
        ]
        if controls.cameras:
            switches.append(
                self._switch("Cameras", controls.cameras_allowed, controls.allow_cameras)
            )
        lists = [
            Item("Voices", children=list(self._voice_items())),
            Item("Models", children=list(self._model_items())),
            Item("Tasks", children=list(self._task_items())),
        ]
        return [
            *switches,
            Item(),
            *(each for each in lists if each.children),
            Item(),
            *self._actions(),
        ]

    def open_centre(self) -> None:
        async def browse() -> None:
            await self._host.browse(await self._links.to("centre"))

        self._controls.attempt(browse)

    def _actions(self) -> Iterator[Item]:
        controls = self._controls
        if controls.desktop and controls.desktop.grant:
            yield Item("Take back control", controls.cancel)
        yield Item("Copy link", self._doing(self._copy_link))
        if controls.cameras:
            view = partial(self._host.show_cameras, controls.cameras)
            watch = partial(controls.attempt, view, errand=True)
            yield Item("Live camera view", watch if controls.cameras_allowed else None)
        yield Item("Open the control centre", self.open_centre)
        yield Item("Reload", self._command("reload"))
        if self._updates.installing:
            yield Item("Updating…")
        elif self._updates.available:
            yield Item("Update available: install and restart", self._doing(self._update))

    def _voice_items(self) -> Iterator[Item]:
        if not (names := self._voices.get("names")):
            return
        for name in sorted(names):
            choose = self._command("voices.choose", name=name)
            able = not self._voices["cannot_choose"]
            yield Item(name, choose if able else None, checked=name == names[0], radio=True)
        yield Item("Add from a file…", self._doing(self._add_voice))

    def _model_items(self) -> Iterator[Item]:
        usable = (model for model in self._models if model["plugin"] and not model["unfit"])
        for (role, plugin), models in groupby(usable, itemgetter("role", "plugin")):
            yield Item(f"{role.title()}: {plugin}")
            yield from map(self._model_item, models)

    def _model_item(self, model: dict[str, Any]) -> Item:
        name, state = model["name"], model["state"]
        which = {"plugin": model["plugin"], "name": name}
        label, act = name.rpartition("/")[2], None
        if state == "ready":
            label, act = f"Activate {label}", self._command("models.activate", **which)
        elif state == "downloading":
            done = "" if model["fraction"] is None else f" {model['fraction']:.0%}"
            label = f"{model['doing'] or 'Starting'}{done}: pause {label}"
            act = self._command("models.pause", name=name)
        elif state != "active":
            verb = "Failed: retry" if model["error"] else "Resume" if model["size"] else "Download"
            label, act = f"{verb} {label}", self._command("models.download", **which)
        return Item(
            label, act, state == "active", radio=True, key=f"{model['plugin']} {name} {state}"
        )

    def _task_items(self) -> Iterator[Item]:
        tasks = self._tasks
        for task in tasks.newest:
            id, status = task["task_id"], "waiting" if task["asking"] else task["status"]
            lines = [*tasks.steps.get(id, ()), *map(task.get, ("current_stage", "result", "error"))]
            details = [Item(line, key=f"line {n}") for n, line in enumerate(lines) if line]
            if status not in ("completed", "cancelled"):
                details.append(Item("Cancel this task", self._command("tasks.cancel", id=id)))
            else:
                details.append(Item("Clear this task", self._command("tasks.clear", only=[id])))
            yield Item(f"{status.title()}: {task['objective']}", children=details, key=id)
        if finished := tasks.finished:
            yield Item("Archive finished tasks…", self._doing(partial(self._archive, finished)))
            yield Item("Clear finished tasks", self._command("tasks.clear", only=finished))
        if tasks.offered and not tasks.newest:
            yield Item("There are none")

    async def _archive(self, ids: list[str]) -> None:
        if file := await self._host.choose_destination("Archive tasks", self._tasks.archive_name()):
            await self._tasks.archive(ids, file)

    async def _add_voice(self) -> None:
        if reason := self._voices["cannot_add"]:
            raise Unsupported(reason)
        if file := await self._host.choose_recording():
            name = "-".join(re.findall("[a-z0-9]+", file.stem.lower()))[:64] or "voice"
            await self._control.request("voices.add", {"name": name, "file": file})
            await self._control.request("voices.choose", {"name": name})

    async def _copy_link(self) -> None:
        """Never the owner's: what is copied is likely to be sent to someone."""
        await self._host.copy(await self._links.to("shared"))

    async def _update(self) -> None:
        undo, controls = await self._updates.install(), self._controls
        switches = Switches(
            controls.muted, controls.call.options.mode, not controls.cameras_allowed
        )
        Handover(switches, undo).restart_at_exit()
        shut_down()

    def _switch(self, label: str, on: bool, turn: Callable[[bool], None]) -> Item:
        return Item(label, partial(turn, not on), on)

    def _command(self, command: str, /, **arguments: object) -> Callable[[], None]:
        return self._doing(partial(self._control.request, command, arguments))

    def _doing(self, work: Work) -> Callable[[], None]:
        return partial(self._controls.attempt, work)
