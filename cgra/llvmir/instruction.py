"""One LLVM instruction: its text, which is what is printed, and its parts, read on demand."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from cgra.llvmir.syntax import NAME, split, words

BINARY = (
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or"),
    *("xor", "fadd", "fsub", "fmul", "fdiv", "frem"),
)
CASTS = (
    *("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
    *("ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"),
)
FAST_MATH = ("fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc")

_FLAGS = {
    *("nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw", "volatile"),
    *("atomic", "inalloca", *FAST_MATH),
}
_HEAD = re.compile(rf"(?:(%{NAME}) = )?(?:(?:tail|musttail|notail) )?([#\w]+) ?")
_ATTACHMENT = re.compile(r', !([-\w.$\\]+) (!\d+|!DIExpression\([^)]*\))(?=[^"]*$)')
_TYPE = re.compile(r"void$|ptr$|i\d+$|half$|b?float$|double$|\w*fp\d+$|token$|metadata$|[%\[{<]")
_LABEL = re.compile(rf"label (%{NAME})")
_EXPRESSIONS = {"getelementptr", "splat", *BINARY, *CASTS}


class Value(NamedTuple):
    """An operand, with its type.

    `text` is `%local`, `@global` or a constant. `attributes` are an argument's.
    """

    type: str
    text: str
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


@dataclass(frozen=True)
class Parts:
    """The pieces of an instruction's text.

    `type` is the result's, or "" for an instruction whose form is not read.

    `detail` is a compare's condition, a call's callee (`@name` or `%pointer`), or the type that
    an `alloca` holds or a `getelementptr` steps over. A phi's operands pair with its `labels`.
    A switch has the tested value and then the cases, which pair with the labels.
    """

    type: str = ""
    operands: tuple[Value, ...] = ()
    labels: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    detail: str = ""


class IrInstruction:
    """One instruction of LLVM IR.

    `result` is `%name`, or "" for none. To edit one, put a new one in its place.
    """

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        head = _HEAD.match(self.text)
        self.result = head[1] or "" if head else ""
        self.opcode = head[2] if head else ""
        self._rest = self.text[head.end() :] if head else ""

    def __repr__(self) -> str:
        return self.text

    @cached_property
    def attachments(self) -> dict[str, str]:
        """Metadata by kind, such as `{"dbg": "!12"}`."""
        return dict(_ATTACHMENT.findall(self._rest))

    @cached_property
    def parts(self) -> Parts:
        return _parts(self.opcode, _ATTACHMENT.sub("", self._rest))

    @property
    def type(self) -> str:
        return self.parts.type

    @property
    def operands(self) -> tuple[Value, ...]:
        return self.parts.operands

    @property
    def labels(self) -> tuple[str, ...]:
        return self.parts.labels

    @property
    def flags(self) -> tuple[str, ...]:
        return self.parts.flags

    @property
    def detail(self) -> str:
        return self.parts.detail

    @property
    def incoming(self) -> dict[str, Value]:
        """A phi's value for each predecessor."""
        return dict(zip(self.labels, self.operands, strict=True))


@lru_cache(maxsize=1 << 15)
def _parts(opcode: str, rest: str) -> Parts:
    """A run reads many copies of one module."""
    flags = []
    while (first := rest.partition(" ")[0]) in _FLAGS or first.startswith("inrange("):
        flags.append(first)
        rest = " ".join(words(rest)[1:])
    parts = _READERS.get(opcode, lambda _: Parts())(rest)
    labels = parts.labels or tuple(_LABEL.findall(rest))
    return Parts(parts.type, parts.operands, labels, tuple(flags), parts.detail)


def phi(name: str, incoming: Mapping[str, Value]) -> IrInstruction:
    type = next(iter(incoming.values())).type
    pairs = ", ".join(f"[ {value.text}, {label} ]" for label, value in incoming.items())
    return IrInstruction(f"{name} = phi {type} {pairs}")


def read_value(text: str) -> Value:
    """Read `type attributes... value`."""
    type, *rest = words(text)
    if rest and rest[0].startswith("addrspace("):
        type = f"{type} {rest.pop(0)}"
    start = len(rest) - 1
    if rest and rest[-1].startswith("("):
        start = next((i for i, word in enumerate(rest) if word in _EXPRESSIONS), start)
    return Value(type, " ".join(rest[start:]), tuple(rest[:start]))


