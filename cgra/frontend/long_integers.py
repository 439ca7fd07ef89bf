"""Rewrites integers of more than 64 bits as several `i64`, since no graph has a wider type.

C has them as `__int128`, and clang makes an `i65` for an overflow test on mixed signs. The
arithmetic is that which lowering uses for narrow models. Each value is also put together again
under its own name, for users that cannot be split; the rest of those joins is dead code.
"""

import re
from collections.abc import Iterator

from cgra.dfg.graph import Operand
from cgra.dfg.multiword.meanings import CONVERSIONS, MEANINGS, WideOp
from cgra.dfg.multiword.number import Multiword
from cgra.dfg.multiword.word import WordValue, in_order
from cgra.dfg.ops.intervals import limits
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.opcode import Range
from cgra.dfg.ops.table import BY_INTRINSIC, OPS, emit, opcode
from cgra.frontend.c.linking import run_passes
from cgra.frontend.cfg import ModuleCopy
from cgra.llvmir.instruction import IrInstruction, Value, phi
from cgra.llvmir.module import Function
from cgra.llvmir.syntax import suffixed

# Functions that stand for ops whose own IR would need 128 bits again.
_HIGH_PRODUCTS = {f"cgra.{name}": name for name in ("smul_high", "umul_high")}

_WORD_BITS = 64
# A product of two `__int128` with mixed signs is tested in 129 bits. `_BitInt` may have millions.
_MOST_BITS = 256
_OVERFLOW = re.compile(r"@llvm\.([su](?:add|sub|mul))\.with\.overflow\.i\d+")
_INTRINSIC = re.compile(r"@llvm\.([a-z.]+)\.i\d+")
_NAMED = {"true": -1, "false": 0, "undef": 0, "poison": 0}
# Long division may count on these, since lowering builds them where a model has none.
_PRESENT = ("mul", "udiv")


def _has_long_integers(instruction: IrInstruction) -> bool:
    if re.search(r"\bi(6[5-9]|[7-9]\d|\d{3})\b", instruction.text) is None:
        return False
    return any(map(_is_long, (instruction.type, *(each.type for each in instruction.operands))))


def without_long_integers(program: ModuleCopy) -> ModuleCopy:
    """Changes the program only if an innermost loop has such integers."""
    if not any(map(_has_long_integers, program.in_innermost_loops())):
        return program
    splitter = _Splitter(program.cfg.function)
    if splitter.has_words_for_all():
        splitter.split()
        declared = splitter.out.declarations
        new = [name for name in declared if name not in program.module.functions]
        texts = (_definition(name) if name in _HIGH_PRODUCTS else declared[name] for name in new)
        program.read(run_passes("\n".join([str(program.module), *texts]), "aggressive_dce"))
    return program


def _definition(symbol: str) -> str:
    out = Emitter()
    result = emit(out, opcode(_HIGH_PRODUCTS[symbol], "i64"), ["%a", "%b"])
    head = f"define internal i64 @{symbol}(i64 %a, i64 %b) alwaysinline nounwind memory(none)"
    return "\n".join([f"{head} willreturn {{", *out.lines, f"  ret i64 {result}", "}"])


def _bits(type: str) -> int:
    """0 for anything but an integer."""
    return int(type[1:]) if re.fullmatch(r"i\d+", type) else 0


def _is_long(type: str) -> bool:
    return _WORD_BITS < _bits(type) <= _MOST_BITS


def _lowest_bits(type: str) -> range:
    return range(0, _bits(type), _WORD_BITS)


def _word_name(name: str, lowest_bit: int) -> str:
    return suffixed(name, f"cgra.bit{lowest_bit}")


def _is_plain(value: Value) -> bool:
    """A local or a number, and no constant expression."""
    return value.text in _NAMED or re.fullmatch(r"%.*|-?\d+", value.text) is not None


