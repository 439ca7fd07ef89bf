"""Connecting a stored graph to today's host program, when the front end's graph has changed.

Parameters and globals are found by their names in the source. Any other live-in or live-out has
only the name that LLVM once gave it, which today may be gone or mean something else. So each gets
a list of candidates from today's IR, priced by how alike they are: above all in what they are used
for, then in the order of their uses, and least in their names. Whole bindings come out cheapest
first. None is trusted: the caller runs them against the reference.
"""

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, permutations
from math import factorial, prod
from typing import Any

from cgra.dfg.graph import ITERATIONS_RAN, Dfg, LiveOut
from cgra.dfg.scalars import LiveIn
from cgra.errors import UnsupportedError
from cgra.flow.rerun.assignments import Priced, cheapest_first
from cgra.flow.rerun.host_values import HostValues, LiveInSource, is_integer, type_of
from cgra.flow.rerun.roles import Terminal, difference, live_in_terminals, live_out_terminals
from cgra.frontend.extract.irregular_nest import IrregularNest
from cgra.frontend.extract.loops import SourceLoop
from cgra.frontend.extract.nest import Nest
from cgra.frontend.extract.partition import Partition
from cgra.frontend.lift.live_ins import HostValue, MemoryCell
from cgra.frontend.lift.values import NotLiftableError
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.syntax import unquote

# Prices, where roles that have nothing in common cost 1. They only order the tries.
_UNUSED_RESULT = 2.0
_NOT_IN_GRAPH = _OTHER_KIND = _OTHER_EXITS = 0.5
_CAST = _REMOTE = 0.25
_OTHER_STEM = 0.15
_PER_RANK = 0.1
_OTHER_NAME = 0.03
_MOST_EXIT_ORDERS = 24

Target = Value | MemoryCell | None


class BoundLoop(SourceLoop):
    """A loop whose launch takes and gives what a stored graph does.

    It is `plain` if each connection is to a name of the source, or to a value that has the same
    role in today's graph. `plain_ways` is the number of such bindings.
    """

    def __init__(
        self, source: SourceLoop, partition: Partition, plain: bool, plain_ways: int
    ) -> None:
        super().__init__(source.name, source._cfg, source._loop, len(partition.nest.levels))
        self._bound = partition
        self.plain = plain
        self.plain_ways = plain_ways

    def partition(self, depth: int = 1, shared: Iterable[tuple[str, str]] = ()) -> Partition:
        return self._bound


def bindings(
    source: SourceLoop, graph: Dfg, depth: int, shared: Sequence[tuple[str, str]]
) -> Iterator[BoundLoop]:
    """The likeliest first. There may be none."""
    if not source._loop.blocks:
        return
    today = None
    with suppress(UnsupportedError):
        today = source.partition(depth, shared)
    is_irregular = any(out.name == ITERATIONS_RAN for out in graph.live_outs)
    try:
        nest = (IrregularNest if is_irregular else Nest)(source._cfg, source._loop, depth)
    except NotLiftableError:
        return
    binder = _Binder(source, nest, graph, today)
    yield from filter(None, map(binder.bound, cheapest_first(binder.slots())))


