"""A compound op's hardware follows its pattern. Only the steps' types come from the kernel."""

from collections.abc import Iterator
from itertools import product

from cgra.dfg.ops.opcode import Body, Const, Opcode
from cgra.dfg.ops.table import OPS
from cgra.dfg.types import mask
from cgra.models.pattern import Pattern

# In a body, a value is a constant or the number of a parameter or step.
Value = int | Const
Pairs = list[tuple[Pattern | str, Value]]


def match(pattern: Pattern, body: Body) -> tuple[list[Opcode], list[Value]] | None:
    """The body's opcode for each of the pattern's steps, and its value for each variable."""
    first = len(body.parameters)
    for pairs in _ways(body, pattern, first + len(body.steps) - 1):
        if len(found := dict(pairs)) == len(set(pairs)):
            numbers = [found[step] for step in pattern.steps]
            codes = [body.steps[n - first].opcode for n in numbers if isinstance(n, int)]
            return codes, [found[name] for name in pattern.variables]
    return None


def _ways(body: Body, term: Pattern | str | int, value: Value) -> Iterator[Pairs]:
    first = len(body.parameters)
    if isinstance(term, int):
        if isinstance(value, Const) and value.bits == term & mask(value.type):
            yield []
    elif isinstance(term, str):
        if isinstance(value, Const) or value < first:
            yield [(term, value)]
    elif isinstance(value, int) and value >= first:
        step = body.steps[value - first]
        if step.opcode.name != term.op:
            return
        for operands in OPS[term.op].operand_orders(step.operands):
            ways = [_ways(body, *pair) for pair in zip(term.operands, operands, strict=True)]
            for parts in product(*ways):
                yield [(term, value), *(pair for part in parts for pair in part)]
