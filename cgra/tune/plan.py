"""How one loop nest is to be built, as a value, and what a failed launch check changes about it.

A graph may rest on guesses that only a launch can check, such as that two arrays are separate. Each
kind of failure refutes one kind of guess, and the next plan gives up just that one. Every new plan
guesses less than the last, so the retries end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from cgra.dfg.graph import Dfg
from cgra.lower.pieces import can_run_in_pieces, mark_range
from cgra.lower.prepare import prepare
from cgra.models.fabric import Fabric, Pe
from cgra.passes.pipeline import PassSettings
from cgra.runtime.request import FailureKind, LaunchFailure

# A short search is -O2's, with effort in proportion to the loop's time. A full one is `auto`'s.
SearchKind = Literal["short", "full"]


@dataclass(frozen=True)
class Plan:
    """The choices and the knowledge from which one loop is built.

    A depth counts the levels of the nest that one graph covers, from the innermost loop outwards.
    """

    passes: PassSettings
    # Ops that must stand on a given PE, by name.
    pins: tuple[tuple[str, Pe], ...] = ()
    # Known aliases: pairs of arrays that are one object.
    shared: tuple[tuple[str, str], ...] = ()
    # No graph may be deeper than this. None sets no limit.
    max_depth: int | None = None
    # Up to this depth, lowering may assume what valid input can break. None is at any depth.
    max_speculative_depth: int | None = 0
    # A launch may check that a wide value fits a word. Otherwise the value is split into words.
    assume_fit: bool = True
    # No input enters the loop, so it gets no search, and its first mapping is kept.
    first_only: bool = False
    # How far what `passes` leaves to `auto` is searched.
    search: SearchKind = "full"
    # The search has proposed this loop, and can go on without it if its graph is slow to map.
    is_proposed: bool = False

    def speculates(self, depth: int) -> bool:
        return self.max_speculative_depth is None or depth <= self.max_speculative_depth


# The plan of each loop of a kernel, by the loop's name.
Plans = Mapping[str, Plan]


def next_plan(
    plan: Plan, failure: LaunchFailure, graphs: Sequence[Dfg], fabric: Fabric
) -> Plan | None:
    """The plan to try after a failure, or None if the loop has to stay on the host.

    `graphs` are the loop's source graphs at each depth, from 1 to that of the one that failed.
    """
    depth = len(graphs)
    new_aliases = [pair for pair in failure.shared if pair not in plan.shared]
    if new_aliases:
        return replace(plan, shared=(*plan.shared, *new_aliases))
    if failure.guess == "fit" and plan.assume_fit:
        # An outer level may be what makes a value large. If not, words serve at any depth.
        if depth > 1:
            return replace(plan, max_depth=depth - 1)
        return replace(plan, assume_fit=False, max_depth=None)
    if failure.kind is FailureKind.BROKEN_ASSUMPTION and plan.speculates(depth):
        return replace(plan, max_speculative_depth=depth - 1)
    is_too_small = failure.kind is FailureKind.SCRATCHPAD_TOO_SMALL
    if is_too_small and plan.speculates(depth) and _may_fit_in_pieces(graphs[-1], fabric):
        return replace(plan, max_speculative_depth=depth - 1)
    # The cause may lie in an outer level, which a shallower graph leaves to the host.
    depths = list(range(1, depth))
    if is_too_small:
        # A graph that follows stored pointers may reach any object, at any depth.
        depths = [each for each in depths if not graphs[each - 1].host_addresses]
    return replace(plan, max_depth=depths[-1]) if depths else None


def _may_fit_in_pieces(graph: Dfg, fabric: Fabric) -> bool:
    """A loop with an exit is first taken to fit without cuts, which would cost it further ops."""
    prepared = prepare(replace(graph, speculative=False), fabric)
    return prepared.exit is not None and can_run_in_pieces(mark_range(prepared, fabric))
