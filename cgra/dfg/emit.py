"""A graph as an LLVM function: `void f(ptr ins, ptr outs)`, with a 64-bit word for each value.

It runs on host addresses, and checks no assumption. Every value is kept as a word, as on the array.
"""

from cgra.abi import FIRST_OBJECT
from cgra.dfg.graph import Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.levels import LevelTest, level_test
from cgra.dfg.ops import table as ops
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.scalars import Scalar, emit_scalar, emit_word
from cgra.dfg.supplied import supplied
from cgra.dfg.types import PTR, VOID, bits, size
from cgra.dfg.upper_words import emit_joined, words_of_result
from cgra.dfg.verify import type_of
from cgra.errors import InputError


def emit_loop(dfg: Dfg, symbol: str, counts_as: int | None = None) -> str:
    """With `counts_as`, a loop's number, a graph with an exit tells the runtime its iterations."""
    if dfg.structural:
        raise InputError(
            f"graph '{dfg.name}' gives structure only, so it has no LLVM IR",
            "write it as .dot, .svg or .png",
        )
    out = _Loop(dfg).emit(counts_as)
    plain = symbol.isascii() and symbol.replace(".", "_").isidentifier()
    escaped = "".join(f"\\{byte:02X}" for byte in symbol.encode())
    name = symbol if plain else f'"{escaped}"'
    head = f"define void @{name}(ptr %ins, ptr %outs) {{"
    return "\n".join([*out.declarations.values(), head, *out.lines, "}", ""])


