"""Finds the program with the fewest real cycles, among several graphs of one loop.

A candidate is a graph, with or without jammed outer loops. Each has a lower bound on its cycles at
every II, from its instructions, its accesses, its stalls and its launches. Small candidates come
first: they are quick to place, and their programs rule out every candidate whose bound is higher.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from math import ceil, inf, prod

from cgra.codegen.linking import link
from cgra.codegen.place.code import CodeLine
from cgra.codegen.place.level import LevelTasks
from cgra.codegen.place.placer import stall_cycles
from cgra.codegen.scheduling import DISPATCH_LINES, PlacedNest, Scheduler
from cgra.codegen.words.fitting import fit
from cgra.codegen.words.nesting import jammed_nests, word_nest
from cgra.codegen.words.word import WordNest
from cgra.dfg.formulas import apply
from cgra.dfg.graph import Dfg
from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import Scalar
from cgra.errors import UnsupportedError
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import ACCESSES
from cgra.models.sequenced.legality import check_program
from cgra.models.sequenced.program import SequencedProgram

# Stands for a trip count that the source does not give. A program thus suits any data.
_ASSUMED_TRIPS = 64
# The host's cycles to check a launch and to write its words. A guess, which only ranks programs.
_HOST_LAUNCH_CYCLES = 40
# The work after which the best program so far is taken: about two seconds.
WORK = 40_000_000
# No candidate starts an attempt once it has had this share of the work.
_CANDIDATE_SHARE = 0.4
# The share of its slots that a large kernel has been seen to fill. Moves and waits take the rest.
_LIKELY_USE = 0.55
_MORE_EFFORT = 3
# A candidate has to promise this share of the best program's cycles, or fewer.
_WORTH_TRYING = 0.97
# Of an outer level: an instruction before its loop and two after, as few programs have less.
_OUTER_CYCLES = 3


@dataclass(frozen=True, eq=False)
class GraphOffer:
    """A graph of a loop before lowering, and how often it is taken to be launched.

    Each launch has so many `trips` if the graph has no counts. `label` names it in decisions.
    """

    dfg: Dfg
    launches: int = 1
    trips: int = _ASSUMED_TRIPS
    label: str = "the graph"
    assume_fit: bool = True


@dataclass(frozen=True)
class GeneratedLoop:
    """The program for one of the offers, and the lowered graph whose manifest launches it.

    `jam` has the factor of each level. `decisions` say what else was tried.
    """

    offer: GraphOffer
    dfg: Dfg
    program: SequencedProgram
    jam: tuple[int, ...]
    decisions: tuple[str, ...]


@dataclass(frozen=True)
class _Candidate:
    offer: GraphOffer
    dfg: Dfg
    jam: tuple[int, ...]
    kernel: LevelTasks
    least_ii: int

    @property
    def nest(self) -> WordNest:
        return self.kernel.nest

    def runs(self, level: int) -> int:
        """The iterations of the loop at this level in all launches."""
        if level == self.nest.depth and not self.nest.counts:
            return self.offer.launches * self.offer.trips
        return self.offer.launches * assumed_trips(self.nest.counts[:level])

    def __str__(self) -> str:
        factors = " × ".join(map(str, self.jam[:-1]))
        return self.offer.label + (f", jammed {factors}" if prod(self.jam) > 1 else "")


def generate(
    offers: Sequence[GraphOffer], fabric: Fabric, seed: int = 0, jams: bool = True, work: int = WORK
) -> GeneratedLoop:
    """Raises UnsupportedError, for the first offer, if none gives a program."""
    return _Search(fabric, seed, work).best(offers, jams)


class _Search:
    def __init__(self, fabric: Fabric, seed: int, work: int) -> None:
        self._fabric = fabric
        self._scheduler = Scheduler(fabric, seed)
        self._work = work
        self._best: tuple[_Candidate, PlacedNest] | None = None
        self._cycles = inf
        self._found: dict[str, int] = {}

    def best(self, offers: Sequence[GraphOffer], jams: bool) -> GeneratedLoop:
        candidates: list[_Candidate] = []
        refusal = None
        for offer in offers:
            try:
                candidates += self._candidates(offer, jams)
            except UnsupportedError as error:
                refusal = refusal or error
        if not candidates:
            assert refusal is not None
            raise refusal
        plainest = candidates[0]
        for _, group in groupby(sorted(candidates, key=self._rank), key=self._is_large):
            before = self._best
            for candidate in group:
                self._climb(candidate, is_last_resort=candidate is plainest and self._best is None)
            if self._best is not before:
                self._improve()
        if self._best is None:
            raise self._too_long(plainest)
        return self._generated(*self._best)

    def _candidates(self, offer: GraphOffer, jams: bool) -> Iterator[_Candidate]:
        fabric = self._fabric
        graph = fit(offer.dfg, fabric, offer.assume_fit)
        plain = word_nest(graph, fabric)
        nests = [((1,) * plain.depth, plain), *(jammed_nests(graph, fabric) if jams else ())]
        for jam, nest in nests:
            kernel = LevelTasks(nest, nest.depth, fabric)
            least_ii = self._scheduler.least_ii(kernel)
            yield _Candidate(offer, graph.dfg, jam, kernel, least_ii)

    def _rank(self, candidate: _Candidate) -> tuple[int, int]:
        """Of those of about one size, the most promising comes first."""
        return (len(candidate.kernel.tasks) - 1).bit_length(), self._least_cycles(candidate)

    def _is_large(self, candidate: _Candidate) -> bool:
        return len(candidate.kernel.tasks) > 2 * len(self._fabric.units)

    def _least_cycles(self, candidate: _Candidate, ii: int = 0) -> int:
        nest = candidate.nest
        kernel = self._scheduler.least_cycles(candidate.kernel, ii or candidate.least_ii)
        outer = sum(
            candidate.runs(level) * (_OUTER_CYCLES + len(loop.effects))
            for level, loop in enumerate(nest.loops[:-1])
        )
        return kernel * candidate.runs(nest.depth) + outer + self._launch_cycles(candidate)

    def _launch_cycles(self, candidate: _Candidate) -> int:
        return candidate.offer.launches * (self._fabric.costs.launch + _HOST_LAUNCH_CYCLES)

    def _is_promising(self, candidate: _Candidate, ii: int) -> bool:
        fits = candidate.least_ii <= ii <= self._fabric.contexts - 2 * candidate.nest.depth
        return fits and self._least_cycles(candidate, ii) < _WORTH_TRYING * self._cycles

    def _climb(self, candidate: _Candidate, is_last_resort: bool) -> None:
        """Raises the II, by more after each few failures, until there is a program."""
        longest = self._fabric.contexts - 2 * candidate.nest.depth
        ii = first = max(candidate.least_ii, min(self._likely_ii(candidate), longest))
        end = min(self._scheduler.work + self._work * _CANDIDATE_SHARE, self._work)
        while self._is_promising(candidate, ii) and (is_last_resort or self._scheduler.work < end):
            if self._attempt(candidate, ii) or ii == longest:
                return
            ii = min(ii + 1 + (ii - first) // 3, longest)

    def _likely_ii(self, candidate: _Candidate) -> int:
        per_pe = len(candidate.kernel.tasks) / len(self._fabric.units)
        return ceil(per_pe / _LIKELY_USE) if self._is_large(candidate) else 1

    def _improve(self) -> None:
        """Tries the best candidate again with more effort: at lower IIs, and for fewer stalls."""
        assert self._best is not None
        candidate, placed = self._best
        ii = len(placed.kernel)
        while self._may_try(candidate, ii - 1) and self._attempt(candidate, ii - 1, _MORE_EFFORT):
            ii -= 1
        kernel = self._best[1].kernel
        least = self._scheduler.least_cycles(candidate.kernel, len(kernel))
        if sum(map(self._line_cycles, kernel)) > least and self._may_try(candidate, len(kernel)):
            self._attempt(candidate, len(kernel), _MORE_EFFORT)

    def _may_try(self, candidate: _Candidate, ii: int) -> bool:
        return self._scheduler.work < self._work and self._is_promising(candidate, ii)

    def _attempt(self, candidate: _Candidate, ii: int, effort: int = 1) -> bool:
        placed = self._scheduler.program(candidate.kernel, ii, effort)
        if placed is None:
            return False
        cycles = self._predicted(candidate, placed)
        self._found[str(candidate)] = min(cycles, self._found.get(str(candidate), cycles))
        if cycles < self._cycles:
            self._best = candidate, placed
            self._cycles = cycles
        return True

    def _predicted(self, candidate: _Candidate, placed: PlacedNest) -> int:
        """With one load of the program into the PEs."""
        depth = candidate.nest.depth
        runs = [candidate.runs(level) for level in range(depth + 1)]
        runs[depth] -= runs[depth - 1] * placed.peeled
        running = sum(runs[line.level] * self._line_cycles(line) for line in placed.lines)
        choosing = runs[0] * (DISPATCH_LINES + 1) if placed.short else 0
        loading = placed.length * self._fabric.costs.configure_per_context
        return running + choosing + loading + self._launch_cycles(candidate)

    def _line_cycles(self, line: CodeLine) -> int:
        fabric = self._fabric
        assert fabric.sequencer is not None
        ops = line.instructions
        ports = 1 if fabric.sequencer.shared_bus else fabric.cols
        used = [pe % ports for pe, each in ops.items() if each.op in ACCESSES]
        waits = max(map(used.count, used), default=0)
        return max(1 + waits, *(stall_cycles(each.op, fabric) for each in ops.values()))

    def _generated(self, candidate: _Candidate, placed: PlacedNest) -> GeneratedLoop:
        dfg = candidate.dfg
        if prod(candidate.jam) > 1 and dfg.source_trips is None:
            dfg = replace(dfg, source_trips=reduce(lambda a, b: apply("mul", a, b), dfg.counts))
        is_known = candidate.nest.counts and all(
            isinstance(n, Const) for n in candidate.nest.counts
        )
        assumed = " predicted" if is_known else f" if unknown trip counts are {_ASSUMED_TRIPS}"
        decisions = tuple(
            f"{'kept' if name == str(candidate) else 'tried'} {name}: {cycles:,} cycles{assumed}"
            for name, cycles in self._found.items()
        )
        program = link(placed, self._fabric)
        check_program(program, self._fabric, dfg.name)
        return GeneratedLoop(candidate.offer, dfg, program, candidate.jam, decisions)

    def _too_long(self, candidate: _Candidate) -> UnsupportedError:
        fabric = self._fabric
        least = candidate.least_ii + 2 * candidate.nest.depth
        what = "cannot fit" if least > fabric.contexts else "was not found to fit"
        return UnsupportedError(
            f"{candidate.dfg.name}: this loop of {len(candidate.kernel.tasks)} ops {what}, with "
            f"its set-up and exit, in the {fabric.contexts} instructions of model '{fabric.name}'",
            "split the loop into shorter ones",
        )


def assumed_trips(counts: Iterable[Scalar | None]) -> int:
    return prod(count.bits if isinstance(count, Const) else _ASSUMED_TRIPS for count in counts)
