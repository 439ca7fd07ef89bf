"""Computes wide values word by word, where their low bits are not enough.

The arithmetic itself is in `cgra/dfg/multiword`. This file connects it to a graph. The lowest word
of a value keeps its node's name, so that the narrowed ops round it need not know that it was split.
Its other words get names too, through which later iterations read them.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from cgra.dfg.edit.editor import Additions
from cgra.dfg.edit.staged_immediates import combined, is_staged
from cgra.dfg.formulas import TRUE, apply, compare, resize
from cgra.dfg.graph import Assumption, Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.multiword.meanings import CONVERSIONS, MEANINGS, WideOp, truth
from cgra.dfg.multiword.number import Multiword
from cgra.dfg.multiword.products import product
from cgra.dfg.multiword.word import WordValue
from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar, const, derive
from cgra.dfg.types import Type, bits, is_float
from cgra.dfg.upper_words import upper_word_name
from cgra.dfg.verify import type_of
from cgra.digraph import Digraph
from cgra.errors import UnsupportedError
from cgra.lower.copies import COPIES
from cgra.lower.narrow.ranges import Ranges
from cgra.lower.usable import usable_ops
from cgra.lower.word_nodes import WordNodes
from cgra.models.fabric import Fabric
from cgra.wording import counted

# The low bits of a value that they stand for whole, and whether they are signed. Otherwise None.
InOneWord = Callable[[Operand], tuple[Operand, bool] | None]


def can_split(code: Opcode, width: int) -> bool:
    if code.name in CONVERSIONS:
        return "f32" in (code.type, code.on) and bits("f32") <= width
    return code.name in MEANINGS


def scalar_bits(lowest_bit: int, type: Type, value: Scalar) -> Scalar:
    """The part of a value that the host cuts out."""
    if is_float(value.type):
        value = derive(opcode("bitcast", f"i{bits(value.type)}", value.type), value)
    return resize(apply("lshr", value, lowest_bit), type)


class Splitter:
    """Gives the ops on words that take the place of a graph's nodes. Split them in their order.

    What it makes is in `new`, and holds if the `assumptions` do.
    """

    def __init__(self, dfg: Dfg, fabric: Fabric, ranges: Ranges, in_one_word: InOneWord) -> None:
        self.new = Additions(dfg)
        self.assumptions: list[Assumption] = []
        self._dfg = dfg
        self._fabric = fabric
        self._width = fabric.width
        self._word = f"i{fabric.width}"
        self._present = usable_ops(fabric)
        self._ranges = ranges
        self._in_one_word = in_one_word
        self._words = WordNodes(self.new, self._present)
        self._numbers: dict[Operand, Multiword] = {}
        self._names: dict[str | Counter, list[str]] = {}
        self._sizes: dict[Node, int] = {}

    def split(self, node: Node) -> Node:
        """A copy of the lowest word, or of the whole result if that fits a word."""
        code = node.opcode
        self.new.place = node.place
        op = WideOp(code.name, bits(code.type), bits(code.on), code.condition, self._present)
        result = op.result(*map(self._number, self._accumulator_first(node)))
        if node.predicate:
            result = result.like(0).replaced_if(truth(self._number(node.predicate)), result)
        result = self._numbers[Operand(node.name)] = result.within(
            self._ranges.range(Operand(node.name))
        )
        before = len(self.new.nodes)
        for at in range(result.words_for(bits(code.type))):
            self._words.value(result[at])
        self._sizes[node] = len(self.new.nodes) - before
        low = result[0].resized(min(bits(code.type), self._width))
        if is_float(code.type) and bits(code.type) <= self._width:
            low = low.cast("bitcast", code.type)
        return self._copy(node.name, low)

    def live_outs(self, position: int) -> Iterator[LiveOut]:
        """The words of a result, the lowest first. The host makes those that only extend it."""
        out = self._dfg.live_outs[position]
        width = bits(type_of(self._dfg, out.value))
        is_signed = out.signed or width == bits(out.type)
        number = self._number(out.value).wrapped(width, is_signed)
        count = min(len(number.words), number.words_for(bits(out.type)))
        while count > 1 and number.range[0] >= 0 and number[count - 1].known == 0:
            count -= 1
        for at in range(count):
            name = upper_word_name(position, at * self._width) if at else out.name
            signed = at == count - 1 and number.range[0] < 0
            yield replace(out, name=name, value=self._words.value(number[at]), signed=signed)

    def carry(self) -> None:
        """Give a node to each word that a later iteration reads. Call it last."""
        done = 0
        while done < len(self._names):
            source, names = list(self._names.items())[done]
            done += 1
            if isinstance(source, str):
                self.new.place = self._dfg.by_name[source].place
            number = self._number(Operand(source))
            for at, name in enumerate(names):
                if name != source:
                    self.new.nodes.append(self._copy(name, number[at]))

    def require_room(self, result: Dfg) -> None:
        """The mapper would refuse such a graph too, but could not say what made it so large."""
        fabric = self._fabric
        ops = sum(node.opcode.name not in COPIES for node in result.nodes)
        room = len(fabric.units) * fabric.contexts
        if ops <= room or not self._sizes or len(self._dfg.nodes) > room:
            return
        node = max(self._sizes, key=self._sizes.__getitem__)
        name = node.opcode.name
        width = max(bits(node.opcode.type), bits(node.opcode.on))
        fix = f"add it to the model, for example:  ops: {{{name}: {{at: [[0, 0]]}}}}"
        if width > fabric.width:
            fix = f"use narrower types, or widen the model:  --set model.width={width}"
        raise UnsupportedError(
            f"{node.place or result.name}: this loop has '{name}' on {width} bits, which model "
            f"'{fabric.name}' must build from other ops; the loop then has {ops:,}, and its "
            f"{counted(fabric.contexts, 'context')} hold {room:,}",
            fix,
        )

    def _copy(self, name: str, word: WordValue) -> Node:
        value = self._words.value(word)
        return Node(name, opcode("mov", word.type), (value,), place=self.new.place)

    def _accumulator_first(self, node: Node) -> tuple[Operand, ...]:
        """Carries join a sum's second operand, and so stay off a recurrence through the first."""
        if node.opcode.name != "add":
            return node.operands
        recurrence = next((each for each in self._recurrences if node.name in each), set())
        return tuple(sorted(node.operands, key=lambda use: use.source not in recurrence))

    @cached_property
    def _recurrences(self) -> list[set[str]]:
        edges = ((edge.source, edge.target) for edge in self._dfg.edges())
        return Digraph(self._dfg.by_name, edges).cycles()

    def _number(self, use: Operand) -> Multiword:
        if use not in self._numbers:
            self._numbers[use] = self._read(use).within(self._ranges.range(use))
        return self._numbers[use]

    def _read(self, use: Operand) -> Multiword:
        type = type_of(self._dfg, use)
        if bits(type) <= self._width:
            word = WordValue(type, use, range=self._ranges.range(use)).cast(
                "bitcast", f"i{bits(type)}"
            )
            return Multiword.of([word.resized(self._width, signed=True)])
        if is_staged(use):
            parts = (partial(scalar_bits, at, self._word) for at in self._lowest_bits(type))
            return self._joined([combined(part, use) for part in parts], type)
        if fitting := self._in_one_word(use):
            low, signed = fitting
            return Multiword.of([WordValue(self._word, low)]).wrapped(self._width, signed)
        if use.distance:
            return self._earlier(use, type)
        assert isinstance(use.source, Counter), "a node is split before those that read it"
        return self._counted(use.source).wrapped(bits(type))

    def _earlier(self, use: Operand, type: Type) -> Multiword:
        source = use.source
        assert isinstance(source, str | Counter)
        lowest_bits = self._lowest_bits(type)
        if source not in self._names:
            names = [self.new.names.fresh("word") for _ in lowest_bits]
            self._names[source] = [source, *names[1:]] if isinstance(source, str) else names
        words = [
            Operand(name, use.distance, tuple(scalar_bits(at, self._word, v) for v in use.initial))
            for name, at in zip(self._names[source], lowest_bits, strict=True)
        ]
        return self._joined(words, type)

    def _counted(self, counter: Counter) -> Multiword:
        """A loop's counter adds to itself. That of a nest is made from the levels' indices."""
        if len(counter.steps) == 1:
            [step] = counter.steps
            before = Operand(counter, 1, (apply("sub", counter.start, step),))
            return self._earlier(before, counter.type) + self._number(Operand(step))
        # Not within its interval, which is that of the whole launch: a piece starts further on.
        total = self._read(Operand(counter.start))
        levels = range(len(counter.steps))
        for level, step, count in zip(levels, counter.steps, self._dfg.counts, strict=True):
            steps = tuple(const(self._word, each == level) for each in levels)
            index = WordValue(self._word, Operand(Counter(self._word, const(self._word, 0), steps)))
            total += product(Multiword.unsigned(index), self._number(Operand(step)))
            if (fits := compare("ule", count, 1 << self._width)) != TRUE:
                text = f"no level has more than {1 << self._width:,} iterations"
                self.assumptions.append(Assumption(fits, text))
        return total

    def _joined(self, words: list[Operand], type: Type) -> Multiword:
        return Multiword.of(WordValue.given(self._word, each) for each in words).wrapped(bits(type))

    def _lowest_bits(self, type: Type) -> range:
        return range(0, bits(type), self._width)
