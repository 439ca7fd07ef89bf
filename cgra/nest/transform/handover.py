"""Hands a loop's variables to the next iteration before its inner loops run.

    for (i) { s = bias ? *bias++ : 0; for (j) s += ...; y[i] = s; }

The next `bias` is known at the top of the body, but the tree sets it at the bottom. Set at the top,
it lets the next iteration start before this one has ended. This one goes on with a copy of its own.
"""

from cgra.llvmir.instruction import Value
from cgra.nest.liveness import needed_by, slice_of, without_dead_code
from cgra.nest.transform.step import Surroundings
from cgra.nest.tree import (
    Body,
    CountedLoop,
    Statement,
    accesses_in,
    assigned_in,
    copy_of,
    loops_in,
    read_in,
    renamed,
)


def with_early_handover(loop: CountedLoop, surroundings: Surroundings) -> Body:
    """The loop's body. It stays as it is if the next values come from a loop or from memory."""
    inner = [at for at, item in enumerate(loop.body) if isinstance(item, CountedLoop)]
    if not inner:
        return loop.body
    early = sorted(loop.carried & read_in(loop.body[: inner[-1] + 1]))
    update = slice_of(loop.body[inner[0] :], early)
    if not early or accesses_in(update) or loops_in(update):
        return loop.body

    def copy(target: str, source: str) -> Statement:
        return copy_of(target, Value(surroundings.nest.variables[source], source))

    own = {name: surroundings.new_variable(name) for name in early}
    body = renamed(loop.body, own, {})
    update = renamed(update, own, {})
    # The rest of the body still needs the old values of what the update assigns.
    ahead = {name: surroundings.new_variable(name) for name in sorted(assigned_in(update))}
    handover = (
        *(copy(ahead[name], name) for name in sorted(needed_by(update) & ahead.keys())),
        *renamed(update, ahead, {}),
        *(copy(name, ahead.get(own[name], own[name])) for name in early),
    )
    taken = (copy(own[name], name) for name in early)
    return without_dead_code(
        (*taken, *body[: inner[0]], *handover, *body[inner[0] :]), loop.carried
    )
