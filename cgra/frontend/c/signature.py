"""The C types of the kernel's parameters, result and globals.

IR has neither signs nor pointee types, so these come from the debug information where there is any.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from operator import attrgetter

from cgra.frontend.c.abi import REGISTER_BYTES, Declared, Passed, is_result_pointer, pair_parameters
from cgra.frontend.c.c_types import POINTERS, CTypes
from cgra.frontend.c.extents import evaluate_extent
from cgra.frontend.c.source_text import SourceText
from cgra.frontend.kernel import Element, Global, Parameter, StructMember
from cgra.llvmir.data_layout import DataLayout, sequence
from cgra.llvmir.debug_info import DebugInfo, MetadataNode, subprogram_reference
from cgra.llvmir.floats import FLOATS
from cgra.llvmir.instruction import Value
from cgra.llvmir.module import Function, Module, Variable
from cgra.llvmir.syntax import unquote

_ABI_ATTRIBUTES = ("signext", "zeroext", "inreg", "byval(", "sret(")
_IR_SCALARS = {"i1": "bool", "ptr": "ptr"}
_IR_SCALARS |= {name: each.short for name, each in FLOATS.items()}


class Signatures:
    """The source's types of a module's parameters, results and globals."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._debug = DebugInfo(module)
        self._layout = DataLayout(module.types)
        self._c = CTypes(self._debug)

    def parameters(self, function: Function, texts: Sequence[SourceText]) -> tuple[Parameter, ...]:
        scope = subprogram_reference(function)
        variables = self._debug.all("DILocalVariable")
        names = {v.number("arg") - 1: v.text("name") for v in variables if _is_in(v, scope)}
        # A null at the end stands for `...`.
        types = [self._debug[each] for each in self._types(function)[1:] if each != "null"]
        values = function.named_parameters
        paired = pair_parameters(values, [self._declared(type) for type in types], self._layout)
        paired = paired or self._described(function, len(types))
        parameters = []
        for position, value in enumerate(values):
            name = unquote(value.text[1:])
            if is_result_pointer(value):
                parameter = self._parameter("agg.result", value, self._debug[None])
                parameter = replace(parameter, element=self._returned(function, value), shape=(1,))
            elif passed := paired.get(value.text):
                unnamed = f"arg{passed.position}" if name.isdigit() else name.partition(".")[0]
                name = names.get(passed.position) or unnamed or f"arg{passed.position}"
                parameter = self._passed(name, value, types[passed.position], passed.offset)
            else:
                name = f"arg{position}" if name.isdigit() else name
                parameter = self._parameter(name, value, self._debug[None])
            parameters.append(self._with_extents(parameter, function, texts))
        return tuple(parameters)

    def _declared(self, type: MetadataNode) -> Declared:
        plain = self._c.plain(type)
        (element, extents) = self._c.array(type)
        is_composite = plain.kind == "DICompositeType" and not extents
        by_reference = "DIFlagTypePassByReference" in plain.text("flags")
        return Declared(element, is_composite or element.type == "struct", by_reference)

    def _described(self, function: Function, count: int) -> dict[str, Passed]:
        """An optimiser may drop a static function's parameter, but says what the others are."""
        scope = subprogram_reference(function)
        found = {}
        for value, reference in function.described.items():
            variable = self._debug[reference]
            if _is_in(variable, scope) and variable.number("arg") <= count:
                found[value] = Passed(variable.number("arg") - 1)
        return found

    def _passed(self, name: str, value: Value, type: MetadataNode, offset: int | None) -> Parameter:
        if offset is None:
            return self._parameter(name, value, type)
        # The name that clang gives to such a piece.
        written = unquote(value.text[1:])
        piece = f"{name}.coerce{offset // REGISTER_BYTES}" if written.isdigit() else written
        part = StructMember(name, offset, self._c.array(type).element)
        return replace(self._parameter(piece, value, self._debug[None]), part=part)

    def result(self, function: Function) -> Element | None:
        if function.return_type == "void":
            return None
        declared = self._debug[next(iter(self._types(function)), None)]
        if (element := self._c.array(declared).element).type == "struct":
            return element
        return self._scalar(function.return_type, declared, function.prefix)

    def globals(self) -> tuple[Global, ...]:
        """Statics that share a name get their function's before it, or else go by symbol."""
        variables = self._module.variables
        found = [self._global(v) for v in variables.values() if v.initial]
        found = [each for each in found if not each.symbol.startswith("llvm.")]
        for rename in (self._with_function, attrgetter("symbol")):
            uses = Counter(each.name for each in found)
            found = [replace(g, name=rename(g)) if uses[g.name] > 1 else g for g in found]
        return tuple(found)

    def _with_function(self, variable: Global) -> str:
        declared = self._debug.variable(self._module.variables[variable.symbol])
        scope = self._debug.follow(declared, "scope")
        is_local = scope.kind == "DISubprogram"
        return f"{scope.text('name')}::{variable.name}" if is_local else variable.name

    def _returned(self, function: Function, pointer: Value) -> Element:
        """A struct that is returned through memory."""
        declared = self._c.array(self._debug[next(iter(self._types(function)), None)]).element
        stated = next(each for each in pointer.attributes if each.startswith("sret("))
        return declared if declared.size else self._from_ir(stated[5:-1])[0]

    def _types(self, function: Function) -> tuple[str, ...]:
        """The result's, then the parameters'."""
        subroutine = self._debug.follow(self._debug.subprogram(function), "type")
        return self._debug.follow(subroutine, "types").items

    def _parameter(self, name: str, value: Value, declared: MetadataNode) -> Parameter:
        attributes = tuple(a for a in value.attributes if a.startswith(_ABI_ATTRIBUTES))
        if value.type != "ptr":
            element = self._scalar(value.type, declared, attributes)
            return Parameter(name, value.type, element, attributes=attributes)
        declared = self._c.plain(declared)
        if declared.fields.get("tag") in POINTERS:
            pointee = self._debug.follow(declared, "baseType")
            first = None if declared.fields["tag"] == "DW_TAG_pointer_type" else 1
        else:  # a struct that is passed in memory
            pointee = declared
            first = 1 if declared.kind else None
        pointed, extents = self._c.array(pointee)
        shape = extents if first and extents else (first, *extents)
        is_known = pointed.size or pointed.type == "handle"
        return Parameter(name, "ptr", pointed if is_known else None, shape, attributes)

    def _with_extents(
        self, parameter: Parameter, function: Function, texts: Sequence[SourceText]
    ) -> Parameter:
        if None not in parameter.shape:
            return parameter
        subprogram = self._debug.subprogram(function)
        name = subprogram.text("name").partition("<")[0]
        line = subprogram.number("line")
        written = next(filter(None, (t.extents(name, line, parameter.name) for t in texts)), ())
        if not written:
            return parameter
        hidden = {unquote(value.text[1:]) for value in function.parameters}
        constants = {key: value for key, value in self._enum_constants.items() if key not in hidden}
        first = parameter.shape[0] or evaluate_extent(written[0], constants) or None
        return replace(parameter, shape=(first, *parameter.shape[1:]), extents=written)

    @cached_property
    def _enum_constants(self) -> dict[str, int]:
        types = self._debug.all("DICompositeType")
        return {key: value for type in types for key, value in self._c.constants(type)}

    def _scalar(self, ir_type: str, declared: MetadataNode, attributes: Sequence[str]) -> Element:
        element = self._c.array(declared).element
        plain = self._from_ir(ir_type)[0]
        if element.size == plain.size and element.type not in ("struct", "bytes"):
            return element
        if "zeroext" in attributes and plain.type[0] == "i":
            return Element(f"u{plain.type[1:]}", plain.size)
        return plain

    def _global(self, variable: Variable) -> Global:
        size = self._layout.size(variable.type)
        declared = self._debug.variable(variable)
        element, extents = self._c.array(self._debug.follow(declared, "type"))
        shape = tuple(extent or 0 for extent in extents)
        if not size or element.size * prod(shape) != size:
            element, shape = self._from_ir(variable.type)
        name = self._debug.qualified_name(declared) or variable.symbol
        return Global(variable.symbol, name, size, element, shape, variable.constant)

    def _from_ir(self, type: str) -> tuple[Element, tuple[int, ...]]:
        if repeated := sequence(type):
            element, shape = self._from_ir(repeated[1])
            return element, (repeated[0], *shape)
        size, _, offsets = self._layout.shape(type)
        if (members := self._layout.members(type)) is not None:
            fields = tuple(
                StructMember(f"field{index}", offsets[index], *self._from_ir(member))
                for index, member in enumerate(members)
            )
            return Element("struct", size, fields), ()
        name = type if re.fullmatch(r"i(8|16|32|64)", type) else _IR_SCALARS.get(type, "bytes")
        return Element(name, size), ()


def _is_in(variable: MetadataNode, scope: str | None) -> bool:
    """Whether it is a parameter of that function."""
    return variable.fields.get("scope") == scope and variable.number("arg") > 0
