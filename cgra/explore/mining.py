"""Chooses the compound ops that are worth offering to the search.

A pattern's worth is the issue slots that it would save, as a share of each kernel's cycles. Its
price is the gates that it adds to a PE. Whether it pays is left to the search and to real runs.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cgra.explore.design import DesignProposal, MeasuredDesign
from cgra.explore.editing import edited, model_data
from cgra.models.fabric import Timing
from cgra.models.pattern import Pattern, parse_pattern
from cgra.models.schema import Model

# Only so many of the most frequent patterns are priced.
_MOST_PRICED = 12


class MinedOp(NamedTuple):
    """A compound op that the workload's graphs suggest."""

    name: str
    pattern: str
    timing: Timing


def mine(designs: Sequence[MeasuredDesign], timings: Mapping[str, Timing]) -> list[MinedOp]:
    """The most worth for their gates come first. `timings` are those of the plain ops."""
    start = designs[0].model
    known = {parse_pattern(op.pattern) for op in start.custom_ops.values() if op and op.pattern}
    worth = _saved_slots(designs)
    frequent = sorted(worth, key=lambda text: (-worth[text], text))[:_MOST_PRICED]
    new = [text for text in frequent if parse_pattern(text) not in known]
    ranked = sorted(new, key=lambda text: -worth[text] / _gates(start, text))
    mined: dict[str, MinedOp] = {}
    for text in ranked:
        pattern = parse_pattern(text)
        name = "_".join(["fused", *(step.op for step in pattern.steps), *re.findall(r"\d+", text)])
        is_pipelined = all(timings.get(step.op, Timing()).pipelined for step in pattern.steps)
        if name not in start.custom_ops:
            timing = Timing(_latency(pattern, timings), is_pipelined)
            mined.setdefault(name, MinedOp(name, text, timing))
    return list(mined.values())


def _saved_slots(designs: Sequence[MeasuredDesign]) -> dict[str, float]:
    worth = defaultdict[str, float](float)
    for design in designs:
        for run, demand in design.demands.items():
            cycles = design.outcomes[run].figure("total_cycles") or math.inf
            for loop in demand.loops:
                for text, count in loop.patterns.items():
                    saved = loop.iterations * count * (len(parse_pattern(text).steps) - 1)
                    worth[text] += design.weights[run] * saved / cycles
    return worth


def _gates(start: Model, pattern: str) -> float:
    custom = model_data(start).get("custom_ops", {}) | {"priced": {"pattern": pattern}}
    model = edited(start, {"custom_ops": custom})
    if model is None:
        return math.inf
    before, after = (sum(DesignProposal(each, "").area(0).values()) for each in (start, model))
    return max(after - before, 1)


def _latency(part: Pattern | str | int, timings: Mapping[str, Timing]) -> int:
    """That of its longest chain of steps, so that no mined op asks for a slower clock."""
    if not isinstance(part, Pattern):
        return 0
    before = max(_latency(each, timings) for each in part.operands)
    return before + timings.get(part.op, Timing()).latency
