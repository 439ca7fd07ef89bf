"""Finds a model, merges it with what it extends and with overrides, and validates it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cgra.dfg.ops.custom_names import custom_name
from cgra.documents import Keys, Locator, read_yaml, validate
from cgra.errors import InputError
from cgra.foreign import refuse_foreign
from cgra.limits import MAX_EXTENDS
from cgra.models.hosts.load import HostSource, load_host
from cgra.models.op_names import with_custom_names
from cgra.models.sanity import check_model
from cgra.models.schema import Model
from cgra.wording import suggestion

_BUNDLED = Path(__file__).parent
_FORMAT = 1
_NOT_INHERITED = ("extends", "name", "description")

ModelSource = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class _Layer:
    data: Mapping[str, Any]
    where: Locator
    folder: Path
    path: Path | None = None


def bundled_models() -> dict[str, str]:
    """Each name, with its description."""
    return {name: read_yaml(path).data["description"] for name, path in _bundled().items()}


def load_model(
    source: ModelSource,
    overrides: Mapping[str, Any] | None = None,
    base: Path = Path(),
    where: Locator = lambda keys: "model",
    given_as: str = "--set",
) -> Model:
    """`overrides` has dotted keys, and paths start from `base`.

    In a message, `where` places `source`'s keys, and `given_as` stands before an override's.
    """
    top = _top_layer(source, base, where)
    changes = [_override(key, value, base, given_as) for key, value in (overrides or {}).items()]
    child = next((layer for layer in reversed(changes) if "extends" in layer.data), top)
    layers = [*reversed(_ancestors(child, top.path)), top, *changes]
    data: dict[str, Any] = {"name": top.path.stem} if top.path else {}
    for layer in layers:
        data = _merged(data, _normalised(layer))
    data.pop("extends", None)
    data["host"] = load_host([_host_source(layer) for layer in layers], _width(data))

    def latest(keys: Keys) -> str:
        deepest = max(_depth(layer.data, keys) for layer in layers)
        found = [layer for layer in layers if _depth(layer.data, keys) == deepest]
        return (found[-1] if deepest else top).where(keys)

    if missing := [key for key in ("rows", "cols", "ops") if key not in data]:
        validate(Model, {"rows": 1, "cols": 1, "ops": {}} | data, latest)
        raise InputError(
            f"{top.where(())}: the key '{missing[0]}' is missing",
            "add it, or start from a bundled model with `extends: mesh4x4`",
        )
    model = with_custom_names(validate(Model, data, latest))
    check_model(model, latest)
    return model


def load_stored_model(data: Mapping[str, Any]) -> Model:
    """The whole model of a saved mapping or a log.

    The first release's arrays held one loop at a time, and its files keep their figures.
    """
    return load_model({"resident_configurations": False, **data})


def _host_source(layer: _Layer) -> HostSource:
    def where(keys: Keys) -> str:
        return layer.where(("host", *keys))

    return HostSource(layer.data.get("host"), where, layer.folder)


def _width(data: Mapping[str, Any]) -> int:
    """A width that is no number is reported later, with the other keys."""
    width = data.get("width")
    return width if isinstance(width, int) else int(Model.model_fields["width"].default)


def names_host(source: ModelSource, base: Path = Path()) -> bool:
    """Whether the model, or one that it extends, says anything of its host."""
    top = _top_layer(source, base, lambda keys: "model")
    return any(layer.data.get("host") is not None for layer in (top, *_ancestors(top, top.path)))


def _top_layer(source: ModelSource, base: Path, where: Locator) -> _Layer:
    if isinstance(source, Mapping):
        return _Layer(source, where, base)
    return _read(source, base, where)


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUNDLED.glob("*.yaml"))}


def _read(name: str | Path, folder: Path, where: Locator) -> _Layer:
    bundled = _bundled()
    path = bundled.get(name.lower()) if isinstance(name, str) else None
    if path is None and not (os.path.exists(folder / name) or Path(name).suffix):
        raise InputError(
            f"{where(())}: '{name}' is neither a bundled model nor a file",
            suggestion(Path(name).name, bundled),
        )
    path = path or folder / name
    refuse_foreign(path, "give a model in YAML, or one of CGRAOmp or Morpher in JSON")
    document = read_yaml(path)
    if not isinstance(document.data, dict):
        raise InputError(f"{path}: this is not a model", "a model has lines such as `rows: 4`")
    data = document.data
    if "category" in data:
        from cgra.models import cgraomp

        data = cgraomp.model_data(document)
    elif "ARCH" in data:
        from cgra.models.morpher import model as morpher

        data = morpher.model_data(document)
    return _Layer(data, document.where, path.parent, path)


def _ancestors(child: _Layer, start: Path | None) -> list[_Layer]:
    """The models that `child` extends, nearest first."""
    found: list[_Layer] = []
    seen = [start.resolve()] if start else []
    while (name := child.data.get("extends")) is not None:
        place = child.where(("extends",))
        if not isinstance(name, str):
            raise InputError(f"{place}: extends is {name!r:.80}", "name one bundled model or file")
        parent = _read(name, child.folder, lambda _, place=place: place)  # type: ignore[misc]
        path = Path(parent.path or "").resolve()
        if path in seen:
            circle = " → ".join(each.name for each in (*seen[seen.index(path) :], path))
            raise InputError(f"{place}: the models extend each other: {circle}", "break the cycle")
        if len(found) == MAX_EXTENDS:
            raise InputError(f"{place}: past the limit of {MAX_EXTENDS} models in a chain")
        seen.append(path)
        kept = {key: value for key, value in parent.data.items() if key not in _NOT_INHERITED}
        found.append(_Layer(kept, parent.where, parent.folder))
        child = parent
    return found


def _override(key: str, value: Any, base: Path, given_as: str) -> _Layer:
    first, *rest = key.split(".")
    for part in reversed(rest):
        value = {part: value}
    return _Layer({first: value}, lambda keys: f"{given_as} model.{key}", base)


def _normalised(layer: _Layer) -> dict[str, Any]:
    """Ops in lower case, and `float: none` spelt out, so that layers merge key by key."""
    data = dict(layer.data)
    if isinstance(version := data.get("format"), int) and version > _FORMAT:
        raise InputError(
            f"{layer.where(('format',))}: this model has format {version}, from a newer cgra",
            "upgrade cgra to read it",
        )
    if isinstance(data.get("ops"), Mapping):
        ops: dict[str, Any] = {}
        for name, entry in data["ops"].items():
            if str(name).lower() in ops:
                place = layer.where(("ops", name))
                raise InputError(f"{place}: the op '{name}' is repeated", "keep one of the two")
            ops[str(name).lower()] = _spelt_out(entry)
        data["ops"] = ops
    # A custom op keeps its case, as it names a C function.
    if isinstance(data.get("custom_ops"), Mapping):
        for name in data["custom_ops"]:
            if name != custom_name(name) and custom_name(name) in data["custom_ops"]:
                place = layer.where(("custom_ops", name))
                problem = f"'{name}' is built in, so this op goes by '{custom_name(name)}'"
                raise InputError(f"{place}: {problem}, and so does another", "rename one of them")
        data["custom_ops"] = {
            custom_name(name): _spelt_out(entry) for name, entry in data["custom_ops"].items()
        }
    return data


def _spelt_out(entry: Any) -> Any:
    """An op's entry may be just a place, or empty."""
    return {"at": entry} if isinstance(entry, str | list) else entry or {}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both else value
    return merged


def _depth(data: Any, keys: Keys) -> int:
    """How many of the keys lead into the data."""
    for depth, key in enumerate(keys):
        if not (isinstance(data, Mapping) and key in data):
            return depth
        data = data[key]
    return len(keys)
