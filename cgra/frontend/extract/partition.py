"""A nest's graph, together with what the host needs to put a launch in the nest's place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import ITERATIONS_RAN, Dfg, LiveOut
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import LiveIn
from cgra.frontend.extract.irregular_nest import IrregularNest
from cgra.frontend.extract.iteration import Iteration
from cgra.frontend.extract.nest import Nest
from cgra.frontend.extract.token_passing import TokenPassing
from cgra.frontend.lift.builder import GraphBuilder, Ref, live_ins_of
from cgra.frontend.lift.finish import finish
from cgra.frontend.lift.live_ins import HostValue, MemoryCell
from cgra.frontend.lift.values import graph_type
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.syntax import unquote


@dataclass(frozen=True)
class Partition:
    """A nest, split into a graph for the array and the values that the host exchanges with it.

    `ins` pairs with the graph's live-ins. `outs` and then `cells` pair with its live-outs.

    The other live-outs pair with the nest's exits but the last: the first that is true was taken.
    `early` are the nest's instructions that the host runs before the launch.
    `accesses` has the node of each instruction's loads and stores, by their number.
    """

    nest: Nest
    dfg: Dfg
    ins: tuple[HostValue | MemoryCell, ...]
    outs: tuple[Value, ...]
    cells: tuple[MemoryCell, ...]
    early: tuple[IrInstruction, ...]
    accesses: Mapping[tuple[IrInstruction, int], str] = field(default_factory=dict)


def partition(name: str, nest: Nest, shared: Sequence[tuple[str, str]]) -> Partition:
    iteration = (
        TokenPassing(nest, shared) if isinstance(nest, IrregularNest) else Iteration(nest, shared)
    )
    lifter = iteration.lifter
    sources = iteration.lifter.live_ins.sources
    outs = tuple(dict.fromkeys(filter(lifter.varies, _leaving(nest))))
    results = [(unquote(v.text[1:]), graph_type(v.type), iteration.result(v)) for v in outs]
    cells = iteration.cells.items()
    results += [(f"cgra.cell{k}", graph_type(c.type), ref) for k, (c, ref) in enumerate(cells)]
    results += [(f"cgra.exit{k}", "i1", taken) for k, taken in enumerate(iteration.exits_taken())]
    if isinstance(iteration, TokenPassing):
        results.append((ITERATIONS_RAN, "i32", iteration.iterations()))
    exit = [] if iteration.trips else [_as_node(lifter.builder, iteration.exit())]
    roots = [*(ref for _, _, ref in results), *exit]
    nodes, operands, names = finish(lifter.builder, roots, {each.name for each in sources})
    dfg = Dfg(
        name=name,
        nodes=nodes,
        counts=tuple(trips.count for trips in iteration.trips),
        exit=str(operands[-1].source) if exit else None,
        live_outs=tuple(
            LiveOut(out, type, operand)
            for (out, type, _), operand in zip(results, operands, strict=False)
        ),
        assumptions=tuple(each for trips in iteration.trips for each in trips.assumptions),
        host_addresses=lifter.host_addresses,
        control=iteration.control(names) if isinstance(iteration, TokenPassing) else None,
    )
    held = iteration.held.arrays()
    live_ins = _used(dfg, sources, held)
    arrays = lifter.live_ins.arrays(live_ins, iteration.groups, held)
    return Partition(
        nest=nest,
        dfg=replace(dfg, live_ins=live_ins, arrays=arrays),
        ins=tuple(sources[each] for each in live_ins),
        outs=outs,
        cells=tuple(iteration.cells),
        early=tuple(lifter.early.values()),
        accesses={
            (instruction, number): names[node]
            for instruction, made in iteration.made.items()
            for number, node in enumerate(n for n in made if is_access(lifter.builder.nodes[n]))
            if node in names
        },
    )


def _leaving(nest: Nest) -> Iterator[Value]:
    for inside, outside in nest.exits:
        yield from (phi.incoming[inside] for phi in nest.cfg.blocks[outside].phis)


def _as_node(builder: GraphBuilder, test: Ref) -> Ref:
    return test if test in builder.nodes else builder.node(opcode("mov", "i1"), test)


def _used(dfg: Dfg, offered: Iterable[LiveIn], held: Iterable[str]) -> tuple[LiveIn, ...]:
    refs: list[Ref] = [ref for operand in dfg.uses() for ref in (operand.source, *operand.initial)]
    refs += [*dfg.counts, *(assumption.holds for assumption in dfg.assumptions)]
    names = {each.name for ref in refs for each in live_ins_of(ref)}
    names |= {name for node in dfg.nodes for name in node.arrays} | {*held}
    return tuple(sorted((each for each in offered if each.name in names), key=lambda e: e.name))