class _Binder:
    def __init__(self, source: SourceLoop, nest: Nest, graph: Dfg, today: Partition | None) -> None:
        self._source = source
        self._nest = nest
        self._graph = graph
        self._host = HostValues(nest)
        self._named = self._host.named()
        self._leaving = self._host.leaving()
        self._roles = self._host.roles()
        self._results = [out for out in graph.results if not out.name.startswith("cgra.exit")]
        self._ins = live_in_terminals(graph)
        self._outs = live_out_terminals(graph)[: len(self._results)]
        self._todays: dict[object, Terminal] = {}
        self._todays_results: dict[object, Terminal] = {}
        if today:
            self._todays = dict(zip(today.ins, live_in_terminals(today.dfg), strict=True))
            targets = (*today.outs, *today.cells)
            self._todays_results = dict(zip(targets, live_out_terminals(today.dfg), strict=False))

    def slots(self) -> list[Priced]:
        """The candidates of each live-in, then of each result, and last the orders of the exits."""
        graph = self._graph
        ins = map(self._offers, graph.live_ins, self._ins)
        outs = map(self._targets, self._results, self._outs)
        exits = self._nest.exits
        orders = islice(permutations(exits), _MOST_EXIT_ORDERS)
        fits = len(graph.results) - len(self._results) == len(exits) - 1
        priced = [(_OTHER_EXITS * bool(at), order) for at, order in enumerate(orders) if fits]
        return [*ins, *outs, priced]

    def bound(self, chosen: Sequence[Any]) -> BoundLoop | None:
        """None if these choices do not make a launch."""
        first = len(self._graph.live_ins)
        offers: Sequence[LiveInSource] = chosen[:first]
        targets: Sequence[Target] = chosen[first:-1]
        cells = [each for each in targets if isinstance(each, MemoryCell)]
        values = targets[: len(targets) - len(cells)]
        left = [each for each in self._leaving if each not in targets]
        # A launch gives its values before its cells.
        if any(isinstance(each, MemoryCell) for each in values) or not all(
            map(self._host.is_known, left)
        ):
            return None
        nest = copy.copy(self._nest)
        nest.exits = list(chosen[-1])
        ins, early = self._passed(offers, left)
        outs = tuple(
            each if isinstance(each, Value) else Value("i64", "%cgra.unused") for each in values
        )
        partition = Partition(nest, self._graph, ins, outs, tuple(cells), early)
        return BoundLoop(self._source, partition, self._is_plain(offers, targets), self.plain_ways)

    def _passed(
        self, offers: Sequence[LiveInSource], left: list[Value]
    ) -> tuple[tuple[HostValue | MemoryCell, ...], tuple[IrInstruction, ...]]:
        """What the host passes, and what it has to run first for that and for the values `left`."""
        ins = []
        casts = []
        values = list(left)
        for number, offer in enumerate(offers):
            source = offer.source
            if isinstance(source, HostValue):
                values.append(source.value)
                if offer.cast:
                    name = f"%cgra.cast{number}"
                    casts.append(
                        IrInstruction(f"{name} = {offer.cast} {source.value} to {offer.type}")
                    )
                    source = HostValue(Value(offer.type, name))
            ins.append(source)
        return tuple(ins), (*self._host.needed_for(values), *casts)

    def _is_plain(self, offers: Sequence[LiveInSource], targets: Sequence[Target]) -> bool:
        todays = [self._todays.get(offer.source) for offer in offers]
        todays += [self._todays_results.get(target) for target in targets]
        pairs = zip((*self._ins, *self._outs), todays, strict=True)
        return all(
            stored.name in self._named or (today is not None and today.role == stored.role)
            for stored, today in pairs
        )

    @cached_property
    def plain_ways(self) -> int:
        """How many plain bindings there are, if there is any."""
        unnamed = [each for each in self._ins if each.name not in self._named]
        alike = [
            Counter((p.type, p.role) for p in terminals) for terminals in (unnamed, self._outs)
        ]
        sizes = [*alike[0].values(), *alike[1].values(), len(self._nest.exits)]
        return prod(map(factorial, sizes))

    def _offers(self, live_in: LiveIn, terminal: Terminal) -> Priced:
        value = self._named.get(live_in.name)
        if value and type_of(value.type) == live_in.type:
            return [(0.0, LiveInSource(HostValue(value), live_in.type))]
        priced = []
        for offer in self._host.offers(live_in.type):
            price = _price(terminal, self._todays.get(offer.source) or self._terminal(offer))
            priced.append((price + _REMOTE * offer.remoteness + _CAST * bool(offer.cast), offer))
        return priced

    def _terminal(self, offer: LiveInSource) -> Terminal:
        source = offer.source
        if isinstance(source, MemoryCell):
            return Terminal(f"{unquote(source.base.text[1:])}.value", offer.type, frozenset())
        name = source.value.text.lstrip("%@").strip('"')
        if source.root:
            name += ".offset"
        return Terminal(name, offer.type, self._roles.get(source.value.text, frozenset()))

    def _targets(self, out: LiveOut, terminal: Terminal) -> Priced:
        priced: Priced = [(_UNUSED_RESULT, None)]
        targets: list[Value | MemoryCell] = [*self._leaving, *self._host.cells()]
        for target in targets:
            type = type_of(target.type)
            # The host cuts or zero-extends the word that it gets.
            if type and (type == out.type or (is_integer(type) and is_integer(out.type))):
                name = "cgra.cell" if isinstance(target, MemoryCell) else unquote(target.text[1:])
                today = self._todays_results.get(target) or Terminal(name, type, terminal.role)
                priced.append((_price(terminal, today) + _CAST * (type != out.type), target))
        return priced


def _price(stored: Terminal, today: Terminal) -> float:
    price = difference(stored.role, today.role)
    name = today.name
    if stored.rank is None or today.rank is None:
        price += _NOT_IN_GRAPH
    else:
        price += _PER_RANK * abs(stored.rank - today.rank)
    price += _OTHER_KIND * (_kind(stored.name) != _kind(name))
    price += _OTHER_STEM * (re.sub(r"\d", "", stored.name) != re.sub(r"\d", "", name))
    return price + _OTHER_NAME * (stored.name != name)


def _kind(name: str) -> str:
    """The front end's own marks: a pointer's offset, or a cell's value before or after."""
    found = re.search(r"\.(offset|value|cell)[.\d]*$", name)
    return found[1] if found else ""
