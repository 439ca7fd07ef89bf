"""Says of each of lowering's checks whether a loop passes it."""

from dataclasses import replace
from typing import NamedTuple

from cgra.dfg.graph import Dfg
from cgra.errors import UnsupportedError
from cgra.lower.lowering import STAGES, lower
from cgra.lower.prepare import prepare
from cgra.models.fabric import Fabric

_OF_STREAMS = ("affine access", "depth")


class Verdict(NamedTuple):
    """The outcome of one of lowering's checks.

    A violation's `reason` has the line, the cause and the fix.
    """

    check: str
    passed: bool
    reason: str = ""


def verdicts(dfg: Dfg, fabric: Fabric) -> tuple[Verdict, ...]:
    """All pass exactly when `lower` succeeds."""
    stages = {"ops": lower} if dfg.structural else STAGES
    dfg = prepare(dfg, fabric)
    found = []
    for check, stage in stages.items():
        if check in _OF_STREAMS and not fabric.stream_depth:
            continue
        if check == "custom ops" and not fabric.bodies:
            continue
        try:
            dfg = stage(dfg, fabric)
            found.append(Verdict(check, True))
        except UnsupportedError as error:
            found.append(Verdict(check, False, str(error)))
            # Later checks should not report this violation again.
            if check == "width":
                fabric = replace(fabric, width=64)
            elif check == "control flow":
                fabric = replace(fabric, conditionals=True)
    return tuple(found)
