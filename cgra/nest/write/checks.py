"""The tests that the host makes before a transformed nest, and what LLVM may conclude from them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.llvmir.module import Module
from cgra.llvmir.reader import read_module
from cgra.nest.footprints import are_distinct_objects
from cgra.nest.tree import Assignment, Guard, LoopNest, accesses_in
from cgra.nest.write.code import NestCode, add_metadata

# The runtime's table of objects answers this, as it does for a launch.
_ARE_APART = "declare i32 @cgra_are_apart(ptr, ptr) nounwind willreturn memory(none)"


class _Bytes(NamedTuple):
    """Memory in the object that `pointer` leads to. `ends` are its first and last byte if known."""

    pointer: str
    ends: tuple[str, str] | None
    is_exact: bool


class NestChecks:
    """The writer of the tests before one nest."""

    def __init__(self, nest: LoopNest, code: NestCode, module: Module) -> None:
        self._nest = nest
        self._code = code
        self._module = module
        self._arrays: dict[str, _Bytes] = {}

    def prelude(self, otherwise: str) -> None:
        """Computes the parameters. Goes to the block `otherwise` if a load may not be safe."""
        nest = self._nest
        code = self._code
        for name in nest.parameters:
            if name not in nest.variables:
                code.fix_parameter(name)
        for item in nest.prelude:
            if isinstance(item, Guard):
                code.go_on_if(self._none_negative(item.conditions), otherwise)
                continue
            if isinstance(item, Assignment):
                code.assignment(item)
            else:
                code.statement(item)
            if item.result in nest.parameters:
                code.fix_parameter(item.result)

    def all(self) -> str:
        """The name of a bit that is set if the transformed nest may run."""
        nest = self._nest
        rows = (each for array in sorted(nest.by_rows) for each in nest.row_conditions[array])
        pairs = [(self._array(first), self._array(second)) for first, second in nest.apart]
        tests = [self._apart(*pair) for pair in (*pairs, *self._held_and_written())]
        return self._together([self._none_negative([*nest.conditions, *rows]), *tests])

    def _none_negative(self, conditions: Iterable[Polynomial]) -> str:
        code = self._code
        values = map(code.computed, _least_of_each(conditions))
        return self._together([code.value(f"icmp sge i64 {each}, 0") for each in values])

    def _together(self, tests: list[str]) -> str:
        code = self._code
        return code.value(f"freeze i1 {code.folded('and i1 {}, {}', ['true', *tests])}")

    def _held_and_written(self) -> Iterator[tuple[_Bytes, _Bytes]]:
        nest = self._nest
        code = self._code
        written = sorted({each.array or "" for each in accesses_in(nest.body) if each.writes})
        for held in nest.held:
            first = code.operand(held.address)
            own = _Bytes(first, (first, code.beyond(held.address, str(held.size - 1))), True)
            for array in written:
                if not (held.array and are_distinct_objects(nest, held.array, array)):
                    yield own, self._array(array)

    def _apart(self, first: _Bytes, second: _Bytes) -> str:
        code = self._code
        tests = []
        if first.ends and second.ends:
            # Signed, since the range of an access that never runs may start below address 0.
            tests.append(code.value(f"icmp slt ptr {first.ends[1]}, {second.ends[0]}"))
            tests.append(code.value(f"icmp slt ptr {second.ends[1]}, {first.ends[0]}"))
        if not (first.is_exact and second.is_exact):
            # Nothing is reached through a null pointer, such as that to an optional bias.
            tests += (code.value(f"icmp eq ptr {each.pointer}, null") for each in (first, second))
            self._module.functions |= read_module(_ARE_APART).functions
            call = f"call i32 @cgra_are_apart(ptr {first.pointer}, ptr {second.pointer})"
            tests.append(code.value(f"icmp ne i32 {code.value(call)}, 0"))
        return code.folded("or i1 {}, {}", tests)

    def _array(self, array: str) -> _Bytes:
        if array not in self._arrays:
            ends = self._ends(array) if array in self._nest.footprints else None
            is_exact = array not in self._nest.inexact
            self._arrays[array] = _Bytes(self._code.operand(array), ends, is_exact)
        return self._arrays[array]

    def _ends(self, array: str) -> tuple[str, str]:
        code = self._code
        firsts, lasts = zip(*self._nest.footprints[array], strict=True)
        first = code.least(map(code.computed, _least_of_each(firsts)))
        negated = code.least(map(code.computed, _least_of_each(-each for each in lasts)))
        return code.beyond(array, first), code.beyond(array, code.value(f"sub i64 0, {negated}"))


def alias_scopes(module: Module, nest: LoopNest) -> dict[str, str]:
    """For each array, the metadata that tells LLVM which others it was checked against.

    With that, LLVM shares loads between the copies of a body, and keeps sums in registers.
    """
    domain = add_metadata(module, "distinct !{SELF}")
    arrays = dict.fromkeys(array for pair in nest.apart for array in pair)
    scopes = {each: add_metadata(module, f"distinct !{{SELF, {domain}}}") for each in arrays}

    def listed(arrays: Iterable[str]) -> str:
        return add_metadata(module, f"!{{{', '.join(scopes[each] for each in arrays)}}}")

    def others(array: str) -> list[str]:
        return [each for pair in nest.apart if array in pair for each in pair if each != array]

    return {a: f", !alias.scope {listed([a])}, !noalias {listed(others(a))}" for a in scopes}


def _least_of_each(values: Iterable[Polynomial]) -> list[Polynomial]:
    """Of those that differ only by a constant, the least."""
    least: dict[Polynomial, int] = {}
    for value in values:
        varying = value - value.offset
        least[varying] = min(value.offset, least.get(varying, value.offset))
    return [varying + offset for varying, offset in least.items()]
