"""Which loads and stores may touch the same bytes, and the ordering edges that follow.

A modulo schedule overlaps iterations, so two accesses that may meet, one of them a store, need an
edge that keeps their order. Its distance says how many iterations apart they can first meet, and a
longer one leaves the mapper more freedom. Three steps find the edges:

1. `distances.py` answers for one pair of affine accesses. Any other pair may meet at once.
2. `ordering.py` chooses the pairs to ask about, since an unrolled loop has too many to try all.
3. `implied_orders.py` drops the edges that other paths of the graph imply.
"""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from itertools import count
from math import gcd
from operator import or_

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.distances import AccessPair, AffineAccess
from cgra.dfg.analysis.first_iterations import active_iterations
from cgra.dfg.analysis.implied_orders import without_implied
from cgra.dfg.analysis.iteration_space import IterationSpace
from cgra.dfg.analysis.ordering import OrderedAccess, Ordering
from cgra.dfg.analysis.polynomial import Index, Polynomial
from cgra.dfg.analysis.row_windows import row_window
from cgra.dfg.formulas import FALSE, TRUE
from cgra.dfg.graph import Assumption, Dfg, Node, Order, Promise
from cgra.dfg.ops.table import effect
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import size
from cgra.errors import UnsupportedError
from cgra.limits import MAX_ACCESS_PAIRS


def orders(dfg: Dfg) -> tuple[Order, ...]:
    """The fewest ordering edges that keep the meaning, with no check at launch."""
    return without_implied(replace(dfg, orders=Dependences(dfg).orders())).orders


def is_access(node: Node) -> bool:
    return effect(node.opcode) in ("reads", "writes")


def may_share(dfg: Dfg, a: Node, b: Node) -> bool:
    """Whether two accesses may go to one object."""
    groups = [_groups(dfg, node.arrays) for node in (a, b)]
    return not all(groups) or not groups[0].isdisjoint(groups[1])


def _groups(dfg: Dfg, arrays: tuple[str, ...]) -> set[object]:
    return {each.group for each in dfg.arrays if each.name in arrays}


def _from_first_start(
    first: AffineAccess, second: AffineAccess
) -> tuple[AffineAccess, AffineAccess]:
    """For two that move in step, only the gap counts. The n² pairs of a butterfly have 2n gaps.

    Pairs with one gap then share their analysis, and their check at launch.
    """
    if not (second.address - first.address).is_invariant:
        return first, second
    start = first.address.start
    return (
        first._replace(address=first.address - start),
        second._replace(address=second.address - start),
    )


