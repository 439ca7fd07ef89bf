"""Polynomials over a nest's indices and parameters, each of which goes by its name in the IR.

A symbol stands for the signed value of its integer, so the arithmetic here is that of mathematics.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache
from math import prod

from cgra.dfg.analysis.polynomial import Monomial, Polynomial
from cgra.dfg.scalars import LiveIn


@lru_cache(maxsize=1024)
def symbol(name: str) -> Polynomial:
    return Polynomial.of(LiveIn(name, "i64"))


def factors(monomial: Monomial) -> list[str]:
    return [atom.name for atom in monomial if isinstance(atom, LiveIn)]


def product(names: Collection[str], coefficient: int = 1) -> Polynomial:
    return prod(map(symbol, names), start=Polynomial.of(coefficient))


def symbols_in(polynomial: Polynomial) -> set[str]:
    return {name for monomial in polynomial.terms for name in factors(monomial)}


def substituted(polynomial: Polynomial, values: Mapping[str, Polynomial]) -> Polynomial:
    if values.keys().isdisjoint(symbols_in(polynomial)):
        return polynomial
    terms: list[tuple[Monomial, int]] = []
    for monomial, coefficient in polynomial.terms.items():
        names = factors(monomial)
        if values.keys().isdisjoint(names):
            terms.append((monomial, coefficient))
        else:
            parts = (values[name] if name in values else symbol(name) for name in names)
            terms += prod(parts, start=Polynomial.of(coefficient)).terms.items()
    return Polynomial(terms)


def slope(polynomial: Polynomial, index: str) -> Polynomial:
    """What a polynomial that is linear in the index gains when the index grows by one."""
    return polynomial.factor_of(LiveIn(index, "i64"))


def is_linear(polynomial: Polynomial, indices: Collection[str]) -> bool:
    """Whether no index is multiplied by an index. `n * i` is linear."""
    return all(sum(name in indices for name in factors(each)) <= 1 for each in polynomial.terms)


def is_affine(polynomial: Polynomial, indices: Collection[str]) -> bool:
    """Whether indices are multiplied by constants alone. `4 * i + n * m` is affine."""
    products = (factors(each) for each in polynomial.terms if len(each) > 1)
    return not any(name in indices for names in products for name in names)
