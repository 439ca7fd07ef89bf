"""How a real host shows that the arrays which a loop takes as separate are so.

A simulated launch knows every object's bounds. A real one knows only pointers, so it compares the
ranges of bytes that the loop's accesses cover. Where an index depends on data there is no such
range. Unless the source itself keeps the two arrays apart, the loop is then built as if they were
one.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import product

from cgra.cost.host.estimate import pairs_to_check
from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.analysis.iteration_space import Span
from cgra.dfg.formulas import all_of, any_of, apply, compare
from cgra.dfg.graph import MemoryObject
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import size
from cgra.errors import UnsupportedError
from cgra.flow.loop_result import LoopResult
from cgra.frontend.extract.loops import SourceLoop
from cgra.frontend.kernel import Kernel
from cgra.frontend.lift.live_ins import HostValue
from cgra.llvmir.syntax import unquote
from cgra.lower.prepare import prepare


def require_no_object_table(kernel: Kernel) -> None:
    """Before a transformed nest, the host asks the runtime about arrays that have no such range."""
    if "@cgra_are_apart(" in kernel.scheduled_ir:
        raise UnsupportedError(
            f"{kernel.path}: a transformed nest of '{kernel.name}' takes arrays as separate whose "
            "accesses have no known range, and the chip's host cannot check that",
            "mark the pointers `restrict`, or take the steps on that nest out of `passes`",
        )


class OverlapChecks:
    """The checks of one loop on the array."""

    def __init__(self, loop: LoopResult, source: SourceLoop) -> None:
        self._loop = loop
        self._source = source

    def uncheckable(self) -> list[tuple[str, str]]:
        pairs = self._open_pairs()
        return [(a.name, b.name) for a, b in pairs if None in (self._spans(a), self._spans(b))]

    def tests(self) -> Iterator[Scalar]:
        for first, second in self._open_pairs():
            of_first = self._spans(first)
            of_second = self._spans(second)
            assert of_first is not None and of_second is not None, "such arrays are built as one"
            for a, b in product(of_first, of_second):
                apart = any_of([compare("slt", a.most, b.least), compare("slt", b.most, a.least)])
                yield all_of([a.is_exact, b.is_exact, apart])

    def _open_pairs(self) -> list[tuple[MemoryObject, MemoryObject]]:
        pairs = pairs_to_check(self._loop.manifest)
        return [(a, b) for a, b in pairs if not self._are_distinct(a, b)]

    def _are_distinct(self, first: MemoryObject, second: MemoryObject) -> bool:
        """A constant is never written, and `restrict` is the caller's word."""
        kinds = {self._kind(first), self._kind(second)}
        if "unknown" in kinds:
            return "constant" in kinds
        return kinds == {"global"} or not kinds <= {"global", "argument"}

    def _kind(self, array: MemoryObject) -> str:
        partition = self._source.partition(self._loop.depth, self._loop.shared)
        given = partition.ins[partition.dfg.live_ins.index(array.pointer)]
        text = given.value.text if isinstance(given, HostValue) else ""
        cfg = self._source.cfg
        if text.startswith("@"):
            variable = cfg.program.module.variables.get(unquote(text[1:]))
            return "unknown" if variable is None else "constant" if variable.constant else "global"
        for parameter in cfg.function.parameters:
            if parameter.text == text:
                return "restrict" if "noalias" in parameter.attributes else "argument"
        definition = cfg.definitions.get(text)
        return "local" if definition and definition.opcode == "alloca" else "unknown"

    @cached_property
    def _affine(self) -> Affine:
        """Of the graph that was lowered, whose addresses still have all their bits."""
        assert self._loop.fabric is not None
        return Affine(prepare(self._loop.stages[-2].dfg, self._loop.fabric))

    def _spans(self, array: MemoryObject) -> list[Span] | None:
        """The first and last byte of each group of accesses that move in step."""
        if array.held:
            return None
        groups: dict[object, list[tuple[int, int]]] = {}
        spans = {}
        for node in filter(is_access, self._affine.dfg.nodes):
            if array.name in node.arrays or not node.arrays:
                form = self._affine.form(node.operands[0])
                base = form - form.offset
                if (span := self._affine.span(base)) is None:
                    return None
                spans[base] = span
                groups.setdefault(base, []).append((form.offset, size(node.opcode.on)))
        return [
            Span(
                apply("add", span.least, min(offset for offset, _ in groups[base])),
                apply("add", span.most, max(offset + bytes - 1 for offset, bytes in groups[base])),
                span.is_exact,
            )
            for base, span in spans.items()
        ]
