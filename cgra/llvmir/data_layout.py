"""How LLVM's types lie in memory on the 64-bit machines that run kernels."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from cgra.llvmir.floats import FLOATS
from cgra.llvmir.syntax import split

_SEQUENCE = re.compile(r"[\[<](\d+) x (.*)[\]>]")
_BITS = {name: each.bits for name, each in FLOATS.items()} | {"x86_fp80": 128, "fp128": 128}


class TypeLayout(NamedTuple):
    """The size and alignment of a type, and the offsets of its members, all in bytes."""

    size: int
    alignment: int
    offsets: tuple[int, ...] = ()


def sequence(type: str) -> tuple[int, str] | None:
    """The length and element type of an array or a vector."""
    match = _SEQUENCE.fullmatch(type)
    return (int(match[1]), match[2]) if match else None


class DataLayout:
    """The layout in memory of each type of a module.

    `types` are the module's named structs.
    """

    def __init__(self, types: Mapping[str, str]) -> None:
        self._types = types
        self._shapes: dict[str, TypeLayout] = {}

    def members(self, type: str) -> list[str] | None:
        """The member types of a struct."""
        body = self._types.get(type, type)
        body = body[1:-1] if body.startswith("<{") else body
        return split(body[1:-1]) if body.startswith("{") else None

    def size(self, type: str) -> int:
        """The bytes from one element of an array to the next."""
        return self.shape(type).size

    def shape(self, type: str) -> TypeLayout:
        if type not in self._shapes:
            self._shapes[type] = self._measure(type)
        return self._shapes[type]

    def _measure(self, type: str) -> TypeLayout:
        if (members := self.members(type)) is not None:
            return self._struct(members, packed=self._types.get(type, type).startswith("<"))
        if repeated := sequence(type):
            length, element = repeated
            if type.startswith("<"):
                return _scalar(length * _bits(element), largest_alignment=1 << 32)
            return TypeLayout(length * self.size(element), self.shape(element).alignment)
        return _scalar(_bits(type), largest_alignment=16)

    def _struct(self, members: list[str], packed: bool) -> TypeLayout:
        end = 0
        largest = 1
        offsets = []
        for member in map(self.shape, members):
            alignment = 1 if packed else member.alignment
            offsets.append(_round_up(end, alignment))
            end = offsets[-1] + member.size
            largest = max(largest, alignment)
        return TypeLayout(_round_up(end, largest), largest, tuple(offsets))


def _bits(type: str) -> int:
    return int(type[1:]) if re.fullmatch(r"i\d+", type) else _BITS.get(type, 64)


def _scalar(bits: int, largest_alignment: int) -> TypeLayout:
    size = (bits + 7) // 8
    alignment = min(1 << (size - 1).bit_length(), largest_alignment)
    return TypeLayout(_round_up(size, alignment), alignment)


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
