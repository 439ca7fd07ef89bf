"""Makes 32-bit values of the indices that are 64-bit only because the kernel's IR is.

A compiler for a 32-bit core gives `size_t` and `long` 32 bits, and widens no `int` counter. The IR
does not say which `i64` came about that way, so this goes by use. An *index* is a value that steps
a pointer, a counter that a loop tests, what that counter is tested against, or an operand from
which one of these is added or multiplied up. So are a difference of pointers and a string's length.
Each is computed in 32 bits, and extended for any other use. So `sum += (int64_t)a[i] * b[i]` keeps
its 64 bits, and `i` does not.

That an index fits 32 bits is a guess. The emulated run shows whether it changed the results, and
then a stricter `IndexRule` is tried, so that one 64-bit key does not make every counter slow.
"""

from collections.abc import Iterable, Iterator, Set
from enum import Enum, auto

from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Function
from cgra.llvmir.syntax import suffixed

# If the result of one of these is an index, so are its operands.
_ADDING = ("add", "sub", "mul", "shl", "phi", "select", "freeze")
# Their low bits depend on their operands' low bits alone.
_BITWISE = ("and", "or", "xor")
_REMAINDERS = ("urem", "srem")
_DIVISIONS = ("udiv", "sdiv", *_REMAINDERS)
# These need all the bits of their operands.
_DIVIDING = (*_DIVISIONS, "lshr", "ashr")
_SHIFTS = ("shl", "lshr", "ashr")
_EXTENDING = ("sext", "zext")
_EXTREMES = tuple(f"@llvm.{name}.i64" for name in ("smin", "smax", "umin", "umax"))
# Deeper than the arithmetic of a subscript goes.
_DEPTH = 6


class IndexRule(Enum):
    """Which 64-bit values are taken for indices."""

    LIKELY = auto()
    # No stored value or parameter for being divided, and no counter that may start anywhere.
    CAUTIOUS = auto()
    NONE = auto()


def find_indices(function: Function, rule: IndexRule) -> set[str]:
    if rule is IndexRule.NONE:
        return set()
    return _Search(function, is_cautious=rule is IndexRule.CAUTIOUS).indices


def has_wide_indices(function: Function) -> bool:
    """Whether any is more than an `int` that was extended."""
    extended = {each.result for each in function.instructions() if each.opcode in _EXTENDING}
    return bool(find_indices(function, IndexRule.LIKELY) - extended)


def narrow_indices(function: Function, indices: Set[str]) -> None:
    _Rewriter(function, indices).rewrite()


class _Search:
    def __init__(self, function: Function, is_cautious: bool) -> None:
        self._is_cautious = is_cautious
        wide = [each for each in function.instructions() if "i64" in each.text]
        self._definitions = {each.result: each for each in wide if each.type == "i64"}
        self._parameters = {each.text for each in function.parameters}
        self.indices = set[str]()
        for each in wide:
            if each.opcode == "getelementptr":
                self._add(each.operands[1:])
        counters = set(self._counters())
        tests = [each for each in wide if each.opcode == "icmp" and each.operands[0].type == "i64"]
        for test in tests:
            if any(each.text in counters for each in test.operands) and _has_small_constants(test):
                self._add(test.operands)
        self.indices |= {name for name, v in self._definitions.items() if self._is_distance(v)}
        self._spread([*tests, *filter(_needs_all_bits, self._definitions.values())])

    def _counters(self) -> Iterator[str]:
        """Each phi that moves by a constant, and its next value."""
        for phi in (each for each in self._definitions.values() if each.opcode == "phi"):
            if self._is_cautious and not any(map(_fits, phi.operands)):
                continue
            for step in filter(None, (self._definitions.get(each.text) for each in phi.operands)):
                is_step = step.opcode in ("add", "sub") and step.operands[0].text == phi.result
                if is_step and _fits(step.operands[1]):
                    yield from (phi.result, step.result)

    def _is_distance(self, instruction: IrInstruction) -> bool:
        """A `ptrdiff_t`, or a string's length. To divide with one in 64 bits calls the library."""
        if instruction.opcode == "call":
            return instruction.detail == "@strlen"
        return instruction.opcode == "sub" and all(map(self._is_address, instruction.operands))

    def _is_address(self, value: Value) -> bool:
        source = self._definitions.get(value.text)
        return source.opcode == "ptrtoint" if source else value.text.startswith("ptrtoint")

    def _spread(self, instructions: list[IrInstruction]) -> None:
        """To comparisons and divisions that have to do with an index, and with nothing wider."""
        known = -1
        while known < len(self.indices):
            known = len(self.indices)
            for each in instructions:
                names = (each.result, *(operand.text for operand in each.operands))
                if not self.indices.isdisjoint(names) and self._has_small_operands(each):
                    self._add((*each.operands, Value(each.type, each.result)))

    def _has_small_operands(self, instruction: IrInstruction) -> bool:
        """A stored value counts where it wraps an index round, as in `(r->head + i) % r->size`."""
        wraps = instruction.opcode in _REMAINDERS and instruction.result in self.indices
        left, right = instruction.operands
        divides = instruction.opcode in _DIVISIONS
        is_left_small = self._is_small(left, wraps and _constant(right) is None)
        return is_left_small and self._is_small(right, divides)

    def _is_small(self, value: Value, trusts_loads: bool, depth: int = _DEPTH) -> bool:
        if value.text in self.indices or _fits(value):
            return True
        if value.text in self._parameters:
            return not self._is_cautious
        source = self._definitions.get(value.text)
        if source is None or not depth:
            return False
        if source.opcode in ("add", "sub") or _needs_all_bits(source):
            return all(self._is_small(each, trusts_loads, depth - 1) for each in source.operands)
        if source.opcode == "load":
            return trusts_loads and not self._is_cautious
        return source.opcode in _EXTENDING

    def _add(self, values: Iterable[Value]) -> None:
        pending = list(values)
        while pending:
            value = pending.pop()
            if value.type != "i64" or value.text[0] != "%" or value.text in self.indices:
                continue
            source = self._definitions.get(value.text)
            is_adding = source is not None and source.opcode in _ADDING
            if source and is_adding and not _has_small_constants(source):
                continue
            self.indices.add(value.text)
            if source and is_adding:
                pending += source.operands


