"""Polynomials modulo 2**64 over what a loop's integers are made of.

The address of `a[i][j]` in a nest with rows of `n` integers is `a + 4*n*Index(0) + 4*Index(1)`.
Live-ins may be multiplied with each other and with indices, so sizes need not be constants.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from cgra.dfg.formulas import apply, resize
from cgra.dfg.graph import Operand
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.types import Type, bits


@dataclass(frozen=True)
class Index:
    """The iteration number within one level of the loop."""

    level: int


@dataclass(frozen=True)
class Varying:
    """A value that the analysis cannot see into, extended to 64 bits."""

    operand: Operand
    signed: bool


# A scalar that is an atom has 64 bits.
Atom = Scalar | Index | Varying
Monomial = tuple[Atom, ...]


class Polynomial:
    """A sum of products of atoms. `terms` has the signed coefficient, never 0, of each product.

    Atoms are slow to hash, so each operation touches as few terms as it can.
    """

    def __init__(self, terms: Iterable[tuple[Monomial, int]] = (), type: Type = "i64") -> None:
        self.terms: dict[Monomial, int] = {}
        if terms:
            self._add(terms, type)

    def _add(self, terms: Iterable[tuple[Monomial, int]], type: Type = "i64") -> None:
        half = 1 << bits(type) - 1
        for monomial, coefficient in terms:
            total = self.terms.pop(monomial, 0) + coefficient
            wrapped = (total + half) % (2 * half) - half
            if wrapped:
                self.terms[monomial] = wrapped

    @staticmethod
    def of(value: Polynomial | Atom | int) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return Polynomial([((), value)] if isinstance(value, int) else [((value,), 1)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return self._plus(other, 1)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self._plus(other, -1)

    def __neg__(self) -> Polynomial:
        return Polynomial() - self

    def _plus(self, other: Polynomial | int, sign: int) -> Polynomial:
        if not (terms := Polynomial.of(other).terms):
            return self
        total = Polynomial()
        total.terms = self.terms.copy()
        total._add(terms.items() if sign > 0 else [(m, -c) for m, c in terms.items()])
        return total

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial([(monomial, c * other) for monomial, c in self.terms.items()])
        return Polynomial(
            (tuple(sorted(a + b, key=repr)) if a and b else a + b, c * d)
            for a, c in self.terms.items()
            for b, d in other.terms.items()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __repr__(self) -> str:
        return f"Polynomial({list(self.terms.items())})"

    def atoms(self) -> Iterator[Atom]:
        return (atom for monomial in self.terms for atom in monomial)

    @property
    def offset(self) -> int:
        return self.terms.get((), 0)

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.offset

    @property
    def is_invariant(self) -> bool:
        return not any(isinstance(atom, Index | Varying) for atom in self.atoms())

    @cached_property
    def is_affine(self) -> bool:
        """Whether each term is invariant, or an invariant times one index."""
        if any(isinstance(atom, Varying) for atom in self.atoms()):
            return False
        indices = (sum(isinstance(atom, Index) for atom in monomial) for monomial in self.terms)
        return all(count <= 1 for count in indices)

    @cached_property
    def start(self) -> Polynomial:
        """The terms that have no index."""
        terms = self.terms.items()
        return Polynomial(t for t in terms if not any(isinstance(a, Index) for a in t[0]))

    def factor_of(self, atom: Atom) -> Polynomial:
        """What the atom is multiplied by."""
        found = [(m, m.index(atom), c) for m, c in self.terms.items() if atom in m]
        return Polynomial((m[:at] + m[at + 1 :], c) for m, at, c in found)

    def wrapped(self, type: Type) -> Polynomial:
        """One with the same low bits and the smallest coefficients."""
        half = 1 << bits(type) - 1
        is_small = all(-half <= coefficient < half for coefficient in self.terms.values())
        return self if is_small else Polynomial(self.terms.items(), type)

    def divided(self, divisor: int) -> Polynomial | None:
        if any(coefficient % divisor for coefficient in self.terms.values()):
            return None
        return Polynomial((monomial, c // divisor) for monomial, c in self.terms.items())

    def scalar(self, type: Type = "i64") -> Scalar:
        """The low bits of an invariant polynomial. Equal polynomials give equal scalars."""
        return _sum_of(frozenset(self.wrapped(type).terms.items()), type)


@lru_cache(maxsize=1 << 14)
def _sum_of(terms: frozenset[tuple[Monomial, int]], type: Type) -> Scalar:
    total: Scalar = const(type, 0)
    for monomial, coefficient in sorted(terms, key=_canonical_order):
        product: Scalar = const(type, 1)
        for atom in monomial:
            assert isinstance(atom, Scalar)
            product = apply("mul", product, resize(atom, type))
        name = "sub" if coefficient < 0 else "add"
        total = apply(name, total, apply("mul", product, abs(coefficient)))
    return total


def _canonical_order(term: tuple[Monomial, int]) -> tuple[bool, bool, str]:
    """Terms that need no multiplication come first, and the constant last."""
    monomial, coefficient = term
    return not monomial, coefficient != 1, repr(term)
