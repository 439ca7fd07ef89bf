"""The code with which a real host launches a loop, for the compiler to inline and optimise.

It tests the assumptions and that separate arrays do not overlap, computes the counts and
parameters, writes each to a register of the array, starts the array, and reads the live-outs.
For a scratchpad it first stores its regions' words that vary, and loads their bases and pitches.
Those registers are reached by inline assembly, in mnemonics that only the emulator knows:

    cgra.write a0        one store
    cgra.launch 2        one store, which runs loop 2
    cgra.read a0, 1, 0   one load, of live-out 1 from its bit 0 on
    cgra.give.* 3, a0    free: tells the emulator live-in 3, so that it can run the loop
    cgra.complete 8(a0)  free: gives a pointer that RV32 has stored the upper half of its address
"""

from collections.abc import Callable, Iterator, Set

from cgra.cost.host.estimate import changing_region_words, pairs_to_check, small_sizes
from cgra.cost.host.record import Offload
from cgra.cost.host.small_sizes import SmallSizes
from cgra.dfg.graph import MemoryObject
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.scalars import LiveIn, Scalar, emit_scalar, emit_word
from cgra.dfg.types import PTR, bits
from cgra.dfg.upper_words import words_of_result
from cgra.frontend.lift.live_ins import HostValue
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Module

FAILED_CHECK = "cgra.failed_check"


def launch_code(number: int, offload: Offload, width: int, indices: Set[str]) -> str:
    """Defines `@cgra.loop.NUMBER`. `indices` are the kernel's values that have only 32 bits."""
    out = _Launch(number, offload, width, indices).emit()
    failure = f"declare void @{FAILED_CHECK}() cold noreturn nounwind"
    return "\n".join([failure, *out.declarations.values(), *out.lines])


def complete_stored_pointers(module: Module) -> None:
    """For a loop that loads pointers, since the native code that stands in for it needs 64 bits."""

    def completed(old: IrInstruction) -> Iterator[IrInstruction]:
        yield old
        if old.opcode == "store" and old.operands[0].type == "ptr":
            slot = f"ptr elementtype(i64) {old.operands[1].text}"
            yield IrInstruction(f'call void asm sideeffect "cgra.complete $0", "*m"({slot})')

    # A table of pointers is then the run's own, like any variable.
    for variable in module.variables.values():
        if "@" in variable.initial:
            variable.prefix = ["global"]
    for function in module.functions.values():
        for block in function.blocks:
            block.instructions = [new for old in block.instructions for new in completed(old)]


