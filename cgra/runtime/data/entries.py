"""Writes entries for `args:` and `globals:` that give a set of inputs again."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cgra.runtime.data.arrays import pointee_name
from cgra.runtime.data.elements import SCALARS, bare, has_pointers, is_pointer, type_name
from cgra.runtime.data.inputs import Data, Inputs, View

Entries = dict[str, Any]


def saved_inputs(inputs: Inputs) -> tuple[Entries, Entries, dict[str, Data]]:
    """The `args` and `globals` that give these inputs again, and the .npy files that they name."""
    saver = _Saver(inputs)
    args = {
        name: saver.argument(name, given)
        for name, given in inputs.arguments.items()
        if name not in inputs.blank_outputs
    }
    globals = {name: saver.entry(name, (), data) for name, data in inputs.globals.items()}
    return args, globals, saver.files


class _Saver:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._targets: Mapping[tuple[str, tuple[str, ...]], str] = {
            (link.holder, link.path): link.target for link in inputs.links
        }
        self.files: dict[str, Data] = {}

    def argument(self, name: str, given: int | View) -> object:
        if not isinstance(given, View):
            return {"bits": given}
        if given.buffer == name:
            return self.entry(name, (), self._inputs.as_declared(name, self._inputs.buffers[name]))
        whole = self._inputs.buffers.get(given.buffer)
        unit = given.dtype if whole is None else whole.dtype
        view = {"view": given.buffer, "offset": given.offset // unit.itemsize}
        return view | {"size": list(given.shape)} | _type(given.dtype)

    def entry(self, holder: str, path: tuple[str, ...], data: Data) -> Entries:
        size = {} if path else {"size": list(data.shape)}
        if data.dtype.names and has_pointers(data.dtype):
            names = data.dtype.names
            return size | {"fields": {n: self.entry(holder, (*path, n), data[n]) for n in names}}
        if not is_pointer(data.dtype):
            return self._file(holder, path, data) | _type(data.dtype)
        target = self._targets.get((holder, path))
        if target == pointee_name(holder, path):
            return self.entry(target, (), self._inputs.buffers[target])
        if target is None:
            return {"fill": "zeros"} | (
                size if data.ndim and holder in self._inputs.buffers else {}
            )
        return self._file(holder, path, data.view(np.int64)) | {"into": target}

    def _file(self, holder: str, path: tuple[str, ...], data: Data) -> Entries:
        stem = re.sub(r"[^\w.]", "", ".".join((holder, *path)))
        taken = any(name.lower() == f"{stem.lower()}.npy" for name in self.files)
        name = f"{stem}.{len(self.files)}.npy" if taken else f"{stem}.npy"
        self.files[name] = bare(data)
        return {"file": name}


def _type(dtype: np.dtype[Any]) -> Entries:
    name = type_name(dtype)
    return {"type": name} if name in SCALARS and name != "ptr" else {}
