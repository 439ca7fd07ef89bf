"""The ops of a loop's body once the model's compound ops have taken some of them in.

This guesses what `fuse` will do to the graph. It goes by the ops' names alone, so it takes a
pattern's constants, and the order of its operands, to suit.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from cgra.models.pattern import Pattern
from cgra.tune.nests.operations import FREE, NestOp


def with_compounds(
    operations: Sequence[NestOp], patterns: Mapping[str, Pattern], varies: Mapping[str, set[str]]
) -> list[NestOp]:
    """`varies` has the indices that each value varies with."""
    matcher = _Matcher(operations, varies)
    longest_first = sorted(patterns.items(), key=lambda item: -len(item[1].steps))
    kept = []
    for operation in reversed(operations):
        if operation in matcher.taken:
            continue
        name = next((name for name, each in longest_first if matcher.take(each, operation)), None)
        kept.append(operation._replace(name=name) if name else operation)
    return kept[::-1]


class _Matcher:
    """Matches patterns as trees, and remembers the inner ops that they have `taken`."""

    def __init__(self, operations: Sequence[NestOp], varies: Mapping[str, set[str]]) -> None:
        self.taken: set[NestOp] = set()
        self._varies = varies
        self._by_result = {each.result: each for each in operations if each.result}
        self._uses = Counter(name for each in operations for name in each.inputs)

    def take(self, pattern: Pattern, root: NestOp) -> bool:
        inner = self._inner_ops(pattern, root)
        self.taken.update(inner or ())
        return inner is not None

    def _inner_ops(self, pattern: Pattern, root: NestOp) -> list[NestOp] | None:
        if root.name != pattern.op:
            return None
        found: list[NestOp] = []
        for part in (each for each in pattern.operands if isinstance(each, Pattern)):
            for operand in self._own_operands(root):
                if operand not in found and (below := self._inner_ops(part, operand)) is not None:
                    found += [operand, *below]
                    break
            else:
                return None
        return found

    def _own_operands(self, root: NestOp) -> list[NestOp]:
        """Those that have no other user, not even a jammed copy of the root."""
        found = []
        for name in root.inputs:
            operand = self._by_result.get(name)
            if operand is None or self._uses[name] > 1 or operand in self.taken:
                continue
            if operand.name in FREE:
                found += self._own_operands(operand)
            elif self._varies[name] == self._varies[root.result]:
                found.append(operand)
        return found
