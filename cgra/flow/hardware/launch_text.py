"""One loop's launch for a real host: its checks and parameters in IR, and the rest in C."""

from collections.abc import Iterable, Iterator

from cgra.backends.c.values import signed
from cgra.cost.host.estimate import small_sizes
from cgra.dfg.manifest import Manifest
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.scalars import Scalar, emit_scalar, emit_word
from cgra.dfg.types import PTR, bits
from cgra.dfg.upper_words import words_of_result
from cgra.models.sequenced.instructions import WORD_BYTES
from cgra.models.sequenced.program import LaunchWord, SequencedProgram

_HOST_BITS = 8 * WORD_BYTES


def checks_ir(symbol: str, manifest: Manifest, tests: Iterable[Scalar]) -> str:
    """Defines a function that fills in the parameters, and says whether all checks hold.

    It has the same short way for small sizes as the code by which the host is costed.
    """
    out = Emitter()
    known: dict[Scalar, str] = {}
    for at, live_in in enumerate(manifest.live_ins):
        word = out.value(f"load i64, ptr {out.word_at('%ins', at)}")
        known[live_in] = out.from_word(word, live_in.type)
    checks = [*(each.holds for each in manifest.assumptions), *tests]
    if small := small_sizes(manifest, _HOST_BITS):
        out.do(f"br i1 {emit_scalar(out, small.test, known)}, label %small, label %large")
        out.label("small")
        short = small.simplified
        _set_up(out, map(short, checks), map(short, manifest.parameters), known.copy())
        out.label("large")
    _set_up(out, checks, manifest.parameters, known)
    head = f"define i1 @{symbol}(ptr %ins, ptr %words) {{"
    end = ["failed:", "  ret i1 false", "}"]
    return "\n".join([*out.declarations.values(), head, "entry:", *out.lines, *end])


def _set_up(
    out: Emitter, checks: Iterable[Scalar], parameters: Iterable[Scalar], known: dict[Scalar, str]
) -> None:
    for test in dict.fromkeys(checks):
        passed = out.fresh("passed")
        out.do(f"br i1 {emit_scalar(out, test, known)}, label %{passed}, label %failed")
        out.label(passed)
    for at, scalar in enumerate(parameters):
        word = out.resize(emit_word(out, scalar, known), 64, 32)
        out.do(f"store i32 {word}, ptr {out.value(f'getelementptr i32, ptr %words, i32 {at}')}")
    out.do("ret i1 true")


def launch_c(number: int, checks: str, manifest: Manifest, program: SequencedProgram) -> str:
    """Defines `cgra_loop_NUMBER`. `checks` is the C name of the function of `checks_ir`."""

    def value(word: LaunchWord) -> str:
        return f"words[{word.parameter}]" + " + (uint32_t)(uintptr_t)cgra_block" * word.in_block

    pointers = {"READ": program.read_pointers, "WRITE": program.write_pointers}
    lines = [
        f"uint32_t words[{max(len(program.parameters), 1)}];",
        f"cgra_declined = !{checks}(ins, (uintptr_t)words);",
        "if (cgra_declined) return;",
        *(f"cgra_block[{at}] = {value(word)};" for at, word in enumerate(program.inputs)),
        *(
            f"CGRA_WRITE(CGRA_{kind}_POINTER({col}), {value(word)});"
            for kind, words in pointers.items()
            for col, word in enumerate(words)
            if word
        ),
        f"cgra_run({number});",
        *_results(manifest, program),
    ]
    head = (
        f"static void cgra_loop_{number}(uintptr_t ins, __attribute__((unused)) uintptr_t outs) {{"
    )
    return "\n".join([head, *(f"  {line}" for line in lines), "}"])


def _results(manifest: Manifest, program: SequencedProgram) -> Iterator[str]:
    names = [out.name for out in manifest.live_outs]
    for position, result in enumerate(manifest.results):
        parts = []
        for at, lowest_bit in words_of_result(names, position):
            out = manifest.live_outs[at]
            type = f"i{bits(out.tapped)}"
            word = f"cgra_block[words[{program.live_outs[at].parameter}] / {WORD_BYTES}]"
            parts.append(f"(uint64_t){signed(word, type) if out.signed else word} << {lowest_bit}")
        joined = " | ".join(parts)
        if result.type == PTR:
            indices = [manifest.live_ins.index(array.pointer) for array in manifest.arrays]
            arrays = ", ".join(f"CGRA_AT(uint64_t, ins + {8 * at})" for at in indices) or "0"
            joined = f"cgra_pointer({joined}, {len(indices)}, (uint64_t[]){{{arrays}}})"
        elif bits(result.type) < 64:
            joined = f"({joined}) & {(1 << bits(result.type)) - 1}ull"
        yield f"CGRA_AT(uint64_t, outs + {8 * position}) = {joined};"
