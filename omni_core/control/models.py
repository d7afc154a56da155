"""The commands that list, download, activate and delete models."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

import anyio
import anyio.to_thread
import attrs
import psutil
from anyio.abc import TaskGroup

from omni_core.activity import Activity
from omni_core.contracts import GIB, Launcher
from omni_core.control.commands import Control
from omni_core.control.settings import SettingsCommands
from omni_core.errors import InvalidInput, ModelError, OmniError, Unsupported
from omni_core.home import Home
from omni_core.models import ModelStore, Progress, Stored, Suggestion
from omni_core.plugins import Offer
from omni_core.profile import ModelReference, suggest
from omni_core.profile_editing import Change
from omni_core.runtime import Runtime

log = logging.getLogger(__name__)

SOURCE = "models"
State = Literal["active", "ready", "downloading", "paused", "absent"]


@attrs.frozen
class Model:
    name: str
    plugin: str  # that would run it; "" for one that is only in the cache
    role: str
    state: State
    size: int  # bytes in the cache
    needs_gib: float | None = None
    unfit: str = ""  # why this machine cannot run it
    error: str = ""  # why its last download failed
    doing: str = ""  # while it downloads
    fraction: float | None = None  # of that


@attrs.frozen
class ModelChanged:
    """For `watch`: a download has begun, moved on by a hundredth or ended, or a model is gone."""

    name: str
    fraction: float | None = None


class _Download(Progress):
    def __init__(self, name: str, activity: Activity) -> None:
        self.doing, self.error = "", ""
        self.fraction: float | None = None
        self.complete = False
        self.scope, self.ended = anyio.CancelScope(), anyio.Event()
        self._name, self._activity = name, activity

    def tell(self) -> None:
        self._activity.publish(SOURCE, ModelChanged(self._name, self.fraction))

    def started(self, task: str) -> None:
        self.doing, self.fraction = task.partition(" ")[0], None
        self.tell()

    def advanced(self, task: str, fraction: float) -> None:
        if (rounded := round(fraction, 2)) != self.fraction:
            self.fraction = rounded
            self.tell()

    def finished(self, task: str) -> None:
        self.doing, self.fraction = "", None

    def notice(self, text: str) -> None:
        log.info("%s", text)


class ModelCommands:
    """A model can be chosen for each plugin whose `model` setting is a ranked list."""

    def __init__(
        self, control: Control, runtime: Runtime, settings: SettingsCommands, tasks: TaskGroup
    ) -> None:
        self._runtime = runtime
        self._settings = settings
        self._tasks = tasks
        self._store, self._activity = runtime.get(ModelStore), runtime.get(Activity)
        self._launcher = runtime.get(Launcher) if runtime.provides(Launcher) else None  # type: ignore[type-abstract]
        self._offers = {
            offer.plugin: offer
            for offer in runtime.offers
            if offer.table == ("plugins", offer.plugin) and _ranks(runtime.settings_of(offer))
        }
        self._downloads: dict[tuple[str, str], _Download] = {}
        control.add("models.list", self.list_models)
        control.add("models.download", self.download)
        control.add("models.pause", self.pause)
        control.add("models.activate", self.activate)
        control.add("models.delete", self.delete)

    async def list_models(self) -> list[Model]:
        gpu = await self._launcher.detect() if self._launcher else None
        memory = gpu.total_bytes if gpu else psutil.virtual_memory().total
        downloads = dict(self._downloads)
        return await anyio.to_thread.run_sync(lambda: list(self._models(memory, downloads)))

    async def download(self, plugin: str, name: str) -> None:
        """Begin or resume, and return. `models.list` and `watch` tell how it goes."""
        await self._begin(plugin, name)

    async def pause(self, name: str) -> None:
        """What has arrived is kept."""
        for download in self._running(name):
            download.scope.cancel()
            await download.ended.wait()

    async def activate(self, plugin: str, name: str) -> int:
        """Fetch it if need be, rank it first and `reload`, which goes back if it cannot start."""
        download = await self._begin(plugin, name)
        await download.ended.wait()
        if not download.complete:
            raise ModelError(download.error or f"The download of {name} was paused.")
        key = ("plugins", plugin, "model")
        ranked = next(s.value for s in (await self._settings.get()).settings if s.key == key)
        others = [
            each for each in ([ranked] if isinstance(ranked, str) else ranked) if each != name
        ]
        await self._settings.save((Change(key, [name, *others]),))
        return await self._settings.reload()

    async def delete(self, name: str) -> int:
        """Returns the bytes freed."""
        cached_as = name
        with suppress(ModelError):  # it may be a tag that only another profile's plugin knows
            cached_as, _ = await anyio.to_thread.run_sync(self._store.locate, name)
        if {name, cached_as} & self._store.in_use:
            raise InvalidInput(f"{name} is in use. Activate another model first.")
        await self.pause(name)
        removed = await anyio.to_thread.run_sync(self._store.remove, cached_as)
        self._downloads = {key: each for key, each in self._downloads.items() if key[1] != name}
        self._activity.publish(SOURCE, ModelChanged(name))
        return sum(each.size for each in removed)

    async def _begin(self, plugin: str, name: str) -> _Download:
        if plugin not in self._offers:
            hint = suggest(plugin, self._offers) if self._offers else ""
            raise InvalidInput(f"No model can be chosen for '{plugin}'. {hint}")
        for model in await self.list_models():
            if (model.plugin, model.name) == (plugin, name) and model.unfit:
                raise Unsupported(f"{name} cannot run here. {model.unfit}")
        await anyio.to_thread.run_sync(self._store.locate, name)  # refuses what is no reference
        download = self._downloads.get((plugin, name))
        if not download or download.ended.is_set():
            download = self._downloads[plugin, name] = _Download(name, self._activity)
            self._tasks.start_soon(self._fetch, self._offers[plugin], name, download)
        return download

    async def _fetch(self, offer: Offer, name: str, download: _Download) -> None:
        """As `omni models pull` would, on a profile that named only this model."""
        profile = self._runtime.profile
        table = {**profile.table(offer.table), "model": name}
        tables = {**profile.tables, "plugins": {**profile.tables["plugins"], offer.plugin: table}}
        try:
            with download.scope:
                home = self._runtime.get(Home)
                runtime = Runtime(attrs.evolve(profile, tables=tables), home, given=[download])
                runtime.get(ModelStore).retry_refused()
                await runtime.get(offer.component).fetch()
                download.complete = True
        except OmniError as error:
            download.error = str(error)
        except Exception as error:
            log.exception("A download failed.")
            download.error = f"The download failed with {type(error).__name__}; see the log."
        finally:
            download.ended.set()
            download.tell()

    def _running(self, name: str) -> list[_Download]:
        named = (each for key, each in self._downloads.items() if key[1] == name)
        return [each for each in named if not each.ended.is_set()]

    def _models(self, memory: int, downloads: dict[tuple[str, str], _Download]) -> Iterator[Model]:
        stored, listed = self._store.stored(), set()
        for plugin, offer in self._offers.items():
            ranked = self._runtime.settings_of(offer).model
            suggested = {s.reference: s for s in getattr(offer.component, "suggested_models", ())}
            fetched = (name for asker, name in downloads if asker == plugin)
            active = False
            for name in dict.fromkeys([*ranked, *fetched, *suggested]):
                try:
                    (cached_as, elsewhere), unfit = self._store.locate(name), ""
                except ModelError as error:
                    cached_as, elsewhere, unfit = name, False, str(error)
                listed.add(cached_as)
                model = _cached(name, [each for each in stored if each.name == cached_as])
                model = attrs.evolve(model, plugin=plugin, role=offer.role, unfit=unfit)
                if elsewhere:
                    model = attrs.evolve(model, state="ready")
                if not active and name in ranked and cached_as in self._store.in_use:
                    model, active = attrs.evolve(model, state="active"), True
                elif suggestion := suggested.get(name):
                    unfit = self._unfit(suggestion, memory) or unfit
                    model = attrs.evolve(model, needs_gib=suggestion.needs_gib, unfit=unfit)
                yield _as_it_goes(model, downloads.get((plugin, name)))
        for name in dict.fromkeys(each.name for each in stored if each.name not in listed):
            model = _cached(name, [each for each in stored if each.name == name])
            yield attrs.evolve(model, state="active") if name in self._store.in_use else model

    def _unfit(self, suggestion: Suggestion, memory: int) -> str:
        if suggestion.gpu and not self._launcher:
            return (
                f"It needs a GPU with {suggestion.needs_gib:g} GiB, and this profile uses none. "
                "`omni setup` finds out whether this machine has one."
            )
        if suggestion.needs_gib * GIB > memory:
            return f"It needs about {suggestion.needs_gib:g} GiB, and there are {memory / GIB:.1f}."
        return ""


def _ranks(settings: Any) -> bool:
    field = attrs.fields_dict(type(settings)).get("model") if attrs.has(type(settings)) else None
    return bool(field and field.type == tuple[ModelReference, ...])


def _cached(name: str, variants: Sequence[Stored]) -> Model:
    state: State = "ready" if any(v.complete for v in variants) else "paused"
    return Model(name, "", "", state if variants else "absent", sum(v.size for v in variants))


def _as_it_goes(model: Model, download: _Download | None) -> Model:
    if not download or model.state == "active":
        return model
    if download.ended.is_set():
        return attrs.evolve(model, error=download.error)
    return attrs.evolve(
        model, state="downloading", doing=download.doing, fraction=download.fraction
    )
