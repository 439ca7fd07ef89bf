"""Seeded pipelines, and graphs with the streams, trees and reductions that passes look for."""

from cgra.dfg.formulas import TRUE, apply
from cgra.dfg.graph import Counter, Operand
from cgra.dfg.scalars import const
from cgra.dfg.types import PTR, size
from cgra.passes.registry import BUILT_IN
from tests.support import random_dfg

ASSOCIATIVE = ("add", "add", "add", "sub", "xor", "mul", "and", "or", "smax", "umin")


def random_pipeline(rng, most=6, most_factor=6):
    """The product of its unroll factors is at most `most_factor`."""
    items = []
    for name in rng.choices([*BUILT_IN, "unroll", "unroll", "flatten"], k=rng.randint(1, most)):
        if name == "unroll":
            factor = rng.randint(min(2, most_factor), most_factor)
            name, most_factor = (
                f"unroll(factor={factor},paired={rng.random() < 0.5})",
                most_factor // factor,
            )
        elif name == "split-reductions" and rng.random() < 0.7:
            name += f"(ways={rng.randint(2, 4)})"
        items.append(name)
    return ",".join(items)


def every_pass(rng):
    """Each pass once, in a random order."""
    options = {
        "unroll": f"(factor={rng.choice([2, 3, 3, 5])},paired={rng.random() < 0.6})",
        "split-reductions": f"(ways={rng.randint(1, 3)})",
        "pad-rows": "(idle=2)",
        "bypass-stores": f"(window={rng.randint(1, 3)})",
    }
    return ",".join(name + options.get(name, "") for name in rng.sample([*BUILT_IN], len(BUILT_IN)))


def regular_case(rng, ops=10):
    """Like `random_case`, but most accesses of an array move in step."""
    return _Regular(rng, 64, floats=False, exits=False, nests=True, plain=False).case(ops)


class _Regular(random_dfg._Maker):
    def __init__(self, rng, *args, **options):
        super().__init__(rng, *args, **options)
        self.integers = self.integers[:1] * 2 if rng.random() < 0.7 else self.integers
        inner = {name: rng.choice([1, 1, 1, 2, -1]) for name in "ab"}
        self.steps = {
            name: [*(rng.choice([0, 1, 4, step * self.trips[-1]]) for _ in self.trips[1:]), step]
            for name, step in inner.items()
        }

    has_histogram = False

    def control(self):
        self.counts = tuple(self.number("i64", trips) for trips in self.trips)
        return self.counts, None

    def predicate(self, chance=0.2):
        return super().predicate(chance / 4)

    def address(self, type):
        if self.rng.random() < 0.1 and not self.has_histogram:
            return super().address(type)
        array, unit = self.rng.choice("b" if self.has_histogram else "ab"), size(type)
        steps = tuple(const("i64", step) for step in self.steps[array])
        index = Operand(Counter("i64", const("i64", self.rng.randint(-2, 2)), steps))
        operands = Operand(self.pointers[array]), index, Operand(const(PTR, unit))
        return self.node("getelementptr", PTR, *operands, on="i64"), (array,)

    def compute(self, type, name=None):
        rng = self.rng
        if name or rng.random() < 0.2:
            return super().compute(type, name)
        if rng.random() < 0.25:
            return self.update(type)
        op, name = rng.choice(ASSOCIATIVE), f"chain{next(self.numbers)}"
        carried = Operand(name, 1, (self.scalar(type),))
        value = rng.choice([carried, self.load(type)])
        if rng.random() < 0.4:
            arms = [Operand(self.scalar(type)), value]
            arms = arms if rng.random() < 0.7 else self.mixed(value, self.operand(type))
            value = self.node("select", type, self.index_test(), *arms)
        for _ in range(rng.randint(0, 2)):
            term = self.load(type) if rng.random() < 0.6 else self.operand(type)
            value = self.node(op, type, *self.mixed(value, term))
        operands = self.mixed(value, self.operand(type))
        if rng.random() < 0.2:
            arms = self.mixed(self.node(op, type, *operands), value)
            op, operands = "select", [self.test(), *arms]
        self.values.setdefault(type, []).append(self.node(op, type, *operands, name=name).source)
        return None

    def update(self, type):
        """A step of a histogram. From now on, no other access goes to its array."""
        if self.has_histogram or any("a" in n.arrays or "v" in n.arrays for n in self.nodes):
            return
        self.has_histogram = True
        bin = self.node("and", type, self.load(type), Operand(const(type, 3)))
        operands = Operand(self.pointers["a"]), bin, Operand(const(PTR, size(type)))
        address = self.node("getelementptr", PTR, *operands, on=type)
        old = self.node("load", type, address, arrays=("a",), predicate=self.predicate(1))
        new = self.node("add", type, old, self.operand(type))
        self.node("store", type, address, new, arrays=("a",), predicate=self.predicate(1))
        self.values.setdefault(type, []).append(new.source)

    def mixed(self, *operands):
        return self.rng.sample(operands, len(operands))

    def index_test(self):
        steps = tuple(const("i64", level == self.levels - 1) for level in range(self.levels))
        index = Operand(Counter("i64", const("i64", 0), steps))
        if self.levels > 1 and self.rng.random() < 0.75:
            kind = self.rng.choice(["first", "first", "first", "last", "at", "from"])
            if kind in ("first", "last"):
                operand = const("i64", self.rng.randint(1, self.levels - 1))
            else:
                operand = self.number("i64", self.rng.randint(0, 3))
            return self.node("nest", "i1", Operand(operand), on="i64", condition=kind)
        if self.rng.random() < 0.4:
            last = Operand(apply("sub", self.counts[-1], 1))
            end = self.node("icmp", "i1", index, last, on="i64", condition="eq")
            return Operand(end.source, 1, (TRUE,))
        bound = Operand(const("i64", self.rng.choice([0, 1, self.trips[-1] - 1])))
        condition = self.rng.choice(["eq", "ne", "ult", "sge"])
        return self.node("icmp", "i1", index, bound, on="i64", condition=condition)
