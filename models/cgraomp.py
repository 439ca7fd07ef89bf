"""A CGRAOmp machine description, in the keys of our own models.

It has no geometry or timing. Those come from the bundled 8×8 model of its category.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NoReturn, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, model_validator

from cgra.dfg.ops.custom_names import custom_name
from cgra.dfg.ops.table import OPS
from cgra.documents import Document, Keys, dotted, validate
from cgra.errors import InputError
from cgra.models.schema import CLASSES
from cgra.sections import AnyCase, Section
from cgra.wording import suggestion

_DEEPEST_STREAM = 8
_MEMORY = ("load", "store")
# These only carry values, and CGRAOmp has no name for them.
_COPIES = ("mov", "phi")
_FLAGS = (
    "nuw",
    "nsw",
    "exact",
    "fast",
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
)


class _Generator(Section):
    control: Annotated[Literal["affine"], AnyCase]
    max_nested_level: Annotated[StrictInt, Field(ge=1)] = _DEEPEST_STREAM


class _Conditional(Section):
    allowed: StrictBool
    type: Literal["MuxInst", "TriState"] | None = None


class _Dependency(Section):
    allowed: StrictBool
    type: Literal["generic", "BackwardInst"] | None = None


class _Constant(Section):
    ConstantInt: StrictInt | None = None
    ConstantDouble: StrictFloat | None = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.ConstantInt is None) == (self.ConstantDouble is None):
            raise ValueError("give either ConstantInt or ConstantDouble")
        return self

    @property
    def number(self) -> float | None:
        return self.ConstantDouble if self.ConstantInt is None else self.ConstantInt


class _Entry(Section):
    inst: str
    map: Annotated[str, Field(min_length=1)]
    flags: list[str] = Field([])
    pred: Annotated[str | None, AnyCase] = None
    lhs: _Constant | None = None
    rhs: _Constant | None = None


class _Machine(Section):
    category: Annotated[Literal["decoupled", "time-multiplexed"], AnyCase]
    address_generator: _Generator | None = None
    conditional: _Conditional
    dependency: _Dependency = Field(alias="inter-loop-dependency")
    generic_instructions: list[Annotated[str, AnyCase]]
    custom_instructions: list[str] = Field([])
    instruction_map: list[_Entry] = Field([])


def model_data(document: Document) -> dict[str, Any]:
    machine = validate(_Machine, document.data, document.where)
    decoupled = machine.category == "decoupled"
    for index, name in enumerate(machine.generic_instructions):
        if name and name not in OPS:
            _unknown(document, ("generic_instructions", index), name, "an instruction", OPS)
    listed = [
        name for name in (*machine.generic_instructions, *machine.custom_instructions) if name
    ]
    custom = [name for name in machine.custom_instructions if name and custom_name(name) not in OPS]
    memory = {"at": "border" if decoupled else "left"}
    # `mul` names a class as well as an op, so the rest of that class is taken away one by one.
    absent = (*CLASSES, *(name for name, op in OPS.items() if op.op_class == "mul"))
    ops = {name: {"at": "none"} for name in absent} | {
        name: memory if name in _MEMORY else {"at": "all"}
        for name in (*_COPIES, *_MEMORY * decoupled, *listed)
        if name not in custom
    }
    return {
        "extends": "stream8x8" if decoupled else "mesh8x8",
        "resident_configurations": False,
        "description": f"a {machine.category} array, from CGRAOmp's description",
        "ops": ops,
        "custom_ops": {name: {"at": "all"} for name in custom},
        "op_names": [
            _op_name(document, index, entry, listed)
            for index, entry in enumerate(machine.instruction_map)
        ],
        "stream_depth": _stream_depth(document, machine) if decoupled else 0,
        "conditionals": machine.conditional.allowed,
        # CGRAOmp holds only decoupled machines to this key, and its own preset relies on that.
        "carried_dependences": machine.dependency.allowed or not decoupled,
    }


def _stream_depth(document: Document, machine: _Machine) -> int:
    if machine.address_generator is None:
        raise InputError(
            f"{document.where(('category',))}: a decoupled machine needs 'address_generator'",
            'add "address_generator": {"control": "affine", "max_nested_level": 3}',
        )
    return min(machine.address_generator.max_nested_level, _DEEPEST_STREAM)


def _op_name(document: Document, index: int, entry: _Entry, listed: list[str]) -> dict[str, Any]:
    keys = ("instruction_map", index)
    op = entry.inst if entry.inst in listed else entry.inst.lower()
    if op not in listed:
        _unknown(document, (*keys, "inst"), entry.inst, "among this machine's instructions", listed)
    conditions = OPS[op].conditions if op in OPS else ()
    constant = ("true", "false") if op == "fcmp" else ()
    if entry.pred is not None and entry.pred not in (*conditions, *constant):
        _unknown(document, (*keys, "pred"), entry.pred, f"a predicate of {op}", conditions)
    for flag in entry.flags:
        if flag not in _FLAGS:
            _unknown(document, (*keys, "flags"), flag, "a flag", _FLAGS)
    return {
        "op": op,
        "name": entry.map,
        "condition": entry.pred,
        "flags": entry.flags,
        "lhs": entry.lhs and entry.lhs.number,
        # Given both, CGRAOmp tests only the left.
        "rhs": entry.rhs.number if entry.rhs and not entry.lhs else None,
    }


def _unknown(
    document: Document, keys: Keys, name: str, what: str, known: Iterable[str]
) -> NoReturn:
    raise InputError(
        f"{document.where(keys)}: {dotted(keys)}: '{name}' is not {what}",
        suggestion(name, known) or "remove it",
    )
