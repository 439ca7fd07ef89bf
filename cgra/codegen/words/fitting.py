"""Lowers a graph as far as a sequenced array needs. Counters, compares and levels stay."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from cgra.codegen.words.alignment import alignment_assumptions
from cgra.codegen.words.magnitudes import Magnitudes
from cgra.codegen.words.selection import COMPOSED
from cgra.codegen.words.word import WORD_BITS
from cgra.dfg.edit.bodies import expand_nodes
from cgra.dfg.edit.editor import remove_dead
from cgra.dfg.formulas import TRUE, compare
from cgra.dfg.graph import Assumption, Dfg
from cgra.dfg.ops.table import is_level_test
from cgra.dfg.verify import verify
from cgra.errors import UnsupportedError
from cgra.lower.counters import with_final_counts
from cgra.lower.expand.expansion import body_in
from cgra.lower.expand.long_ops import expand_long_ops
from cgra.lower.lowering import STAGES
from cgra.lower.narrow.narrowing import narrow
from cgra.lower.operands import tap_live_outs
from cgra.lower.prepare import prepare
from cgra.models.fabric import Fabric

# Each op of a chain needs an instruction of its own, unless it is a cast. This is far more than
# any program has, and keeps the depth of recursion within Python's limit.
_LONGEST_CHAIN = 100


@dataclass(frozen=True)
class FittedGraph:
    """A graph whose ops can all be selected, but for the tests of its levels' ends."""

    dfg: Dfg

    @cached_property
    def magnitudes(self) -> Magnitudes:
        return Magnitudes(self.dfg)


def fit(dfg: Dfg, fabric: Fabric, assume_fit: bool = True) -> FittedGraph:
    """Raises UnsupportedError. `assume_fit` is as for lowering."""
    if dfg.structural:
        raise UnsupportedError(
            f"{dfg.name}: this graph has only structure, and model '{fabric.name}' runs programs",
            "give the kernel as C, or use a model such as openedge4x4",
        )
    if dfg.host_addresses:
        raise UnsupportedError(
            f"{dfg.name}: this loop keeps 64-bit pointers in memory or in integers, and the "
            f"programs of model '{fabric.name}' also run beside a host whose pointers have 32 bits",
            "use indices, or a model such as mesh4x4",
        )
    if dfg.exit and len(dfg.counts) > 1:
        raise UnsupportedError(f"{dfg.name}: this nest ends on a test, not on its counts")
    dfg = with_final_counts(prepare(dfg, fabric))
    for name, stage in (STAGES | {"width": partial(narrow, assume_fit=assume_fit)}).items():
        if name != "ops":
            dfg = stage(dfg, fabric)
    dfg = expand_long_ops(dfg, fabric)
    present = COMPOSED.union(fabric.units_with)
    dfg = expand_nodes(dfg, lambda node: body_in(present, node, fabric.width))
    dfg = remove_dead(tap_live_outs(dfg))
    _require_ops(dfg, present, fabric)
    _require_short_chains(dfg, fabric)
    text = f"it has at most {2**WORD_BITS:,} iterations, all that {WORD_BITS} bits can count"
    countable = [Assumption(compare("ule", count, 2**WORD_BITS), text) for count in dfg.counts]
    assumptions = (*dfg.assumptions, *countable, *alignment_assumptions(dfg, fabric))
    checked = {each.holds: each for each in assumptions if each.holds != TRUE}
    dfg = replace(dfg, assumptions=tuple(checked.values()))
    verify(dfg)
    return FittedGraph(dfg)


def _require_ops(dfg: Dfg, present: frozenset[str], fabric: Fabric) -> None:
    for node in dfg.nodes:
        if node.opcode.name not in present and not is_level_test(node.opcode):
            raise UnsupportedError(
                f"{node.place or dfg.name}: this loop needs '{node.opcode.name}', "
                f"and no PE of model '{fabric.name}' has it",
                "write the loop with integers of up to 32 bits, and with no division",
            )


def _require_short_chains(dfg: Dfg, fabric: Fabric) -> None:
    lengths: dict[object, int] = {}
    for node in dfg.nodes:
        before = (lengths.get(use.source, 0) for use in node.inputs if not use.distance)
        lengths[node.name] = 1 + max(before, default=0)
    if (longest := max(lengths.values(), default=0)) > _LONGEST_CHAIN:
        raise UnsupportedError(
            f"{dfg.name}: this loop has a chain of {longest} ops, and model '{fabric.name}' "
            f"holds {fabric.contexts} instructions",
            "split the loop into shorter ones",
        )
