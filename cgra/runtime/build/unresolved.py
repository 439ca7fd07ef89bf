"""Names the symbols that keep object files from linking, which LLVM's error does not."""

import ctypes
import struct
from collections.abc import Collection, Iterator, Sequence

_SYMBOL_TABLE = 2
_GLOBAL = 1


def unresolved_symbols(codes: Sequence[bytes], imports: Collection[str]) -> list[str]:
    symbols = [each for code in codes for each in _symbols(code)]
    defined = {name for name, is_defined in symbols if is_defined}
    needed = {name for name, _ in symbols} - defined - set(imports)
    process = ctypes.CDLL(None)
    return sorted(name for name in needed if not hasattr(process, name))


def _symbols(elf: bytes) -> Iterator[tuple[str, bool]]:
    """Each that is defined or must be, with which of the two it is."""
    (first,) = struct.unpack_from("<Q", elf, 0x28)
    stride, count = struct.unpack_from("<HH", elf, 0x3A)
    sections = [struct.unpack_from("<4xI16xQQI", elf, first + k * stride) for k in range(count)]
    for kind, start, size, names_in in sections:
        if kind == _SYMBOL_TABLE:
            names = sections[names_in][1]
            for name, info, section in struct.iter_unpack("<IBxH16x", elf[start : start + size]):
                if section or info >> 4 == _GLOBAL:
                    text = elf[names + name : elf.index(b"\0", names + name)]
                    yield text.decode(errors="replace"), bool(section)
