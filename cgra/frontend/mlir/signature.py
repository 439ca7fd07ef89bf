"""Chooses the kernel among a module's functions, and names its arguments and results."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cgra.errors import InputError
from cgra.frontend.mlir.generic_form import FilePosition, TopLevelOp, function_type, position_of
from cgra.frontend.mlir.source_file import MlirFile
from cgra.frontend.mlir.types import MlirType, UnsupportedTypeError, read_type
from cgra.llvmir.syntax import unquote
from cgra.wording import suggestion

_CALLEE = re.compile(r'callee = @("[^"]*"|[\w$.-]+)')


@dataclass(frozen=True)
class NamedValue:
    """An argument or a result."""

    name: str
    type: MlirType

    def extent_name(self, axis: int) -> str:
        """That of the parameter which passes a `?` of its shape."""
        return f"{self.name}.dim{axis}"


@dataclass(frozen=True)
class MlirSignature:
    """The kernel function as the user wrote it. `returned_at` is where its `return` stands."""

    name: str
    position: FilePosition
    arguments: tuple[NamedValue, ...]
    results: tuple[NamedValue, ...]
    returned_at: FilePosition

    @property
    def outputs(self) -> tuple[NamedValue, ...]:
        """The results that are written to arrays. A number that comes alone is returned."""
        is_number = len(self.results) == 1 and not self.results[0].type.is_array
        return () if is_number else self.results

    @property
    def parameters(self) -> tuple[NamedValue, ...]:
        """The arguments, and then an array for each output."""
        arrays = (NamedValue(each.name, read_type(each.type.dense_memref)) for each in self.outputs)
        return (*self.arguments, *arrays)


def kernel_function(ops: Sequence[TopLevelOp], name: str | None, file: MlirFile) -> TopLevelOp:
    defined = {op.symbol: op for op in ops if op.name == "func.func" and op.has_body}
    if not defined:
        raise InputError(
            f"{file.path} defines no function", "a kernel is a `func.func` in the outermost module"
        )
    if name is not None:
        name = name.removeprefix("@")
        if name not in defined:
            raise InputError(f"{file.path} defines no function '{name}'", suggestion(name, defined))
        return defined[name]
    # A `main` with no arguments is a test of the others.
    others = [op for op in defined.values() if op.symbol != "main" or op.arguments]
    called = {callee for op in others for callee in _callees(op) - {op.symbol}}
    uncalled = [op for op in others if op.symbol not in called]
    public = [op for op in uncalled if op.attribute("sym_visibility") != '"private"']
    for candidates in (list(defined.values()), uncalled, public):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(
        f"{file.path} defines {len(defined)} functions: {', '.join(defined):.300}",
        "say which is the kernel, with 'function' in the config or with --function",
    )


def _callees(function: TopLevelOp) -> set[str]:
    return {unquote(name) for line in function.lines for name in _CALLEE.findall(line)}


def signature_of(function: TopLevelOp, file: MlirFile) -> MlirSignature:
    inputs, results = function_type(function.attribute("function_type"))
    taken = set[str]()

    def named(written: str, otherwise: str, type: str, position: FilePosition) -> NamedValue:
        name = written if written and written not in taken else otherwise
        while name in taken:
            name += "_"
        taken.add(name)
        try:
            return NamedValue(name, read_type(type))
        except UnsupportedTypeError as error:
            problem = f"'{name}' is a {type:.200}, for which no data can be given"
            raise file.error(position, problem, str(error)) from None

    places = [position_of(each) or function.position for each in function.arguments]
    arguments = tuple(
        named(file.value_name(place), f"arg{at}", type, place)
        for at, (type, place) in enumerate(zip(inputs, places, strict=True))
    )
    returns = [op.position for op in function.ops() if op.name == "func.return"]
    returned_at = returns[-1] if returns else function.position
    written = dict(enumerate(file.returned_names(returned_at))) if len(returns) == 1 else {}
    outputs = tuple(
        named(written.get(at, ""), f"result{at if len(results) > 1 else ''}", type, returned_at)
        for at, type in enumerate(results)
    )
    return MlirSignature(function.symbol, function.position, arguments, outputs, returned_at)
