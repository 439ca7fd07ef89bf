"""The search of -O2 and -O3: a few rounds, each of which builds and runs the whole kernel.

The first round is -O1. Its run is the profile that tells which parts matter, and the figure to
beat. Each later round gives every part that matters its most promising schedule so far untried, so
one compile tests a schedule for each nest. Parts hardly affect one another, so the last round puts
the best of each together.

Estimates decide only what is tried. The result is the round that was cheapest when it ran, and
-O1 is one of them. So a wrong prediction can waste time, but cannot make the kernel slower.

If counts and checks then still take much of the time, the search starts again on the kernel with
its sizes as constants.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

from cgra.errors import UnsupportedError
from cgra.flow.formats.serial import digest, to_plain
from cgra.flow.mapping import JobBuilder
from cgra.flow.result import JobResult
from cgra.flow.search.parts import Part, PartsByLine, may_be_scheduled
from cgra.flow.search.round import Choices, PartChoice, Round, builder_for, measured
from cgra.flow.search.sizes import constant_sizes
from cgra.flow.search.summary import summary_of
from cgra.flow.store.cache import code_digest
from cgra.frontend.kernel import Kernel
from cgra.mapper.answer import WORK_PER_SECOND, MapOptions
from cgra.nest.transform.unroll_and_jam import UnrollAndJam
from cgra.passes.pipeline import schedule_in
from cgra.tune.nests.proposals import Proposal
from cgra.tune.plan import SearchKind

# Builds the builder's job, runs it and compares it with the CPU.
Runner = Callable[[JobBuilder], JobResult]

# These numbers trade compile time for cycles. `benchmarks/suites.py` measures a change to one.

# The cheapest parts are left as written, for as long as they add up to less than this share.
_NEGLIGIBLE = 0.015
# Even a short search takes about half a second for each part.
_MOST_PARTS_AT_O2 = 80
# -O2 tries a further schedule for a part if that promises this share of the whole kernel.
_WORTH_A_ROUND = 0.1
# A run takes about so many times its estimate, which knows nothing of bad luck.
_USUAL_ERROR = 1.25
_ALIKE = 1.08
# A last round only to join the parts' best has to promise this share, while work is left.
_WORTH_JOINING = 0.02
# Constant sizes are tried if control takes this share of the cycles. They spare a third of it.
_CONTROL_WORTH_SPECIALISING = 0.3
# They are kept only for so much less cost, since other sizes lose all that the search has gained.
_COST_IF_SPECIALISED = 0.95
# The counted work after which -O2 starts no further trial, in the mapper's nominal seconds.
_WORK_AT_O2 = 6.5
# No round of -O2 starts that would take the whole search past this, even if it promises much.
# A kernel of very many loops gets so much for each, and one round's tuning this share of it.
_MOST_WORK_AT_O2 = 18.0
_MOST_WORK_PER_LOOP = 0.4
# In a network every shape of layer matters, and one that is not packed is ten times slower.
_MOST_WORK_PER_SHAPE = 3.0
_SHARE_FOR_TUNING = 2 / 3
# The work of a round besides tuning: to compile it and each op, and to run each cycle.
_WORK_PER_ROUND = 1.5
_WORK_PER_OP = 0.005
_WORK_PER_CYCLE = 4e-8


def best_run(builder: JobBuilder, run: Runner) -> JobResult:
    """A mismatch is returned as it is, so that falling back on another round never hides one."""
    first = run(builder)
    if first.status == "mismatch" or not any(loop.is_needed for loop in first.loops):
        return first
    if first.cost is None:
        return replace(first, search=("none, as it needs the host's cycles",))
    cache = builder.options.cache
    key = _key(builder, first) if cache.folder else ""
    if (known := cache.get(tuple[str, ...], key)) is not None:
        return _KernelSearch(builder, run, first, known).searched(key).result()
    best = _KernelSearch(builder, run, first).searched(key)
    try:
        if steps := best.specialising_steps():
            special = _KernelSearch(builder, run, first, steps, best.work).searched(key)
            if special.mismatch or special.cost < _COST_IF_SPECIALISED * best.cost:
                best = special
            best.cut_short |= special.cut_short
    except KeyboardInterrupt:
        best.cut_short = True
    if not best.cut_short and not best.mismatch:
        cache.put(key, tuple(best.parts.specialising))
    return best.result()


class _KernelSearch:
    """The rounds that start with the same `specialising` steps, after so much `work`."""

    def __init__(
        self,
        builder: JobBuilder,
        run: Runner,
        first: JobResult,
        specialising: Sequence[str] = (),
        work: float = 0.0,
    ) -> None:
        assert isinstance(builder.compiled, Kernel), "it has run"
        self._builder = builder
        self._run = run
        self._config = builder.job.config
        builder.options.say("reading the nests")
        self.parts = PartsByLine(
            builder.job, builder.compiled, builder.fabric, True, specialising, first.loops
        )
        self._first = measured({}, self.parts, builder, first)
        self._rounds = [self._first]
        self._hot = _worth_a_search(self._first, self.parts)
        if self._config.optimisation_level < 3:
            del self._hot[_MOST_PARTS_AT_O2:]
        self._tried: set[tuple[Part, PartChoice]] = set()
        self.work = work
        self._work_of_last_round = 0.0
        self._most_work = _most_work(first)
        self.cut_short = False

    @property
    def cost(self) -> float:
        return self._best_round.cost

    def searched(self, key: str) -> "_KernelSearch":
        """`key` stands for the kernel, its data and the model in the cache."""
        try:
            self._search_or_recall(digest(["choices", key, list(self.parts.specialising)]))
        except KeyboardInterrupt:
            self.cut_short = True
        return self

    def specialising_steps(self) -> list[str]:
        """Those that are worth a further search."""
        job = self._builder.job
        kernel = self._builder.compiled
        assert isinstance(kernel, Kernel), "it has run"
        if self.mismatch or self.cut_short or not self._can_afford_a_round:
            return []
        if _share_of_control(self._best_round.result) < _CONTROL_WORTH_SPECIALISING:
            return []
        if not may_be_scheduled(job, kernel):
            return []
        return constant_sizes(job, kernel, lambda place: self.parts.of(place) in self._hot)

    def result(self) -> JobResult:
        if self.mismatch:
            return self.mismatch
        best = self._best_round
        notes = list(summary_of(best, self._first, self.parts))
        if self.cut_short:
            notes.append("the clock or Ctrl-C ended it, so another run may choose otherwise")
        o1_total_cycles = self._first.result.total_cycles
        result = replace(best.result, search=tuple(notes), o1_total_cycles=o1_total_cycles)
        if log := self._builder.options.log:
            log.chosen(result)
        return result

    def _search_or_recall(self, key: str) -> None:
        """A choice from the cache is run and compared with -O1 like any other."""
        cache = self._builder.options.cache
        known = cache.get(dict[str, tuple[tuple[str, ...], SearchKind | None]], key)
        if known is not None:
            self._try({part: PartChoice(*known.get(part.name, ())) for part in self._hot})
            return
        self._search()
        if not self.cut_short and not self.mismatch:
            choices = self._best_round.choices
            cache.put(key, {part.name: tuple(choice) for part, choice in choices.items()})

    def _search(self) -> None:
        self._builder.options.say("estimating schedules")
        self._try({part: PartChoice(part.proposals[0].steps, "short") for part in self._hot})
        # Where a schedule has failed outright, the loops as written may still gain by passes.
        failed = [part for part in self._hot if self._is_worth(part, part.proposals[-1])]
        if failed and self._may_join:
            best = {part: self._best_choice(part) for part in self._hot}
            self._try(best | dict.fromkeys(failed, PartChoice((), "short")))
        self._try_further(_WORTH_A_ROUND, _WORK_AT_O2)
        self._join(_WORTH_JOINING if self.work < _WORK_AT_O2 else _WORTH_A_ROUND)
        if self._config.optimisation_level < 3:
            return
        limit = self._config.mapper.time_limit * WORK_PER_SECOND * len(self._hot)
        self._try_further(-inf, self.work + limit)
        self._try({part: self._best_choice(part)._replace(search="full") for part in self._hot})
        self._join(least_gain=0)

    def _try_further(self, least_gain: float, most_work: float) -> None:
        while self.work < most_work and self._can_afford_a_round and not self.mismatch:
            untried = {part: self._next_choice(part, least_gain) for part in self._hot}
            if not any(untried.values()):
                return
            self._try({part: untried[part] or self._best_choice(part) for part in self._hot})

    def _next_choice(self, part: Part, least_gain: float) -> PartChoice | None:
        worth = (each for each in part.proposals if self._is_worth(part, each, least_gain))
        return next((PartChoice(each.steps, "short") for each in worth), None)

    def _is_worth(self, part: Part, proposal: Proposal, least_gain: float = _WORTH_A_ROUND) -> bool:
        """Whether it is untried, and promises this share of the whole kernel's cycles."""
        if (part, PartChoice(proposal.steps, "short")) in self._tried:
            return False
        gain = self._best_round_for(part).of(part).cycles - self._expected_cycles(part, proposal)
        return gain > least_gain * (self._best_round.result.total_cycles or 1)

    def _expected_cycles(self, part: Part, proposal: Proposal) -> float:
        """Schedules that jam alike and have about the same estimate go wrong alike."""
        alike = {
            each.steps
            for each in part.proposals
            if each.steps and proposal.steps and proposal.cycles < _ALIKE * each.cycles
            if _jam_factors(each) == _jam_factors(proposal)
        }
        rounds = (
            each for each in self._rounds if each.choices.get(part, PartChoice()).steps in alike
        )
        usual = _USUAL_ERROR * proposal.cycles
        return max(usual, min((each.of(part).cycles for each in rounds), default=0))

    def _join(self, least_gain: float) -> None:
        if self._gain_by_joining > least_gain and self._may_join:
            self._try({part: self._best_choice(part) for part in self._hot})

    @property
    def _may_join(self) -> bool:
        """A large gain that has been measured is taken whatever the work. Its mappings are known.

        Otherwise one part that fails in a long round would cost all others what they gained in it.
        """
        return self._can_afford_a_round or self._gain_by_joining > _WORTH_A_ROUND

    @property
    def _gain_by_joining(self) -> float:
        """As a share of the best round's cost."""
        best = self._best_round
        # A launch has the cost of the loops that it absorbs, so those count even if they are cheap.
        rounds = {
            other: self._best_round_for(part) for part in self._hot for other in self._with(part)
        }
        # A part that is built alike in both differs only by what others leave in the scratchpad.
        gain = sum(
            best.of(part).cost - each.of(part).cost
            for part, each in rounds.items()
            if best.built(part, self.parts) != each.built(part, self.parts)
        )
        return gain / best.cost if best.cost else 0.0

    def _try(self, choices: Choices) -> None:
        self._tried.update(choices.items())
        choices = {part: choice for part, choice in choices.items() if choice != PartChoice()}
        if self.mismatch or any(each.choices == choices for each in self._rounds):
            return
        work = _WORK_PER_ROUND
        # The model may refuse what a schedule gives, as it may refuse any kernel.
        with suppress(UnsupportedError):
            for_tuning = self._most_work * _SHARE_FOR_TUNING
            builder = builder_for(choices, self.parts, self._builder, for_tuning)
            result = self._run(builder)
            ops = sum(loop.ops or 0 for loop in result.mapped_loops)
            work += builder.work + _WORK_PER_OP * ops
            work += _WORK_PER_CYCLE * (result.total_cycles or 0)
            self.cut_short |= any(loop.cut_short for loop in result.loops)
            self._rounds.append(measured(choices, self.parts, builder, result))
        self.work += work
        self._work_of_last_round = work

    @property
    def _can_afford_a_round(self) -> bool:
        return self.work + self._work_of_last_round <= self._most_work

    @property
    def mismatch(self) -> JobResult | None:
        last = self._rounds[-1].result
        return last if last.status == "mismatch" else None

    @property
    def _best_round(self) -> Round:
        """One that leaves the host more than -O1 does is out. A tie goes to the earlier one."""
        first = self._first
        costed = (each for each in self._rounds if each.result.cost)
        sound = (each for each in costed if each.on_host <= first.on_host)
        allowed = (each for each in sound if each.result.exit_code <= first.result.exit_code)
        return min(allowed, key=lambda each: each.cost)

    def _with(self, part: Part) -> set[Part]:
        """The part, and those that have shared a launch with it in any round."""
        return {part}.union(*(s for each in self._rounds for s in each.joined if part in s))

    def _best_round_for(self, part: Part) -> Round:
        together = self._with(part)
        costed = (each for each in self._rounds if each.result.cost)
        sound = (each for each in costed if not together & each.on_host - self._first.on_host)
        return min(sound, key=lambda each: sum(each.of(other).cost for other in together))

    def _best_choice(self, part: Part) -> PartChoice:
        return self._best_round_for(part).choices.get(part, PartChoice())


