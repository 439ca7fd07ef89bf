"""Integers and pointers as polynomials, each with the facts that make it exact.

Machine integers wrap round and polynomials do not. An op with `nsw` cannot wrap in a correct
program. For any other, such as the arithmetic of `unsigned`, the polynomial comes with conditions
under which it is exact, and the host checks those before it enters the transformed nest.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.ranges import never_negative
from cgra.nest.symbols import substituted, symbols_in
from cgra.nest.tree import CountedLoop


class Evolution(NamedTuple):
    """An integer's signed value, or a pointer as the symbol of its base and an offset in bytes.

    It is exact if none of the `conditions` is negative, and the nest leaves alone what its
    `loads` read.
    """

    value: Polynomial
    conditions: tuple[Polynomial, ...] = ()
    loads: frozenset[str] = frozenset()

    @staticmethod
    def of(value: Polynomial, *parts: Evolution) -> Evolution:
        """One that is exact if all the parts are."""
        conditions = dict.fromkeys(each for part in parts for each in part.conditions)
        loads = frozenset[str]().union(*(part.loads for part in parts))
        return Evolution(value, tuple(conditions), loads)

    @property
    def symbols(self) -> set[str]:
        return symbols_in(self.value).union(*map(symbols_in, self.conditions))

    @property
    def can_hold(self) -> bool:
        return not any((each.constant or 0) < 0 for each in self.conditions)

    def provided(self, *conditions: Polynomial) -> Evolution:
        unsettled = (each for each in conditions if each.constant is None or each.offset < 0)
        return self._replace(conditions=tuple(dict.fromkeys((*self.conditions, *unsettled))))

    def where(self, known: Mapping[str, Evolution]) -> Evolution:
        """With the known symbols replaced."""
        used = {name: known[name] for name in sorted(self.symbols & known.keys())}
        if not used:
            return self
        values = {name: each.value for name, each in used.items()}
        own = Evolution(substituted(self.value, values), loads=self.loads)
        own = own.provided(*(substituted(each, values) for each in self.conditions))
        return Evolution.of(own.value, own, *used.values())

    def throughout(self, loops: Sequence[CountedLoop]) -> Evolution:
        """With conditions that are free of these loops' indices, and cover all their iterations."""
        checks = (check for each in self.conditions for check in never_negative(each, loops))
        return self._replace(conditions=()).provided(*checks)
