"""The commands that read and save the profile's settings and reload it."""

from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import anyio
import anyio.to_thread
import attrs

from omni_core import profile as profiles
from omni_core.control import wire
from omni_core.control.commands import Control
from omni_core.control.reloading import Reloader
from omni_core.errors import InvalidInput
from omni_core.home import Home
from omni_core.profile import Key, Profile
from omni_core.profile_editing import Change
from omni_core.runtime import Runtime
from omni_core.tools import Gate, ToolSettings

Kind = Literal["switch", "whole", "number", "text", "choice", "list", "table"]
_KINDS: dict[object, Kind] = {bool: "switch", int: "whole", float: "number", tuple: "list"}


@attrs.frozen
class Setting:
    key: Key
    kind: Kind
    choices: tuple[str, ...]
    value: Any  # as saved, or else the default; a secret is hidden
    own: bool  # the user's file sets it
    question: str  # for a matter of consent, from `ask` in the field's metadata


@attrs.frozen
class Saved:
    file: str
    pending: bool  # some of it waits for a reload
    settings: list[Setting]


class SettingsCommands:
    def __init__(self, control: Control, runtime: Runtime, reloader: Reloader) -> None:
        self._reloader = reloader
        self._home, self._gate = runtime.get(Home), runtime.get(Gate)
        self._saving = anyio.Lock()
        control.add("settings.get", self.get)
        control.add("settings.save", self.save)
        control.add("reload", self.reload)

    async def get(self) -> Saved:
        return await anyio.to_thread.run_sync(lambda: self._describe(self._reloader.saved()))

    async def save(self, changes: tuple[Change, ...]) -> Saved:
        """All are saved, or none. Those under [tools] apply at once, and the rest on `reload`."""
        return await self.write(changes, [c for c in changes if c.key[:1] == ("tools",)])

    async def write(self, changes: Sequence[Change], in_force: Sequence[Change]) -> Saved:
        """Those of the changes that are `in_force` need no reload."""
        for change in changes:
            if profiles.HIDDEN in repr(change.value):
                raise InvalidInput(f"{'.'.join(change.key)} has a hidden part. Give all of it.")
        async with self._saving:
            saved = await anyio.to_thread.run_sync(self._reloader.save, changes, in_force)
            keys = [("tools",), *(change.key for change in in_force)]
            self._reloader.profile = _with(self._reloader.profile, saved, keys)
            self._gate.settings = saved.settings(("tools",), ToolSettings)
        return await anyio.to_thread.run_sync(self._describe, saved)

    async def reload(self) -> int:
        """Returns `starts`, which `status` passes once omni is up again."""
        await self.get()  # so that a mistake in the file is told with nothing stopped
        self._reloader.request()
        return self._reloader.starts

    def _describe(self, saved: Profile) -> Saved:
        runtime = Runtime(saved, self._home)
        found: dict[Key, Setting] = {}
        for offer in runtime.offers:
            if settings := runtime.settings_of(offer):
                found |= {each.key: each for each in self._listed(saved, offer.table, settings)}
        pending = _settings(saved) != _settings(self._reloader.profile)
        return Saved(str(self._reloader.file), pending, list(found.values()))

    def _listed(self, saved: Profile, table: Key, settings: Any) -> list[Setting]:
        found = []
        for field in attrs.fields(type(settings)):
            key, value = (*table, field.name), getattr(settings, field.name)
            if attrs.has(type(value)):
                found += self._listed(saved, key, value)
                continue
            written = saved.table(key)
            shown = _jsonable(value if written is None else written)
            shown = shown and profiles.masked({field.name: shown})[field.name]
            own = saved.origins.get(key) == self._reloader.file
            found.append(
                Setting(key, *_kind(field.type), shown, own, field.metadata.get("ask", ""))
            )
        return found


def _kind(annotation: Any) -> tuple[Kind, tuple[str, ...]]:
    if get_origin(annotation) in (Union, UnionType):
        annotation = next(each for each in get_args(annotation) if each is not NoneType)
    origin = get_origin(annotation) or annotation
    if origin is Literal:
        return "choice", get_args(annotation)
    nested = any(attrs.has(each) for each in (origin, *get_args(annotation)))
    if nested or origin in (dict, Mapping):
        return "table", ()
    return _KINDS.get(origin, "text"), ()


def _jsonable(value: Any) -> Any:
    value = wire.plain(value)
    if isinstance(value, dict):
        return {name: _jsonable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(each) for each in value]
    return value


def _settings(profile: Profile) -> dict[str, Any]:
    tables = profile.tables.items()
    return {name: table for name, table in tables if isinstance(table, dict) and table}


def _with(profile: Profile, other: Profile, keys: Sequence[Key]) -> Profile:
    """`profile`, with what `other` has under these keys."""

    def replaced(table: Mapping[str, Any], key: Key, value: Any) -> dict[str, Any]:
        if value is None and key[0] not in table:
            return dict(table)
        inner = replaced(table.get(key[0], {}), key[1:], value) if key[1:] else value
        return {name: each for name, each in {**table, key[0]: inner}.items() if each is not None}

    tables = profile.tables
    for key in keys:
        tables = replaced(tables, key, other.table(key))
    return attrs.evolve(profile, tables=tables)