class Dependences:
    """The memory dependence analysis of one graph.

    With `checks`, an answer may rest on `assumptions` that fail only if an index overflows.
    Affine accesses that may meet at a distance in `speculated` are taken to meet only within an
    iteration, wherever a launch can check that. A `promise` settles what the analysis cannot,
    and `used_promise` says whether it had to.
    """

    def __init__(
        self,
        dfg: Dfg,
        checks: bool = False,
        speculated: range = range(0),
        promise: Promise | None = None,
    ) -> None:
        self._promise = promise
        self.used_promise = False
        self._dfg = dfg
        self._affine = Affine(dfg)
        self._checks = checks
        self._speculated = speculated
        self._position = {node.name: at for at, node in enumerate(dfg.nodes)}
        self._kinds: dict[object, int] = {}
        self._kind_of: dict[str, tuple[int, int]] = {}
        self._known: dict[tuple[int, int, int, int], int | None] = {}
        self._by_gap: dict[tuple[AffineAccess, AffineAccess, int], int | None] = {}
        self.assumptions: dict[Scalar, Assumption] = {}

    def orders(self) -> tuple[Order, ...]:
        """Enough to keep every two accesses that may meet in order, directly or through stores."""
        accesses = [node for node in self._dfg.nodes if is_access(node)]
        asked = count(1)

        def distance(before: int, after: int) -> int | None:
            # A pair is asked about in both directions.
            if next(asked) > 2 * MAX_ACCESS_PAIRS:
                raise UnsupportedError(
                    f"{self._dfg.name}: this loop has more than {MAX_ACCESS_PAIRS:,} pairs of a "
                    "store and another access to its array",
                    "split the loop, or unroll it less",
                )
            return self._in_one_object(accesses[before], accesses[after])

        edges = Ordering(self._with_conflicts(accesses), distance).edges()
        edges.sort(key=lambda edge: (min(edge[:2]), max(edge[:2]), edge[0]))
        return tuple(Order(accesses[a].name, accesses[b].name, steps) for a, b, steps in edges)

    def _with_conflicts(self, accesses: list[Node]) -> list[OrderedAccess]:
        """A store conflicts with each access that may go to its object, a load with each store."""
        to_arrays: dict[tuple[str, ...], int] = defaultdict(int)
        for at, node in enumerate(accesses):
            to_arrays[node.arrays] |= 1 << at
        in_group: dict[object, int] = defaultdict(int)
        groups = {arrays: _groups(self._dfg, arrays) for arrays in to_arrays}
        for arrays, positions in to_arrays.items():
            for group in groups[arrays] or [None]:
                in_group[group] |= positions
        stores = sum(1 << at for at, n in enumerate(accesses) if effect(n.opcode) == "writes")
        apart = self._interleaved(accesses)
        found = []
        for at, node in enumerate(accesses):
            # An access to no known array may go to any.
            shared = [*groups[node.arrays], None] if groups[node.arrays] else list(in_group)
            conflicts = reduce(or_, (in_group[group] for group in shared)) & ~apart[at]
            is_store = effect(node.opcode) == "writes"
            if is_store:
                conflicts &= ~(1 << at)
            else:
                conflicts &= stores
            location = self._kind(node) if conflicts else None
            found.append(OrderedAccess(is_store, location, conflicts))
        return found

    def _interleaved(self, accesses: list[Node]) -> list[int]:
        """For each access, those that move in step with it and fall into the gaps that it leaves.

        This is the GCD test for all of `a[8 * i]` to `a[8 * i + 7]` at once.
        """
        in_step: dict[Polynomial, int] = defaultdict(int)
        touching: dict[tuple[Polynomial, int], int] = defaultdict(int)
        footprints = {}
        for at, node in enumerate(accesses):
            address = self._affine.form(node.operands[0])
            steps = self._affine.steps(address)
            if steps is None or any(step.constant is None for step in steps):
                continue
            period = gcd(*(step.offset for step in steps))
            base = address - address.offset
            offsets = range(address.offset, address.offset + size(node.opcode.on))
            touched = [offset % period if period else offset for offset in offsets]
            footprints[at] = base, touched
            in_step[base] |= 1 << at
            for byte in touched:
                touching[base, byte] |= 1 << at
        apart = [0] * len(accesses)
        for at, (base, touched) in footprints.items():
            apart[at] = in_step[base] & ~reduce(or_, (touching[base, byte] for byte in touched))
        return apart

    def distance(self, a: Node, b: Node) -> int | None:
        """No less than this many iterations after `a` may `b` touch its bytes. None is never."""
        return self._in_one_object(a, b) if may_share(self._dfg, a, b) else None

    def _in_one_object(self, a: Node, b: Node) -> int | None:
        # Within one iteration, `b` can follow `a` only if it stands after it.
        least = 0 if self._position[a.name] < self._position[b.name] else 1
        kind_a, offset_a = self._kind(a)
        kind_b, offset_b = self._kind(b)
        key = kind_a, kind_b, offset_b - offset_a, least
        if key not in self._known:
            self._known[key] = self._distance(a, b, least)
        return self._known[key]

    def _kind(self, node: Node) -> tuple[int, int]:
        """Accesses of a kind differ only in a constant offset, as unrolling makes them."""
        if node.name not in self._kind_of:
            address = self._affine.form(node.operands[0])
            active = active_iterations(self._dfg, node), row_window(self._dfg, node)
            # The control flow of an irregular nest has an answer of its own for each access.
            own = node.name if self._dfg.control else None
            traits = address - address.offset, size(node.opcode.on), active, own
            kind = self._kinds.setdefault(traits, len(self._kinds))
            self._kind_of[node.name] = kind, address.offset
        return self._kind_of[node.name]

    def _distance(self, a: Node, b: Node, least: int) -> int | None:
        last = active_iterations(self._dfg, b).last
        if last is not None and last < active_iterations(self._dfg, a).first + least:
            return None
        if least and self._promise and self._is_left_open(a, b):
            self.used_promise = True
            return self._promise.safelen
        found = self._by_addresses(a, b, least)
        if found is not None and self._dfg.control:
            by_control = self._dfg.control.distance(a.name, b.name, least)
            return None if by_control is None else max(found, by_control)
        return found and max(found, self._over_idle_start(a, b) if least else 0)

    def _access(self, node: Node) -> AffineAccess:
        return AffineAccess(self._affine.form(node.operands[0]), size(node.opcode.on))

    def _is_left_open(self, a: Node, b: Node) -> bool:
        """Whether they may meet sooner than promised, at a distance that is not proved.

        A store to a fixed address keeps its orders, since `omp simd` may reduce into it.
        """
        first, second = map(self._access, (a, b))
        stores = (each for each, n in ((first, a), (second, b)) if effect(n.opcode) == "writes")
        if any(store.address.is_invariant for store in stores):
            return False
        if not (first.address.is_affine and second.address.is_affine):
            return True
        found = AccessPair(self._affine, first, second, checks=False).nearest(1)
        safelen = self._promise and self._promise.safelen
        if found is None or (safelen and found >= safelen):
            return False
        forms = first.address - first.address.start, second.address - first.address
        return not all(isinstance(atom, Index) for form in forms for atom in form.atoms())

    def _over_idle_start(self, a: Node, b: Node) -> int:
        """The least distance, if `b` follows `a` only in a later row, whose start it sits out."""
        before, after = (row_window(self._dfg, node) for node in (a, b))
        is_done = after.last is not None and after.last <= before.first
        return after.first + 1 if is_done or before.at_end else 1

    def _by_addresses(self, a: Node, b: Node, least: int) -> int | None:
        first, second = map(self._access, (a, b))
        if not (first.address.is_affine and second.address.is_affine):
            gap = (second.address - first.address).constant
            return least if gap is None or -second.size < gap < first.size else 1
        if least and self._are_rows_apart(a, b, first, second):
            outer = IterationSpace(self._affine.counts[:-1])
            rows = self._nearest(AccessPair(outer, first, second, self._checks), 1, a, b)
            if not rows:
                return rows
            # From the end of one row, over those between, to the start of the other.
            row_length = self._affine.counts[-1].constant or 1
            return (rows - 1) * row_length + 1
        key = *_from_first_start(first, second), least
        if key not in self._by_gap:
            pair = AccessPair(self._affine, key[0], key[1], self._checks)
            self._by_gap[key] = self._nearest(pair, least, a, b)
        return self._by_gap[key]

    def _nearest(self, pair: AccessPair, least: int, a: Node, b: Node) -> int | None:
        found = pair.nearest(least)
        for test in pair.needs:
            self._assume(test, f"the index at {a.place or a.name} does not overflow")
        if found is None or found not in self._speculated:
            return found
        test = pair.stay_apart()
        if test == FALSE:
            return found
        arrays = " and ".join(f"'{name}'" for name in sorted({*a.arrays, *b.arrays}))
        self._assume(test, f"no two iterations touch one element of {arrays or 'memory'}")
        return 0 if found == 0 else None

    def _are_rows_apart(self, a: Node, b: Node, first: AffineAccess, second: AffineAccess) -> bool:
        """Whether only outer levels move them, and `b` can follow `a` only in a later row.

        A row is one run of a nest's innermost level. So it is with a sum that is loaded before
        that level and stored after it.
        """
        inner = Index(self._affine.levels - 1)
        if inner.level == 0 or any(inner in each.address.atoms() for each in (first, second)):
            return False
        return row_window(self._dfg, a).at_end or row_window(self._dfg, b).at_start

    def _assume(self, holds: Scalar, text: str) -> None:
        if holds != TRUE:
            self.assumptions.setdefault(holds, Assumption(holds, text))
