"""The pattern of a compound op, such as `add(mul(a, b), c)`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cgra.dfg.ops.table import OPS
from cgra.models.fabric import MAX_OPERANDS
from cgra.wording import suggestion

_LONGEST = 200


@dataclass(frozen=True)
class Pattern:
    """An operand is a pattern, a variable's name or an integer."""

    op: str
    operands: tuple[Pattern | str | int, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        """The compound op's operands, in the order of their first use."""
        return tuple(dict.fromkeys(self._uses()))

    @property
    def steps(self) -> tuple[Pattern, ...]:
        """Its different ops, each after its operands."""
        inner = [step for each in self.operands if isinstance(each, Pattern) for step in each.steps]
        return tuple(dict.fromkeys([*inner, self]))

    def _uses(self) -> Iterator[str]:
        for operand in self.operands:
            if isinstance(operand, Pattern):
                yield from operand._uses()
            elif isinstance(operand, str):
                yield operand


def parse_pattern(text: str) -> Pattern:
    """Raises ValueError with the cause."""
    if len(text) > _LONGEST:
        raise ValueError(f"a pattern has at most {_LONGEST} characters")
    tokens = re.findall(r"-?\d+|\w+|\S", text.lower())[::-1]
    pattern = _term(tokens)
    if tokens or not isinstance(pattern, Pattern):
        raise ValueError(f"'{text}' is not a pattern such as add(mul(a, b), c)")
    if not 1 <= len(pattern.variables) <= MAX_OPERANDS:
        raise ValueError(
            f"'{text}' has {len(pattern.variables)} variables, and an op takes 1 to {MAX_OPERANDS}"
        )
    return pattern


def _term(tokens: list[str]) -> Pattern | str | int:
    word = tokens.pop() if tokens else ""
    if re.fullmatch(r"-?\d+", word):
        return int(word)
    if not word.isidentifier():
        raise ValueError(f"a name is missing before '{word}', as in add(mul(a, b), c)")
    if tokens[-1:] != ["("]:
        return word
    pure = [
        name for name, op in OPS.items() if op.numpy and op.effect == "none" and not op.is_packed
    ]
    if word not in pure:
        raise ValueError(f"'{word}' cannot be part of a compound op; {suggestion(word, pure)}")
    operands: list[Pattern | str | int] = []
    while tokens[-1:] == ["," if operands else "("]:
        tokens.pop()
        operands.append(_term(tokens))
    if not tokens or tokens.pop() != ")":
        raise ValueError(f"the bracket after '{word}' is not closed")
    if len(operands) != OPS[word].arity:
        raise ValueError(f"'{word}' takes {OPS[word].arity} operands, not {len(operands)}")
    return Pattern(word, tuple(operands))
