"""The source's innermost loops that are not innermost loops of the kernel's optimised IR.

They are listed all the same, or it would look as if the array did their work. Before optimising, we
note the span of lines and columns of each innermost loop. Afterwards the debug location of an
instruction tells which of them it stems from, and so what became of each: the outer level of a
nest, straight code, a loop in a function that was not inlined, or nothing at all.
"""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from cgra.frontend.c.spans import Instance, Instances
from cgra.frontend.c.symbols import source_name
from cgra.frontend.cfg import Cfg, Loop
from cgra.frontend.kernel import SourceSpan
from cgra.frontend.lift.values import NotLiftableError
from cgra.limits import MAX_LOOP_COPY_BYTES
from cgra.llvmir.call_graph import CallGraph
from cgra.llvmir.debug_info import Place
from cgra.llvmir.floats import FLOATS
from cgra.llvmir.instruction import CASTS, IrInstruction

# A loop that had no effect may leave these behind, for other code to share.
_NO_WORK = ("br", "phi", "icmp", "getelementptr", "freeze", "alloca", "ret", "unreachable", *CASTS)
_EFFECTS = ("load", "store", "call", "invoke", "atomicrmw", "cmpxchg")
_HINTS = ("@llvm.lifetime.", "@llvm.assume", "@llvm.experimental.")


class HiddenLoop(NamedTuple):
    """An innermost loop of the source that can have no graph of its own, with the reason.

    `loop` has no blocks unless it is one of the kernel's. Its parent is the loop round it.
    `has_work` is false if it leaves the host nothing to do but launch other loops.
    """

    loop: Loop
    frames: list[Place]
    refusal: NotLiftableError
    has_work: bool = True


def hidden_loops(cfg: Cfg) -> list[HiddenLoop]:
    instances = Instances(cfg.program.kernel.innermost_spans, cfg.program.debug)
    # Outer loops come first, so that each block ends with the innermost loop round it.
    by_size = sorted(cfg.loops, key=lambda loop: -len(loop.blocks))
    homes = {label: loop for loop in by_size for label in loop.blocks}
    nests = list(_became_nests(cfg, instances))
    listed = [*(loop for loop in cfg.loops if not loop.children), *(each.loop for each in nests)]
    callers = list(_callers(cfg, instances, listed))
    # Each of the next two steps adds the spans that it accounts for.
    accounted = {each.span for loop in cfg.loops for each in _origins(cfg, instances, loop)}
    dissolved = list(_dissolved(cfg, instances, listed, homes, accounted))
    in_callees = list(_in_callees(cfg, instances, homes, accounted))
    missing = [span for span in cfg.program.kernel.reached_spans if span not in accounted]
    return [*nests, *dissolved, *in_callees, *callers, *_removed(cfg, instances, missing, homes)]


def _origins(cfg: Cfg, instances: Instances, loop: Loop) -> set[Instance]:
    """The innermost loops of the source that this loop is. Most loops are one, or none."""
    branches = (cfg.blocks[label].terminator for label in cfg.latches(loop))
    found = {instance for branch in branches if (instance := instances.closed_by(branch))}
    if found or any(cfg.program.debug.loop_start(b.terminator) for b in cfg.own_blocks(loop)):
        return found
    # With no metadata left, a loop is named after its first instruction that has a line.
    placed = (each for each in cfg.blocks[loop.header].instructions if each.opcode != "phi")
    first = next(filter(None, map(instances.directly_of, placed)), None)
    return {first} if first and not loop.children else set()


def _callers(cfg: Cfg, instances: Instances, listed: list[Loop]) -> Iterator[HiddenLoop]:
    """Those that became the outer level of a nest when a function with a loop was inlined."""
    refusal = NotLiftableError(
        "calls a function that has a loop, so it is the outer level of a nest, which only "
        "flattening takes to the array",
        "move its other work to a loop of its own",
    )
    for loop in cfg.loops:
        if loop not in listed and (origins := _origins(cfg, instances, loop)):
            has_work = _does_more_than_call(cfg, instances, loop, origins)
            yield HiddenLoop(loop, cfg.frames(loop), refusal, has_work)


def _does_more_than_call(cfg: Cfg, instances: Instances, loop: Loop, own: set[Instance]) -> bool:
    """Counting, and working out the inner loop's bounds and addresses, is what any nest does."""
    exits = {to for label in loop.blocks for to in cfg.graph.succ[label]} - loop.blocks
    leaving = {value.text for to in exits for phi in cfg.blocks[to].phis for value in phi.operands}
    return any(
        each.opcode in _EFFECTS or each.type in FLOATS or each.result in leaving
        for block in cfg.own_blocks(loop)
        for each in block.instructions
        if _is_work(each) and next(instances.of(each), None) in own
    )


