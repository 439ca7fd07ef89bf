"""The host program: the kernel's IR, with a launch in the place of each offloaded loop."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cgra.frontend.cfg import control_flow
from cgra.frontend.extract.loops import SourceLoop
from cgra.frontend.extract.partition import Partition
from cgra.frontend.kernel import Kernel
from cgra.frontend.lift.live_ins import HostValue, MemoryCell
from cgra.llvmir.floats import FLOATS
from cgra.llvmir.instruction import IrInstruction, Value, phi
from cgra.llvmir.module import Block, Function
from cgra.llvmir.syntax import NAME

Offloaded = tuple[SourceLoop, int, Iterable[tuple[str, str]]]

# What a host program that keeps its loops asks after each launch. The runtime defines it.
_DECLINED = "cgra_launch_declined"

_LOCAL = re.compile(f"%{NAME}")
_AS_INTEGERS = {name: f"i{each.bits}" for name, each in FLOATS.items()}


def host_program(kernel: Kernel, offloaded: Sequence[Offloaded], keep_loops: bool = False) -> str:
    """The k-th (loop, depth, shared) becomes `call void @cgra.loop.k(ptr %ins, ptr %outs)`.

    `ins` has a zero-extended 64-bit word for each of the graph's live-ins, and `outs` gets one
    for each live-out. The function is only declared. With `keep_loops`, the original loop runs
    whenever the runtime declines a launch.
    """
    if not offloaded:
        return kernel.ir
    partitions = [loop.partition(depth, shared) for loop, depth, shared in offloaded]
    module = partitions[0].nest.cfg.program.module
    function = _editable(module.functions[kernel.symbol])
    functions = module.functions | {kernel.symbol: function}
    for number, partition in enumerate(partitions):
        launch = _Launch(function, partition, f"cgra.loop.{number}", keep_loops)
        launch.insert()
        functions[launch.symbol] = Function([], "void", launch.symbol, [Value("ptr", "")] * 2, [])
    if keep_loops:
        functions[_DECLINED] = Function([], "i64", _DECLINED, [], [])
    _remove_unreachable(function)
    return str(replace(module, functions=functions))


def _editable(function: Function) -> Function:
    """A copy without lifetime markers, since those in a loop would leave the rest unpaired."""
    blocks = [
        Block(block.label, [i for i in block.instructions if "@llvm.lifetime." not in i.text])
        for block in function.blocks
    ]
    return replace(function, blocks=blocks)


class _Launch:
    def __init__(self, function: Function, partition: Partition, symbol: str, keep: bool) -> None:
        self._keeps_loop = keep
        self.symbol = symbol
        self._function = function
        self._partition = partition
        self._nest = partition.nest
        self._names = 0
        self._copies: dict[str, str] = {}
        self._blocks = {block.label: block for block in function.blocks}
        self._block = self._blocks[self._nest.cfg.preheader(self._nest.levels[0])]

    def insert(self) -> None:
        dfg = self._partition.dfg
        ins = self._array("ins", len(dfg.live_ins))
        outs = self._array("outs", len(dfg.results))
        self._enter()
        for instruction in self._partition.early:
            self._copies[instruction.result] = self._name()
            self._do(_LOCAL.sub(lambda name: self._copies.get(name[0], name[0]), instruction.text))
        for at, source in enumerate(self._partition.ins):
            self._do(f"store i64 {self._passed(source)}, ptr {self._slot(ins, at)}")
        self._do(f"call void @{self.symbol}(ptr {ins}, ptr {outs})")
        if self._keeps_loop:
            self._fall_back()
        slots = (self._slot(outs, at) for at in range(len(dfg.results)))
        results = {out: self._received(next(slots), out.type) for out in self._partition.outs}
        for cell in self._partition.cells:
            self._do(f"store {self._received(next(slots), cell.type)}, {self._place(cell)}")
        self._leave(results, [self._received(slot, "i1") for slot in slots])

    def _enter(self) -> None:
        """Where a guard fails the innermost loop cannot run, and the host keeps the outer ones."""
        header = self._nest.levels[0].header
        launch = self._new_block()
        self._block.instructions.pop()
        holds = "true"
        for test, outcome in self._nest.guards.items():
            wanted = self._value(f"icmp eq {test}, {int(outcome)}")
            holds = self._value(f"select i1 {holds}, i1 {wanted}, i1 false")
        if self._nest.guards:
            self._do(f"br i1 {holds}, label {launch.label}, label {header}")
            if not self._keeps_loop:
                innermost = self._blocks[self._nest.levels[-1].header]
                innermost.instructions = [IrInstruction("unreachable")]
        else:
            self._do(f"br label {launch.label}")
        self._block = launch

    def _fall_back(self) -> None:
        """A declined launch has changed nothing, so the nest starts as from its preheader."""
        outermost = self._nest.levels[0]
        launched = self._new_block()
        header = self._blocks[outermost.header]
        preheader = self._nest.cfg.preheader(outermost)
        for position, old in enumerate(header.phis):
            incoming = old.incoming | {self._block.label: old.incoming[preheader]}
            header.instructions[position] = phi(old.result, incoming)
        answer = self._value(f"call i64 @{_DECLINED}()")
        declined = self._value(f"icmp ne i64 {answer}, 0")
        self._do(f"br i1 {declined}, label {header.label}, label {launched.label}")
        self._block = launched

    def _leave(self, results: dict[Value, Value], taken: list[Value]) -> None:
        for at, (inside, outside) in enumerate(self._nest.exits):
            target = self._blocks[outside]
            for position, old in enumerate(target.phis):
                value = results.get(old.incoming[inside]) or self._own(old.incoming[inside])
                target.instructions[position] = phi(
                    old.result, old.incoming | {self._block.label: value}
                )
            if at == len(taken):
                self._do(f"br label {outside}")
            else:
                further = self._new_block()
                self._do(f"br {taken[at]}, label {outside}, label {further.label}")
                self._block = further

    def _passed(self, source: HostValue | MemoryCell) -> str:
        if isinstance(source, MemoryCell):
            loaded = self._value(f"load {source.type}, {self._place(source)}")
            return self._word(Value(source.type, loaded))
        word = self._word(source.value)
        return self._value(f"sub i64 {word}, {self._word(source.root)}") if source.root else word

    def _word(self, value: Value) -> str:
        # A live-in that the source never uses may be poison, which the launch must not see.
        value = Value(value.type, self._value(f"freeze {self._own(value)}"))
        if value.type == "ptr":
            return self._value(f"ptrtoint {value} to i64")
        if integer := _AS_INTEGERS.get(value.type):
            value = Value(integer, self._value(f"bitcast {value} to {integer}"))
        return value.text if value.type == "i64" else self._value(f"zext {value} to i64")

    def _own(self, value: Value) -> Value:
        return Value(value.type, self._copies.get(value.text, value.text))

    def _place(self, cell: MemoryCell) -> str:
        address = self._value(f"getelementptr i8, {cell.base}, i64 {cell.offset}")
        return f"ptr {address}, align 1"

    def _received(self, slot: str, type: str) -> Value:
        value = self._value(f"load i64, ptr {slot}")
        integer = "i64" if type == "ptr" else _AS_INTEGERS.get(type, type)
        if integer != "i64":
            value = self._value(f"trunc i64 {value} to {integer}")
        if integer != type:
            cast = "inttoptr" if type == "ptr" else "bitcast"
            value = self._value(f"{cast} {integer} {value} to {type}")
        return Value(type, value)

    def _array(self, role: str, length: int) -> str:
        name = f"%{self.symbol}.{role}"
        allocation = IrInstruction(f"{name} = alloca [{max(length, 1)} x i64]")
        self._function.blocks[0].instructions.insert(0, allocation)
        return name

    def _slot(self, array: str, at: int) -> str:
        return self._value(f"getelementptr i64, ptr {array}, i64 {at}")

    def _new_block(self) -> Block:
        block = Block(self._name())
        self._function.blocks.append(block)
        return block

    def _name(self) -> str:
        self._names += 1
        return f"%{self.symbol}.{self._names}"

    def _value(self, text: str) -> str:
        name = self._name()
        self._do(f"{name} = {text}")
        return name

    def _do(self, text: str) -> None:
        self._block.instructions.append(IrInstruction(text))


def _remove_unreachable(function: Function) -> None:
    graph = control_flow(function)
    function.blocks = [block for block in function.blocks if block.label in graph]
    for block in function.blocks:
        for at, old in enumerate(block.phis):
            pairs = zip(old.labels, old.operands, strict=True)
            kept = [
                f"[ {v.text}, {label} ]" for label, v in pairs if graph.has_edge(label, block.label)
            ]
            if len(kept) < len(old.labels):
                block.instructions[at] = IrInstruction(
                    f"{old.result} = phi {old.type} {', '.join(kept)}"
                )
