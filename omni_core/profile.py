"""Profiles: TOML files that choose plugins and set everything that can be set."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NewType, TypeVar, get_args, get_origin

import attrs
import cattrs

from omni_core.errors import ProfileError
from omni_core.home import Home

FORMAT_VERSION = 1
DEFAULT = "cpu"
CHOSEN = "default"  # written by `omni setup`; if it exists, it is used in place of DEFAULT
BUILT_IN = Path(__file__).parent / "profiles"
CORE_TABLES = ("assistant", "call", "compute", "governor", "gpu", "log", "tools")
HIDDEN = "(hidden)"
_SECRET = re.compile(r"(.*[-_])?((api)?key|token|secret|password|authorization)|env|headers", re.I)
_IN_URL = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=\?)[^\s=]+=\S+")  # a password, or a query

T = TypeVar("T")
Key = tuple[str, ...]
# A hub reference or a path. One that starts with ./ or ../ is relative to the profile's file.
ModelReference = NewType("ModelReference", str)


@attrs.frozen
class Profile:
    name: str
    path: Path
    description: str
    tables: Mapping[str, Any]  # with `extends` applied, and disabled plugins gone
    origins: Mapping[Key, Path] = attrs.Factory(dict)  # the file that set each key

    @property
    def plugins(self) -> list[str]:
        return list(self.tables.get("plugins", {}))

    def table(self, key: Key) -> Any:
        """What the profile has under `key`, or None."""
        value: Any = self.tables
        for part in key:
            value = value.get(part) if isinstance(value, Mapping) else None
        return value

    def error(self, key: Key, problem: str) -> ProfileError:
        return ProfileError(f"{self.origins.get(key, self.path)}: {'.'.join(key)}: {problem}")

    def settings(self, key: Key, cls: type[T]) -> T:
        """The table at `key` as an instance of the attrs class `cls`."""
        table = self.table(key)
        table = {} if table is None else table
        if not isinstance(table, Mapping):
            raise self.error(key, f"expected a table. Write it as [{'.'.join(key)}].")
        fields = attrs.fields_dict(attrs.resolve_types(cls))  # type: ignore[type-var,arg-type]
        self.refuse_unknown(key, fields)
        values = {name: self._value((*key, name), fields[name].type) for name in table}
        for name, field in fields.items():
            if name not in values and field.default is attrs.NOTHING:
                raise self.error(key, f"'{name}' is missing. Add it under [{'.'.join(key)}].")
        try:
            return cls(**values)
        except ValueError as error:
            culprit = next((name for name in values if f"'{name}'" in str(error)), None)
            raise self.error((*key, culprit) if culprit else key, error.args[0]) from None

    def refuse_unknown(self, key: Key, known: Iterable[str]) -> None:
        known = list(known)
        for name in self.table(key) or ():
            if name not in known:
                raise self.error((*key, name), f"unknown key. {suggest(name, known)}")

    def _value(self, key: Key, kind: Any) -> Any:
        if attrs.has(kind):
            return self.settings(key, kind)
        value = self.table(key)
        if get_origin(kind) in (dict, Mapping) and isinstance(value, Mapping):
            return {name: self._value((*key, name), get_args(kind)[1]) for name in value}
        try:
            return _converter(self.origins.get(key, self.path).parent).structure(value, kind)
        except Exception:  # which one cattrs raises depends on the type, and on its version
            raise self.error(key, f"expected {_in_words(kind)}, not {value!r}.") from None


def suggest(wrong: str, known: Iterable[str]) -> str:
    known = sorted(known)
    if close := difflib.get_close_matches(wrong.lower(), known, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(known)}." if known else "Remove it."


def available(home: Home) -> dict[str, Path]:
    """Profiles by name. One of the user's hides a built-in one of the same name."""
    files = [*sorted(BUILT_IN.glob("*.toml")), *sorted((home.config / "profiles").glob("*.toml"))]
    return {file.stem: file for file in files}


def own_file(profile: Profile, home: Home) -> Path:
    """Where the profile's settings are saved: its own file or, if built in, one that hides it."""
    if profile.path.parent != BUILT_IN.resolve():
        return profile.path
    return (home.config / "profiles" / profile.path.name).resolve()


def identity(profile: Profile, home: Home) -> Path:
    """The same for a built-in profile before and after the user's settings come to hide it."""
    original = BUILT_IN / profile.path.name
    hides = profile.path == (home.config / "profiles" / original.name).resolve()
    return original.resolve() if hides and original.exists() else profile.path


def masked(value: Any, secret: bool = False) -> Any:
    """A copy that is safe to show: with no key, password or token."""
    if isinstance(value, dict):
        return {k: masked(v, secret or bool(_SECRET.fullmatch(k))) for k, v in value.items()}
    if isinstance(value, list):
        return [masked(item, secret) for item in value]
    if secret and not isinstance(value, bool):
        return HIDDEN
    return _IN_URL.sub(HIDDEN, value) if isinstance(value, str) and "://" in value else value


