"""A function's control flow and its loops, in the shape that cutting a loop out needs.

Each loop is entered from one block, each exit edge has a block of its own, and a value leaves a
loop only through a phi in such a block.

Loops are found from the outside in. Each strongly connected set of blocks is a loop. With its
header taken out, the sets that are still strongly connected are the loops within it. Unlike a
search for back edges, this also finds a loop that a `goto` enters in the middle.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from cgra.digraph import Digraph
from cgra.frontend.c import linking
from cgra.frontend.kernel import Kernel
from cgra.frontend.memcpy_loops import expand_copy, is_long_copy
from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.debug_info import DebugInfo, Place
from cgra.llvmir.instruction import IrInstruction, Value, phi
from cgra.llvmir.module import Block, Function
from cgra.llvmir.reader import read_module
from cgra.llvmir.scalarise import has_vectors, split_vectors
from cgra.llvmir.syntax import suffixed


@dataclass(eq=False)
class Loop:
    """A cycle in a function's control flow.

    `blocks` includes those of inner loops. A jump into its body makes a loop not `natural`.
    """

    header: str
    blocks: frozenset[str]
    natural: bool
    parent: Loop | None
    children: list[Loop] = field(default_factory=list)


class Cfg:
    """The control-flow graph of one function, with its loops."""

    def __init__(self, program: ModuleCopy, function: Function) -> None:
        self.program = program
        self.function = function
        self._analyse()
        if [loop for loop in self.loops if loop.natural and self._merge_entries(loop)]:
            self._analyse()
        self.definitions = {each.result: each for each in function.instructions() if each.result}
        self.homes = {each.result: b.label for b in function.blocks for each in b.instructions}

    def preheader(self, loop: Loop) -> str:
        return next(label for label in self.graph.pred[loop.header] if label not in loop.blocks)

    def latches(self, loop: Loop) -> list[str]:
        return [label for label in self.graph.pred[loop.header] if label in loop.blocks]

    def in_order(self, labels: Iterable[str]) -> list[Block]:
        return [self.blocks[label] for label in sorted(labels, key=self.positions.__getitem__)]

    def own_blocks(self, loop: Loop) -> list[Block]:
        return self.in_order(loop.blocks.difference(*(child.blocks for child in loop.children)))

    def frames(self, loop: Loop) -> list[Place]:
        """Where the loop starts in the source, then each call that it was inlined through."""
        debug = self.program.debug
        blocks = self.own_blocks(loop)
        # The block on an inner loop's exit edge may have a copy of that loop's metadata.
        latches = self.in_order(self.latches(loop)) if loop.children else []
        declared = (debug.loop_frames(block.terminator) for block in (*latches, *blocks))
        # A loop made of `goto` or of recursion has no metadata, so take its first line.
        header = self.blocks[loop.header].instructions
        seen = (debug.frames(each.attachments.get("dbg")) for each in header)
        branches = (debug.frames(block.terminator.attachments.get("dbg")) for block in blocks)
        return next(filter(None, (*declared, *seen, *branches)), [])

    def _analyse(self) -> None:
        self.blocks = {block.label: block for block in self.function.blocks}
        self.positions = {label: at for at, label in enumerate(self.blocks)}
        self.graph = control_flow(self.function)
        self.loops: list[Loop] = []
        pending: list[tuple[Iterable[str], Loop | None]] = [(self.graph, None)]
        while pending:
            for loop in self._cycles(*pending.pop()):
                self.loops.append(loop)
                if loop.parent:
                    loop.parent.children.append(loop)
                if loop.natural:
                    pending.append((loop.blocks - {loop.header}, loop))
        self.loops.sort(key=lambda loop: self.positions[loop.header])

    def _cycles(self, labels: Iterable[str], parent: Loop | None) -> Iterator[Loop]:
        for blocks in self.graph.subgraph(labels).cycles():
            ordered = [block.label for block in self.in_order(blocks)]
            entered = [label for label in ordered if set(self.graph.pred[label]) - blocks]
            yield Loop(entered[0], frozenset(blocks), len(entered) == 1, parent)

    def _merge_entries(self, loop: Loop) -> bool:
        entries = [label for label in self.graph.pred[loop.header] if label not in loop.blocks]
        branches = [self.blocks[label].terminator for label in entries]
        if len(entries) == 1 or any(branch.opcode != "br" for branch in branches):
            return False
        header = self.blocks[loop.header]
        merge = Block(suffixed(loop.header, "cgra.entered"))
        for at, old in enumerate(header.phis):
            name = suffixed(old.result, "cgra.first")
            incoming = old.incoming
            merge.instructions.append(phi(name, {label: incoming.pop(label) for label in entries}))
            header.instructions[at] = phi(
                old.result, {merge.label: Value(old.type, name)} | incoming
            )
        merge.instructions.append(IrInstruction(f"br label {loop.header}"))
        for label in entries:
            self.blocks[label].instructions[-1] = IrInstruction(f"br label {merge.label}")
        self.function.blocks.insert(self.function.blocks.index(header), merge)
        return True


class ModuleCopy:
    """A private copy of the kernel's module. The reference never runs this one.

    `round_copies` are the headers of the loops that were innermost until a copy became a loop.
    `later_copies` are those of the copies that stand beside the loop of an inlined function.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.round_copies: set[str] = set()
        self.later_copies: set[str] = set()
        self.read(kernel.scheduled_ir or kernel.ir)
        if any(map(has_vectors, self.in_innermost_loops())):
            split_vectors(self.cfg.function)
            self.read(linking.run_passes(str(self.module), "dead_code_elimination"))
        if copies := list(filter(is_long_copy, self.in_innermost_loops())):
            innermost = {loop.header for loop in self.cfg.loops if not loop.children}
            for call in copies:
                expand_copy(self.cfg.function, call)
            self.read(str(self.module))
            self.round_copies = innermost & {
                loop.header for loop in self.cfg.loops if loop.children
            }
        if copies := list(filter(is_long_copy, self._beside_inlined_loops())):
            self.later_copies = {expand_copy(self.cfg.function, call) for call in copies}
            self.read(str(self.module))

    def _beside_inlined_loops(self) -> Iterator[IrInstruction]:
        """The code of the loops that are innermost only until their calls are inlined."""
        cfg = self.cfg
        for loop in cfg.loops:
            calls = len(cfg.frames(loop))
            if loop.children and all(len(cfg.frames(each)) > calls for each in loop.children):
                for block in cfg.own_blocks(loop):
                    yield from block.instructions

    def in_innermost_loops(self) -> Iterator[IrInstruction]:
        for loop in self.cfg.loops:
            if loop.children:
                continue
            for block in self.cfg.in_order(loop.blocks):
                yield from block.instructions

    def read(self, ir: str) -> None:
        """Takes this text as the module."""
        self.module = read_module(linking.run_passes(ir, "break_critical_edges", "lcssa"))
        self.debug = DebugInfo(self.module, {PurePath(file).name for file in self.kernel.files})
        self.layout = DataLayout(self.module.types)
        self.cfg = Cfg(self, self.module.functions[self.kernel.symbol])


def control_flow(function: Function) -> Digraph[str]:
    """The blocks that the entry reaches."""
    labels = [block.label for block in function.blocks]
    edges = ((block.label, to) for block in function.blocks for to in block.terminator.labels)
    return Digraph(labels, edges).reached_from(labels[0])
