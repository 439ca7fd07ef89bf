"""From `args:` and `globals:` to a kernel's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from cgra.documents import validate
from cgra.errors import InputError
from cgra.frontend.kernel import Kernel, Parameter
from cgra.llvmir.floats import short_name
from cgra.runtime.data.arrays import ArrayBuilder, DeclaredEntry, element_type
from cgra.runtime.data.elements import (
    declared,
    dtype_of,
    is_integer,
    member,
    scalar_type,
    shape_given,
)
from cgra.runtime.data.entries import saved_inputs
from cgra.runtime.data.exact_arrays import exact_array, laid_out
from cgra.runtime.data.examples import ExampleArgs
from cgra.runtime.data.inputs import Data, Inputs, StridedArray, View
from cgra.runtime.data.specs import Argument, Spec
from cgra.wording import suggestion

__all__ = ["build_inputs", "saved_inputs"]


def build_inputs(
    kernel: Kernel,
    args: Mapping[str, object] | Sequence[object] | None = None,
    globals: Mapping[str, object] | None = None,
    *,
    seed: int = 0,
    base: Path = Path(),
    trial: int = 0,
) -> Inputs:
    """Trial 0 is the plain data. Any other draws the random values anew, with edge values."""
    builder = _Builder(kernel, ArrayBuilder(seed, trial, base))
    for name, entry in (globals or {}).items():
        builder.set_global(name, _spec(f"globals.{name}", entry))
    if not kernel.entry:
        named = _by_name(kernel, {} if args is None else args)
        builder.set_arguments({name: _spec(f"args.{name}", e) for name, e in named.items()})
    return builder.inputs()


def _spec(key: str, entry: object) -> Spec:
    return entry if isinstance(entry, Spec) else validate(Argument, entry, lambda _: key)


def _by_name(kernel: Kernel, args: Mapping[str, object] | Sequence[object]) -> dict[str, object]:
    names = list(declared(kernel))
    signature = f"{kernel.name}({', '.join(names)})"
    defaults = {p.name: p.default for p in kernel.parameters if p.default is not None}
    if not isinstance(args, Mapping):
        if len(args) > len(names) or not set(names[len(args) :]) <= set(defaults):
            raise InputError(f"args has {len(args)} entries, but {signature} takes {len(names)}")
        args = dict(zip(names, args, strict=False))
    args = {**defaults, **args}
    for name in args:
        if name not in names:
            is_global = any(each.name == name for each in kernel.globals)
            hint = "it is a global: move it to 'globals'" if is_global else suggestion(name, names)
            raise InputError(f"args.{name}: {signature} has no such parameter", hint)
    if missing := [name for name in names if name not in args]:
        example = ExampleArgs(kernel).args[missing[0]]
        raise InputError(
            f"args: {signature} needs {', '.join(repr(name) for name in missing)}",
            f"add a line such as `{missing[0]}: {example}`; `cgra init` writes them all".replace(
                "'", ""
            ),
        )
    return {name: args[name] for name in names}


class _Builder:
    def __init__(self, kernel: Kernel, maker: ArrayBuilder) -> None:
        self._kernel = kernel
        self._maker = maker
        self._parameters = declared(kernel)
        self._variables = {each.name: each for each in kernel.globals if each.size}
        self._specs: Mapping[str, Spec] = {}
        self._arguments: dict[str, int | View] = {}
        self._globals: dict[str, Data] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._strided: dict[str, StridedArray] = {}

    def set_global(self, name: str, spec: Spec) -> None:
        key = f"globals.{name}"
        variable = self._variables.get(name)
        if variable is None:
            choices = [each.name for each in self._variables.values() if not each.constant]
            hint = "it is a parameter: move it to 'args'" if name in self._parameters else ""
            raise InputError(
                f"{key}: '{self._kernel.name}' uses no such global",
                hint or suggestion(name, choices),
            )
        if variable.constant:
            raise InputError(f"{key} is constant, so its values are compiled into the kernel")
        slot = DeclaredEntry(key, name, dtype_of(variable.element), variable.shape, fixed=True)
        self._globals[name] = self._maker.make(slot, spec)

    def set_arguments(self, specs: Mapping[str, Spec]) -> None:
        self._specs = specs
        for name in specs:
            self._argument(name, ())

    def inputs(self) -> Inputs:
        buffers = self._maker.buffers
        for key, link in self._maker.links:
            holder = buffers[link.holder] if link.holder in buffers else self._globals[link.holder]
            indices = member(holder, link.path)
            count = prod(self._array(key, link.target, ()).shape)
            if (outside := indices[(indices < -1) | (indices > count)]).size:
                raise InputError(
                    f"{key}: the index {outside[0]} is outside '{link.target}', "
                    f"which has {count} elements"
                )
        arguments = {name: self._arguments[name] for name in self._specs}
        links = tuple(link for _, link in self._maker.links)
        return Inputs(
            arguments,
            buffers,
            self._globals,
            links,
            skippable=self._maker.trial > 0,
            extents=tuple(self._extents().values()),
            strided=self._strided,
            blank_outputs=frozenset(
                name
                for name, spec in self._specs.items()
                if self._parameters[name].is_output and spec.fill == "zeros"
            ),
        )

    def _argument(self, name: str, viewers: tuple[str, ...]) -> int | View:
        if name not in self._arguments:
            parameter = self._parameters[name]
            spec = self._specs[name]
            dtype = dtype_of(parameter.element) if parameter.element else None
            slot = DeclaredEntry(
                f"args.{name}", name, dtype, parameter.shape, fixed=not parameter.shape
            )
            if parameter.is_exact:
                self._arguments[name] = self._exact(parameter, slot, spec)
            elif spec.bits is not None and (
                parameter.ir_type not in ("ptr", "struct") or not spec.bits
            ):
                self._arguments[name] = spec.bits
            elif parameter.ir_type not in ("ptr", "struct"):
                self._arguments[name] = self._scalar(parameter, slot, spec)
            elif spec.view is not None and not slot.fixed:
                self._arguments[name] = self._view(slot, spec, viewers)
            elif spec.null and not slot.fixed:
                self._arguments[name] = 0
            elif parameter.element and parameter.element.type == "handle":
                raise InputError(
                    f"{slot.key} points to a function or a FILE, and can only be null here",
                    "write a function that calls the kernel with it, and make that the kernel",
                )
            else:
                slot = replace(slot, usual=shape_given(parameter, self._integers()))
                data = self._maker.buffers[name] = self._maker.make(slot, spec)
                self._arguments[name] = View(name, 0, data.dtype, data.shape)
        return self._arguments[name]

    def _exact(self, parameter: Parameter, slot: DeclaredEntry, spec: Spec) -> View:
        name = parameter.name
        shape = shape_given(parameter, self._integers() | self._extents())
        data = exact_array(self._maker, replace(slot, shape=shape), spec, bool(parameter.extents))
        self._shapes[name] = data.shape
        if parameter.layout:
            self._strided[name], data = laid_out(slot.key, data, parameter.layout)
        self._maker.buffers[name] = data
        return View(name, 0, data.dtype, data.shape)

    def _extents(self) -> dict[str, int]:
        """The parameters that pass the extents of the arrays so far."""
        passed = ((p.name, *p.extent_of) for p in self._kernel.parameters if p.extent_of)
        return {name: self._shapes[of][axis] for name, of, axis in passed if of in self._shapes}

    def _integers(self) -> dict[str, int]:
        """The arguments that an array's extents may name."""
        values = {}
        for name, parameter in self._parameters.items():
            if is_integer(parameter) and parameter.element:
                bits = np.array(self._argument(name, ()), np.uint64)
                values[name] = int(bits.astype(dtype_of(parameter.element)))
        return values

    def _scalar(self, parameter: Parameter, slot: DeclaredEntry, spec: Spec) -> int:
        dtype = scalar_type(short_name(parameter.ir_type)) if slot.dtype is None else slot.dtype
        if dtype is None or dtype.itemsize > 8 or parameter.ir_type.startswith("<"):
            raise InputError(
                f"{slot.key} is of type {parameter.ir_type}, which cannot be given here",
                "call the kernel from a function that takes it through a pointer",
            )
        data = self._maker.make(DeclaredEntry(slot.key, slot.holder, dtype, (), fixed=True), spec)
        return int.from_bytes(data.tobytes(), "little")

    def _view(self, slot: DeclaredEntry, spec: Spec, viewers: tuple[str, ...]) -> View:
        name = slot.holder
        target = str(spec.view)
        if name in viewers:
            raise InputError(f"{slot.key}: views form a circle: {' -> '.join((*viewers, name))}")
        whole = self._array(slot.key, target, (*viewers, name))
        dtype = whole.dtype if slot.dtype is None and not spec.type else element_type(slot, spec)
        start, size = (whole.dtype.itemsize * count for count in (spec.offset, prod(whole.shape)))
        shape = ((size - start) // dtype.itemsize,) if spec.size is None else tuple(spec.size)
        if start > size or start + prod(shape) * dtype.itemsize > size:
            raise InputError(
                f"{slot.key}: this view reaches past the end of '{target}', "
                f"which has {prod(whole.shape)} elements",
                "lower its 'offset'" if spec.size is None else "lower its 'offset' or 'size'",
            )
        return View(whole.buffer, whole.offset + start, dtype, shape)

    def _array(self, key: str, name: str, viewers: tuple[str, ...]) -> View:
        if name in self._specs:
            if isinstance(found := self._argument(name, viewers), View):
                return found
            raise InputError(f"{key}: '{name}' is not an array, so nothing can point into it")
        if (data := self._maker.buffers.get(name)) is not None:
            return View(name, 0, data.dtype, data.shape)
        if (variable := self._variables.get(name)) is not None:
            return View(name, 0, dtype_of(variable.element), variable.shape)
        choices = [*self._specs, *self._variables]
        raise InputError(f"{key}: there is no array '{name}'", suggestion(name, choices))
