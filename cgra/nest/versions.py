"""Carries out `specialise`: loop versioning on the values of sizes.

    if (n == 16 && stride == 2) the loop with those constants; else the loop as written;

The optimiser then does the rest: it drops dead branches, gives inner loops constant trip counts
and copies a fixed length. The IR must be in loop-closed form, so that both versions can hand their
results to the phis of the same exits.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cgra.dfg.scalars import const
from cgra.dfg.types import signed_value
from cgra.frontend.cfg import Cfg, Loop
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Block, Function
from cgra.llvmir.syntax import suffixed
from cgra.nest.sizes import Sizes
from cgra.nest.transform.specialise import Specialise
from cgra.nest.transform.step import NestStep
from cgra.nest.write.code import add_metadata, rename_in

_GENERAL = "cgra.general"


class Versions(NamedTuple):
    """The headers of a loop's two versions, and the numbers of the steps that asked for them."""

    special: str
    general: str
    steps: frozenset[int]


def make_versions(
    cfg: Cfg, sizes: Mapping[Loop, Sizes], steps: Sequence[NestStep]
) -> list[Versions]:
    """Of the outermost loops in `sizes`. It edits the function, so `cfg` is stale afterwards."""
    wanted = {loop: _constants(cfg, loop, own, steps) for loop, own in sizes.items()}
    made = []
    for loop, by_step in wanted.items():
        if by_step:
            constants = {value: n for each in by_step.values() for value, n in each.items()}
            _Copier(cfg, loop, constants).copy()
            made.append(Versions(loop.header, suffixed(loop.header, _GENERAL), frozenset(by_step)))
    _drop_closing_phis(cfg.function)
    return made


def can_be_copied(cfg: Cfg, loop: Loop) -> bool:
    """A local array that is made within it would be two objects, where the reference has one."""
    entries = [label for label in cfg.graph.pred[loop.header] if label not in loop.blocks]
    if not loop.natural or len(entries) > 1 or cfg.blocks[entries[0]].terminator.opcode != "br":
        return False
    code = (each for block in cfg.in_order(loop.blocks) for each in block.instructions)
    return not any(each.opcode in ("alloca", "indirectbr", "callbr") for each in code)


def _constants(
    cfg: Cfg, loop: Loop, sizes: Sizes, steps: Sequence[NestStep]
) -> dict[int, dict[Value, int]]:
    """For each step that is for this loop, by its own line or that of a call that leads to it."""
    lines = [None, *(place.line for place in cfg.frames(loop))]
    found = {}
    for number, (_, step) in enumerate(steps):
        if isinstance(step, Specialise) and step.at in lines:
            given = step.values.items()
            if constants := {value: n for name, n in given for value in sizes.get(name, ())}:
                found[number] = constants
    return found


class _Copier:
    """The loop's own blocks get the constants, and a copy of them is the general version."""

    def __init__(self, cfg: Cfg, loop: Loop, constants: Mapping[Value, int]) -> None:
        self._cfg = cfg
        self._loop = loop
        self._constants = {value: _wrapped(n, value.type) for value, n in constants.items()}
        self._blocks = cfg.in_order(loop.blocks)
        results = (each.result for block in self._blocks for each in block.instructions)
        self._names = {name: suffixed(name, _GENERAL) for name in (*loop.blocks, *results) if name}
        self._loop_nodes: dict[str, str] = {}

    def copy(self) -> None:
        cfg = self._cfg
        header = self._loop.header
        entry = cfg.preheader(self._loop)
        guard = self._guard()
        rename_in(cfg.blocks[entry].instructions, {header: guard.label}, only="br")
        rename_in(cfg.blocks[header].instructions, {entry: guard.label}, only="phi")
        general = list(map(self._general, self._blocks))
        exits = {to for block in self._blocks for to in block.terminator.labels} - self._loop.blocks
        for block in cfg.in_order(exits):
            block.instructions[: len(block.phis)] = map(self._from_both, block.phis)
        constants = {value.text: str(n) for value, n in self._constants.items()}
        for block in self._blocks:
            rename_in(block.instructions, constants)
        blocks = cfg.function.blocks
        blocks.insert(blocks.index(cfg.blocks[header]), guard)
        blocks += general

    def _guard(self) -> Block:
        """The source may never look at a size, so that it may be undefined."""
        header = self._loop.header
        lines = []
        holds = "true"
        for number, (value, constant) in enumerate(self._constants.items()):
            frozen, equal, both = (suffixed(header, f"cgra.size.{number}.{n}") for n in range(3))
            lines.append(f"{frozen} = freeze {value}")
            lines.append(f"{equal} = icmp eq {value.type} {frozen}, {constant}")
            lines.append(f"{both} = and i1 {holds}, {equal}")
            holds = both
        lines.append(f"br i1 {holds}, label {header}, label {self._names[header]}")
        return Block(suffixed(header, "cgra.sizes"), list(map(IrInstruction, lines)))

    def _general(self, block: Block) -> Block:
        copy = Block(self._names[block.label], list(block.instructions))
        rename_in(copy.instructions, self._names)
        if node := copy.terminator.attachments.get("llvm.loop"):
            own = f"!llvm.loop {self._own_node(node)}"
            text = copy.terminator.text.replace(f"!llvm.loop {node}", own)
            copy.instructions[-1] = IrInstruction(text)
        return copy

    def _own_node(self, node: str) -> str:
        """A loop's metadata is where notes tell the two versions apart."""
        module = self._cfg.program.module
        if node not in self._loop_nodes:
            text = module.metadata[node].replace(f"{{{node}", "{SELF", 1)
            self._loop_nodes[node] = add_metadata(module, text)
        return self._loop_nodes[node]

    def _from_both(self, phi: IrInstruction) -> IrInstruction:
        names = self._names
        ways = [(value.text, label) for value, label in zip(phi.operands, phi.labels, strict=True)]
        ways += [(names.get(value, value), names[label]) for value, label in ways if label in names]
        listed = ", ".join(f"[ {value}, {label} ]" for value, label in ways)
        return IrInstruction(f"{phi.result} = phi {phi.type} {listed}")


def _wrapped(number: int, type: str) -> int:
    """As the type's bits read with a sign, which is how the IR spells them."""
    return signed_value(const(type, number).bits, type)


def _drop_closing_phis(function: Function) -> None:
    """Nests are read without those that only take a value out of a loop."""
    phis = (each for block in function.blocks for each in block.phis if len(each.labels) == 1)
    sources = {each.result: each.operands[0].text for each in phis}
    for name in sources:
        while sources[name] in sources:
            sources[name] = sources[sources[name]]
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if each.result not in sources]
        rename_in(block.instructions, sources)
