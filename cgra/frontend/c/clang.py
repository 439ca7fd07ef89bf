"""Runs clang: source to unoptimised IR, source to preprocessed text, and IR to optimised IR."""

import os
import platform
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from cgra.errors import InputError
from cgra.frontend.kernel import Source
from cgra.limits import MAX_COMPILE_SECONDS

LANGUAGES = {".c": "c", ".i": "c"} | dict.fromkeys((".cpp", ".cc", ".cxx", ".c++"), "c++")

# With the architecture's baseline CPU, so that every machine gets the same graph.
TRIPLE = f"{platform.machine()}-unknown-linux-gnu"

_ZIG = Path(str(files("ziglang")))
# `zig cc` would add its cache, sanitisers and the local CPU. `zig clang` adds nothing.
_BUNDLED = (str(_ZIG / "zig"), "clang", "--no-default-config", f"--target={TRIPLE}")

_C_HEADERS = (
    "include",
    f"libc/include/{platform.machine().removesuffix('_64')}-linux-gnu",
    "libc/include/generic-glibc",
    f"libc/include/{platform.machine().removesuffix('_64')}-linux-any",
    "libc/include/any-linux-any",
)
_CXX_HEADERS = ("libcxx/include", "libcxxabi/include")
_LIBCXX_SETTINGS = (
    *("ABI_VERSION=1", "ABI_NAMESPACE=__1", "HAS_THREADS=1", "HAS_MONOTONIC_CLOCK"),
    *("HAS_TERMINAL", "HAS_MUSL_LIBC=0", "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0"),
    *("HAS_FILESYSTEM=1", "HAS_RANDOM_DEVICE", "HAS_LOCALIZATION", "HAS_UNICODE"),
    *("HAS_WIDE_CHARACTERS", "PSTL_BACKEND_SERIAL", "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE"),
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
)

_LANGUAGE_FLAGS = (
    *("-O2", "-fPIC", "-UNDEBUG", "-U_FORTIFY_SOURCE", "-fno-math-errno", "-ffp-contract=off"),
    *("-fno-stack-protector", "-fcommon", "-ferror-limit=3", "-fno-color-diagnostics", "-w"),
    # Without this, a kernel that goes through a null pointer would not crash but give any result.
    "-fno-delete-null-pointer-checks",
    # Benchmark suites are older than the versions of clang that made these errors.
    *("-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion"),
    *("-Wno-incompatible-pointer-types", "-Wno-return-mismatch", "-Wno-register"),
)
_EMIT = ("-S", "-emit-llvm", "-fno-discard-value-names")
# A class is otherwise described only where its constructor is compiled.
_DEBUG = ("-g", "-fstandalone-debug")
_UNOPTIMISED = (*_EMIT, *_DEBUG, "-Xclang", "-disable-llvm-passes")

# Each of these would replace a loop by other code, or copy it.
_KEEP_LOOPS = (
    *("-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"),
    *("-mllvm", "-disable-loop-idiom-all"),
    *("-mllvm", "-runtime-check-per-loop-load-elim=0"),
    *("-mllvm", "-loop-load-elimination-scev-check-threshold=0"),
    # A copy of the kernel for a call's constant arguments would never launch a loop.
    *("-mllvm", "-funcspec-max-clones=0"),
)

# Room for the three errors of `-ferror-limit`, each with its notes and the line that it quotes.
_LINES_SHOWN = 30
_COLUMNS_SHOWN = 300


class Preprocessed(NamedTuple):
    """The preprocessor's output for one source.

    `files` are the user's own that were included, embedded or found by `__has_include`.
    """

    text: bytes
    files: tuple[str, ...]


def language_of(path: Path, source: Source) -> str | None:
    """That of one of the source's files. None stands for IR."""
    if stand_in := source.stand_in_for(path):
        return None if stand_in.language == "ir" else stand_in.language
    return LANGUAGES.get(path.suffix.lower())


def translate(path: Path, source: Source, unused_too: bool, math_errno: bool = False) -> bytes:
    """Unoptimised IR. `unused_too` keeps the static and inline functions that nothing calls."""
    keep = ["-femit-all-decls"] if unused_too else []
    errno = ["-fmath-errno"] if math_errno else []
    command = [*_command(path, source), *_UNOPTIMISED, *keep, *errno]
    return _run(command, path, _piped(path, source))


def preprocess(path: Path, source: Source) -> Preprocessed:
    with tempfile.TemporaryDirectory(prefix="cgra-") as folder:
        rule = Path(folder, "rule")
        command = [*_command(path, source), "-E", "-MMD", "-MT", "-", "-MF", str(rule)]
        text = _run(command, path, _piped(path, source))
        # Clang writes no rule for a source that is preprocessed already.
        return Preprocessed(text, _prerequisites(rule.read_bytes() if rule.exists() else b""))


