"""From sources to the kernel's IR.

Plain -O2 would inline a static kernel into `main` and turn loops into calls and closed forms. So
the sources are first translated and linked unoptimised, then shaped, and only then optimised.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from cgra.errors import InputError
from cgra.files import read_bytes
from cgra.foreign import refuse_foreign
from cgra.frontend.c import clang, linking, shaping
from cgra.frontend.c.functions import Functions, MissingFunctionError
from cgra.frontend.c.libm import keep_libm_calls, may_read_errno
from cgra.frontend.c.pointer_calls import promote_pointer_calls
from cgra.frontend.c.signature import Signatures
from cgra.frontend.c.source_text import SourceText
from cgra.frontend.c.spans import innermost_spans, spans_in
from cgra.frontend.kernel import Kernel, Source
from cgra.frontend.translation import translator_of
from cgra.llvmir.reader import read_module
from cgra.llvmir.unused_constants import without_unused_constants

_IR_SUFFIXES = (".ll", ".bc")
_WANTED = "give a .c, .cpp, .ll or .bc file, or as the kernel itself a .mlir or .onnx file"
# A line of assembly in IR, with a directive that reads a file.
_ASSEMBLER_READS = re.compile(r'(?im)^(?:module|  [^"\n]*) asm [\w ]*"[^"]*(\.inc(?:bin|lude))\b')


def compile_kernel(source: Source) -> Kernel:
    if translator := translator_of(source.path):
        translation = translator.translate(source)
        return translation.described(_compile_c_or_ir(translation.source(source)))
    return _compile_c_or_ir(source)


def _compile_c_or_ir(source: Source) -> Kernel:
    paths = (source.path, *source.sources)
    for path in paths:
        if not source.stand_in_for(path):
            _require_source(path, source)
    if any(clang.language_of(path, source) == "c++" for path in paths):
        # C++ headers define thousands of unused functions, so those come only on need.
        with suppress(MissingFunctionError):
            return _compile(source, unused_too=False)
    return _compile(source, unused_too=True)


def _require_source(path: Path, source: Source) -> None:
    is_ir = clang.language_of(path, source) is None
    if is_ir and path.suffix.lower() not in _IR_SUFFIXES:
        refuse_foreign(path, _WANTED)
        raise InputError(f"{path}: a kernel cannot be read from a '{path.suffix}' file", _WANTED)
    content = read_bytes(path)
    if is_ir:
        linking.require_parsable(path, content)


def _compile(source: Source, unused_too: bool) -> Kernel:
    linked, texts = _link(source, unused_too)
    if may_read_errno(linked):
        linked, texts = _link(source, unused_too, math_errno=True)
    _require_no_assembler_input(linked, source)
    own = [clang.plain_path(path) for path in (source.path, *source.sources)]
    files = tuple(dict.fromkeys([*own, *(file for text in texts for file in text.files)]))
    marks = tuple(dict.fromkeys(mark for text in texts for mark in text.marks()))

    module = read_module(linked)
    functions = Functions(module, source, files)
    entry = functions.named(source.entry, "entry").symbol if source.entry else None
    kernel = (
        functions.named(source.function, "function") if source.function else functions.only(marks)
    )
    custom = {s: name for s, name in functions.custom_ops().items() if s != kernel.symbol}
    signatures = Signatures(module)
    parameters = signatures.parameters(kernel, texts)
    returns = signatures.result(kernel)

    spans = innermost_spans(module, {Path(file).name for file in files})
    reached = spans_in(module, functions.reached_from(kernel.symbol, without=custom))

    keep_libm_calls(module, texts)
    promotions = promote_pointer_calls(module, kernel.symbol, custom)
    if promotions.targets:
        functions = Functions(module, source, files)
    shaping.before_optimising(module, functions, kernel.symbol, entry, custom)
    # With one back edge from the start, `continue` cannot turn a loop into a nest of two.
    shaped = linking.run_passes(str(module), "global_dead_code_eliminate", "loop_simplify")
    optimised = read_module(
        linking.run_passes(clang.optimise(shaped, source.path), "instruction_namer")
    )
    shaping.after_optimising(optimised, kernel.symbol)
    return Kernel(
        ir=str(optimised),
        symbol=kernel.symbol,
        name=functions.name(kernel),
        path=str(source.path),
        parameters=parameters,
        return_type=kernel.return_type,
        returns=returns,
        globals=Signatures(optimised).globals(),
        files=files,
        entry=entry,
        custom_ops=custom,
        marks=marks,
        pointer_targets=promotions.targets,
        pointer_call_sites=promotions.sites,
        pragmas=tuple(dict.fromkeys(each for text in texts for each in text.pragmas())),
        plain_ir=shaped,
        innermost_spans=spans,
        reached_spans=tuple(span for span in spans if span in reached),
        written_ir=linked,
    )


def _require_no_assembler_input(ir: str, source: Source) -> None:
    """No cache, sweep or saved mapping could tell that such a file has changed."""
    if directive := _ASSEMBLER_READS.search(ir):
        raise InputError(
            f"{source.path}: its inline assembly reads a file with '{directive[1]}'",
            'use `#embed "file"` or `#include` in the C source',
        )


def _link(
    source: Source, unused_too: bool, math_errno: bool = False
) -> tuple[str, list[SourceText]]:
    paths = (source.path, *source.sources)

    def translate(path: Path) -> tuple[Path, bytes]:
        if clang.language_of(path, source):
            return path, clang.translate(path, source, unused_too, math_errno)
        stand_in = source.stand_in_for(path)
        return path, stand_in.text.encode() if stand_in else read_bytes(path)

    def read(path: Path) -> SourceText:
        return SourceText(clang.preprocess(path, source), clang.language_of(path, source))

    with ThreadPoolExecutor(2) as pool:
        units = pool.map(translate, paths)
        texts = pool.map(read, [path for path in paths if clang.language_of(path, source)])
        linked = linking.link(list(units))
        return without_unused_constants(linked) if source.is_closed else linked, list(texts)
