"""Reads a nest from IR that is inlined and in SSA form, but not yet optimised.

There a loop still has the shape of its source: one test, at its top or its bottom. Optimisation
would rotate it, guard it, and carry loads from one iteration to the next, all of which would have
to be undone.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.frontend.cfg import Loop
from cgra.llvmir.instruction import Value
from cgra.nest.extent import NestExtent
from cgra.nest.footprints import with_footprints
from cgra.nest.liveness import without_dead_code
from cgra.nest.read.addresses import AddressReader
from cgra.nest.read.body import BodyReader
from cgra.nest.read.control import NestControl
from cgra.nest.read.evolution import Evolution
from cgra.nest.read.invariants import Invariants
from cgra.nest.read.prelude import entered_if, prelude_for
from cgra.nest.read.values import NestValues
from cgra.nest.symbols import symbols_in
from cgra.nest.tree import (
    Assignment,
    Body,
    Guard,
    HeldValue,
    Item,
    LoopNest,
    LoopOrigin,
    NestError,
    Statement,
    accesses_in,
    assigned_in,
    copy_of,
    loops_in,
    read_in,
    rewritten,
    walk,
)

_LOADED_MEMBER = re.compile(r"\bload ptr, ptr [%@]([A-Za-z_]+)")


def read_nest(extent: NestExtent, origins: Mapping[Loop, LoopOrigin]) -> LoopNest:
    """Raises NestError unless all its loops are counted, and call nothing."""
    control = NestControl(extent, origins)
    try:
        return with_footprints(_NestReader(control, reads_memory=True).nest())
    except _UncheckableError:
        with suppress(NestError):
            return with_footprints(_NestReader(control, reads_memory=False).nest())
        raise


class _UncheckableError(NestError):
    """The host cannot make sure that the loads which were taken as invariant are."""


class _NestReader:
    def __init__(self, control: NestControl, reads_memory: bool) -> None:
        self._control = control
        self._cfg = control.cfg
        self._invariants = Invariants(control, reads_memory)
        self._values = NestValues(control, self._invariants)
        self._code = BodyReader(self._values)

    def nest(self) -> LoopNest:
        cfg = self._cfg
        extent = self._control.extent
        body = without_dead_code(self._code.body(), extent.used_after())
        kept = assigned_in(body)
        inductions = (each for name, each in self._code.inductions.items() if name in kept)
        assumed = Evolution.of(Polynomial(), *self._code.assumed, *inductions)
        body = without_dead_code(self._without_loads(body, assumed.loads), extent.used_after())
        held = tuple(dict.fromkeys(map(self._held, sorted(assumed.loads))))
        if held and any(each.writes and each.array is None for each in accesses_in(body)):
            origin = self._control.origins[extent.loops[0]]
            raise _UncheckableError(f"{origin} may change a bound or pointer that it loads")
        needed = read_in(body) | assumed.symbols | {each.address for each in held}
        for access in accesses_in(body):
            needed |= {access.array or ""} | symbols_in(access.offset or Polynomial())
        prelude = prelude_for(needed, self._invariants, self._guard)
        typed = (
            each for each in (*prelude, *walk(body)) if isinstance(each, Statement | Assignment)
        )
        variables = {each.result: each.type for each in typed if each.result}
        # A pointer is a parameter only where the host has to compute with it, as in `end - p`.
        dividends = (each.value for each in prelude if isinstance(each, Assignment))
        numbers = assumed.symbols.union(*map(symbols_in, dividends))
        parameters = {
            name: value
            for name, value in self._values.parameters.items()
            if (name in variables or name not in self._invariants.prelude)
            and (value.type != "ptr" or name in numbers)
        }
        statics = cfg.program.module.variables.values()
        return LoopNest(
            body=body,
            parameters=parameters,
            prelude=prelude,
            variables=variables | {loop.index: loop.type for loop in loops_in(body)},
            names=self._source_names(),
            objects=frozenset(self._objects()),
            constants=frozenset(f"@{each.symbol}" for each in statics if each.constant),
            local_arrays=frozenset(filter(self._is_local, cfg.definitions)),
            arguments=frozenset(each.text for each in cfg.function.parameters),
            conditions=assumed.conditions,
            held=held,
        )

    def _source_names(self) -> dict[str, str]:
        kernel = self._cfg.program.kernel
        declared = zip(self._cfg.function.parameters, kernel.parameters, strict=False)
        names = {value.text: parameter.name for value, parameter in declared}
        # A pointer that is loaded from `s->data` goes by the member's name.
        for array in self._values.parameters.values():
            hoisted = self._invariants.prelude.get(array.text)
            source = (
                hoisted if isinstance(hoisted, Statement) else self._cfg.definitions.get(array.text)
            )
            if source and (member := _LOADED_MEMBER.search(source.text)):
                names[array.text] = member[1]
        return names | {f"@{variable.symbol}": variable.name for variable in kernel.globals}

    def _objects(self) -> Iterator[str]:
        cfg = self._cfg
        yield from (f"@{symbol}" for symbol in cfg.program.module.variables)
        yield from filter(self._is_local, cfg.definitions)
        yield from (each.text for each in cfg.function.parameters if "noalias" in each.attributes)

    def _is_local(self, name: str) -> bool:
        return self._cfg.definitions[name].opcode == "alloca"

    def _without_loads(self, body: Body, loads: frozenset[str]) -> Body:
        def hoisted(item: Item) -> Item:
            if not isinstance(item, Statement) or item.result not in loads:
                return item
            return copy_of(item.result, self._before(Value(item.type, item.result)))

        return rewritten(body, hoisted)

    def _before(self, value: Value) -> Value:
        found = self._invariants.find(value)
        assert found
        return Value(value.type, found.name)

    def _held(self, name: str) -> HeldValue:
        load = self._cfg.definitions[name]
        address = self._before(load.operands[0])
        array = AddressReader(self._values, None, ()).somewhere(load.operands[0]).array
        return HeldValue(address.text, self._cfg.program.layout.size(load.type), array)

    def _guard(self, loops: Sequence[Loop]) -> Guard:
        """A `do` loop needs no test, and its own bound may be the load that waits."""
        tested = [self._code.counted[each] for each in loops]
        entered = zip(loops, tested, entered_if([loop for loop, _ in tested]), strict=True)
        guard = Evolution(Polynomial())
        for source, (loop, exact), is_entered in entered:
            if self._control.tests_first(source):
                guard = guard.provided(is_entered, *exact.conditions)
            if not guard.can_hold:
                raise _UncheckableError(f"{loop.origin} may be empty, and loads a bound or pointer")
        return Guard(guard.conditions)
