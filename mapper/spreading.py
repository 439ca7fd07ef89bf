"""Moves a mapping's accesses apart, so that those of one cycle need different banks.

Two accesses of one context work on different iterations if they are in different stages. So with
four banks, `a[i]` and `a[i + 4]` always meet if they issue together, and never if one issues a
stage later. Accesses with different steps meet now and then, unless they are in different contexts.
A table has that chance for each pair and each difference of stages.

The search is annealing over legal mappings. A copy of the placer moves accesses that meet
others, with the table as a further price, and negotiation settles what that upsets. The search
goes on from the copy if that is legal again, and its launches take hardly longer.

It takes every buffer to start in bank 0, which is where a run's choice of offsets starts from. A
new schedule must beat the first one with its best offsets.
"""

from collections.abc import Container, Iterator
from math import gcd
from random import Random

import numpy as np
from numpy.typing import NDArray

from cgra.errors import InputError
from cgra.mapper.answer import LaunchAccesses
from cgra.mapper.effort import STEPS_PER_SECOND, Effort
from cgra.mapper.place.placer import GraphAtIi, Meetings, Placer
from cgra.mapper.place.tables import integers

Numbers = NDArray[np.int64]

# As in native/banks.c.
_CERTAIN = 256
# In bytes: a word of the widest datapath.
_WIDEST_ACCESS = 8
# The table tells apart so many differences of stages.
_LONGEST_PERIOD = 32
# Rules of thumb. Each try draws the price of a certain meeting, on the scale of `Weights`, and how
# many accesses it moves. It may take this share of a quick try.
_PRICES = (300, 600, 1200)
_MOVES = (1, 2, 4, 8)
_SHARE_OF_QUICK = 0.2
# The schedule may grow by so many stages at either end.
_MORE_STAGES = 3
# Meetings count for a little even where they add no stall, which leads across a plateau.
_STALLS_PER_MEETING = 0.25
# In stalls for each iteration: how much worse a copy may be, on average, and still be gone on from.
_TEMPERATURE = 0.2
# The search ends when no more than this share of a launch's cycles is left to gain.
_LEAST_GAIN = 0.01
# Nominal seconds for the Python side of a try, a rating, and an entry of the table at a point.
_COST_PER_TRY = 1.5e-4
_COST_PER_RATING = 5e-5
_COST_PER_ENTRY = 1e-8