def read_expression(value: Value) -> IrInstruction | None:
    """A constant expression, as the instruction that computes it."""
    *head, inner = words(value.text)
    if not head or not inner.startswith("(") or head[0] == "splat":
        return None
    operands = split(inner[1:-1])
    if head[0] in BINARY:
        operands[1] = read_value(operands[1]).text
    return IrInstruction(f"{' '.join(head)} {', '.join(operands)}")


def _binary(rest: str) -> Parts:
    left, right = split(rest)
    first = read_value(left)
    return Parts(first.type, (first, Value(first.type, right)))


def _compare(rest: str) -> Parts:
    condition, _, operands = rest.partition(" ")
    both = _binary(operands)
    type = re.sub(r"\w+>$", "i1>", both.type) if both.type.startswith("<") else "i1"
    return Parts(type, both.operands, detail=condition)


def _cast(rest: str) -> Parts:
    pieces = words(rest)
    at = pieces.index("to")
    return Parts(" ".join(pieces[at + 1 :]), (read_value(" ".join(pieces[:at])),))


def _listed(typed_like: int) -> Callable[[str], Parts]:
    def read(rest: str) -> Parts:
        operands = tuple(map(read_value, split(rest)))
        return Parts(operands[typed_like].type, operands)

    return read


def _load(rest: str) -> Parts:
    type, address, *_ = split(rest)
    return Parts(type, (_ordered(address),))


def _store(rest: str) -> Parts:
    value, address, *_ = split(rest)
    return Parts("void", (read_value(value), _ordered(address)))


def _ordered(address: str) -> Value:
    """An address, without the ordering that follows it in an atomic access."""
    orderings = r"( syncscope\(.*\))? (unordered|monotonic|acquire|release|acq_rel|seq_cst)$"
    return read_value(re.sub(orderings, "", address))


def _alloca(rest: str) -> Parts:
    held, *more = split(rest)
    counts = tuple(read_value(item) for item in more if re.match(r"i\d+ ", item))
    return Parts("ptr", counts, detail=held)


def _address(rest: str) -> Parts:
    stepped, *items = split(rest)
    operands = tuple(map(read_value, items))
    return Parts(operands[0].type, operands, detail=stepped)


def _phi(rest: str) -> Parts:
    first, *pairs = split(rest)
    *type_words, pair = words(first)
    type = " ".join(type_words)
    entries = [split(entry[1:-1]) for entry in (pair, *pairs)]
    values = tuple(Value(type, value) for value, _ in entries)
    return Parts(type, values, tuple(label for _, label in entries))


def _call(rest: str) -> Parts:
    pieces = words(rest)
    at = next(i for i, word in enumerate(pieces) if _TYPE.match(word))
    for piece in pieces[at + 1 :]:
        if called := re.fullmatch(rf"([@%]{NAME})\((.*)\)", piece):
            return Parts(pieces[at], tuple(map(read_value, split(called[2]))), detail=called[1])
    return Parts(pieces[at])


def _terminator(rest: str) -> Parts:
    first = split(rest)[0]
    has_value = first != "void" and not first.startswith("label ")
    return Parts("void", (read_value(first),) if has_value else ())


def _switch(rest: str) -> Parts:
    tested = read_value(split(rest)[0])
    cases = re.findall(rf" {tested.type} (\S+), label %{NAME}", words(rest)[-1])
    return Parts("void", (tested, *(Value(tested.type, case) for case in cases)))


def _extract(rest: str) -> Parts:
    whole, *indices = split(rest)
    return Parts("", (read_value(whole), *(Value("i32", index) for index in indices)))


def _insert(rest: str) -> Parts:
    whole, member, *indices = split(rest)
    operands = (read_value(whole), read_value(member), *(Value("i32", i) for i in indices))
    return Parts(operands[0].type, operands)


_READERS: dict[str, Callable[[str], Parts]] = {
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(CASTS, _cast),
    **dict.fromkeys(("icmp", "fcmp"), _compare),
    **dict.fromkeys(("fneg", "freeze", "insertelement", "extractelement"), _listed(0)),
    **dict.fromkeys(("call", "invoke"), _call),
    **dict.fromkeys(("br", "ret"), _terminator),
    "shufflevector": _listed(0),
    "select": _listed(1),
    "load": _load,
    "store": _store,
    "alloca": _alloca,
    "getelementptr": _address,
    "phi": _phi,
    "switch": _switch,
    "extractvalue": _extract,
    "insertvalue": _insert,
}
