"""Memory that the host holds during a launch, so that the graph needs no access to it.

LLVM must leave `y[i] += ...` and `s->n` in a loop, since any other pointer may reach them. Here
arrays of different groups are separate, which each launch checks. So the host can do an invariant
load before the launch, and an accumulator can live in a register until after it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from cgra.frontend.extract.nest import Nest
from cgra.frontend.lift.addresses import fixed_offset
from cgra.frontend.lift.calls import read_pointer, written_pointer
from cgra.frontend.lift.lifter import Lifter
from cgra.frontend.lift.live_ins import Holding, LiveIns, MemoryCell
from cgra.llvmir.floats import FLOATS
from cgra.llvmir.instruction import IrInstruction, Value

# What else the host may compute early: addresses, and the lanes of vectors. None of it can fault.
_HARMLESS = (
    *("getelementptr", "add", "sub", "mul", "shl", "and", "or", "sext", "zext", "trunc"),
    "extractelement",
)
_SCALARS = ("i8", "i16", "i32", "i64", *FLOATS)


class IrAccess(NamedTuple):
    """A read or a write of memory by one instruction of a nest.

    `always` says that it runs in the first iteration, so its address is valid at the launch.
    """

    instruction: IrInstruction
    pointer: Value
    writes: bool
    always: bool


class Held:
    """The accesses of a nest that the host does in its place.

    `early` has the nest's instructions that the host runs before the launch, in order.

    `cells` has the cell of each load and store that becomes a use of a register.
    """

    def __init__(self, nest: Nest, live_ins: LiveIns, groups: Mapping[str, str]) -> None:
        self._nest = nest
        self._cfg = nest.cfg
        self._group_names = groups
        self._lifter = Lifter(nest.cfg, nest.blocks, live_ins)
        self._accesses = list(self._find_accesses())
        # Assume that every load can move, then drop those that a store may reach.
        loads = {a.instruction for a in self._accesses if a.always and _is_plain_load(a)}
        while True:
            self._find_early(loads)
            if (unwritten := self._unwritten()) == loads:
                break
            loads = unwritten
        self.early = self._lifter.early
        self.cells = dict(self._find_cells())

    def arrays(self) -> dict[str, Holding]:
        """What the host does to each array in the loop's place."""
        held: dict[str, Holding] = {}
        for access in sorted(self._accesses, key=lambda each: each.writes):
            if access.instruction in self.cells or access.instruction.result in self.early:
                how: Holding = "writes" if access.writes else "reads"
                held |= dict.fromkeys(self._lifter.arrays(access.pointer), how)
        return held

    def _instructions(self) -> Iterator[tuple[str, IrInstruction]]:
        for label in self._nest.region.order:
            yield from ((label, each) for each in self._cfg.blocks[label].instructions)

    def _find_accesses(self) -> Iterator[IrAccess]:
        for label, instruction in self._instructions():
            for pointer, writes in (
                (read_pointer(instruction), False),
                (written_pointer(instruction), True),
            ):
                if pointer:
                    yield IrAccess(instruction, pointer, writes, self._nest.always_runs(label))

    def _find_early(self, loads: set[IrInstruction]) -> None:
        lifter = self._lifter
        lifter.early = {}
        # Until the launch is checked, a value that is loaded after a store may be a stale one.
        # The host must not follow it as an address.
        doubtful = set()
        has_stored = False
        for _, each in self._instructions():
            has_stored |= written_pointer(each) is not None
            may_move = each in loads or each.opcode in _HARMLESS
            if may_move and not any(map(lifter.varies, each.operands)):
                follows = any(operand.text in doubtful for operand in each.operands)
                if each not in loads or not follows:
                    lifter.early[each.result] = each
                if follows or (each in loads and has_stored):
                    doubtful.add(each.result)

    def _unwritten(self) -> set[IrInstruction]:
        stores = [self._groups(access) for access in self._accesses if access.writes]
        if not all(stores):
            return set()
        written = set[str]().union(*stores)
        early = (each for each in self._accesses if each.instruction.result in self._lifter.early)
        reads = {each.instruction: self._groups(each) for each in early}
        return {load for load, groups in reads.items() if groups and not groups & written}

    def _groups(self, access: IrAccess) -> set[str]:
        """None at all where it may touch any object."""
        return {self._group_names.get(name, name) for name in self._lifter.arrays(access.pointer)}

    def _find_cells(self) -> Iterator[tuple[IrInstruction, MemoryCell]]:
        by_group: dict[str, list[IrAccess]] = defaultdict(list)
        for access in self._accesses:
            if not (groups := self._groups(access)):
                return
            for group in groups:
                by_group[group].append(access)
        for accesses in by_group.values():
            cells = {each.instruction: cell for each in accesses if (cell := self._cell(each))}
            valid = {cells.get(each.instruction) for each in accesses if self._is_valid(each)}
            if (
                len(cells) == len(accesses)
                and any(each.writes for each in accesses)
                and valid == set(cells.values())
                and all(self._are_apart(*pair) for pair in combinations(set(cells.values()), 2))
            ):
                yield from cells.items()

    def _cell(self, access: IrAccess) -> MemoryCell | None:
        instruction = access.instruction
        if instruction.opcode == "call" or instruction.flags:
            return None
        type = instruction.operands[0].type if access.writes else instruction.type
        base, offset = fixed_offset(self._cfg, access.pointer)
        is_fixed = self._cfg.homes.get(base.text) not in self._nest.blocks
        is_one = len(self._groups(access)) == 1
        return MemoryCell(base, offset, type) if type in _SCALARS and is_fixed and is_one else None

    def _is_valid(self, access: IrAccess) -> bool:
        """Whether the host may touch it, even in a launch in which the loop would not."""
        variable = self._cfg.program.module.variables.get(access.pointer.text.removeprefix("@"))
        return access.always or (variable is not None and not variable.constant)

    def _are_apart(self, a: MemoryCell, b: MemoryCell) -> bool:
        first, second = sorted((a, b), key=lambda cell: cell.offset)
        end = first.offset + self._cfg.program.layout.size(first.type)
        return a.base == b.base and end <= second.offset


def _is_plain_load(access: IrAccess) -> bool:
    instruction = access.instruction
    is_load = instruction.opcode == "load" and not instruction.flags
    return is_load and instruction.type in (*_SCALARS, "ptr")
