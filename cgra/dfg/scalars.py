"""Values that do not change during a launch. The host computes them; no PE does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from cgra.dfg.ops import table as ops
from cgra.dfg.ops.llvm_text import Emitter, literal
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.types import Type, mask


@dataclass(frozen=True)
class LiveIn:
    """A value that the host hands to the loop at each launch."""

    name: str
    type: Type


@dataclass(frozen=True)
class Derived:
    """A pure op on other scalars. `flags` are as on a node."""

    opcode: Opcode
    operands: tuple[Const | LiveIn | Derived, ...]
    flags: tuple[str, ...] = ()

    @property
    def type(self) -> Type:
        return self.opcode.type

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.opcode, self.operands, self.flags))

    def __repr__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        """Terms are sorted by it, and a shared part would be spelt out anew on each way to it."""
        return f"Derived(opcode={self.opcode!r}, operands={self.operands!r}, flags={self.flags!r})"

    def __reduce__(self) -> tuple[object, ...]:
        """Leaves out the hash, which another process would compute differently."""
        return Derived, (self.opcode, self.operands, self.flags)


Scalar = Const | LiveIn | Derived


def const(type: Type, number: int) -> Const:
    return Const(type, number & mask(type))


def derive(code: Opcode, *operands: Scalar, flags: tuple[str, ...] = ()) -> Scalar:
    """Apply an op, at once if every operand is a constant."""
    words = [operand.bits for operand in operands if isinstance(operand, Const)]
    if len(words) == len(operands):
        return Const(code.type, ops.evaluate(code, words))
    return Derived(code, operands, flags)


# A search evaluates much the same scalars on the same samples for each candidate and each seed.
_evaluated = lru_cache(maxsize=1 << 14)(ops.evaluate)


def scalar_value(scalar: Scalar, live_ins: Mapping[str, int]) -> int:
    # A scalar shares its parts, which would otherwise be evaluated once for each way to them.
    known: dict[int, int] = {}

    def value(part: Scalar) -> int:
        if isinstance(part, Const):
            return part.bits
        if isinstance(part, LiveIn):
            return live_ins[part.name]
        if id(part) not in known:
            known[id(part)] = _evaluated(part.opcode, tuple(map(value, part.operands)))
        return known[id(part)]

    return value(scalar)


def emit_scalar(out: Emitter, scalar: Scalar, known: dict[Scalar, str]) -> str:
    """Emit a scalar as LLVM IR. `known` starts with the live-ins and keeps what is emitted."""
    if isinstance(scalar, Const):
        return literal(scalar)
    if isinstance(scalar, Derived) and scalar not in known:
        operands = [emit_scalar(out, operand, known) for operand in scalar.operands]
        known[scalar] = ops.emit(out, scalar.opcode, operands)
    return known[scalar]


def emit_word(out: Emitter, scalar: Scalar, known: dict[Scalar, str]) -> str:
    return out.to_word(emit_scalar(out, scalar, known), scalar.type)
