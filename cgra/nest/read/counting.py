"""Solves one loop: its index, its bounds, and the variables that move in step with the index.

A phi that gains the same amount in each iteration is an *induction variable*. The loop is counted
if its test compares such variables, and the gap between the two sides closes by a constant. The
index is the integer that is tested, or a new one from 0 where there is none, as in `p < end`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.frontend.cfg import Loop
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.syntax import suffixed
from cgra.nest.ranges import fitting
from cgra.nest.read.evolution import Evolution
from cgra.nest.symbols import is_linear, substituted, symbol, symbols_in
from cgra.nest.tree import CountedLoop, NestError

if TYPE_CHECKING:
    from cgra.nest.read.values import NestValues

_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}


@dataclass(frozen=True)
class Counting:
    """How one loop counts, in terms of invariants and of the phis of the loops round it.

    `loop` has no body yet, and its bounds hold where `exact` does. Of the header's `phis`, the
    `inductions` are known in terms of the index, and `tested` is the index itself, if one is.
    `at_exit` is the index at the test that ends the loop, if a polynomial can say that.
    """

    loop: CountedLoop
    exact: Evolution
    phis: frozenset[str]
    inductions: Mapping[str, Evolution]
    tested: str | None
    at_exit: Evolution | None

    def within(self, found: Evolution) -> Evolution | None:
        """With the index in place of the phis."""
        found = found.where(self.inductions)
        return None if found.symbols & self.phis else found

    def afterwards(self, found: Evolution) -> Evolution | None:
        """What a value of the loop is when the loop has ended."""
        inside = self.within(found)
        if not inside or self.loop.index not in inside.symbols:
            return inside
        return self.at_exit and inside.where({self.loop.index: self.at_exit})


class LoopSolver:
    """Finds the `Counting` of one loop."""

    def __init__(self, values: NestValues, loop: Loop) -> None:
        self._values = values
        self._source = loop
        control = values.control
        cfg = control.cfg
        self._origin = control.origins[loop]
        self._tests_first = control.tests_first(loop)
        self._phis = {each.result: each for each in cfg.blocks[loop.header].phis}
        # The first value of each phi, and the one that an iteration hands to the next.
        self._ends: dict[str, tuple[Evolution, Evolution]] = {}
        self._steps: dict[str, Polynomial] = {}
        for name, phi in self._phis.items():
            first = values.of(phi.incoming[cfg.preheader(loop)], control.parent(loop))
            following = first and values.of(phi.incoming[cfg.latches(loop)[0]], loop)
            if first and following:
                self._ends[name] = (first, following)
                step = following.value - symbol(name)
                if not symbols_in(step) & self._phis.keys():
                    self._steps[name] = step

    def counting(self) -> Counting:
        condition, room = self._test()
        tested = symbols_in(room.value) & self._phis.keys()
        self._require(tested <= self._steps.keys() and is_linear(room.value, tested))
        following = {name: self._ends[name][1].value for name in tested}
        closing = (room.value - substituted(room.value, following)).constant or 0
        if condition == "ne" and closing < 0:
            room = room._replace(value=-room.value)
            closing = -closing
        self._require(closing > 0)
        self._spell_out_start(tested, room.value)
        start = {name: self._ends[name][0].value for name in tested}
        # A test at the bottom is like one at the top that looks an iteration back.
        gap = substituted(room.value, start) + (0 if self._tests_first else closing)
        counter = self._counter(tested, closing, condition)
        if counter:
            loop, exact = self._by_counter(counter, gap)
        else:
            loop, exact = self._by_new_index(gap, closing, condition)
        if not self._tests_first:
            exact = exact.provided(loop.span - 1)
        elif condition == "ne":
            exact = exact.provided(loop.span)
        inductions = self._inductions(loop)
        self._require(tested <= inductions.keys())
        exact = Evolution.of(exact.value, exact, *self._each_test(room.where(inductions), loop))
        self._require(not exact.symbols & self._phis.keys())
        name = counter.result if counter else None
        return Counting(loop, exact, frozenset(self._phis), inductions, name, self._at_exit(loop))

    def _spell_out_start(self, tested: set[str], room: Polynomial) -> None:
        """A window's start is computed before the nest, and its end again in the test."""
        control = self._values.control
        if len(tested) > 1 or control.parent(self._source):
            return
        [name] = tested
        given = self._phis[name].incoming[control.cfg.preheader(self._source)]
        first = self._values.start_like(given, room)
        if first and substituted(room, {name: first.value}).constant is not None:
            self._ends[name] = first, self._ends[name][1]

    def _require(self, fact: object) -> None:
        if not fact:
            raise self._refusal()

    def _refusal(self) -> NestError:
        return not_counted(self._origin)

    def _test(self) -> tuple[str, Evolution]:
        """The comparison, and what is positive while the loop goes on; for `ne`, up to its sign."""
        control = self._values.control
        branch = control.cfg.blocks[control.test_of(self._source)].terminator
        test = control.cfg.definitions.get(branch.operands[0].text)
        if not test or test.opcode != "icmp":
            raise self._refusal()
        left, right = (self._values.of(each, self._source) for each in test.operands)
        condition = test.detail[-2:]
        if branch.labels[0] not in self._source.blocks:
            condition = _OPPOSITE[condition]
        if not left or not right or condition == "eq":
            raise self._refusal()
        gap = right.value - left.value
        rooms = {"ne": gap, "lt": gap, "le": gap + 1, "gt": -gap, "ge": -gap + 1}
        room = Evolution.of(rooms[condition], left, right)
        if test.detail.startswith("u") and test.operands[0].type != "ptr":
            room = room.provided(left.value, right.value)
        return condition, room

    def _counter(self, tested: set[str], closing: int, condition: str) -> IrInstruction | None:
        """The phi that can serve as the index."""
        name = min(tested)
        step = abs(self._steps[name].constant or 0)
        # In longer steps, `!=` may miss its bound.
        fits = step == closing and (step == 1 or condition != "ne")
        return self._phis[name] if fits and self._phis[name].type != "ptr" else None

    def _by_counter(self, counter: IrInstruction, gap: Polynomial) -> tuple[CountedLoop, Evolution]:
        start = self._ends[counter.result][0].value
        step = self._steps[counter.result].offset
        stop = start + gap * (1 if step > 0 else -1)
        self._require(not self._values.pointers_in(stop))
        index = suffixed(counter.result, "cgra.index")
        loop = CountedLoop(index, counter.type, start, stop, step, (), frozenset(), self._origin)
        return loop, Evolution(Polynomial())

    def _by_new_index(
        self, gap: Polynomial, closing: int, condition: str
    ) -> tuple[CountedLoop, Evolution]:
        trips = self._rounded_up(gap, closing)
        if not trips:
            raise self._refusal()
        if condition == "ne":
            beyond = trips.value * closing - gap
            trips = trips.provided(beyond, -beyond)
        index = suffixed(self._source.header, "cgra.index")
        loop = CountedLoop(
            index, "i32", Polynomial(), trips.value, 1, (), frozenset(), self._origin
        )
        return loop, trips.provided(*fitting(trips.value, "i32"))

    def _rounded_up(self, value: Polynomial, divisor: int) -> Evolution | None:
        """The quotient. For a value that is not positive, any number that is not."""
        whole = (value - value.offset).divided(divisor)
        if whole is None or self._values.pointers_in(value):
            return self._values.quotient(value + (divisor - 1), divisor)
        return Evolution(whole - (-value.offset // divisor))

    def _inductions(self, loop: CountedLoop) -> dict[str, Evolution]:
        index = symbol(loop.index)
        known: dict[str, Evolution] = {}
        # First those that step by themselves. Their conditions may speak of any known before.
        pending = sorted(self._ends, key=lambda name: name not in self._steps)
        for name in pending + pending:
            if name in known:
                continue
            first, following = self._ends[name]
            if name in self._steps:
                rate = self._steps[name].divided(loop.step)
                if rate is None:
                    continue
                value = first.value + rate * (index - loop.start)
            else:
                # As `q` in `q = p + i` at the end of the body, if it starts as that would have it.
                value = substituted(following.where(known).value, {loop.index: index - loop.step})
                if substituted(value, {loop.index: loop.start}) != first.value:
                    continue
            following = following.where(known | {name: Evolution(value)})
            found = Evolution.of(value, first, following)
            is_plain = all(is_linear(each, {loop.index}) for each in (value, *found.conditions))
            if is_plain and not found.symbols & self._phis.keys():
                known[name] = found.throughout([loop])
        return known

    def _each_test(self, room: Evolution, loop: CountedLoop) -> list[Evolution]:
        """One at the top sees the first value of the index, and the one after each iteration."""
        self._require(all(is_linear(each, {loop.index}) for each in room.conditions))
        if not self._tests_first:
            return [room.throughout([loop])]
        on_entry = room.where({loop.index: Evolution(loop.start)})
        later = room.where({loop.index: Evolution(symbol(loop.index) + loop.step)})
        return [on_entry, later.throughout([loop])]

    def _at_exit(self, loop: CountedLoop) -> Evolution | None:
        trips = self._rounded_up(loop.span, abs(loop.step))
        if not trips:
            return None
        done = trips.value if self._tests_first else trips.value - 1
        return trips._replace(value=loop.start + done * loop.step).provided(trips.value)


def not_counted(origin: object) -> NestError:
    return NestError(f"{origin} does not count in constant steps between affine bounds")
