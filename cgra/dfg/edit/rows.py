"""What a flattened nest does at the start and end of a row: one run of its innermost level."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.row_windows import is_row_end
from cgra.dfg.edit.editor import Additions, map_operands
from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.formulas import TRUE, apply
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.verify import type_of


def index(levels: int, start: int = 0, step: int = 1) -> Operand:
    """A counter that moves with the innermost level alone."""
    steps = (*[const("i64", 0)] * (levels - 1), const("i64", step))
    return Operand(Counter("i64", const("i64", start), steps))


def end_test(counts: tuple[Scalar, ...], new: Additions, condition: str = "eq") -> Operand:
    last = Operand(apply("sub", counts[-1], 1))
    return new.op(opcode("icmp", "i1", "i64", condition), index(len(counts)), last)


class Rows:
    """The nodes of a flattened nest that mark where its rows end and start.

    `ends` are the nodes that are true in a row's last iteration. A single loop has none.
    """

    def __init__(self, dfg: Dfg) -> None:
        self._dfg = dfg
        self.ends = {node.name for node in dfg.nodes if len(dfg.counts) > 1 and self._ends(node)}

    def is_start(self, use: Operand) -> bool:
        return use.source in self.ends and use.initial == (TRUE,)

    def restarts(self) -> Iterator[Node]:
        """The selects that take a fresh value at the start of a row, and else a carried one."""
        for node in self._dfg.nodes:
            is_select = node.opcode.name == "select" and node.predicate is None
            if is_select and self.is_start(node.operands[0]) and node.operands[2].distance == 1:
                yield node

    def resets(self) -> dict[str, Node]:
        """The restarts whose fresh value is the same for every row."""
        fresh = ((node, node.operands[1]) for node in self.restarts())
        return {node.name: node for node, value in fresh if is_staged(value) and not value.distance}

    def in_single_steps(self, spared: Collection[str]) -> Dfg:
        """The graph with no value carried further than one iteration, and none from an immediate.

        Such values can then be held through idle iterations in the middle of the nest.
        """
        dfg = self._dfg
        new = Additions(dfg)

        def stepped(use: Operand) -> Operand:
            if self.is_start(use):
                test = opcode("icmp", "i1", "i64", "eq")
                return new.op(test, index(len(dfg.counts)), Operand(const("i64", 0)))
            if not use.distance or use.source in spared:
                return use
            code = opcode("mov", type_of(dfg, use))
            source = use.source
            if not isinstance(source, str):
                source = new.op(code, Operand(source)).source
            for initial in reversed(use.initial[1:]):
                source = new.op(code, Operand(source, 1, (initial,))).source
            return Operand(source, 1, use.initial[:1])

        return new.into(map_operands(dfg, stepped))

    def _ends(self, node: Node) -> bool:
        if node.opcode != opcode("icmp", "i1", "i64", "eq") or node.predicate is not None:
            return False
        is_immediate = (not isinstance(use.source, str) for use in node.operands)
        return all(is_immediate) and is_row_end(self._forms, node)

    @cached_property
    def _forms(self) -> Affine:
        return scalar_forms(self._dfg)


def scalar_forms(dfg: Dfg) -> Affine:
    """The affine analysis of immediates alone, which is much quicker."""
    return Affine(replace(dfg, nodes=(), live_outs=()))
