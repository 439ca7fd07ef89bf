"""The affine analysis: each integer of a graph as a polynomial in the loop's indices.

This is induction-variable analysis, the job of LLVM's scalar evolution. Each op has a rule that
gives its form from those of its operands. A value with no rule is opaque: an atom of its own.
A carried value starts opaque too. If its next value then turns out to be itself plus an invariant
step, it is `initial + step * iteration`, and another round uses that.

Integers wrap, so a value has three forms. `low` is right in the bits of its type. `signed` and
`unsigned` are its extensions to 64 bits, so one of those that is affine also says that the value
never wraps. Where that cannot be proved, a speculative analysis assumes it, and leaves a test for
the host to make at launch.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import gcd
from typing import Literal

from cgra.dfg.analysis.iteration_space import IterationSpace
from cgra.dfg.analysis.polynomial import Index, Polynomial, Varying
from cgra.dfg.formulas import FALSE, TRUE, resize
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.pieces import is_marked
from cgra.dfg.scalars import Derived, Scalar
from cgra.dfg.types import Type, bits, is_float, mask, signed_value
from cgra.dfg.verify import type_of

View = Literal["low", "signed", "unsigned"]
_VIEWS: tuple[View, ...] = ("low", "signed", "unsigned")

# Past these sizes a value is opaque, which keeps the analysis linear in the graph's size.
# They are generous guesses, not tuned: any values are safe.
_MAX_TERMS = 24
_MAX_DEGREE = 5
_MAX_ROUNDS = 8
# A form may wait for those of so many ops in a row. Each takes several of Python's 1,000 frames.
_MAX_RECURSION = 24
# An index that is narrower than this may well wrap on purpose, as in a ring buffer.
_MIN_SPECULATED_BITS = 32

_BINARY = ("add", "sub", "mul", "shl", "or", "xor", "and", "ashr", "lshr")
_OPS_WITH_RULES = (*_BINARY, "mov", "phi", "zext", "sext", "trunc", "getelementptr")


class Affine(IterationSpace):
    """The forms of one graph's integers.

    If `speculative`, indices are taken not to wrap, and `needs` has what a launch must check.
    """

    def __init__(self, dfg: Dfg, speculative: bool = False) -> None:
        self.dfg = dfg
        self._speculative = speculative and dfg.exit is None
        self._forms: dict[tuple[Operand, View], Polynomial] = {}
        # The launch tests that each node's forms rest on, and those of the node being visited.
        self._checks: dict[str, dict[Scalar, None]] = {}
        self._checking: dict[Scalar, None] = {}
        super().__init__(tuple(map(self.invariant, dfg.counts)))
        self._analyse()

    def form(self, operand: Operand, view: View = "low") -> Polynomial:
        key = operand, view
        if (form := self._forms.get(key)) is None:
            if isinstance(operand.source, Scalar) and not operand.distance:
                form = _invariant_form(operand.source, view)
            else:
                form = self._form(operand, view)
            self._forms[key] = form
        return form

    def invariant(self, scalar: Scalar, view: View = "low") -> Polynomial:
        return self.form(Operand(scalar), view)

    def counter(self, operand: Operand) -> Counter | Scalar | None:
        """An immediate with the operand's value, if it is affine."""
        type = type_of(self.dfg, operand)
        form = self.form(operand).wrapped(type)
        if is_float(type) or (steps := self.steps(form)) is None:
            return None
        start = form.start.scalar(type)
        if form.is_invariant:
            return start
        return Counter(type, start, tuple(step.scalar(type) for step in steps))

    def needs(self, operand: Operand) -> tuple[Scalar, ...]:
        source = operand.source
        return tuple(self._checks[source]) if source in self._checks else ()

    def _analyse(self) -> None:
        """Carried values start opaque. Each round solves those that the last one explains."""
        dfg = self.dfg
        carried = dict.fromkeys(u for u in dfg.uses() if u.distance and self._may_be_affine(u))
        unsolved = [(use, view) for use in carried for view in _VIEWS]
        solved: dict[tuple[Operand, View], Polynomial] = {}
        # A launch test belongs to the node that first needs it, so then all are visited in order.
        in_order = dfg.nodes if self._speculative else _far_down_chains(dfg)
        for _ in range(_MAX_ROUNDS):
            self._forms = solved.copy()
            for node in in_order:
                self._visit(node)
            found = {key: form for key in unsolved if (form := self._solve(*key))}
            if not found:
                return
            solved |= found
            unsolved = [key for key in unsolved if key not in found]

    def _may_be_affine(self, use: Operand) -> bool:
        return (
            not isinstance(use.source, str)
            or self.dfg.by_name[use.source].opcode.name in _OPS_WITH_RULES
        )

    def _visit(self, node: Node) -> None:
        """Going in order keeps the recursion shallow, and gives each check to its node."""
        self._checking = self._checks.setdefault(node.name, {})
        if self._speculative:
            for operand in node.operands:
                self._checking |= dict.fromkeys(self.needs(operand))
        if node.opcode.name in _OPS_WITH_RULES:
            for view in _VIEWS:
                self.form(Operand(node.name), view)
        self._checking = {}

    def _solve(self, operand: Operand, view: View) -> Polynomial | None:
        """The form of a carried operand, if the forms so far explain it."""
        type = type_of(self.dfg, operand)
        if is_float(type) or {bits(value.type) for value in operand.initial} != {bits(type)}:
            return None
        kept = type if view == "low" else "i64"
        source = self.form(Operand(operand.source), view)
        initial = [self.invariant(value, view) for value in operand.initial]
        step = (source - _opaque(operand, view)).wrapped(kept)
        if operand.distance == 1 and step.is_invariant:
            return initial[0] + step * self.iteration
        # Otherwise it may lag behind an affine value, with initial values that lie on that line.
        if not (flat := self.flat_step(source, kept)):
            return None
        earlier = source - flat * operand.distance
        errors = [earlier.start + flat * at - value for at, value in enumerate(initial)]
        return None if any(error.wrapped(kept).terms for error in errors) else earlier

    def _form(self, operand: Operand, view: View) -> Polynomial:
        source = operand.source
        type = type_of(self.dfg, operand)
        if operand.distance or is_float(type):
            return _opaque(operand, view)
        if isinstance(source, Const):
            return Polynomial.of(source.bits if view == "unsigned" else _signed(source))
        if isinstance(source, Scalar) and bits(type) == 64 and view != "low":
            return self.form(operand)
        form = self._expansion(source, view)
        if form and _is_small(form):
            return form.wrapped(type) if view == "low" else form
        if isinstance(source, Scalar):
            return Polynomial.of(resize(source, "i64", view != "unsigned"))
        if view != "low" and bits(type) < 64:
            extended = self._extended(self.form(operand), bits(type), view, may_speculate=False)
            return extended or _opaque(operand, view)
        return _opaque(operand, view)

    def _expansion(self, source: str | Scalar | Counter, view: View) -> Polynomial | None:
        if isinstance(source, Counter):
            steps = enumerate(map(self.invariant, source.steps))
            moves = (step * Polynomial.of(Index(level)) for level, step in steps)
            return sum(moves, self.invariant(source.start)) if view == "low" else None
        if isinstance(source, Derived) and not is_marked(source):
            operands = [Operand(operand) for operand in source.operands]
            return self._rule(source.opcode, operands, source.flags, view)
        if isinstance(source, str) and (node := self.dfg.by_name[source]).predicate is None:
            return self._rule(node.opcode, node.operands, node.flags, view)
        return None

    def _rule(
        self, code: Opcode, operands: Sequence[Operand], flags: Sequence[str], view: View
    ) -> Polynomial | None:
        if code.name in ("mov", "phi"):
            return self._read(operands[0], code.on, view)
        if code.name == "zext":
            return self._exact(operands[0], code.on, "signed" if "nneg" in flags else "unsigned")
        if code.name == "sext":
            return None if view == "unsigned" else self._exact(operands[0], code.on, "signed")
        # An extension passes through an op only if its flags rule out wrapping.
        no_wrap = "nsw" if view == "signed" else "nuw"
        if view != "low" and no_wrap not in flags and "disjoint" not in flags:
            return None
        if code.name == "getelementptr":
            return self._address(code, operands) if view == "low" else None
        if code.name == "trunc":
            return self._read(operands[0], code.on, view)
        if code.name not in _BINARY:
            return None
        a, b = (self._read(operand, code.on, view) for operand in operands)
        if view == "unsigned" and min(a.offset, b.offset) < 0 and bits(code.type) == 64:
            return None  # it would pass for a negative number
        name = "add" if "disjoint" in flags else code.name
        if name in _ARITHMETIC:
            return _ARITHMETIC[name](a, b)
        if b.constant is None or (view != "low" and name != "shl"):
            return None
        return self._with_constant(name, bits(code.type), a, b.constant)

    def _with_constant(self, name: str, width: int, a: Polynomial, b: int) -> Polynomial | None:
        if name == "xor":
            return -a - 1 if b == -1 else None
        if name == "or":
            # Below this power of two, the bits of `a` are those of its constant term.
            known = gcd(1 << width, *(a - a.offset).terms.values())
            return a + b if 0 <= b < known and not a.offset & b else None
        if name == "and":
            is_mask = b > 0 and not b & (b + 1)
            return self._extended(a, b.bit_length(), "unsigned") if is_mask else None
        if not 0 <= b < width:
            return None
        if name == "shl":
            return a * (1 << b)
        # Compilers extend a value's low bits by shifting them up and down again.
        low = a.divided(1 << b) if b else None
        return low and self._extended(low, width - b, "signed" if name == "ashr" else "unsigned")

    def _address(self, code: Opcode, operands: Sequence[Operand]) -> Polynomial:
        base, scale = (self._read(operands[at], code.type, "low") for at in (0, 2))
        if bits(code.on) >= bits(code.type):
            return base + self._read(operands[1], code.on, "low") * scale
        return base + self._exact(operands[1], code.on, "signed") * scale

    def _read(self, operand: Operand, type: Type, view: View) -> Polynomial:
        """The operand as an op of `type` sees it, where lowering has left out a cast."""
        given = bits(type_of(self.dfg, operand))
        if given < bits(type):
            return self.form(operand, "unsigned")
        if given > bits(type) and view != "low":
            return Polynomial.of(Varying(Operand(f"{operand}:{type}"), view == "signed"))
        return self.form(operand, view)

    def _exact(self, operand: Operand, type: Type, view: View) -> Polynomial:
        form = self._read(operand, type, view)
        if self._speculative and not form.is_affine:
            return self._extended(self._read(operand, type, "low"), bits(type), view) or form
        return form

    def _extended(
        self, low: Polynomial, width: int, view: View, may_speculate: bool = True
    ) -> Polynomial | None:
        """The extension of the form's low bits, if they never wrap."""
        type = f"i{width}"
        low = low.wrapped(type)
        if not low.is_affine:
            return None
        # 1 more than an even number cannot wrap, so `x[2 * k]` and `x[2 * k + 1]` stay neighbours.
        unknown = low.start - low.offset
        spare = low.offset % gcd(1 << width - 1, *unknown.terms.values()) if unknown.terms else 0
        start = resize((low.start - spare).scalar(type), "i64", view == "signed")
        first = Polynomial.of(_signed(start) if isinstance(start, Const) else start) + spare
        form = low - low.start + first
        if form.is_invariant:
            return form
        lowest = -(1 << width - 1) if view == "signed" else 0
        test = self.within(form, lowest, lowest + mask(type))
        if test == TRUE:
            return form
        speculates = may_speculate and self._speculative and width >= _MIN_SPECULATED_BITS
        if test == FALSE or not speculates:
            return None
        if view == "unsigned":
            # Since a launch checks it anyway, the start is taken not to wrap either. Unsigned
            # `x[i + n]` and `x[i + 2 * n]` then show their gap, as signed indices do.
            form = low
            if (test := self.within(form, lowest, lowest + mask(type))) == FALSE:
                return None
        self._checking[test] = None
        return form


