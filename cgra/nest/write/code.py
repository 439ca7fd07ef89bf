"""Appends the instructions of one nest to new blocks. Each variable lives in a stack slot."""

from collections.abc import Iterable
from functools import reduce

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Block, Module
from cgra.llvmir.syntax import suffixed
from cgra.nest.symbols import factors
from cgra.nest.tree import LOCAL, Assignment, LoopNest, Statement


def add_metadata(module: Module, node: str) -> str:
    """Returns the name of the new node, which `SELF` stands for within it."""
    name = f"!{int(next(reversed(module.metadata), '!0')[1:]) + 1}"
    module.metadata[name] = node.replace("SELF", name)
    return name


def rename_in(instructions: list[IrInstruction], names: dict[str, str], only: str = "") -> None:
    """In all of them, or `only` in those with that opcode."""
    for at, old in enumerate(instructions):
        if names and only in ("", old.opcode):
            instructions[at] = IrInstruction(LOCAL.sub(lambda n: names.get(n[0], n[0]), old.text))


class NestCode:
    """The new blocks of one nest. `number` keeps its names apart from those of other nests.

    Code of our own stands at `location`, so that the host's work goes to the right loop.
    """

    def __init__(self, nest: LoopNest, number: int) -> None:
        self.blocks: list[Block] = []
        self.location = ""
        self._nest = nest
        self._number = number
        self._names = 0
        self._parameters: dict[str, str] = {}

    @property
    def label(self) -> str:
        return self.blocks[-1].label

    def name(self, role: str) -> str:
        self._names += 1
        return suffixed(f'%"{role}"', f"n{self._number}.{self._names}")

    def start(self, label: str) -> Block:
        self.blocks.append(Block(label))
        return self.blocks[-1]

    def do(self, text: str) -> None:
        if self.location and ", !dbg " not in text:
            text += f", !dbg {self.location}"
        self.blocks[-1].instructions.append(IrInstruction(text))

    def value(self, text: str, role: str = "t") -> str:
        name = self.name(role)
        self.do(f"{name} = {text}")
        return name

    def slots(self) -> list[IrInstruction]:
        variables = self._nest.variables.items()
        return [IrInstruction(f"{self._slot(name)} = alloca {type}") for name, type in variables]

    def operand(self, name: str) -> str:
        if name not in self._nest.variables:
            return name
        return self.value(f"load {self._nest.variables[name]}, ptr {self._slot(name)}")

    def assign(self, name: str, value: str) -> None:
        self.do(f"store {self._nest.variables[name]} {value}, ptr {self._slot(name)}")

    def go_on_if(self, test: str, otherwise: str) -> None:
        passed = self.name("new")
        self.do(f"br i1 {test}, label {passed}, label {otherwise}")
        self.start(passed)

    def statement(self, statement: Statement, metadata: str = "") -> None:
        text = LOCAL.sub(lambda name: self.operand(name[0]), statement.text) + metadata
        if statement.result:
            role = statement.result[1:].strip('"').partition(".")[0]
            self.assign(statement.result, self.value(text, role))
        else:
            self.do(text)

    def assignment(self, item: Assignment) -> None:
        value = self.computed(item.value)
        if item.base:
            self.assign(item.result, self.beyond(item.base, value))
        else:
            self.assign(item.result, self.resized(value, "i64", item.type))

    def fix_parameter(self, name: str) -> None:
        """The source may never look at a parameter, if a loop round its use is empty."""
        type = self._nest.parameters[name].type
        fixed = self.value(f"freeze {type} {self.operand(name)}")
        self._parameters[name] = self.resized(fixed, type, "i64")

    def beyond(self, pointer: str, offset: str) -> str:
        return self.value(f"getelementptr i8, ptr {self.operand(pointer)}, i64 {offset}")

    def computed(self, value: Polynomial) -> str:
        terms = [
            self.folded("mul i64 {}, {}", [str(coefficient), *map(self._symbol, factors(monomial))])
            for monomial, coefficient in value.terms.items()
        ]
        return self.folded("add i64 {}, {}", ["0", *terms])

    def folded(self, op: str, values: Iterable[str]) -> str:
        return reduce(lambda a, b: self.value(op.format(a, b)), values)

    def least(self, values: Iterable[str]) -> str:
        def lesser(a: str, b: str) -> str:
            return self.value(f"select i1 {self.value(f'icmp slt i64 {a}, {b}')}, i64 {a}, i64 {b}")

        return reduce(lesser, values)

    def resized(self, value: str, old: str, new: str) -> str:
        if old == new:
            return value
        widening = "ptrtoint" if old == "ptr" else "sext"
        return self.value(f"{widening if new == 'i64' else 'trunc'} {old} {value} to {new}")

    def _symbol(self, name: str) -> str:
        if name in self._parameters:
            return self._parameters[name]
        return self.resized(self.operand(name), self._nest.variables[name], "i64")

    def _slot(self, name: str) -> str:
        return suffixed(name, f"slot.{self._number}")
