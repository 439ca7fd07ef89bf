"""Turns counters into ops, and the trip count too on a model with no loop counter.

This is strength reduction of induction variables. Each counter is a polynomial in the loop's
indices, and gets the first of these that applies:

1. no op, if another counter has its value now or had it an iteration or two ago;
2. an add of itself, which needs no route and no fixed time, while registers last;
3. one add or `getelementptr` on another counter;
4. in a nest, an add of itself whose step a select replaces where a level starts again.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.analysis.polynomial import Index, Polynomial
from cgra.dfg.edit.editor import Additions, delayed, map_operands, remove_dead
from cgra.dfg.formulas import FALSE, TRUE, apply, resize
from cgra.dfg.graph import Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.types import Type, bits
from cgra.lower.level_flags import LevelFlags
from cgra.models.fabric import Fabric

# A value that is kept for longer costs more in registers and routes than an add saves.
_MAX_SHARED_DISTANCE = 2
# Each counter that adds to itself holds a register all the time. A judgement: they may take one
# register in three, and the rest are for routes.
_REGISTERS_PER_ROOT = 3
# The sizes of array elements, up to a pair of doubles.
_SCALES = (2, 4, 8, 16)


class _Lowered(NamedTuple):
    """A counter that has its ops."""

    type: Type
    form: Polynomial
    value: Operand


class _CounterPool:
    """The counters made so far. One serves each of `types` that is no wider than its own."""

    def __init__(self, types: Iterable[Type]) -> None:
        self._types = set(types)
        self.all: list[_Lowered] = []
        self._equal: dict[tuple[Type, Polynomial], _Lowered] = {}
        self._parallel: dict[tuple[Type, Polynomial], _Lowered] = {}

    def add(self, made: _Lowered) -> None:
        self.all.append(made)
        for type in self._types:
            if bits(type) <= bits(made.type):
                self._equal.setdefault((type, made.form.wrapped(type)), made)
                self._parallel[type, (made.form - made.form.start).wrapped(type)] = made

    def equal(self, type: Type, form: Polynomial) -> _Lowered | None:
        return self._equal.get((type, form.wrapped(type)))

    def parallel(self, type: Type, form: Polynomial) -> _Lowered | None:
        """One with the same steps. It is the latest, so that none has many users."""
        return self._parallel.get((type, (form - form.start).wrapped(type)))


def lower_counters(dfg: Dfg, fabric: Fabric) -> Dfg:
    return _Counters(dfg, fabric).lowered()


def with_final_counts(dfg: Dfg) -> Dfg:
    """The host can compute a counter's last value, where no op needs the counter."""
    needed = set()
    for node in dfg.nodes:
        data = node.inputs[1:] if is_access(node) else node.inputs
        needed |= {operand.source for operand in data}

    def final(out: LiveOut) -> LiveOut:
        counter = out.value.source
        if dfg.exit or out.value.distance or not isinstance(counter, Counter) or counter in needed:
            return out
        value = counter.start
        for step, count in zip(counter.steps, dfg.counts, strict=True):
            value = apply(
                "add", value, apply("mul", step, resize(apply("sub", count, 1), step.type))
            )
        return replace(out, value=Operand(value))

    return replace(dfg, live_outs=tuple(map(final, dfg.live_outs)))


