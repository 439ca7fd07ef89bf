"""The function that we put round the kernel, which takes an array for each result.

MLIR returns a tensor as new memory, while a C kernel writes to its caller's. So the caller is first
written with the kernel's own types, and also returns each `?` of the results' shapes. Once the
kernel is inlined and bufferized, those have become formulas of the arguments' shapes, and a result
is most often an allocation. That is replaced by the caller's array, and any other result is copied.
"""

import re
from collections.abc import Iterator, Mapping
from math import prod

from cgra.frontend.c.extents import as_identifier
from cgra.frontend.mlir.generic_form import (
    FilePosition,
    GenericOp,
    TopLevelOp,
    as_string,
    position_of,
    read_op,
)
from cgra.frontend.mlir.signature import MlirSignature, NamedValue
from cgra.frontend.mlir.source_file import MlirFile
from cgra.frontend.mlir.types import MlirType, read_type

CALLER = "cgra.kernel"

_SAME_ELEMENTS = ("memref.cast", "memref.collapse_shape", "memref.expand_shape")
_OPERATORS = {"addi": "+", "subi": "-", "muli": "*", "divsi": "/", "divui": "/", "floordivsi": "/"}
_CASTS = ("arith.index_cast", "arith.extsi")
_MAP = re.compile(r"affine_map<\((.*?)\)(?:\[(.*?)\])? -> \((.*)\)>")
_CEILING = re.compile(r"(\w+|\([^()]*\)) ceildiv (\d+)")
# A formula doubles with each op that uses a value twice.
_LONGEST_FORMULA = 2000


def caller_of(signature: MlirSignature) -> list[str]:
    """Tensors are values, so the kernel may not work in the arrays that hold its arguments."""
    types = [each.type.text for each in signature.arguments]
    names = [f"%a{at}" for at in range(len(types))]
    parameters = [
        f"{name}: {type}" + (" {bufferization.writable = false}" * type.startswith("tensor"))
        for name, type in zip(names, types, strict=True)
    ]
    results = {f"%r{at}": each.type.text for at, each in enumerate(signature.results)}
    call = f"func.call @{as_string(signature.name)}({', '.join(names)})"
    call += f" : ({', '.join(types)}) -> ({', '.join(results.values())})"
    body = [f"{', '.join(results)} = {call}" if results else call]
    for at, result in enumerate(signature.results):
        for axis in result.type.open_axes:
            extent = f"%r{at}_{axis}"
            body += [
                f"{extent}_axis = arith.constant {axis} : index",
                f"{extent} = {result.type.kind}.dim %r{at}, {extent}_axis : {result.type.text}",
            ]
            results[extent] = "index"
    listed = ", ".join(results.values())
    body.append(f'"func.return"({", ".join(results)}) : ({listed}) -> ()')
    head = f"func.func @{CALLER}({', '.join(parameters)}) -> ({listed}) {{"
    return [head, *(f"{line} {signature.returned_at}" for line in body), f"}} {signature.position}"]


