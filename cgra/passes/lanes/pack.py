"""Packs narrow work into the lanes of words. docs/lanes.md describes it for users.

First, neighbouring loads and stores are joined, as `widen-accesses` does. That leaves words which
shifts take apart and `or`s put together, just like code that was packed by hand. Then each of three
kinds of seed is rebuilt from packed ops: a word that is put together, results that the loop carries
side by side, and a reduction. What no one needs any more is dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cgra.dfg.edit.editor import remove_dead, sort_nodes, substitute
from cgra.dfg.graph import Dfg, LiveOut, Node, Operand
from cgra.dfg.types import bits, is_float
from cgra.passes.context import PassContext, SkipError
from cgra.passes.lanes.fields import BitRange, ScalarFacts
from cgra.passes.lanes.lanewise import LanePacker
from cgra.passes.lanes.products import with_conditions_on_terms
from cgra.passes.lanes.reductions import ReductionPacker
from cgra.passes.lanes.thresholds import narrow_thresholds
from cgra.passes.lanes.words import WordBuilder
from cgra.passes.memory.widen_accesses import widen
from cgra.passes.scalar.cleanup import Cse
from cgra.passes.scalar.fold import Fold


@dataclass(frozen=True)
class Pack:
    """Do 8- and 16-bit work side by side, in the lanes that the model has."""

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        fabric = context.fabric
        if "packed_shuffle" not in fabric.units_with:
            lacking = "packed_shuffle" if fabric.lanes else "lanes"
            raise SkipError(f"model '{fabric.name}' has no `{lacking}`")
        packed = widen(context.of(dfg), lambda node: bits(node.opcode.on) in fabric.lanes)
        packed = narrow_thresholds(packed, fabric.lanes)
        packed = with_conditions_on_terms(context.of(packed))
        for step in (_Packing.joined_words, _Packing.carried_results, _Packing.reductions):
            packed = step(_Packing(context.of(packed)))
        if packed == dfg:
            return dfg
        packed = Fold().run(packed, context)
        return Cse().run(packed, context.of(packed))


class _Packing:
    """One sweep over a graph, for one kind of seed."""

    def __init__(self, context: PassContext) -> None:
        self._context = context
        self._dfg = context.dfg
        self._facts = ScalarFacts(self._dfg)
        self._words = WordBuilder(self._dfg, context.fabric)
        self._packer = LanePacker(self._facts, self._words)

    def joined_words(self) -> Dfg:
        values = {}
        for node in self._dfg.nodes:
            if self._ends_a_word(node) and (lane := self._lane_of(node)):
                self._words.new.place = node.place
                word = self._packer.word(self._parts(node, lane), lane)
                values[node.name] = self._words.resized(word, self._words.type, node.opcode.type)
        return self._finished(self._dfg, values)

    def carried_results(self) -> Dfg:
        """Such as a vector that the source accumulates. The host gets its lanes one by one."""
        changed = {}
        for outs, lane in self._side_by_side():
            self._words.new.place = self._dfg.by_name[str(outs[0].value.source)].place
            word = self._packer.values([out.value for out in outs], lane)
            for index, out in enumerate(outs):
                changed[out.name] = replace(out, value=self._words.lane_of(word, lane, index))
        live_outs = tuple(changed.get(out.name, out) for out in self._dfg.live_outs)
        return self._finished(replace(self._dfg, live_outs=live_outs), {})

    def reductions(self) -> Dfg:
        reductions = ReductionPacker(self._context, self._facts, self._words, self._packer)
        values = {}
        for root in reductions.roots():
            self._words.new.place = root.place
            if value := reductions.packed(root):
                values[root.name] = value
        return self._finished(self._dfg, values)

    def _finished(self, dfg: Dfg, values: dict[str, Operand]) -> Dfg:
        if not values and dfg == self._dfg:
            return self._dfg
        self._packer.close_recurrences()
        every = replace(dfg, nodes=(*dfg.nodes, *self._words.new.nodes), orders=())
        return remove_dead(sort_nodes(substitute(every, values)))

    def _ends_a_word(self, node: Node) -> bool:
        if node.opcode.name != "or" or node.predicate or bits(node.opcode.type) > self._words.bits:
            return False
        users = self._context.users[node.name]
        return not users or any(user.opcode.name != "or" for user in users)

    def _parts(self, node: Node, lane: int) -> list[BitRange]:
        offsets = range(0, bits(node.opcode.type), lane)
        return [self._facts.origin(BitRange(Operand(node.name), at), lane) for at in offsets]

    def _lane_of(self, node: Node) -> int | None:
        """The widest lane at which the word falls into parts that are not put together in turn."""
        size = bits(node.opcode.type)
        found = None
        most = 0
        for lane in (each for each in self._words.lanes if each < size and size % each == 0):
            parts = self._parts(node, lane)
            if any(part.value == Operand(node.name) for part in parts):
                continue
            # Fewer sources in a wider lane mean that some lane is itself put together.
            if len(sources := {part.value for part in parts}) >= most:
                found, most = lane, len(sources)
        return found

    def _side_by_side(self) -> Iterator[tuple[list[LiveOut], int]]:
        """Narrow results of recurrences of their own, whose terms come from one word."""
        groups: dict[object, list[tuple[int, LiveOut]]] = {}
        for out in self._dfg.results:
            node = self._facts.producer(out.value)
            if node is None or node.name not in self._context.cycles or is_float(node.opcode.type):
                continue
            if (lane := bits(node.opcode.type)) in self._words.lanes:
                _, (word, offset) = self._facts.source_word(out.value, lane)
                groups.setdefault((node.opcode, word), []).append((offset, out))
        for group in groups.values():
            outs = [out for _, out in sorted(group, key=lambda each: each[0])]
            lane = self._facts.bits(outs[0].value)
            count = self._words.bits // lane
            if len({offset for offset, _ in group}) > 1:
                for start in range(0, len(outs) - 1, count):
                    yield outs[start : start + count], lane