class _Rewriter:
    def __init__(self, function: Function, indices: Set[str]) -> None:
        self._function = function
        self._indices = indices
        self._narrowed = {e.result for e in function.instructions() if self._can_narrow(e)}
        self._lines: dict[str, list[str]] = {block.label: [] for block in function.blocks}
        # What the phis of later blocks need, and so goes just before the terminator.
        self._closing: dict[str, list[str]] = {block.label: [] for block in function.blocks}
        self._lows: dict[tuple[str, str], str] = {}
        self._names = 0

    def rewrite(self) -> None:
        if not self._indices:
            return
        for block in self._function.blocks:
            lines = self._lines[block.label]
            extensions: list[str] = []
            for old in block.instructions:
                if old.opcode not in ("phi", "landingpad"):
                    lines += extensions
                    extensions = []
                lines.append(self._rewritten(old, lines))
                if old.result in self._narrowed and old.type == "i64":
                    extensions.append(f"{old.result} = sext i32 {_low_name(old.result)} to i64")
        for block in self._function.blocks:
            *body, terminator = self._lines[block.label]
            lines = [*body, *self._closing[block.label], terminator]
            block.instructions = list(map(IrInstruction, lines))

    def _can_narrow(self, instruction: IrInstruction) -> bool:
        if instruction.opcode in ("icmp", "uitofp"):
            return instruction.operands[0].type == "i64" and self._takes_indices(instruction)
        if instruction.result not in self._indices or instruction.type != "i64":
            return False
        if _needs_all_bits(instruction):
            return self._takes_indices(instruction) and _has_small_constants(instruction)
        return instruction.opcode in (*_ADDING, *_BITWISE)

    def _takes_indices(self, instruction: IrInstruction) -> bool:
        return all(each.text in self._indices or _fits(each) for each in instruction.operands)

    def _rewritten(self, old: IrInstruction, lines: list[str]) -> str:
        if old.result not in self._narrowed:
            return old.text
        place = f", !dbg {old.attachments['dbg']}" if "dbg" in old.attachments else ""
        name = _low_name(old.result) if old.type == "i64" else old.result
        if old.opcode == "phi":
            pairs = zip(old.operands, old.labels, strict=True)
            listed = ", ".join(f"[ {self._incoming(v, label)}, {label} ]" for v, label in pairs)
            return f"{name} = phi i32 {listed}{place}"
        lows = [self._low(each, lines) for each in old.operands if each.type == "i64"]
        return f"{name} = {_in_32_bits(old, lows)}{place}"

    def _incoming(self, value: Value, label: str) -> str:
        """A phi that lists a block twice must have the same value both times."""
        if (value.text, label) not in self._lows:
            self._lows[value.text, label] = self._low(value, self._closing[label])
        return self._lows[value.text, label]

    def _low(self, value: Value, lines: list[str]) -> str:
        if value.text in self._narrowed:
            return _low_name(value.text)
        self._names += 1
        lines.append(f"%cgra.low.{self._names} = trunc {value} to i32")
        return f"%cgra.low.{self._names}"


def _in_32_bits(old: IrInstruction, lows: list[str]) -> str:
    typed = ", ".join(f"i32 {low}" for low in lows)
    if old.opcode == "select":
        return f"select {old.operands[0]}, {typed}"
    if old.opcode == "call":
        return f"call i32 {old.detail.replace('i64', 'i32')}({typed})"
    if old.opcode == "uitofp":
        return f"uitofp {typed} to {old.type}"
    return " ".join([old.opcode, *old.flags, old.detail, "i32", ", ".join(lows)])


def _low_name(name: str) -> str:
    return suffixed(name, "cgra.low")


def _needs_all_bits(instruction: IrInstruction) -> bool:
    return instruction.opcode in _DIVIDING or instruction.detail in _EXTREMES


def _constant(value: Value) -> int | None:
    return int(value.text) if value.text.removeprefix("-").isdigit() else None


def _fits(value: Value) -> bool:
    number = _constant(value)
    return number is not None and -(1 << 31) <= number < 1 << 31


def _has_small_constants(instruction: IrInstruction) -> bool:
    if instruction.opcode in _SHIFTS and (_constant(instruction.operands[1]) or 0) >= 32:
        return False
    return all(_constant(each) is None or _fits(each) for each in instruction.operands)
