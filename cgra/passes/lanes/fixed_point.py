"""Finds the fixed-point idioms that are one packed op: saturation, and scaled products."""

from typing import NamedTuple

from cgra.dfg.graph import Operand
from cgra.dfg.ops.intervals import limits, whole
from cgra.passes.lanes.fields import BitRange, ScalarFacts, constant


class ScaledProduct(NamedTuple):
    """A product `a * b >> shift`. If it `rounds`, half of the last kept bit is added first.

    It `is_exact` if the scalar ops give that very number, and not just its low bits.
    """

    a: Operand
    b: Operand
    shift: int
    rounds: bool
    is_exact: bool


def saturated(facts: ScalarFacts, use: Operand, lane: int, signed: bool) -> Operand | None:
    """The value that `use` clamps to the range of a lane, if it does just that.

    The compiler has dropped a bound that the value cannot pass, so either may be missing.
    """
    low, high = limits(lane, signed)
    inner = use
    while node := facts.made_by(inner, "smin", "smax", "umin"):
        value, bound = node.operands
        is_signed_order = node.opcode.name != "umin" or facts.range(value)[0] >= 0
        wanted = low if node.opcode.name == "smax" else high
        if constant(bound) != wanted or not is_signed_order:
            break
        inner = value
    return inner if inner != use and facts.fits([use], lane, signed) else None


def scaled_product(facts: ScalarFacts, part: BitRange, lane: int) -> ScaledProduct | None:
    """The product whose shifted bits these are."""
    value, shift = part
    is_logical = False
    if not shift and (node := facts.made_by(value, "ashr", "lshr")):
        value = node.operands[0]
        shift = constant(node.operands[1]) or 0
        is_logical = node.opcode.name == "lshr"
    if not 0 < shift < min(2 * lane, facts.bits(value)):
        return None
    shifted = facts.range(value)
    rounding = facts.made_by(value, "add")
    rounds = rounding is not None and constant(rounding.operands[1]) == 1 << shift - 1
    if rounding and rounds:
        value = rounding.operands[0]
    if (product := facts.made_by(value, "mul")) is None:
        return None
    may_wrap = whole(product.opcode.type) in (shifted, facts.range(value))
    is_exact = not may_wrap and not (is_logical and shifted[0] < 0)
    if not is_exact and shift + lane > facts.bits(value):
        return None
    a, b = product.operands
    return ScaledProduct(a, b, shift, rounds, is_exact)