def _removed(
    cfg: Cfg, instances: Instances, spans: Iterable[SourceSpan], homes: dict[str, Loop]
) -> Iterator[HiddenLoop]:
    """Those of which nothing is left but, at most, code that is now part of another loop."""
    absorbers: dict[SourceSpan, Loop] = {}
    # Inner loops come last and win: an outer one has only what was hoisted out of them.
    for block in sorted(cfg.in_order(homes), key=lambda each: -len(homes[each.label].blocks)):
        for instruction in filter(_is_work, block.instructions):
            absorbers |= {each.span: homes[block.label] for each in instances.of(instruction)}
    for span in spans:
        reason = (
            "was removed by the compiler, as it never runs, has no effect, or repeats what is "
            "now done once"
        )
        parent = absorbers.get(span)
        if parent and (round_it := cfg.frames(parent)):
            reason = f"was compiled to straight code, which is part of the loop at {round_it[0]}"
        loop = Loop("", frozenset(), True, parent)
        place = Place(span.file, span.first[0])
        yield HiddenLoop(loop, [place], NotLiftableError(reason), has_work=False)


def _became_nests(cfg: Cfg, instances: Instances) -> Iterator[HiddenLoop]:
    def origins(loop: Loop) -> set[Instance | None]:
        return {instances.directly_of(cfg.blocks[label].terminator) for label in cfg.latches(loop)}

    for loop in (loop for loop in cfg.loops if loop.children):
        if loop.header in cfg.program.round_copies:
            refusal = NotLiftableError(
                "has a memcpy or memset that runs as a loop of its own, so the rest of it is "
                "left to the host",
                f"move the call out, or give it a fixed size of up to {MAX_LOOP_COPY_BYTES} bytes",
            )
            yield HiddenLoop(loop, cfg.frames(loop), refusal)
        elif None not in (own := origins(loop)) and all(origins(c) == own for c in loop.children):
            refusal = NotLiftableError("was compiled to a nest, and this is its outer level")
            yield HiddenLoop(loop, cfg.frames(loop), refusal)


def _dissolved(
    cfg: Cfg,
    instances: Instances,
    listed: list[Loop],
    homes: dict[str, Loop],
    accounted: set[SourceSpan],
) -> Iterator[HiddenLoop]:
    """Those that the optimiser turned into straight code, outside every loop that is listed."""
    inside = {label for loop in listed for label in loop.blocks}
    left: dict[Instance, Loop | None] = {}
    for label in (label for label in cfg.graph if label not in inside):
        for instruction in filter(_is_work, cfg.blocks[label].instructions):
            left |= dict.fromkeys(instances.of(instruction), homes.get(label))
    if not left:
        return
    for block in cfg.in_order(inside):
        for instruction in block.instructions:
            for instance in instances.of(instruction):
                left.pop(instance, None)
    refusal = NotLiftableError(
        "was compiled to straight code, as it runs once or repeats the same work"
    )
    for instance, parent in left.items():
        accounted.add(instance.span)
        frames = [instance.place, *cfg.program.debug.frames(instance.call)]
        yield HiddenLoop(Loop("", frozenset(), True, parent), frames, refusal)


def _is_work(instruction: IrInstruction) -> bool:
    is_hint = instruction.opcode == "call" and instruction.detail.startswith(_HINTS)
    return instruction.opcode not in _NO_WORK and not is_hint


def _in_callees(
    cfg: Cfg, instances: Instances, homes: dict[str, Loop], accounted: set[SourceSpan]
) -> Iterator[HiddenLoop]:
    """Those in the functions that the kernel still calls."""
    program = cfg.program
    debug = cfg.program.debug
    own = {PurePath(file).name for file in program.kernel.files}
    # Imported IR does not tell the user's files from a library's.
    is_imported = debug.file_name(debug.subprogram(cfg.function)) not in own
    seen = {cfg.function.symbol, *program.kernel.custom_ops}
    reach = CallGraph(program.module, seen, ruled_out=program.kernel.pointer_targets)
    for block in cfg.in_order(cfg.graph):
        for instruction in block.instructions:
            for function in reach.further(instruction):
                callee = Cfg(program, function)
                refusal = NotLiftableError(
                    f"is in '{source_name(debug, function)}', which is not inlined: it is "
                    "recursive, variadic, too large or called through a pointer",
                    "to offload it, name that function as the kernel's 'function'",
                )
                for loop in callee.loops:
                    origins = _origins(callee, instances, loop)
                    if loop.children and not origins:
                        continue
                    accounted.update(each.span for each in origins)
                    frames = callee.frames(loop)
                    if is_imported or (frames and frames[0].file in own):
                        call = debug.frames(instruction.attachments.get("dbg")) if frames else []
                        outside = Loop(loop.header, frozenset(), True, homes.get(block.label))
                        yield HiddenLoop(outside, frames + call, refusal)
