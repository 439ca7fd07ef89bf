"""An op as declared in the table, and an opcode: that op at given types."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from cgra.dfg.types import Type, Words, bits, is_float

if TYPE_CHECKING:
    from cgra.dfg.ops.llvm_text import Emitter

OpClass = Literal["int", "mul", "wide_mul", "div", "float", "memory", "packed", "packed_mul"]
EnergyClass = Literal["int", "mul", "div", "float_add", "float_mul", "float_other"]
NumpyFunction = Callable[..., Words]
# The least and the greatest value, read as signed.
Range = tuple[int, int]
IntervalRule = Callable[..., Range]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Const:
    """A constant, as its type and its bit pattern."""

    type: Type
    bits: int


@dataclass(frozen=True)
class BodyStep:
    """One op of a body. An integer operand counts the parameters first, then earlier steps."""

    opcode: Opcode
    operands: tuple[int | Const, ...]


@dataclass(frozen=True)
class Body:
    """The meaning of a custom or compound op, in ops of the table and lookups.

    The last step is the result.
    """

    parameters: tuple[Type, ...]
    steps: tuple[BodyStep, ...]

    @property
    def type(self) -> Type:
        return self.steps[-1].opcode.type

    @property
    def port_bits(self) -> int:
        """Of its widest parameter or result. Its steps may be wider."""
        return max(map(bits, (self.type, *self.parameters)))


@dataclass(frozen=True)
class Opcode:
    """An op at given types, such as `add` on `i32`.

    `on` is the type that is compared, converted or stored; most ops have `on == type`. For a
    packed op it is the type of a lane, and `type` is that of the word.
    One with a `body` has a name that is not in the table, so the name alone tells the op.
    """

    name: str
    type: Type
    on: Type
    condition: str = ""
    body: Body | None = None


class IfFitting(NamedTuple):
    """A narrowing rule: the ops that give a wide op's low bits when its operands fit a word.

    One is for operands that fit as signed numbers, and one for those that fit as unsigned.
    """

    signed: str | None
    unsigned: str | None


@dataclass(frozen=True)
class Op:
    """A row of the op table: all that the compiler knows of one op.

    `signature` has a letter per operand, then `>` and the result: `T` is the opcode's `type`,
    `S` its `on`, `b` is `i1`, `a` an address or integer, and `-` no result. `numpy` builds the
    function on words for one opcode. `llvm` emits the same function and returns the result's
    name. Memory ops and the ops of structure-only graphs have neither.

    The other fields are traits. Their defaults are safe for any pure function: such an op is
    never regrouped, simplified or narrowed. tests/dfg/test_traits.py holds each row to its claims.
    """

    name: str
    op_class: OpClass
    signature: str
    numpy: Callable[[Opcode], NumpyFunction] | None = None
    llvm: Callable[[Emitter, Opcode, list[str]], str] | None = None
    _: KW_ONLY

    conditions: tuple[str, ...] = ()
    """The predicates of a compare, or the variants of a packed op."""
    effect: Literal["none", "divides", "reads", "writes"] = "none"
    """What it does besides giving a result. One that divides faults if its second operand is 0."""
    types: Callable[[Opcode], bool] | None = None
    """Which types it exists at. By default, floats in the float class and integers elsewhere."""

    intrinsics: tuple[str, ...] = ()
    """It stands for a call of `llvm.NAME`. Its operands and result must have one type."""
    c_functions: tuple[str, ...] = ()
    """It stands for a call of these libm functions, of their `f` forms and of their intrinsics."""
    calls_libm: bool = False
    """Both engines and the Verilog compute it by calling the first of its `c_functions`."""

    commutative: bool = False
    identity: float | Literal["least", "greatest"] | None = None
    """Only for an op that is associative and commutative in exact maths, whose chains are then
    regrouped. The words stand for the ends of the type's signed range."""
    right_identity: int | None = None
    """The second operand with which it gives its first."""
    inverse_of: str = ""
    """The associative op that it undoes, as a subtraction undoes a sum."""
    on_equal_operands: Literal["operand", "zero"] | None = None
    """What `x op x` is."""
    keeps_zero: bool = False
    """It gives 0 if any operand is 0."""

    narrowing: Literal["low bits", "resize", "shift"] | IfFitting | None = None
    """How it runs on a datapath that is narrower than its type. With "low bits", the low bits of
    its operands give those of its result. The integer casts and the shifts have rules of their
    own. With None, a loop that has it at such a type is refused."""
    interval: IntervalRule | None = None
    """Bounds its result, given an interval for each operand. See `intervals.py`."""
    chooses: bool = False
    """It gives one of its `T` operands."""
    bitwise: bool = False
    """Each result bit depends on that bit of its `T` operands alone, and zeros give 0."""
    shrinks: Literal["always", "unsigned"] | None = None
    """Its result fits in any width that its first operand fits in, or only if read as unsigned."""

    energy_class: EnergyClass | None = None
    """The key of a model's `energy` that prices it. By default its class, or `float_other`."""
    made_of: tuple[str, ...] = ()
    """It is priced as these ops together, in energy and as a step of a compound op's area."""

    @property
    def arity(self) -> int:
        return self.signature.index(">")

    @property
    def is_packed(self) -> bool:
        """Whether it works on the lanes of a word, side by side."""
        return self.op_class in ("packed", "packed_mul")

    @property
    def tests(self) -> int:
        """How many one-bit operands come before its data, as a select's does."""
        return len(self.signature) - len(self.signature.lstrip("b"))

    def operand_orders(self, operands: tuple[_T, ...]) -> list[tuple[_T, ...]]:
        """The orders of these operands that give the same result, their own first."""
        return [operands, operands[::-1]] if self.commutative else [operands]

    def exists_at(self, code: Opcode) -> bool:
        """Whether it takes these types, given that they suit its signature."""
        if self.types is not None:
            return self.types(code)
        on_floats = self.op_class == "float"
        gives_float = on_floats and not self.signature.endswith("b")
        return is_float(code.on) == on_floats and is_float(code.type) == gives_float


def any_types(code: Opcode) -> bool:
    """The `types` of an op that only moves bits."""
    return True
