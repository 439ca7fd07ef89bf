"""What a search did, in a line for each nest."""

import re
from collections.abc import Iterator, Sequence

from cgra.flow.search.parts import Part, PartsByLine
from cgra.flow.search.round import Round
from cgra.nest.transform.specialise import Specialise
from cgra.nest.transform.step import NestStep
from cgra.passes.pipeline import schedule_in
from cgra.passes.registry import BUILT_IN

_UNROLL = re.compile(r"(?<![\w-])unroll\(factor=(\d+)")
_STEP = re.compile(r"([\w-]+)(?:\((?:factor=(\d+))?.*?(?:at=(\d+))?\))?")
# These have words of their own, or run on every loop.
_NOT_TOLD = ("flatten", "unroll", "fold", "cse", "dce")
# A smaller change comes of the other nests, or of the mapper's luck.
_WORTH_TELLING = 0.02
_SIZES_TOLD = 6


def summary_of(best: Round, first: Round, parts: PartsByLine) -> Iterator[str]:
    unit = "pJ" if best.result.job.config.objective == "energy" else "cycles"
    if best is not first:
        yield from map(_specialised_in_words, schedule_in(",".join(parts.specialising)))
    for part, choice in best.choices.items():
        before = first.of(part).cost
        after = best.of(part).cost
        # A part that costs nothing has become code of another.
        if choice.steps or (after and abs(after - before) > _WORTH_TELLING * before):
            done = [*in_words(choice.steps), *_within_launches(part, best, parts)]
            words = ", ".join(done) or "another mapping"
            yield f"{part.name}: {words}: from {before:,.0f} to {after:,.0f} {unit}"
    if not best.choices:
        yield "nothing that was tried beats -O1"


def _specialised_in_words(step: NestStep) -> str:
    action = step.transformation
    assert isinstance(action, Specialise)
    sizes = [f"{name} = {value}" for name, value in action.values.items()]
    more = f" and {len(sizes) - _SIZES_TOLD} more" if len(sizes) > _SIZES_TOLD else ""
    told = ", ".join(sizes[:_SIZES_TOLD]) + more
    return f"line {action.at} is specialised for {told}; other sizes run as at -O1"


def in_words(steps: Sequence[str]) -> Iterator[str]:
    """As in `unroll-and-jam line 14 by 4`."""
    for step in steps:
        found = _STEP.fullmatch(step)
        assert found, "the search spells its steps as a pipeline does"
        name, factor, line = found.groups()
        yield " ".join(filter(None, [name, line and f"line {line}", factor and f"by {factor}"]))


def _within_launches(part: Part, best: Round, parts: PartsByLine) -> Iterator[str]:
    """How the part's busiest loop was built."""
    loops = (loop for loop in best.result.mapped_loops if parts.of(loop.name) is part)
    if busiest := max(loops, key=lambda loop: loop.iterations, default=None):
        if busiest.depth > 1:
            yield f"{busiest.depth} levels in one launch"
        if unrolled := _UNROLL.search(busiest.pipeline):
            yield f"unroll by {unrolled[1]}"
        names = dict.fromkeys(found[1] for found in _STEP.finditer(busiest.pipeline))
        yield from (name for name in names if name in BUILT_IN and name not in _NOT_TOLD)