def default(home: Home) -> str:
    return CHOSEN if CHOSEN in available(home) else DEFAULT


def load(reference: str | None, home: Home) -> Profile:
    """Read a profile, given its name or its file."""
    path = _locate(reference or default(home), home, [])
    return from_text(path, read_text(path), home)


def from_text(path: Path, text: str, home: Home) -> Profile:
    """The profile that `path` would be if it held `text`."""
    chain = [path]
    layers = [_parse(path, text)]
    description = str(layers[0].get("description", ""))
    while (parent := layers[-1].pop("extends", None)) is not None:
        if not isinstance(parent, str):
            raise ProfileError(f'{chain[-1]}: extends: expected one name, as in extends = "cpu".')
        chain.append(_locate(parent, home, chain))
        layers.append(_parse(chain[-1], read_text(chain[-1])))

    tables: dict[str, Any] = {}
    origins: dict[Key, Path] = {}
    for file, layer in reversed(list(zip(chain, layers, strict=True))):
        _merge(tables, layer, (), file, origins)
    profile = Profile(path.stem, path, description, tables, origins)
    profile.refuse_unknown((), ("version", "description", "extends", "plugins", *CORE_TABLES))
    plugins = tables.setdefault("plugins", {})
    if not isinstance(plugins, dict) or not all(isinstance(t, dict) for t in plugins.values()):
        raise profile.error(("plugins",), "each plugin is a table. Write [plugins.NAME].")
    for name in list(plugins):
        enabled = plugins[name].pop("enabled", True)
        if not isinstance(enabled, bool):
            raise profile.error(("plugins", name, "enabled"), "expected true or false.")
        if not enabled:
            del plugins[name]
    return profile


def _locate(reference: str, home: Home, chain: list[Path]) -> Path:
    blame = f"{chain[-1]}: extends: " if chain else ""
    if reference.lower().endswith(".toml") or os.sep in reference:
        path = ((chain[-1].parent if chain else Path()) / Path(reference).expanduser()).resolve()
    elif reference in (known := available(home)):
        path = known[reference].resolve()
        if chain and path == chain[-1] and (original := BUILT_IN / f"{reference}.toml").exists():
            path = original  # a user's cpu.toml may extend the cpu that it hides
    else:
        raise ProfileError(f"{blame}no profile is named '{reference}'. {suggest(reference, known)}")
    if path in chain:
        raise ProfileError(f"{blame}'{reference}' leads back to this file. Remove the loop.")
    if not path.is_file():
        raise ProfileError(f"{blame}there is no profile file at {path}.")
    return path


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ProfileError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise ProfileError(f"{path}: cannot be read as TOML: {error}") from None


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        layer = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ProfileError(f"{path}: cannot be read as TOML: {error}") from None
    if layer.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ProfileError(
            f"{path}: version {layer['version']!r} is not one this omni reads. "
            f"Upgrade omni, or use version = {FORMAT_VERSION}."
        )
    return layer


def _merge(
    base: dict[str, Any], layer: dict[str, Any], at: Key, file: Path, origins: dict[Key, Path]
) -> None:
    for name, value in layer.items():
        origins[*at, name] = file
        if isinstance(value, dict):
            if not isinstance(base.get(name), dict):
                base[name] = {}
            _merge(base[name], value, (*at, name), file, origins)
        else:
            base[name] = value


def refuse_coercion(converter: cattrs.Converter) -> None:
    """Strict where cattrs would coerce: "false" is not a boolean, nor 2.5 a whole number."""
    for kind in (bool, int, float, str):
        converter.register_structure_hook(kind, _scalar)


def _scalar(value: Any, kind: type) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise TypeError(f"expected {_in_words(kind)}")
    return kind(value)


def _converter(folder: Path) -> cattrs.Converter:
    def several(value: Any, kind: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, list) else [value]
        return tuple(converter.structure(item, get_args(kind)[0]) for item in items)

    def path(value: Any, _: type) -> Path:
        return folder / Path(_scalar(value, str)).expanduser()

    def model(value: Any, _: type) -> str:
        return str(path(value, Path)) if re.match(r"~|\.\.?[/\\]", _scalar(value, str)) else value

    converter = cattrs.Converter(forbid_extra_keys=True)
    refuse_coercion(converter)
    converter.register_structure_hook(Path, path)
    converter.register_structure_hook_func(lambda kind: kind is ModelReference, model)
    converter.register_structure_hook_func(_is_tuple, several)
    return converter


def _is_tuple(kind: Any) -> bool:
    return get_origin(kind) is tuple


def _in_words(kind: Any) -> str:
    if _is_tuple(kind):
        return f"{_in_words(get_args(kind)[0])}, or a list of them"
    if get_origin(kind) in (dict, Mapping):
        return "a table"
    if options := [option for option in get_args(kind) if option is not type(None)]:
        return " or ".join(repr(o) if isinstance(o, str) else _in_words(o) for o in options)
    words = {bool: "true or false", int: "a whole number", float: "a number"}
    return words.get(kind, "a table" if attrs.has(kind) else "text in quotes")
