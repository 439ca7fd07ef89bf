"""Turns LLVM modules into machine code in this process, where forked runs inherit it."""

import hashlib
import itertools
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import llvmlite.binding as llvm

from cgra.errors import InputError
from cgra.files import cache_folder, write_whole
from cgra.frontend.c import clang
from cgra.frontend.kernel import Source
from cgra.llvmir.small_floats import with_conversions
from cgra.runtime.build.unresolved import unresolved_symbols
from cgra.runtime.native.exports import OWN, REPLACES
from cgra.runtime.native.layout import c_header

# The linker has its own of these, so a program's get the prefix "cgra.".
RESERVED = ("atexit", "__cxa_atexit", "__dso_handle")
# Each schedule of a kernel has the same reference, and most designs the same host programs.
_KEPT_MODULES = 96
_libraries = itertools.count()


@lru_cache(maxsize=_KEPT_MODULES)
def machine_code(ir: str, optimise: bool = True) -> bytes:
    """For the baseline CPU, with no pass over the IR, so nothing is fused or reordered."""
    machine = _machine(optimise)
    module = llvm.parse_assembly(with_conversions(ir), llvm.create_context())
    module.triple = clang.TRIPLE
    module.data_layout = str(machine.target_data)
    module.verify()
    return bytes(machine.emit_object(module))


class Library:
    """Linked machine code, which is there as long as this object is."""

    def __init__(
        self, codes: Sequence[bytes], imports: Mapping[str, int], exports: Sequence[str]
    ) -> None:
        builder = llvm.JITLibraryBuilder().add_current_process()
        for code in codes:
            builder.add_object_img(code)
        for symbol, address in imports.items():
            builder.import_symbol(symbol, address)
        for symbol in exports:
            builder.export_symbol(symbol)
        try:
            self._tracker = builder.link(_linker(), f"cgra.{next(_libraries)}")
        except RuntimeError as error:
            missing = ", ".join(f"'{symbol}'" for symbol in unresolved_symbols(codes, imports))
            cause = f"its code needs {missing}, which this system lacks" if missing else error
            raise InputError(f"the kernel cannot be linked: {cause}") from None

    def __getitem__(self, symbol: str) -> int:
        return int(self._tracker[symbol])


@cache
def support() -> Mapping[str, int]:
    """The address of each function of the support library, under each name that it has."""
    own = {f"cgra_{name}": name for name in OWN.split()}
    replaced = {symbol: name for name, symbols in REPLACES.items() for symbol in symbols.split()}
    return {symbol: _support()[f"cgra_{name}"] for symbol, name in (own | replaced).items()}


@cache
def _support() -> Library:
    # For helpers that the code generator calls, such as 128-bit division.
    llvm.load_library_permanently("libgcc_s.so.1")
    return Library([_support_code()], {}, [f"cgra_{n}" for n in (*OWN.split(), *REPLACES)])


def compiled_c(path: Path, header: str) -> bytes:
    """The machine code of one of our own C files, which may include `header` as "layout.h".

    It is compiled once for each version of the files whose names start as its own does. The saved
    file starts with a checksum.
    """
    sources = [each.read_bytes() for each in sorted(path.parent.glob(f"{path.stem}*.[ch]"))]
    digest = hashlib.sha256(repr([clang.TRIPLE, version("ziglang"), header, sources]).encode())
    saved = cache_folder() / f"{path.stem}-{digest.hexdigest()[:32]}.o"
    with suppress(OSError):
        content = saved.read_bytes()
        if hashlib.sha256(content[32:]).digest() == content[:32]:
            return content[32:]
    code = _compiled(path, header)
    with suppress(InputError):
        write_whole(saved, hashlib.sha256(code).digest() + code)
    return code


def _support_code() -> bytes:
    return compiled_c(Path(str(files("cgra.runtime.native") / "support.c")), c_header())


def _compiled(path: Path, header: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="cgra-") as folder:
        Path(folder, "layout.h").write_text(header)
        source = Source(path, include_dirs=(Path(folder),))
        plain = clang.translate(path, source, unused_too=False).decode()
    return machine_code(clang.optimise(plain, path))


@cache
def _machine(optimise: bool) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(clang.TRIPLE)
    return target.create_target_machine(opt=2 * optimise, reloc="pic", codemodel="small")


@cache
def _linker() -> llvm.LLJIT:
    _machine(True)
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