_ARITHMETIC: dict[str, Callable[[Polynomial, Polynomial], Polynomial]] = {
    "add": Polynomial.__add__,
    "sub": Polynomial.__sub__,
    "mul": Polynomial.__mul__,
}


@lru_cache(maxsize=1 << 14)
def _invariant_form(scalar: Scalar, view: View) -> Polynomial:
    """It is the same in every graph, and a loop's graphs have much the same scalars."""
    return Affine(Dfg("", ()))._form(Operand(scalar), view)


def _far_down_chains(dfg: Dfg) -> list[Node]:
    """The nodes at the end of long chains of rules. Others' forms are found only on demand."""
    lengths: dict[object, int] = {}
    for node in dfg.nodes:
        if node.opcode.name in _OPS_WITH_RULES:
            sources = (use.source for use in node.operands if isinstance(use.source, str))
            lengths[node.name] = 1 + max((lengths.get(name, 0) for name in sources), default=0)
    return [node for node in dfg.nodes if lengths.get(node.name, 0) > _MAX_RECURSION]


def _is_small(form: Polynomial) -> bool:
    degree = max(map(len, form.terms), default=0)
    return len(form.terms) <= _MAX_TERMS and degree <= _MAX_DEGREE


def _opaque(operand: Operand, view: View) -> Polynomial:
    return Polynomial.of(Varying(operand, view != "unsigned"))


def _signed(number: Const) -> int:
    return signed_value(number.bits, number.type)
