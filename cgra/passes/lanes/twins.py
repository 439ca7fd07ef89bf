"""Which op may stand for a scalar one in a lane that is narrower than its type."""

from cgra.dfg.graph import Node
from cgra.passes.lanes.fields import ScalarFacts, column

_LOW_BITS = ("add", "sub", "mul")
_SHIFTS = ("shl", "lshr", "ashr")
_EXTREMES = ("smin", "smax", "umin", "umax")
_SATURATING = ("sadd_sat", "uadd_sat", "ssub_sat", "usub_sat")


def packed_twin(facts: ScalarFacts, nodes: list[Node], lane: int) -> str | None:
    """The op that gives the nodes' low bits from their operands' low bits."""
    name = nodes[0].opcode.name
    if name in _LOW_BITS:
        return name
    if name not in (*_SHIFTS, *_EXTREMES, *_SATURATING, "abs"):
        return None
    values = column(nodes, 0)
    width = facts.bits(values[0])
    if width == lane:
        return name
    if name == "abs":
        return name if facts.fits(values, lane, signed=True) else None
    if name in _EXTREMES:
        sign = facts.sign(values + column(nodes, 1), lane)
        return {"u": f"u{name[1:]}", "s": name}.get(sign)
    counts = [facts.range(count) for count in column(nodes, 1)]
    most = max(high for _, high in counts)
    if name in _SATURATING or min(counts)[0] < 0 or most >= min(width, 32):
        return None
    if name == "shl":
        return name
    sign = facts.sign(values, lane)
    # The zeros that come in from the top of a wider value may never reach the lane.
    keeps_sign = name == "ashr" or most + lane <= width
    return {"u": "lshr", "s": "ashr" if keeps_sign else None}.get(sign)
