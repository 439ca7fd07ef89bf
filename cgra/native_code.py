"""Builds a C file of ours with the bundled compiler, once for each version of it, and loads it."""

import hashlib
import os
import subprocess
import tempfile
from contextlib import suppress
from ctypes import CDLL
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from cgra.errors import InputError
from cgra.files import cache_folder, write_whole

_TARGET = f"--target={os.uname().machine}-unknown-linux-gnu"
_FLAGS = ("-std=gnu17", "-O2", "-fPIC", "-ffreestanding", "-fbuiltin", "-w")
_CLOSE_ON_EXEC = 1
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def native_library(source: Path, header: str = "", flags: tuple[str, ...] = ()) -> CDLL:
    """`source` may include the C files beside it, and `header` as "records.h".

    It is loaded from a file in memory, since a cache folder may not allow code to be run. That
    file stays open, so that no other library is loaded under its name.
    """
    # conda's builds of Python have no `os.memfd_create`.
    descriptor = CDLL(None).memfd_create(b"cgra-native", _CLOSE_ON_EXEC)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(compiled_code(source, header, flags))
    return CDLL(f"/proc/self/fd/{descriptor}")


def compiled_code(source: Path, header: str, flags: tuple[str, ...]) -> bytes:
    """The saved file starts with a checksum, since loading a damaged library would crash."""
    sources = [path.read_bytes() for path in sorted(source.parent.glob("*.[ch]"))]
    recipe = repr([_TARGET, _FLAGS, flags, _compiler().stat().st_size, header]).encode()
    digest = hashlib.sha256(b"\0".join([recipe, *sources])).hexdigest()
    saved = cache_folder() / f"{source.stem}-{digest[:32]}.bin"
    with suppress(OSError):
        content = saved.read_bytes()
        if hashlib.sha256(content[_CHECKSUM_BYTES:]).digest() == content[:_CHECKSUM_BYTES]:
            return content[_CHECKSUM_BYTES:]
    code = _built(source, header, flags)
    with suppress(InputError):
        write_whole(saved, hashlib.sha256(code).digest() + code)
    return code


def _built(source: Path, header: str, flags: tuple[str, ...]) -> bytes:
    """The C library is found in the process that loads the code."""
    with tempfile.TemporaryDirectory(prefix="cgra-") as folder:
        Path(folder, "records.h").write_text(header)
        headers = ("-nostdinc", f"-isystem{_compiler().parent / 'lib' / 'include'}", f"-I{folder}")
        compiled = f"{folder}/code.o"
        linked = f"{folder}/code.so"
        compiling = ("clang", "--no-default-config", _TARGET, *_FLAGS, *flags, *headers)
        _run(source, *compiling, "-c", str(source), "-o", compiled)
        _run(source, "ld.lld", "-shared", compiled, "-o", linked)
        return Path(linked).read_bytes()


def _compiler() -> Path:
    package = find_spec("ziglang")
    assert package is not None and package.origin is not None
    return Path(package.origin).with_name("zig")


def _run(source: Path, *arguments: str) -> None:
    done = subprocess.run([_compiler(), *arguments], capture_output=True, text=True)
    if done.returncode:
        raise InputError(
            f"the bundled compiler could not build {source.name}:\n{done.stderr.strip()}",
            "check that the temporary folder has room, or install the package `ziglang` again",
        )