def _jam_factors(proposal: Proposal) -> list[int]:
    actions = (step.transformation for step in schedule_in(",".join(proposal.steps)))
    return sorted(action.factor for action in actions if isinstance(action, UnrollAndJam))


def _key(builder: JobBuilder, first: JobResult) -> str:
    """The figures of the first run stand for the data, which a program may read from files."""
    job = builder.job
    settings = job.config.model_dump(exclude={"args", "globals"})
    figures = [(loop.name, loop.total_cycles, loop.cpu_cycles) for loop in first.loops]
    code = [code_digest(f"cgra.{part}") for part in ("mapper", "models", "sim")]
    code.append(code_digest("cgra", "llvmlite", "ortools"))
    built = [builder.goal, repr(builder.compiled), to_plain(job.model)]
    return digest([settings, figures, built, code])


def _share_of_control(result: JobResult) -> float:
    """The host's cycles, and those of irregular nests, which constants may make counted ones."""
    assert result.cost is not None
    loops = result.mapped_loops
    irregular = (loop.cost for loop in loops if any(each.dfg.control for each in loop.stages))
    on_array = sum(cost.total_cycles - cost.host_cycles for cost in irregular if cost)
    return (result.cost.host_cycles + on_array) / max(result.cost.total_cycles, 1)


def _most_work(first: JobResult) -> float:
    """Of all rounds after -O1. Whoever raises the time limit has asked for more."""
    config = first.job.config
    if config.optimisation_level == 3:
        return inf
    shapes = {(each.shape, each.multiply_adds) for each in first.layers if each.multiply_adds}
    usual = max(
        _MOST_WORK_AT_O2, _MOST_WORK_PER_LOOP * len(first.loops), _MOST_WORK_PER_SHAPE * len(shapes)
    )
    return usual * max(config.mapper.time_limit / MapOptions.time_limit, 1)


def _worth_a_search(first: Round, parts: PartsByLine) -> list[Part]:
    """The costliest first. Only constant sizes may change a part that has no graph."""
    loops = first.result.loops
    may_change = (loop for loop in loops if loop.graph or loop.unprofitable or parts.specialising)
    found = dict.fromkeys(parts.of(loop.name) for loop in may_change)
    ranked = sorted(found, key=lambda part: -first.of(part).cost)
    spare = _NEGLIGIBLE * first.cost
    while ranked and first.of(ranked[-1]).cost <= spare:
        spare -= first.of(ranked.pop()).cost
    return ranked