class Spreader:
    """The search for fewer bank stalls at one II. `quick` is the allowance of a quick try."""

    def __init__(
        self, at_ii: GraphAtIi, accesses: LaunchAccesses, effort: Effort, seed: int, quick: float
    ) -> None:
        problem = at_ii.graph.problem
        _check(accesses, problem.number)
        memory = problem.fabric.memory
        self._ii = at_ii.ii
        self._trips = accesses.trips
        self._effort = effort
        self._random = Random(seed)
        self._steps_per_try = int(quick * _SHARE_OF_QUICK * STEPS_PER_SECOND)
        self._banks = memory.banks or 1
        self._bank_bytes = memory.bank_bytes
        self._op_count = len(problem.ops)
        self._ops = [problem.number[each.op] for each in accesses.patterns]
        # Each has a row for each access. The first two have a column for each point.
        self._addresses = np.array([each.addresses for each in accesses.patterns])
        self._steps = np.array([each.steps for each in accesses.patterns])
        self._buffers = np.array([[each.buffer] for each in accesses.patterns])
        self._bytes = np.array([[each.bytes] for each in accesses.patterns])

    def better_ones(self, best: Placer, work: float) -> Iterator[Placer]:
        """Each mapping with shorter launches as soon as it is found, until `work` is spent."""
        end = self._effort.spent + work
        least = self._least_stalls() + _LEAST_GAIN * (self._ii + best.length / self._trips)
        with_offsets = self._stalls_with_offsets(best, end)
        if with_offsets <= least:
            return
        fewest_cycles = with_offsets * self._trips + best.length
        stalls, score = self._rated(best)
        meetings = self._meetings()
        more = _MORE_STAGES * self._ii
        current = best.copy(0).confined(best.start - more, best.length + 2 * more)
        while stalls > least and self._effort.spent < end:
            moved = current.copy(self._random.getrandbits(64))
            moved.move_accesses(meetings, self._random.choice(_MOVES), self._random.choice(_PRICES))
            is_legal = moved.run_until(self._steps_per_try)
            self._effort.charge(moved.status.steps / STEPS_PER_SECOND + _COST_PER_TRY)
            if not is_legal:
                continue
            new_stalls, new_score = self._rated(moved)
            if new_score <= score + _TEMPERATURE * self._random.expovariate(1):
                current, stalls, score = moved, new_stalls, new_score
            if (cycles := new_stalls * self._trips + moved.length) < fewest_cycles:
                fewest_cycles = cycles
                yield moved

    def _stalls_with_offsets(self, placer: Placer, end: float) -> float:
        """If each buffer in turn moves to its best bank, as in a run. That costs no cycle."""
        offsets = np.zeros_like(self._buffers)
        rating = self._rated(placer)
        for buffer in np.unique(self._buffers)[1:]:
            start = offsets
            for bank in range(1, self._banks):
                if not rating[0] or self._effort.spent >= end:
                    return rating[0]
                self._effort.charge(_COST_PER_RATING)
                moved = start + (self._buffers == buffer) * bank
                if (new_rating := self._rated(placer, moved)) < rating:
                    offsets = moved
                    rating = new_rating
        return rating[0]

    def _words(self, iterations: Numbers | int) -> tuple[Numbers, Numbers]:
        """So many iterations after each point: each access's first bank, and its words."""
        words, offsets = np.divmod(self._addresses + self._steps * iterations, self._bank_bytes)
        return words % self._banks, (offsets + self._bytes - 1) // self._bank_bytes + 1

    def _least_stalls(self) -> float:
        """In an iteration, if the words were dealt out evenly."""
        cycles = -(-self._words(0)[1].sum(axis=0) // self._banks)
        return float(np.maximum(cycles - self._ii, 0).mean())

    def _rated(self, placer: Placer, offsets: Numbers | int = 0) -> tuple[float, float]:
        """Its stalls in an iteration, and the score by which the search goes on from it."""
        stages, contexts = np.divmod(np.array(placer.places()[1])[self._ops, None], self._ii)
        first, words = self._words(-stages)
        points = first.shape[1]
        cycles = contexts * points + np.arange(points)
        queues = np.zeros(self._ii * points * self._banks, np.int64)
        for word in range(words.max()):
            slots = cycles * self._banks + (first + offsets + word) % self._banks
            queues += np.bincount(slots[words > word], minlength=queues.size)
        waiting = np.maximum(queues.reshape(-1, self._banks) - 1, 0)
        stalls = float(waiting.max(axis=1).sum()) / points
        meetings = float(waiting.sum()) / points
        return stalls, stalls + _STALLS_PER_MEETING * meetings + placer.length / self._trips

    def _meetings(self) -> Meetings:
        row = self._banks * self._bank_bytes
        period = min(row // gcd(row, *self._steps.ravel().tolist()), _LONGEST_PERIOD)
        first, words = self._words(0)
        chances = np.empty((len(self._ops), len(self._ops), period), np.int64)
        # The access that issues some stages earlier is so many iterations ahead.
        for ahead in range(-(period // 2), period - period // 2):
            other_first, other_words = self._words(ahead)
            apart = (other_first - first[:, None]) % self._banks
            meet = (apart < words[:, None]) | (self._banks - apart < other_words)
            chances[:, :, ahead] = meet.mean(axis=2) * _CERTAIN
        self._effort.charge(chances.size * first.shape[1] * _COST_PER_ENTRY)
        access_of = dict(zip(self._ops, range(len(self._ops)), strict=True))
        return Meetings(
            ops=integers(self._ops),
            access_of=integers([access_of.get(op, -1) for op in range(self._op_count)]),
            chances=integers(chances.ravel().tolist()),
            period=period,
        )


def _check(accesses: LaunchAccesses, ops: Container[str]) -> None:
    """They may come from a log that was edited."""
    points = {len(each) for p in accesses.patterns for each in (p.addresses, p.steps)}
    is_sound = accesses.trips > 0 and len(points) == 1 and 0 not in points
    for each in accesses.patterns:
        is_sound &= each.op in ops and 0 < each.bytes <= _WIDEST_ACCESS
        is_sound &= all(0 <= n < 1 << 32 for n in (each.buffer, *each.addresses, *each.steps))
    if not is_sound:
        raise InputError("the option `accesses` does not fit the graph", "remove it, or run again")