def _op_name(instruction: IrInstruction) -> str:
    intrinsic = _INTRINSIC.fullmatch(instruction.detail) if instruction.opcode == "call" else None
    if intrinsic and intrinsic[1] in BY_INTRINSIC:
        return BY_INTRINSIC[intrinsic[1]].name
    return "mov" if instruction.opcode == "freeze" else instruction.opcode


class _Lines(Emitter):
    def fresh(self, stem: str = "") -> str:
        return super().fresh("cgra.word")


class _Splitter:
    """Each long value `%x` gets the words `%x.cgra.bit0`, `%x.cgra.bit64` and so on."""

    def __init__(self, function: Function) -> None:
        self.out = _Lines()
        self._function = function
        self._ranges: dict[str, Range] = {}
        # The calls that test for overflow, whose results are `%x.cgra.0` and `%x.cgra.1`.
        self._pairs = {
            each.result: each.operands[0].type
            for each in function.instructions()
            if _OVERFLOW.fullmatch(each.detail) and _is_long(each.operands[0].type)
            if all(map(_is_plain, each.operands))
        }

    def has_words_for_all(self) -> bool:
        """Nothing can stand after an `invoke` to cut its result, and some types are not read."""
        instructions = list(self._function.instructions())
        used = {v.text for each in instructions for v in each.operands if _is_long(v.type)}
        return all(
            (_is_long(each.type) and each.opcode != "invoke") or self._pair_type(each)
            for each in instructions
            if each.result in used
        )

    def _pair_type(self, each: IrInstruction) -> str | None:
        return self._pairs.get(each.operands[0].text) if each.opcode == "extractvalue" else None

    def split(self) -> None:
        function = self._function
        for block in function.blocks:
            first = len(block.phis) + (block.instructions[len(block.phis)].opcode == "landingpad")
            head, rest = block.instructions[:first], block.instructions[first:]
            block.instructions = [new for old in head for new in self._phis(old)]
            if block is function.blocks[0]:
                for parameter in function.named_parameters:
                    self._cut(parameter)
            for old in head:
                if self._is_split_phi(old):
                    self._join(Value(old.type, old.result))
                else:
                    self._cut(Value(old.type, old.result))
            block.instructions += self._taken("")
            for old in rest:
                if not self._rewrite(old):
                    block.instructions.append(old)
                    if old is not rest[-1]:
                        self._cut(Value(old.type, old.result))
                place = f", !dbg {old.attachments['dbg']}" if "dbg" in old.attachments else ""
                block.instructions += self._taken(place)

    def _taken(self, place: str) -> list[IrInstruction]:
        lines, self.out.lines = self.out.lines, []
        return [IrInstruction(line + place) for line in lines]

    def _is_split_phi(self, old: IrInstruction) -> bool:
        return old.opcode == "phi" and _is_long(old.type) and all(map(_is_plain, old.operands))

    def _phis(self, old: IrInstruction) -> Iterator[IrInstruction]:
        if not self._is_split_phi(old):
            yield old
            return
        for at in _lowest_bits(old.type):
            incoming = {label: Value("i64", self._word(v, at)) for label, v in old.incoming.items()}
            yield phi(_word_name(old.result, at), incoming)

    def _rewrite(self, old: IrInstruction) -> bool:
        """False if the instruction has to stay."""
        operands = old.operands
        if type := self._pair_type(old):
            member = operands[1].text
            source = Value(
                type if member == "0" else "i1", suffixed(operands[0].text, f"cgra.{member}")
            )
            self._define(Value(source.type, old.result), self._number(source))
            return True
        if not _has_long_integers(old):
            return False
        if old.opcode in ("load", "store"):
            return self._access(old)
        if not operands or not all(
            0 < _bits(v.type) <= _MOST_BITS and _is_plain(v) for v in operands
        ):
            return False
        if overflow := _OVERFLOW.fullmatch(old.detail):
            type = operands[0].type
            self._compute(overflow[1][1:], Value(type, suffixed(old.result, "cgra.0")), old)
            self._compute(
                f"{overflow[1]}_overflow", Value("i1", suffixed(old.result, "cgra.1")), old
            )
            return False
        name = _op_name(old)
        if name not in MEANINGS or name in CONVERSIONS or not 0 < _bits(old.type) <= _MOST_BITS:
            return False
        self._compute(name, Value(old.type, old.result), old)
        return True

    def _compute(self, name: str, result: Value, old: IrInstruction) -> None:
        operands = old.operands[: OPS[name].arity]
        condition = old.detail if name == "icmp" else ""
        op = WideOp(name, _bits(result.type), _bits(operands[-1].type), condition, _PRESENT)
        self._define(result, op.result(*map(self._number, operands)))

    def _access(self, old: IrInstruction) -> bool:
        value = old.operands[0] if old.opcode == "store" else Value(old.type, old.result)
        if old.flags or _bits(value.type) % _WORD_BITS or not _is_plain(value):
            return False
        for at in _lowest_bits(value.type):
            address = self.out.value(f"getelementptr i8, {old.operands[-1]}, i64 {at // 8}")
            if old.opcode == "store":
                self.out.do(f"store i64 {self._word(value, at)}, ptr {address}, align 1")
            else:
                self.out.do(f"{self._word(value, at)} = load i64, ptr {address}, align 1")
        if old.opcode == "load":
            self._join(value)
        return True

    def _word(self, value: Value, lowest_bit: int) -> str:
        if value.text.startswith("%"):
            return _word_name(value.text, lowest_bit)
        return str(self._constant(value) >> lowest_bit & (1 << _WORD_BITS) - 1)

    def _constant(self, value: Value) -> int:
        return _NAMED[value.text] if value.text in _NAMED else int(value.text)

    def _number(self, value: Value) -> Multiword:
        if not value.text.startswith("%"):
            return Multiword.of([WordValue.constant("i64", 0)]).like(self._constant(value))
        if not _is_long(value.type):
            word = WordValue(value.type, Operand(value.text))
            return Multiword.of([word.resized(_WORD_BITS, signed=True)])
        words = (
            WordValue("i64", Operand(self._word(value, at))) for at in _lowest_bits(value.type)
        )
        whole = limits(_bits(value.type), signed=True)
        return Multiword.of(words).within(self._ranges.get(value.text, whole))

    def _define(self, value: Value, number: Multiword) -> None:
        done: dict[WordValue, str] = {}
        if not _is_long(value.type):
            self._copy(value, self._emitted(number[0].resized(_bits(value.type)), done))
            return
        self._ranges[value.text] = number.range
        for position, at in enumerate(_lowest_bits(value.type)):
            self._copy(Value("i64", self._word(value, at)), self._emitted(number[position], done))
        self._join(value)

    def _copy(self, target: Value, source: str) -> None:
        self.out.do(f"{target.text} = bitcast {target.type} {source} to {target.type}")

    def _emitted(self, result: WordValue, done: dict[WordValue, str]) -> str:
        for word in in_order(result, done):
            if word.known is not None:
                done[word] = str(word.known)
            elif isinstance(word.head, Operand):
                done[word] = str(word.head.source)
            elif f"cgra.{word.name}" in _HIGH_PRODUCTS:
                arguments = [("i64", done[each]) for each in word.operands]
                done[word] = self.out.call(f"cgra.{word.name}", "i64", arguments)
            else:
                done[word] = emit(self.out, word.head, [done[each] for each in word.operands])
        return done[result]

    def _cut(self, value: Value) -> None:
        """The words of a value whose instruction has stayed."""
        if not _is_long(value.type):
            return
        for at in _lowest_bits(value.type):
            shifted = self.out.value(f"ashr {value}, {at}")
            self.out.do(f"{self._word(value, at)} = trunc {value.type} {shifted} to i64")

    def _join(self, value: Value) -> None:
        type = value.type
        joined = "0"
        for at in _lowest_bits(type):
            extended = self.out.value(f"zext i64 {self._word(value, at)} to {type}")
            joined = self.out.value(
                f"or {type} {joined}, {self.out.value(f'shl {type} {extended}, {at}')}"
            )
        self._copy(value, joined)