class _Loop:
    """A carried operand has a stack slot for each iteration of its distance."""

    def __init__(self, dfg: Dfg) -> None:
        self._dfg = dfg
        self._out = Emitter()
        self._known: dict[Scalar, str] = {}
        self._words: dict[str, str] = {}
        self._slots: dict[Operand, list[str]] = {}
        self._indices: list[str] = []

    def emit(self, counts_as: int | None) -> Emitter:
        dfg = self._dfg
        out = self._out
        self._enter()
        counters = [self._slot("0") for _ in range(max(1, len(dfg.counts)))]
        out.do("br label %loop")
        out.label("loop")
        self._indices = [out.value(f"load i64, ptr {slot}") for slot in counters]
        for node in dfg.nodes:
            self._words[node.name] = self._guarded(node)
        done = self._advance(counters)
        if dfg.exit is not None:
            done = out.value(f"or i1 {done}, {out.from_word(self._words[dfg.exit], 'i1')}")
        out.do(f"br i1 {done}, label %done, label %next")
        out.label("next")
        self._shift()
        out.do("br label %loop")
        out.label("done")
        for position in range(len(dfg.results)):
            out.do(f"store i64 {self._result(position)}, ptr {out.word_at('%outs', position)}")
        if counts_as is not None and dfg.exit is not None and len(counters) == 1:
            out.declarations["cgra_count"] = "declare void @cgra_count(i64, i64)"
            ran = out.value(f"add i64 {self._indices[0]}, 1")
            out.do(f"call void @cgra_count(i64 {counts_as}, i64 {ran})")
        out.do("ret void")
        return out

    def _enter(self) -> None:
        dfg = self._dfg
        out = self._out
        for position, live_in in enumerate(dfg.live_ins):
            word = out.value(f"load i64, ptr {out.word_at('%ins', position)}")
            self._known[live_in] = out.from_word(word, live_in.type)
        for live_in, default in supplied(dfg).items():
            self._known[live_in] = emit_scalar(out, default, self._known)
        scalars = list(dfg.counts)
        for use in dict.fromkeys(dfg.uses()):
            self._slots[use] = [self._slot(self._scalar(value)) for value in use.initial]
            if isinstance(use.source, Counter):
                scalars += [use.source.start, *use.source.steps]
            elif not isinstance(use.source, str):
                scalars.append(use.source)
        for scalar in scalars:
            emit_scalar(out, scalar, self._known)

    def _guarded(self, node: Node) -> str:
        out = self._out
        if node.predicate is None:
            return self._execute(node)
        test = out.from_word(self._read(node.predicate), "i1")
        before, on, after = (out.fresh(stem) for stem in ("test", "on", "join"))
        out.do(f"br label %{before}")
        out.label(before)
        out.do(f"br i1 {test}, label %{on}, label %{after}")
        out.label(on)
        word = self._execute(node)
        out.do(f"br label %{after}")
        out.label(after)
        return out.value(f"phi i64 [0, %{before}], [{word}, %{on}]")

    def _execute(self, node: Node) -> str:
        out = self._out
        if test := level_test(self._dfg, node):
            return out.to_word(self._holds(test), "i1")
        code = node.opcode
        words = [self._read(operand) for operand in node.operands]
        if ops.effect(code) not in ("reads", "writes"):
            types = [type or PTR for type in ops.operand_types(code)]
            values = [out.from_word(word, type) for word, type in zip(words, types, strict=True)]
            return out.to_word(ops.emit(out, code, values), code.type)
        address = self._host_address(words[0], bits(type_of(self._dfg, node.operands[0])))
        pointer = out.value(f"inttoptr i64 {address} to ptr")
        width = 8 * size(code.on)
        if code.type == VOID:
            stored = out.resize(out.resize(words[1], 64, bits(code.on)), bits(code.on), width)
            out.do(f"store i{width} {stored}, ptr {pointer}, align 1")
            return "0"
        loaded = out.value(f"load i{width}, ptr {pointer}, align 1")
        return out.resize(out.resize(loaded, width, bits(code.on)), bits(code.on), 64)

    def _holds(self, test: LevelTest) -> str:
        out = self._out
        holds = "true"
        for index, count in zip(
            self._indices[test.level :], self._dfg.counts[test.level :], strict=True
        ):
            if test.kind == "last":
                wanted = out.value(f"sub i64 {self._scalar(count)}, 1")
            else:
                wanted = self._scalar(test.column)
            condition = "uge" if test.kind == "from" else "eq"
            here = out.value(f"icmp {condition} i64 {index}, {wanted}")
            holds = out.value(f"and i1 {holds}, {here}")
        return holds

    def _host_address(self, word: str, width: int) -> str:
        """A narrowed address is the low bits of a host address, near some array's pointer.

        One that a launch does not translate has the upper bits that all objects share.
        """
        if width >= 64:
            return word
        out = self._out
        if self._dfg.host_addresses:
            return out.value(f"or i64 {word}, {FIRST_OBJECT >> width << width}")
        address = word
        nearest = "-1"
        for array in self._dfg.arrays:
            pointer = self._scalar(array.pointer)
            low = out.resize(out.value(f"sub i64 {word}, {pointer}"), 64, width)
            offset = out.resize(low, width, 64, signed=True)
            distance = out.call("llvm.abs.i64", "i64", [("i64", offset), ("i1", "false")])
            is_nearer = out.value(f"icmp ult i64 {distance}, {nearest}")
            nearest = out.select(is_nearer, "i64", distance, nearest)
            address = out.select(
                is_nearer, "i64", out.value(f"add i64 {pointer}, {offset}"), address
            )
        return address

    def _advance(self, counters: list[str]) -> str:
        """Step the indices, and give whether this was the last iteration."""
        out = self._out
        counts = self._dfg.counts
        carry = "true"
        for level in reversed(range(len(counters))):
            index = out.value(f"add i64 {self._indices[level]}, {out.resize(carry, 1, 64)}")
            count = self._scalar(counts[level]) if counts else "0"
            carry = out.value(f"icmp eq i64 {index}, {count}")
            out.do(f"store i64 {out.select(carry, 'i64', '0', index)}, ptr {counters[level]}")
        return carry

    def _shift(self) -> None:
        for use, slots in self._slots.items():
            if slots:
                words = [self._out.value(f"load i64, ptr {slot}") for slot in slots[1:]]
                for word, slot in zip(
                    [*words, self._read(Operand(use.source))], slots, strict=True
                ):
                    self._out.do(f"store i64 {word}, ptr {slot}")

    def _read(self, operand: Operand) -> str:
        out = self._out
        source = operand.source
        if operand.distance:
            return out.value(f"load i64, ptr {self._slots[operand][0]}")
        if isinstance(source, str):
            return self._words[source]
        if not isinstance(source, Counter):
            return self._scalar(source)
        word = self._scalar(source.start)
        for index, step in zip(self._indices, source.steps, strict=True):
            moved = out.value(f"mul i64 {index}, {self._scalar(step)}")
            word = out.value(f"add i64 {word}, {moved}")
        return out.to_word(out.from_word(word, source.type), source.type)

    def _result(self, position: int) -> str:
        outs = self._dfg.live_outs
        words = words_of_result((each.name for each in outs), position)
        extended = [(self._extended(outs[at]), lowest_bit) for at, lowest_bit in words]
        return emit_joined(self._out, extended, bits(outs[position].type))

    def _extended(self, live_out: LiveOut) -> str:
        out = self._out
        word = self._read(live_out.value)
        tapped = bits(type_of(self._dfg, live_out.value))
        wanted = bits(live_out.type)
        if live_out.type == PTR and not self._dfg.host_addresses:
            return self._host_address(word, tapped)
        extended = out.resize(out.resize(word, 64, tapped), tapped, wanted, live_out.signed)
        return out.resize(extended, wanted, 64)

    def _scalar(self, scalar: Scalar) -> str:
        return emit_word(self._out, scalar, self._known)

    def _slot(self, word: str) -> str:
        slot = self._out.value("alloca i64")
        self._out.do(f"store i64 {word}, ptr {slot}")
        return slot
