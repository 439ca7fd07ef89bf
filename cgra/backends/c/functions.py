"""One LLVM function as C: a variable for each value, and a label for each block."""

import re
from collections.abc import Callable, Iterator

from cgra.backends.c import intrinsics
from cgra.backends.c.expressions import expression
from cgra.backends.c.values import CNames, NotInCError, c_type, container, cut, operand
from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Block, Function
from cgra.llvmir.syntax import unquote

# The most that any type asks for on RISC-V.
ALIGNMENT = 16
_WITH_OVERFLOW = re.compile(r"@llvm\.(\w+)\.with\.overflow\.")


class CFunction:
    """The translation of a function. `symbol` gives the C name of a global or a callee."""

    def __init__(
        self, function: Function, layout: DataLayout, symbol: Callable[[str], str]
    ) -> None:
        self._function = function
        self._layout = layout
        self._symbol = symbol
        self._locals = CNames("v_")
        self._labels = CNames("at_")
        self._blocks = {block.label: block for block in function.blocks}
        self._types: dict[str, str] = {}

    def head(self) -> str:
        function = self._function
        parameters = [
            "..." if each.type == "..." else f"{c_type(each.type)} {self._locals[each.text[1:]]}"
            for each in function.parameters
        ]
        if not function.blocks:
            parameters = [each.partition(" ")[0] for each in parameters]
        listed = ", ".join(parameters) or "void"
        return f"{c_type(function.return_type)} {self._symbol(function.symbol)}({listed})"

    def body(self) -> Iterator[str]:
        targets = {label for block in self._blocks.values() for label in block.terminator.labels}
        lines = []
        for block in self._blocks.values():
            if block.label in targets:
                lines.append(f"{self._labels[block.label[1:]]}:")
            for instruction in block.instructions:
                lines += (f"  {each}" for each in self._statements(instruction, block))
        yield from (f"  {type} {name};" for name, type in self._types.items())
        yield from lines

    def _value(self, value: Value) -> str:
        return operand(value, self._locals.__getitem__, self._symbol, self._expression)

    def _expression(self, instruction: IrInstruction) -> str:
        return expression(instruction, [*map(self._value, instruction.operands)], self._layout)

    def _variable(self, name: str, type: str) -> str:
        self._types[self._locals[name]] = c_type(type)
        return self._locals[name]

    def _statements(self, instruction: IrInstruction, block: Block) -> Iterator[str]:
        name = instruction.result[1:]
        if "atomic" in instruction.flags:
            raise NotInCError("has an atomic access")
        match instruction.opcode:
            case "phi":
                incoming = self._variable(f"{name} incoming", instruction.type)
                yield f"{self._variable(name, instruction.type)} = {incoming};"
            case "br" | "switch":
                yield from self._branch(instruction, block)
            case "ret":
                yield " ".join(["return", *map(self._value, instruction.operands)]) + ";"
            case "unreachable":
                yield "__builtin_unreachable();"
            case "alloca":
                yield f"{self._variable(name, 'ptr')} = (uintptr_t){self._allocated(instruction)};"
            case "load":
                loaded = self._memory(instruction, instruction.type, instruction.operands[0])
                is_integer = instruction.type.startswith("i")
                loaded = cut(loaded, instruction.type) if is_integer else loaded
                yield f"{self._variable(name, instruction.type)} = {loaded};"
            case "store":
                value, address = instruction.operands
                yield f"{self._memory(instruction, value.type, address)} = {self._value(value)};"
            case "call":
                yield from self._call(instruction)
            case "extractvalue":
                pair, member = instruction.operands
                part = self._locals[f"{pair.text[1:]} {member.text}"]
                self._types[self._locals[name]] = "uint8_t" if int(member.text) else self._of(pair)
                yield f"{self._locals[name]} = {part};"
            case opcode if not opcode.startswith("#dbg"):
                computed = self._expression(instruction)
                yield f"{self._variable(name, instruction.type)} = {computed};"

    def _of(self, pair: Value) -> str:
        return c_type((self._layout.members(pair.type) or [pair.type])[0])

    def _allocated(self, alloca: IrInstruction) -> str:
        if alloca.operands:
            raise NotInCError("has a local array of variable length")
        stated = re.search(r", align (\d+)", alloca.text)
        aligned = f"__attribute__((aligned({max(int(stated[1]) if stated else 0, ALIGNMENT)})))"
        name = self._locals[f"{alloca.result[1:]} bytes"]
        self._types[f"{name}[{max(self._layout.size(alloca.detail), 1)}] {aligned}"] = "uint8_t"
        return name

    def _memory(self, access: IrInstruction, type: str, address: Value) -> str:
        if type.startswith("i") and (int(type[1:]) + 7) // 8 * 8 != container(type):
            raise NotInCError(f"accesses {type[1:]} bits of memory at once")
        stated = re.search(r", align (\d+)", access.text)
        is_aligned = not stated or int(stated[1]) >= self._layout.size(type)
        qualified = "volatile " * ("volatile" in access.flags) + c_type(type)
        return f"CGRA_{'AT' if is_aligned else 'UNALIGNED'}({qualified}, {self._value(address)})"

    def _branch(self, branch: IrInstruction, block: Block) -> Iterator[str]:
        default, *others = branch.labels
        if branch.opcode == "switch":
            tested, *cases = map(self._value, branch.operands)
            for case, label in zip(cases, others, strict=True):
                yield f"if ({tested} == {case}) {{ {self._jump(block, label)} }}"
        elif others:
            yield f"if ({self._value(branch.operands[0])}) {{ {self._jump(block, default)} }}"
            default = others[0]
        yield self._jump(block, default)

    def _jump(self, source: Block, label: str) -> str:
        """A phi takes its value in two steps, since another phi may still need the old one."""
        copies = []
        for phi in self._blocks[label].phis:
            incoming = self._locals[f"{phi.result[1:]} incoming"]
            copies.append(f"{incoming} = {self._value(phi.incoming[source.label])}; ")
        return f"{''.join(copies)}goto {self._labels[label[1:]]};"

    def _call(self, call: IrInstruction) -> Iterator[str]:
        if not call.detail.startswith("@"):
            raise NotInCError("calls through a pointer, or has inline assembly")
        callee = unquote(call.detail[1:])
        name = call.result[1:]
        if callee.startswith(tuple(f"llvm.{each}" for each in intrinsics.IGNORED)):
            return
        if any(word.startswith(("byval", "sret")) for v in call.operands for word in v.attributes):
            raise NotInCError(f"passes a struct to or from '{callee}' by value")
        operands = [self._value(each) for each in call.operands]
        first = call.operands[0].type if call.operands else "void"
        if found := _WITH_OVERFLOW.match(call.detail):
            given = found[1], operands[0], operands[1], first
            yield f"{self._variable(f'{name} 0', first)} = {intrinsics.wrapping(*given)};"
            yield f"{self._variable(f'{name} 1', 'i1')} = {intrinsics.overflows(*given)};"
            return
        if callee.startswith("llvm."):
            called = intrinsics.intrinsic(callee.removeprefix("llvm."), operands, call.type, first)
        else:
            called = f"{self._symbol(callee)}({', '.join(operands)})"
        yield f"{self._variable(name, call.type)} = {called};" if name else f"{called};"
