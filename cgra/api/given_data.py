"""The data of a call from Python, as changes to a run config."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cgra.api.structs import as_dictionaries, as_entry, is_struct_value
from cgra.flow.config.overrides import key_of, path_of
from cgra.frontend.kernel import Kernel
from cgra.runtime.data.elements import Dtype, declared, dtype_of
from cgra.runtime.data.inputs import Data

Arguments = Mapping[str, Any] | Sequence[Any]

_SECTIONS = ("args", "globals")


class _Struct(NamedTuple):
    """An argument or a global that is given as dictionaries."""

    name: str
    dtype: Dtype
    needs_size: bool


def with_args(settings: Mapping[str, Any] | None, args: Arguments | None) -> dict[str, Any]:
    """Arguments by name replace the config's one by one, and a list replaces them all."""
    if isinstance(args, Mapping):
        return {**(settings or {}), **{key_of("args", name): value for name, value in args.items()}}
    return {**(settings or {}), **({} if args is None else {"args": list(args)})}


def without_data(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Of a config or of settings: enough to compile the kernel, whose types the data needs."""
    return {key: value for key, value in keys.items() if path_of(str(key))[0] not in _SECTIONS}


def has_dictionaries(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(has_dictionaries, value))
    return isinstance(value, Mapping)


class GivenData:
    """Writes the structs of one call as entries, and remembers them for its outputs.

    If the kernel `is_bare`, a list of arguments may stop early.
    """

    def __init__(self, kernel: Kernel | None, is_bare: bool = False) -> None:
        self._structs = dict(_structs(kernel)) if kernel else {}
        self._names = list(declared(kernel)) if kernel else []
        self.is_bare = is_bare
        self._is_list: dict[_Struct, bool] = {}

    def as_entries(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """A config or settings, with no struct left as a dictionary."""
        return {key: self._at(path_of(str(key)), value) for key, value in keys.items()}

    def dictionaries(self, outputs: Mapping[str, Data]) -> dict[str, Any]:
        """The outputs that `as_entries` found to be given as dictionaries."""
        return {
            struct.name: as_dictionaries(struct.name, struct.dtype, outputs, is_list)
            for struct, is_list in self._is_list.items()
            if struct.name in outputs
        }

    def _at(self, path: list[str], value: Any) -> Any:
        section, *rest = path
        if section in _SECTIONS and len(rest) == 1:
            return self._entry(section, rest[0], value)
        if section in _SECTIONS and not rest and isinstance(value, Mapping):
            return {name: self._entry(section, name, each) for name, each in value.items()}
        if path == ["args"] and isinstance(value, list | tuple) and len(value) <= len(self._names):
            named = self._at(path, dict(zip(self._names, value, strict=False)))
            stops_early = self.is_bare and len(value) < len(self._names)
            return named if stops_early else list(named.values())
        return value

    def _entry(self, section: str, name: str, value: Any) -> Any:
        struct = self._structs.get((section, name))
        if struct is None or not is_struct_value(value, struct.dtype):
            return value
        self._is_list[struct] = not isinstance(value, Mapping)
        return as_entry(f"{section}.{name}", value, struct.dtype, struct.needs_size)


def _structs(kernel: Kernel) -> Iterator[tuple[tuple[str, str], _Struct]]:
    for name, parameter in declared(kernel).items():
        if parameter.element and parameter.element.fields:
            needs_size = None in parameter.shape
            yield ("args", name), _Struct(name, dtype_of(parameter.element), needs_size)
    for each in kernel.globals:
        if each.element.fields:
            yield ("globals", each.name), _Struct(each.name, dtype_of(each.element), False)