class _Counters:
    def __init__(self, dfg: Dfg, fabric: Fabric) -> None:
        self._dfg = dfg
        self._fabric = fabric
        self._affine = Affine(dfg)
        self._new = Additions(dfg)
        self._word = f"i{fabric.width}"
        self._new.place = next((node.place for node in dfg.nodes if node.place), "")
        types = (use.source.type for use in dfg.uses() if isinstance(use.source, Counter))
        self._pool = _CounterPool([self._word, *types])
        self._flags = LevelFlags(self._affine, self._new, fabric.width)
        registers = sum(signal.role == "register" for signal in fabric.signals)
        self._roots_left = max(len(fabric.units), registers // _REGISTERS_PER_ROOT)
        # With no routing network, taking an old value to another PE costs a slot, as an add does.
        routes = not any(unit.moves for unit in fabric.units)
        self._max_distance = min(_MAX_SHARED_DISTANCE, fabric.initial_values) if routes else 0

    def lowered(self) -> Dfg:
        dfg = self._flags.in_place_of_tests(self._dfg)
        streamed = self._streamed(dfg)
        hidden = replace(dfg, nodes=tuple(_without_address(n, streamed) for n in dfg.nodes))
        counters = dict.fromkeys(o.source for o in hidden.uses() if isinstance(o.source, Counter))
        values = {c: self._value(c.type, self._form(c)) for c in sorted(counters, key=self._rank)}

        def change(use: Operand) -> Operand:
            return delayed(values[use.source], use) if isinstance(use.source, Counter) else use

        dfg = map_operands(hidden, change)
        dfg = replace(dfg, nodes=tuple(_with_address(n, streamed) for n in dfg.nodes))
        if dfg.counts and not (self._fabric.loop_counter or streamed):
            dfg = self._with_own_count(dfg)
        assumptions = tuple(
            a
            for a in dict.fromkeys((*dfg.assumptions, *self._flags.assumptions))
            if a.holds != TRUE
        )
        return remove_dead(self._new.into(replace(dfg, assumptions=assumptions)))

    def _streamed(self, dfg: Dfg) -> dict[str, Counter]:
        """An invariant address takes a generator too."""
        if not self._fabric.stream_depth:
            return {}
        streamed = {}
        for node in filter(is_access, dfg.nodes):
            address = node.operands[0].source
            if isinstance(address, Scalar):
                address = Counter(
                    address.type, address, (const(address.type, 0),) * self._affine.levels
                )
            if isinstance(address, Counter):
                streamed[node.name] = address
        return streamed

    def _form(self, counter: Counter) -> Polynomial:
        return self._affine.form(Operand(counter))

    def _rank(self, counter: Counter) -> tuple[int, int, int]:
        """Wide ones, small steps and leaders come first, since others can be made from them."""
        form = self._form(counter)
        step = form.factor_of(Index(self._affine.levels - 1)).offset
        return -bits(counter.type), abs(step), form.offset * (-1 if step > 0 else 1)

    def _value(self, type: Type, form: Polynomial) -> Operand:
        if shared := self._shared(type, form):
            return shared
        step = self._affine.flat_step(form, type)
        is_cheap = step and self._fabric.initial_values and self._roots_left > 0
        derived = None if is_cheap else self._derived(type, form)
        if derived:
            value = derived
        elif step:
            value = self._new.accumulator(
                type, (form.start - step).scalar(type), _immediate(step, type)
            )
        else:
            value = self._nested(type, form)
        if not derived:
            self._roots_left -= 1
        self._pool.add(_Lowered(type, form, value))
        return value

    def _shared(self, type: Type, form: Polynomial) -> Operand | None:
        """A counter that has, or lately had, these values."""
        step = self._affine.flat_step(form, type) or Polynomial()
        for distance in range(self._max_distance + 1):
            if made := self._pool.equal(type, form + step * distance):
                initial = tuple((form.start + step * at).scalar(type) for at in range(distance))
                return Operand(self._cut(made, type).source, distance, initial)
        return None

    def _derived(self, type: Type, form: Polynomial) -> Operand | None:
        """One op on another counter."""
        if made := self._pool.parallel(type, form):
            gap = _immediate((form - made.form).wrapped(type), type)
            return self._new.op(opcode("add", type), self._cut(made, type), gap)
        if "getelementptr" not in self._fabric.units_with or self._fabric.immediates < 2:
            return None
        for made in self._pool.all:
            for scale in _SCALES:
                base = (form - made.form * scale).wrapped(type)
                if bits(made.type) >= bits(type) and base.is_invariant:
                    operands = (
                        _immediate(base, type),
                        self._cut(made, type),
                        Operand(const(type, scale)),
                    )
                    return self._new.op(opcode("getelementptr", type), *operands)
        return None

    def _cut(self, made: _Lowered, type: Type) -> Operand:
        if bits(made.type) == bits(type):
            return made.value
        return self._new.op(opcode("trunc", type, made.type), made.value)

    def _nested(self, type: Type, form: Polynomial) -> Operand:
        """Add the innermost step, or a jump when levels start again."""
        steps = self._affine.steps(form) or ()
        jump = steps[-1]
        move = _immediate(jump, type)
        for level in reversed(range(1, len(steps))):
            extra = (steps[level - 1] - steps[level] * self._affine.counts[level]).wrapped(type)
            if extra.terms:
                jump += extra
                starts = self._flags.start(level)
                move = self._new.op(opcode("select", type), starts, _immediate(jump, type), move)
        return self._new.accumulator(type, (form.start - jump).scalar(type), move)

    def _with_own_count(self, dfg: Dfg) -> Dfg:
        """End the loop by comparing a counter with its last value."""
        total = self._affine.period(0)
        made, step = self._exit_counter()
        self._flags.assume_countable(0, abs(step))
        last = _immediate(made.form.start + (total - 1) * step, made.type)
        exit = self._new.op(opcode("icmp", "i1", made.type, "eq"), made.value, last)
        if dfg.exit is not None:
            exit = self._new.op(opcode("or", "i1"), Operand(dfg.exit), exit)
        return replace(dfg, counts=(), exit=str(exit.source))

    def _exit_counter(self) -> tuple[_Lowered, int]:
        """A counter with a small constant step, which does not come back to a value."""
        largest = _largest_exit_step(self._fabric.width)
        for made in self._pool.all:
            step = self._affine.flat_step(made.form, made.type)
            size = (step and step.constant) or 0
            if bits(made.type) == self._fabric.width and 0 < abs(size) <= largest:
                return made, size
        form = self._affine.iteration + 1
        return _Lowered(self._word, form, self._value(self._word, form)), 1


def _largest_exit_step(width: int) -> int:
    """A step of n divides the iterations that a word can count by n, and a narrow word has few."""
    if width == 64:
        return 256
    return 8 if width >= 32 else 1


def _immediate(form: Polynomial, type: Type) -> Operand:
    return Operand(form.scalar(type))


def _without_address(node: Node, streamed: dict[str, Counter]) -> Node:
    if node.name not in streamed:
        return node
    return replace(node, operands=(Operand(FALSE), *node.operands[1:]))


def _with_address(node: Node, streamed: dict[str, Counter]) -> Node:
    if node.name not in streamed:
        return node
    return replace(node, operands=(Operand(streamed[node.name]), *node.operands[1:]))
