"""Changes to a run config by dotted key, as `--set` makes them."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cgra.documents import Keys, Locator, dotted, parse_yaml
from cgra.errors import InputError
from cgra.files import real_path
from cgra.flow.config.paths import with_paths
from cgra.models.hosts.load import bundled_hosts
from cgra.models.load import bundled_models
from cgra.spelling import spelt_setting

Overrides = Mapping[str, Any]

_MODEL_KEYS = ("model", "model.extends")
_HOST_KEYS = ("model.host", "model.host.extends")


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    found = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise InputError(f"--set {setting}: this is not KEY=VALUE", "as in --set model.rows=8")
        found[key] = spelt_setting(key, parse_yaml(text, f"--set {key}"))
    return found


def as_written(value: Any) -> Any:
    """Paths and numpy's scalars from Python, as YAML would give them."""
    if isinstance(value, Mapping):
        return {key: as_written(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_written(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.integer | np.floating | np.bool_) else value


def anchored(overrides: Overrides, typed_in: Path, base: Path) -> dict[str, Any]:
    """Rewrite the names of files in the folder `typed_in`, so that they hold from `base`."""

    def moved(name: str) -> str:
        path = typed_in / name
        return os.path.relpath(real_path(path), real_path(base)) if os.path.exists(path) else name

    def anchor(key: str, value: Any) -> Any:
        if key in _MODEL_KEYS and isinstance(value, str):
            return value if value in bundled_models() else moved(value)
        if key in _HOST_KEYS and isinstance(value, str):
            return value if value.lower() in bundled_hosts() else moved(value)
        return with_paths(value, moved, key)

    return {key: anchor(key, as_written(value)) for key, value in overrides.items()}


def overridden(data: Any, overrides: Overrides, given_as: str = "--set") -> Any:
    for key, value in overrides.items():
        data = _replaced(data, path_of(key), value, f"{given_as} {key}")
    return data


def path_of(key: str) -> list[str]:
    """An op's name may have dots of its own, and so may an argument's if it is in quotes."""
    if key.startswith("mapper.pins."):
        return key.split(".", 2)
    if quoted := re.fullmatch(r'(args|globals)\."(.+)"(\..*)?', key):
        return [quoted[1], quoted[2], *(quoted[3] or "").split(".")[1:]]
    return key.split(".")


def key_of(section: str, name: str) -> str:
    return f'{section}."{name}"' if "." in name else f"{section}.{name}"


def _replaced(data: Any, path: list[str], value: Any, place: str) -> Any:
    if not path:
        return value
    first, rest = path[0], path[1:]
    if isinstance(data, list) and first.isdecimal() and int(first) < len(data):
        index = int(first)
        return [*data[:index], _replaced(data[index], rest, value, place), *data[index + 1 :]]
    if isinstance(data, list):
        raise InputError(
            f"{place}: '{first}' is no position in this list",
            f"give a number from 0 to {len(data) - 1}",
        )
    entries = data if isinstance(data, dict) else {}
    return {**entries, first: _replaced(entries.get(first), rest, value, place)}


def locator(in_file: Locator, overrides: Overrides, given_as: str = "--set") -> Locator:
    """Blame the override that wrote a key, or else the file."""
    return partial(_blame, in_file, list(overrides), given_as)


def _blame(in_file: Locator, overridden_keys: list[str], given_as: str, keys: Keys) -> str:
    written = re.sub(r"\[(\d+)\]", r".\1", dotted(keys)) + "."
    for key in overridden_keys:
        start = ".".join(path_of(key)) + "."
        if written.startswith(start) or start.startswith(written):
            return f"{given_as} {key}"
    return in_file(keys)