class _Launch:
    def __init__(self, number: int, offload: Offload, width: int, indices: Set[str]) -> None:
        self._number = number
        self._manifest = offload.manifest
        self._partition = offload.loop.partition(offload.depth, offload.shared)
        self._width = width
        self._register = f"i{width}"
        self._indices = indices
        self._out = Emitter()
        self._known: dict[Scalar, str] = {}

    def emit(self) -> Emitter:
        out = self._out
        manifest = self._manifest
        self._begin(f"@cgra.loop.{self._number}(ptr %ins, ptr %outs) alwaysinline")
        words = [self._live_in(at, live_in) for at, live_in in enumerate(manifest.live_ins)]
        small = small_sizes(manifest, self._width)
        if small:
            self._set_up_by_size(small, words)
        else:
            self._set_up()
        for at, word in enumerate(words):
            self._give(at, word)
        out.do(f'call void asm sideeffect "cgra.launch {self._number}", "~{{memory}}"()')
        for at, live_out in enumerate(manifest.results):
            word = self._read(at, self._width if live_out.type == PTR else bits(live_out.type))
            word = self._with_inner_words(at, word)
            out.do(f"store i64 {word}, ptr {out.word_at('%outs', at)}")
        self._end()
        if small:
            self._define_in_full()
        return out

    def _begin(self, signature: str) -> None:
        self._out.lines += [f"define internal void {signature} {{", "entry:"]

    def _end(self) -> None:
        out = self._out
        out.do("ret void")
        out.label("failed")
        out.do(f"call void @{FAILED_CHECK}()")
        out.do("unreachable")
        out.lines.append("}")

    def _set_up(self, form: Callable[[Scalar], Scalar] = lambda scalar: scalar) -> None:
        """The checks, and all that the array is told. `form` says how a scalar is computed."""
        manifest = self._manifest
        for holds in dict.fromkeys(form(each.holds) for each in manifest.assumptions):
            self._require(emit_scalar(self._out, holds, self._known))
        for first, second in pairs_to_check(manifest):
            self._require(self._are_apart(first, second))
        for scalar in changing_region_words(manifest):
            self._write(form(scalar), self._width)
        for live_in in manifest.layout:
            self._known[live_in] = self._read(0, self._width)
        for scalar in (*manifest.counts, *manifest.parameters):
            self._write(form(scalar), self._written_bits(scalar))

    def _set_up_by_size(self, small: SmallSizes, words: list[str]) -> None:
        out = self._out
        out.do(f"br i1 {emit_scalar(out, small.test, self._known)}, label %small, label %large")
        out.label("large")
        out.do(f"call void {self._in_full}({', '.join(f'i64 {word}' for word in words)})")
        out.do("br label %ready")
        out.label("small")
        self._set_up(small.simplified)
        out.do("br label %ready")
        out.label("ready")

    def _define_in_full(self) -> None:
        """A function of its own, or the compiler would hoist its work out of the outer loops."""
        live_ins = dict(enumerate(self._manifest.live_ins))
        parameters = ", ".join(f"i64 %in{at}" for at in live_ins)
        self._begin(f"{self._in_full}({parameters}) noinline cold nounwind")
        self._known = {}
        for at, live_in in live_ins.items():
            self._take(at, live_in, f"%in{at}")
        self._set_up()
        self._end()

    @property
    def _in_full(self) -> str:
        return f"@cgra.large_sizes.{self._number}"

    def _write(self, scalar: Scalar, size: int) -> None:
        out = self._out
        for part in self._parts(emit_word(out, scalar, self._known), size):
            out.do(f'call void asm sideeffect "cgra.write $0", "r"({self._register} {part})')

    def _live_in(self, at: int, live_in: LiveIn) -> str:
        word = self._out.value(f"load i64, ptr {self._out.word_at('%ins', at)}")
        return self._take(at, live_in, word)

    def _take(self, at: int, live_in: LiveIn, word: str) -> str:
        out = self._out
        if self._is_index(at):
            word = out.resize(out.resize(word, 64, 32), 32, 64, signed=True)
        self._known[live_in] = out.from_word(word, live_in.type)
        return word

    def _is_index(self, at: int) -> bool:
        source = self._partition.ins[at]
        if self._width == 64 or not isinstance(source, HostValue):
            return False
        return source.root is not None or source.value.text in self._indices

    def _written_bits(self, scalar: Scalar) -> int:
        """No loop of a host has more iterations, and no array more bytes, than a word counts."""
        is_word = scalar.type == PTR or scalar in self._manifest.counts
        return self._width if is_word else bits(scalar.type)

    def _require(self, holds: str) -> None:
        passed = self._out.fresh("passed")
        self._out.do(f"br i1 {holds}, label %{passed}, label %failed")
        self._out.label(passed)

    def _are_apart(self, first: MemoryObject, second: MemoryObject) -> str:
        """The test of a vectorising compiler: one array ends before the other starts."""
        out = self._out
        tests = []
        for lower, upper in ((first, second), (second, first)):
            end = out.value(f"add {self._register} {self._start(lower)}, {self._size(lower)}")
            tests.append(out.value(f"icmp ule {self._register} {end}, {self._start(upper)}"))
        return out.value(f"or i1 {tests[0]}, {tests[1]}")

    def _start(self, array: MemoryObject) -> str:
        return self._out.resize(emit_word(self._out, array.pointer, self._known), 64, self._width)

    def _size(self, array: MemoryObject) -> str:
        """A value that the compiler cannot know, but may fetch once. The emulator gives it 0."""
        name = f"cgra.size.{self._manifest.arrays.index(array)}"
        self._out.declarations[name] = f"@{name} = external dso_local constant {self._register}"
        return self._out.value(f"load {self._register}, ptr @{name}")

    def _parts(self, word: str, size: int) -> list[str]:
        out = self._out
        shifted = (out.value(f"lshr i64 {word}, {low}") for low in range(0, size, self._width))
        return [out.resize(each, 64, self._width) for each in shifted]

    def _give(self, at: int, word: str) -> None:
        type = self._manifest.live_ins[at].type
        kinds = ["low", "high"] if bits(type) == 64 else ["low"]
        if type == PTR:
            kinds = ["pointer"]
        if self._width == 64 or self._is_index(at):
            kinds = ["signed"]
        for kind, part in zip(kinds, self._parts(word, self._width * len(kinds)), strict=True):
            assembly = f'"cgra.give.{kind} {at}, $0", "rn"'
            self._out.do(f"call void asm sideeffect {assembly}({self._register} {part})")

    def _with_inner_words(self, at: int, word: str) -> str:
        """An array that is narrower than the host gives a register's worth in several reads.

        The emulator has the whole result from the first, so the others add only their cost.
        """
        out = self._out
        for _, lowest_bit in words_of_result((each.name for each in self._manifest.live_outs), at):
            if inner := lowest_bit % self._width:
                low = lowest_bit - inner
                assembly = f'"cgra.read $0, {at}, {low}", "=r"'
                part = out.value(f"call {self._register} asm sideeffect {assembly}()")
                kept = out.value(f"and {self._register} {part}, {-(1 << inner)}")
                moved = out.value(f"shl i64 {out.resize(kept, self._width, 64)}, {low}")
                word = out.value(f"or i64 {word}, {moved}")
        return word

    def _read(self, at: int, size: int) -> str:
        out = self._out
        word = "0"
        for low in range(0, size, self._width):
            assembly = f'"cgra.read $0, {at}, {low}", "=r"'
            part = out.value(f"call {self._register} asm sideeffect {assembly}()")
            moved = out.value(f"shl i64 {out.resize(part, self._width, 64)}, {low}")
            word = out.value(f"or i64 {word}, {moved}")
        return word
