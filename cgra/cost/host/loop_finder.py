"""Tells which loop of the kernel a RISC-V instruction belongs to, by its place in the source.

The compiler unrolls, merges and moves code, but each instruction keeps its line and column, and
those of the calls that it was inlined through. It belongs to the innermost loop whose span has
that place. Where spans do not tell the loops apart, as in a macro or in IR with no debug
information, the IR is given places of our own: one line for each loop. A schedule's copies of
a loop also share a span. There the column says which loop of the source an instruction came from.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cgra.cost.host.record import Offload
from cgra.frontend.cfg import Cfg, Loop
from cgra.frontend.extract.loops import HostLoop, SourceLoop
from cgra.frontend.kernel import SourceSpan
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Block, Function, Module
from cgra.llvmir.own_lines import replace_debug_info


class SourcePoint(NamedTuple):
    """A line and column in `file`, which is a base name."""

    file: str
    line: int
    column: int


# A point, and then each call that leads to it, innermost first.
Trail = tuple[SourcePoint, ...]

_LAUNCH_BLOCK = re.compile(r"%cgra\.loop\.(\d+)\.")
# In places of our own, the line of the code outside all loops. The loops follow it.
_OUTSIDE = 1
# Columns count the source's loops in the same way. The compiler gives this one to merged code too.
_UNKNOWN_ORIGIN = 0


class LoopFinder:
    """The spans of a kernel's loops. If it is not `by_source`, it needs IR that it has labelled.

    For a kernel with a schedule, `written` finds the loops as they were before it.
    """

    def __init__(
        self, cfg: Cfg, listed: Iterable[SourceLoop], written: "LoopFinder | None" = None
    ) -> None:
        self.cfg = cfg
        self._written = written if written and written.by_source else None
        self._spans: defaultdict[Trail | None, list[tuple[SourceSpan, Loop]]] = defaultdict(list)
        self._starts: dict[Loop, str] = {}
        for loop in cfg.loops:
            self._add_span(loop)
        # Code that the baseline reaches through a pointer has no call in its trail.
        has_all_calls = not cfg.program.kernel.pointer_targets
        has_all_spans = len(self._starts) == len(cfg.loops) and not self._has_twins()
        self.by_source: bool = has_all_calls and has_all_spans
        for each in listed:
            if not each.levels[0].blocks and not _is_absorbed(each):
                self._add_hidden(each)
        self._found: dict[Trail, Loop | None] = {}
        self._numbers = {loop: at for at, loop in enumerate((None, *cfg.loops), _OUTSIDE)}

    def loop_at(self, trail: Trail, labelled: bool) -> Loop | None:
        if labelled and not self.by_source:
            line = trail[-1].line if trail else _OUTSIDE
            return self.cfg.loops[line - _OUTSIDE - 1] if line > _OUTSIDE else None
        if trail not in self._found:
            self._found[trail] = next(self._loops_round(trail), None)
        return self._found[trail]

    def origin_at(self, trail: Trail, labelled: bool) -> int | None:
        """A number for the source's loop that the code came from, the same in either program."""
        if self._written is None:
            return None
        if labelled:
            return None if not trail or trail[-1].column == _UNKNOWN_ORIGIN else trail[-1].column
        return self._written._numbers[self._written.loop_at(trail, labelled=False)]

    def label(self, module: Module, offloads: Sequence[Offload]) -> None:
        """Gives each launch in a host program the place of its loop."""
        function = module.functions[self.cfg.function.symbol]
        if not self.by_source:
            self._label_all(module, function, offloads)
            return
        for block in function.blocks:
            if loop := _launched_in(block, offloads):
                place = self._starts[loop]
                block.instructions = [_placed(each, place) for each in block.instructions]

    def _label_all(self, module: Module, function: Function, offloads: Sequence[Offload]) -> None:
        by_size = sorted(self.cfg.loops, key=lambda loop: -len(loop.blocks))
        homes = {label: loop for loop in by_size for label in loop.blocks}
        points: dict[str, list[tuple[int, int]]] = {}
        for block in function.blocks:
            line = self._numbers[_launched_in(block, offloads) or homes.get(block.label)]
            points[block.label] = [(line, self._column(each)) for each in block.instructions]
        places = replace_debug_info(module, function, sorted(set().union(*points.values())))
        for block in function.blocks:
            own = (places[point] for point in points[block.label])
            block.instructions = list(map(_placed, block.instructions, own))

    def _column(self, instruction: IrInstruction) -> int:
        location = instruction.attachments.get("dbg")
        trail = self._trail(location) if location and self._written else ()
        if not trail or not trail[0].line:
            return _UNKNOWN_ORIGIN
        return self.origin_at(trail, labelled=False) or _UNKNOWN_ORIGIN

    def _add_span(self, loop: Loop) -> None:
        debug = self.cfg.program.debug
        for latch in self.cfg.in_order(self.cfg.latches(loop)):
            for branch in self._ways_to(latch.label, loop):
                items = debug[branch.attachments.get("llvm.loop")].items
                ends = [item for item in items if debug[item].kind == "DILocation"]
                if len(ends) == 2 and loop not in self._starts:
                    (first, *calls), (last, *_) = map(self._trail, ends)
                    span = SourceSpan(first.file, first[1:], last[1:])
                    self._spans[tuple(calls)].append((span, loop))
                    self._starts[loop] = ends[0]

    def _ways_to(self, latch: str, loop: Loop) -> Iterator[IrInstruction]:
        """Splitting a back edge may have left the loop's metadata one block earlier."""
        inner = {label for child in loop.children for label in child.blocks}
        for label in (latch, *self.cfg.graph.pred[latch]):
            if label in loop.blocks and label not in inner:
                yield self.cfg.blocks[label].terminator

    def _add_hidden(self, hidden: SourceLoop) -> None:
        """One that is no loop of the kernel's IR is matched whichever calls lead to it."""
        for span in self.cfg.program.kernel.innermost_spans:
            if re.fullmatch(rf"{re.escape(span.file)}:{span.first[0]}(\.\d+)?", hidden.name):
                self._spans[None].append((span, hidden.levels[0]))

    def _has_twins(self) -> bool:
        """Two loops with one span, of which neither is round the other."""
        for spans in self._spans.values():
            parents = {(span, loop.parent) for span, loop in spans}
            innermost = [span for span, loop in spans if (span, loop) not in parents]
            if len(set(innermost)) < len(innermost):
                return True
        return False

    def _trail(self, location: str) -> Trail:
        debug = self.cfg.program.debug
        return tuple(
            SourcePoint(
                debug.file_name(debug.follow(each, "scope")),
                each.number("line"),
                each.number("column"),
            )
            for each in debug.locations(location)
        )

    def _loops_round(self, trail: Trail) -> Iterator[Loop]:
        for at, point in enumerate(trail):
            candidates = (*self._spans.get(trail[at + 1 :], ()), *self._spans.get(None, ()))
            within = [
                (span, loop)
                for span, loop in candidates
                if span.file == point.file and span.first <= point[1:] <= span.last
            ]
            if within:
                yield max(within, key=lambda pair: (pair[0].first, _closeness(pair[1])))[1]


def _is_absorbed(loop: SourceLoop) -> bool:
    """Its code is now part of the loop round it, and so are its cycles in either program."""
    return isinstance(loop, HostLoop) and not loop.has_work and loop.levels[0].parent is not None


def _launched_in(block: Block, offloads: Sequence[Offload]) -> Loop | None:
    launch = _LAUNCH_BLOCK.match(block.label)
    return offloads[int(launch[1])].loop.levels[0] if launch else None


def _closeness(loop: Loop) -> float:
    """Of two loops with one span, the inner is meant, and a real one before a hidden one."""
    return 1 / len(loop.blocks) if loop.blocks else 0


def _placed(instruction: IrInstruction, place: str) -> IrInstruction:
    if "dbg" in instruction.attachments:
        return instruction
    return IrInstruction(f"{instruction.text}, !dbg {place}")