class BufferizedCaller:
    """The caller with the kernel inlined, and with memrefs for its tensors."""

    def __init__(self, function: TopLevelOp, signature: MlirSignature, file: MlirFile) -> None:
        self._function = function
        self._signature = signature
        self._file = file
        self._definitions = {op.result: op for op in function.ops()}
        self._returns = [op for op in function.ops() if op.name == "func.return"]
        if len(self._returns) != 1:
            raise file.error(signature.position, f"'{signature.name}' never returns")
        names = (each.partition(":")[0] for each in function.arguments)
        self._arguments = dict(zip(names, signature.arguments, strict=True))

    def extents(self) -> dict[str, tuple[str, ...]]:
        """The shape of each result, in terms of the parameters."""
        values = iter(self._returns[0].operands[len(self._signature.results) :])
        return {
            result.name: tuple(
                self._extent(result, next(values)) if extent is None else str(extent)
                for extent in result.type.shape
            )
            for result in self._signature.outputs
        }

    def with_outputs(self) -> list[str]:
        """Its lines, with a last parameter for each of the signature's outputs."""
        outputs = self._signature.outputs
        if not outputs:
            return self._function.lines
        (returned,) = self._returns
        parameters = self._function.arguments
        replaced: dict[str, str] = {}
        copies = []
        for at, output in enumerate(outputs):
            value = returned.operands[at]
            array = f"%output{at}"
            type = output.type.dense_memref
            parameters.append(f"{array}: {type}")
            allocation = self._allocation(value, output.type)
            if allocation and allocation.line not in replaced:
                replaced[allocation.line] = _in_place_of(allocation, array, type)
            elif output.type.is_array:
                copies.append(_copy(value, returned.types[0][at], array, type))
            else:
                copies.append(f"memref.store {value}, {array}[] : {type}")
        ending = (*copies, '"func.return"() : () -> ()')
        replaced[returned.line] = "\n".join(f"{line} {returned.position}" for line in ending)
        body = self._function.lines[2 if self._arguments else 1 : -1]
        return [
            f"func.func @{CALLER}({', '.join(parameters)}) {{",
            *(replaced.get(line, line) for line in body),
            f"}} {self._signature.position}",
        ]

    def _allocation(self, value: str, result: MlirType) -> GenericOp | None:
        """The one that the value is all of, if it is made once and in the usual layout."""
        if any(line.startswith("  ^") for line in self._function.lines[2:]):
            return None
        op = self._definitions.get(value)
        while op and op.name in _SAME_ELEMENTS:
            op = self._definitions.get(op.operands[0])
        if op is None or op.name != "memref.alloc":
            return None
        made = read_type(op.types[1][0])
        is_usual = made.text == made.dense_memref
        return op if is_usual and (made.text == result.dense_memref or not op.operands) else None

    def _extent(self, result: NamedValue, value: str) -> str:
        if formula := self._formula(value):
            return formula
        raise self._file.error(
            self._signature.returned_at,
            f"the shape of the result '{result.name}' does not follow from the arguments' shapes "
            "by plain arithmetic",
            "give it a fixed shape, or write it to a memref that is an argument",
        )

    def _formula(self, wanted: str) -> str | None:
        formulas = {
            value: as_identifier(argument.name)
            for value, argument in self._arguments.items()
            if not argument.type.is_array
        }
        for op in self._definitions.values():
            formula = self._of_op(op, formulas)
            if formula and len(formula) < _LONGEST_FORMULA:
                formulas[op.result] = formula
        return formulas.get(wanted)

    def _of_op(self, op: GenericOp, known: Mapping[str, str]) -> str | None:
        if op.name == "arith.constant":
            value = re.search(r"value = (-?\d+) :", op.line)
            return value[1] if value else None
        if op.name == "memref.dim":
            array = self._arguments.get(op.operands[0])
            axis = known.get(op.operands[1], "")
            is_open = array and axis.isdecimal() and int(axis) in array.type.open_axes
            return as_identifier(array.extent_name(int(axis))) if array and is_open else None
        if not all(each in known for each in op.operands):
            return None
        operands = [known[each] for each in op.operands]
        if op.name == "affine.apply":
            return _applied(op.line, operands)
        if operator := _OPERATORS.get(op.name.removeprefix("arith.")):
            return f"({operands[0]} {operator} {operands[1]})"
        return operands[0] if op.name in _CASTS else None


def _applied(line: str, operands: list[str]) -> str | None:
    if not (found := _MAP.search(line)):
        return None
    names = re.findall(r"\w+", f"{found[1]} {found[2] or ''}")
    values = dict(zip(names, operands, strict=True))
    formula = _CEILING.sub(r"((\1 + \2 - 1) / \2)", found[3])
    if "ceildiv" in formula:
        return None
    formula = formula.replace("floordiv", "/").replace("mod", "%")
    return "(" + re.sub(r"[ds]\d+", lambda name: values[name[0]], formula) + ")"


def _in_place_of(allocation: GenericOp, array: str, type: str) -> str:
    (made,) = allocation.types[1]
    if made == type:
        op = f"memref.cast {array} : {type} to {made}"
    else:
        sizes = [extent or 0 for extent in read_type(made).shape]
        strides = [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
        op = f"memref.reinterpret_cast {array} to offset: [0], sizes: {sizes}, strides: {strides}"
        op += f" : {type} to {made}"
    return f"{allocation.result} = {op} {allocation.position}"


def _copy(source: str, source_type: str, target: str, target_type: str) -> str:
    return f"linalg.copy ins({source} : {source_type}) outs({target} : {target_type})"


def with_plain_memory(lines: list[str], function: FilePosition) -> Iterator[str]:
    """Copies become loops, and allocations lose their alignment.

    MLIR would call a library of its own for a copy, and would align a pointer by way of an
    integer, which hides the array that it points to. Schedules tell nests apart by line, so a copy
    that was made for an op with a nest of its own moves to the line of the kernel `function`.
    """
    ends = (position_of(line) for line in lines if line.lstrip().startswith("})"))
    taken = {end.line for end in ends if end}
    for line in lines:
        op = read_op(line)
        if op and op.name == "memref.copy":
            source, target = op.types[0]
            position = function if op.position.line in taken else op.position
            yield f"{_copy(op.operands[0], source, op.operands[1], target)} {position}"
        elif op and op.name == "memref.alloc" and "vector<" not in line:
            yield re.sub(r"alignment = \d+ : i64, ", "", line)
        else:
            yield line
