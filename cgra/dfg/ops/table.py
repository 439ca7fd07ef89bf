"""The op table, and the two meanings of any opcode: on numpy words and as LLVM IR."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from cgra.dfg.ops.floating import FLOAT_OPS
from cgra.dfg.ops.integer import INT_OPS
from cgra.dfg.ops.intervals import kept, whole
from cgra.dfg.ops.llvm_text import Emitter, literal
from cgra.dfg.ops.lookup import emit_lookup, inputs_of, is_lookup, numpy_lookup
from cgra.dfg.ops.opcode import Body, Const, NumpyFunction, Op, Opcode, Range, any_types
from cgra.dfg.ops.packed import PACKED_OPS
from cgra.dfg.types import VOID, Type, Words, is_float
from cgra.errors import CheckError

OPS: dict[str, Op] = {
    op.name: op
    for op in (
        *INT_OPS,
        *FLOAT_OPS,
        Op("load", "memory", "a>T", effect="reads", types=any_types),
        Op("store", "memory", "aS>-", effect="writes", types=any_types),
        # Only structure-only graphs have these.
        Op("br", "int", "b>b"),
        Op("call", "int", "T>T"),
        *PACKED_OPS,
    )
}

# The ops that calls stand for, by the callee's name without `llvm.` and without its types.
BY_C_FUNCTION = {name: op for op in OPS.values() for name in op.c_functions}
BY_INTRINSIC = BY_C_FUNCTION | {name: op for op in OPS.values() for name in op.intrinsics}

_CUSTOM = Op("custom", "int", ">T")
# See `cgra/dfg/levels.py`. No unit has it, so it is not among the OPS.
LEVEL_TEST = Op(
    "nest", "int", "S>b", conditions=("first", "last", "at", "from"), narrowing="low bits"
)


def is_level_test(code: Opcode) -> bool:
    """A custom op may have the same name, but has no condition."""
    return code.name == LEVEL_TEST.name and code.condition in LEVEL_TEST.conditions


def traits(code: Opcode) -> Op:
    """The opcode's row. A custom or compound op has none, and gets the default traits."""
    return OPS.get(code.name) or (LEVEL_TEST if is_level_test(code) else _CUSTOM)


def opcode(name: str, type: Type, on: Type | None = None, condition: str = "") -> Opcode:
    return Opcode(name, type, on or type, condition)


def store_opcode(type: Type) -> Opcode:
    return Opcode("store", VOID, type)


def effect(code: Opcode) -> str:
    """What the op does besides giving a result. Custom ops are pure."""
    return traits(code).effect


def result_range(code: Opcode, operands: Sequence[Range]) -> Range:
    """The interval that the result lies in, given those of the operands."""
    rule = traits(code).interval
    if rule is None or is_float(code.type) or is_float(code.on):
        return whole(code.type)
    return kept(rule(code, *operands), code.type)


def operand_types(code: Opcode) -> tuple[Type | None, ...]:
    """The type of each operand; None for an address, which may have any integer type."""
    if code.body is not None:
        return code.body.parameters
    op = traits(code)
    meaning = {"T": code.type, "S": code.on, "b": "i1", "a": None}
    return tuple(meaning[letter] for letter in op.signature[: op.arity])


@cache
def numpy_function(code: Opcode) -> NumpyFunction:
    """The opcode on uint64 arrays of one shape. Call it under `np.errstate(all="ignore")`."""
    if code.body is not None:
        return _compose(code.body)
    build = OPS[code.name].numpy
    if build is None:
        raise CheckError(f"'{code.name}' is not a function of its operands")
    return build(code)


def evaluate(code: Opcode, words: Sequence[int]) -> int:
    with np.errstate(all="ignore"):
        return int(numpy_function(code)(*[np.array([word], np.uint64) for word in words])[0])


def emit(out: Emitter, code: Opcode, operands: Sequence[str]) -> str:
    """Emit the opcode on LLVM values of `llvm_type` types, and return the result's name."""
    values = list(operands)
    if code.body is not None:
        for step in code.body.steps:
            inputs = [literal(o) if isinstance(o, Const) else values[o] for o in inputs_of(step)]
            if is_lookup(step):
                values.append(emit_lookup(out, step, inputs[0]))
            else:
                values.append(emit(out, step.opcode, inputs))
        return values[-1]
    meaning = OPS[code.name].llvm
    if meaning is None:
        raise CheckError(f"'{code.name}' is not a function of its operands")
    return meaning(out, code, values)


def _compose(body: Body) -> NumpyFunction:
    steps = [
        (numpy_lookup(step) if is_lookup(step) else numpy_function(step.opcode), inputs_of(step))
        for step in body.steps
    ]

    def run(*words: Words) -> Words:
        values = list(words)
        for function, operands in steps:
            inputs = [
                np.full_like(words[0], o.bits) if isinstance(o, Const) else values[o]
                for o in operands
            ]
            values.append(function(*inputs))
        return values[-1]

    return run