def _prerequisites(rule: bytes) -> tuple[str, ...]:
    """The files that a rule for `make` lists."""
    words = re.findall(rb"(?:\\ |[^ \n])+", rule.replace(b" \\\n", b" "))[1:]
    names = (os.fsdecode(re.sub(rb"\\([ #])|\$(\$)", rb"\1\2", word)) for word in words)
    return tuple(plain_path(name) for name in names if os.path.isfile(name))


def plain_path(name: str | Path) -> str:
    """Absolute and with no `..`, which after a link does not lead where the name suggests."""
    path = Path(name).absolute()
    return str(path.parent.resolve() / path.name if ".." in path.parts else path)


def optimise(ir: str, path: Path, solves_exits: bool = False) -> str:
    """If it `solves_exits`, a counter's value after its loop is computed from the trip count."""
    # With PIC, a table of pointers would become one of offsets, which only an intrinsic can read.
    command = [*_BUNDLED, "-O2", "-fno-pic", "-w", *_EMIT, *_KEEP_LOOPS]
    command += ["-mllvm", f"-replexitval={'always' if solves_exits else 'never'}", "-x", "ir", "-"]
    return _run(command, path, ir.encode()).decode(errors="replace")


def object_code(source: Source) -> bytes:
    """Machine code for this machine, in one quick step."""
    return _run([*_command(source.path, source), "-O1", "-c"], source.path)


def cross_compile(ir: str, path: Path, flags: Sequence[str]) -> str:
    """Assembly for the target that `flags` name, at -O2 with nothing turned off."""
    command = [*_BUNDLED, "-O2", "-fno-pic", "-w", "-S", *flags, "-x", "ir", "-"]
    return _run(command, path, ir.encode()).decode(errors="replace")


def for_rv32(path: Path, source: Source, flags: Sequence[str]) -> bytes:
    """IR for a 32-bit RISC-V core, by the bundled compiler and its headers for that."""
    command = _command(path, replace(source, clang=None))
    machine = f"/{platform.machine().removesuffix('_64')}-linux-"
    retargeted = [word.replace(machine, "/riscv-linux-") for word in command]
    command = [*retargeted, "--target=riscv32-unknown-linux-gnu", *_EMIT, *flags]
    return _run(command, path, _piped(path, source))


def _command(path: Path, source: Source) -> list[str]:
    language = language_of(path, source) or "c"
    return [
        *([source.clang] if source.clang else [*_BUNDLED, *_bundled_headers(language)]),
        *_LANGUAGE_FLAGS,
        *(f"-D{name}" if v is None else f"-D{name}={v}" for name, v in source.defines.items()),
        *(f"-I{folder.absolute()}" for folder in source.include_dirs),
        *("-isystem", str(files("cgra.frontend.c") / "include")),
        *("-x", language, "-" if source.stand_in_for(path) else str(path.absolute())),
    ]


def _piped(path: Path, source: Source) -> bytes:
    if (stand_in := source.stand_in_for(path)) is None:
        return b""
    name = "".join(f"\\{byte:03o}" for byte in os.fsencode(path.absolute()))
    return f'#line 1 "{name}"\n{stand_in.text}'.encode(errors="replace")


def _bundled_headers(language: str) -> list[str]:
    is_cxx = language == "c++"
    folders = (*_CXX_HEADERS, *_C_HEADERS) if is_cxx else _C_HEADERS
    return [
        *("-nostdinc", "-D__GLIBC_MINOR__=28"),
        # Otherwise `isdigit` is a look-up in a table of the C library's own.
        *([] if is_cxx else ["-D__NO_CTYPE"]),
        *(f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS if is_cxx),
        *(f"-isystem{_ZIG / 'lib' / folder}" for folder in folders),
    ]


def _run(command: Sequence[str], path: Path, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            [*command, "-o", "-"], input=given, capture_output=True, timeout=MAX_COMPILE_SECONDS
        )
    except OSError as error:
        raise InputError(
            f"cannot run the compiler '{command[0]}': {error.strerror}",
            "leave 'clang' out to use the bundled one",
        ) from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{path}: compiling took more than {MAX_COMPILE_SECONDS} s") from None
    if done.returncode:
        raise _diagnosis(path, done.stderr.decode(errors="replace").strip())
    return done.stdout


def _diagnosis(path: Path, diagnostics: str) -> InputError:
    missing_header = re.search(r"fatal error: '.*' file not found", diagnostics)
    hint = "add the header's folder to 'include_dirs'" if missing_header else ""
    return InputError(f"{path} does not compile:\n{excerpt(diagnostics, _LINES_SHOWN)}", hint)


def excerpt(message: str, lines: int) -> str:
    """The start of a tool's message, which may quote a generated line of any length."""
    return "\n".join(line[:_COLUMNS_SHOWN] for line in message.splitlines()[:lines])
