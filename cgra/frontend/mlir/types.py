"""The types of a kernel's arguments and results, from their text."""

import re
from dataclasses import dataclass

from cgra.frontend.kernel import Element
from cgra.frontend.mlir.generic_form import split

Extents = tuple[int | None, ...]

_SHAPED = re.compile(r"(memref|tensor|vector)<((?:(?:\d+|\?)x)*)(.*)>")
_STRIDED = re.compile(r"strided<\[(.*)\](?:, offset: (\S+))?>")
_MAP = re.compile(r"affine_map<\(.*?\)(?:\[.*\])? -> \((.*)\)>")
_TERM = re.compile(r"(?:d(\d+)(?: \* (\d+|s\d+))?|(\d+|s\d+))")
_SCALARS = {
    "i1": Element("bool", 1),
    "index": Element("i64", 8),
    "bf16": Element("bf16", 2),
    **{f"f{bits}": Element(f"f{bits}", bits // 8) for bits in (16, 32, 64)},
    **{
        f"{prefix}{bits}": Element(f"{kind}{bits}", bits // 8)
        for prefix, kind in (("i", "i"), ("si", "i"), ("ui", "u"))
        for bits in (8, 16, 32, 64)
    },
}


class UnsupportedTypeError(Exception):
    """No data can be given for a type. The argument says what to use instead."""


@dataclass(frozen=True)
class MlirType:
    """A scalar, a memref or a tensor. None stands for `?`.

    The elements are of `element_text`. If they are vectors or complex numbers, `inner` has the
    further extents that makes for an array of `element`. `strides` is empty for the usual layout.
    """

    text: str
    kind: str
    element_text: str
    element: Element
    shape: Extents = ()
    inner: tuple[int, ...] = ()
    strides: Extents = ()
    offset: int | None = 0

    @property
    def is_array(self) -> bool:
        return self.kind != "scalar"

    @property
    def open_axes(self) -> list[int]:
        return [axis for axis, extent in enumerate(self.shape) if extent is None]

    @property
    def dense_memref(self) -> str:
        extents = "".join(f"{'?' if each is None else each}x" for each in self.shape)
        return f"memref<{extents}{self.element_text}>"


def read_type(text: str) -> MlirType:
    if text in _SCALARS:
        return MlirType(text, "scalar", text, _SCALARS[text])
    shaped = _SHAPED.fullmatch(text)
    if not shaped or shaped[1] == "vector":
        raise UnsupportedTypeError("use a memref, a tensor, or a number of 1, 8, 16, 32 or 64 bits")
    if shaped[3].startswith("*"):
        raise UnsupportedTypeError("give it a rank, with `?` for each extent")
    shape = tuple(map(_number, shaped[2].split("x")[:-1]))
    element_text, *attributes = split(shaped[3])
    element, inner = _element(element_text)
    if shaped[1] == "tensor" and attributes:
        raise UnsupportedTypeError("use a dense tensor, with no encoding")
    strides, offset = _layout(attributes[0], len(shape)) if attributes else ((), 0)
    return MlirType(text, shaped[1], element_text, element, shape, inner, strides, offset)


def _element(text: str) -> tuple[Element, tuple[int, ...]]:
    inner: tuple[int, ...] = ()
    if found := re.fullmatch(r"complex<(\w+)>", text):
        text = found[1]
        inner = (2,)
    # LLVM pads other lengths, and packs bits.
    elif found := re.fullmatch(r"vector<(1|2|4|8|16|32|64)x(?!i1>)(\w+)>", text):
        text = found[2]
        inner = (int(found[1]),)
    if text not in _SCALARS:
        raise UnsupportedTypeError("use elements of 1, 8, 16, 32 or 64 bits")
    return _SCALARS[text], inner


def _layout(text: str, rank: int) -> tuple[Extents, int | None]:
    if strided := _STRIDED.fullmatch(text):
        return tuple(map(_number, split(strided[1]))), _number(strided[2] or "0")
    if not (mapped := _MAP.fullmatch(text)):
        return (), 0  # a memory space
    strides: list[int | None] = [0] * rank
    offset: int | None = 0
    for text in mapped[1].split(" + "):
        if not (term := _TERM.fullmatch(text)):
            raise UnsupportedTypeError("write its layout as `strided<[...]>`")
        if term[1]:
            strides[int(term[1])] = _number(term[2] or "1")
        else:
            offset = _number(term[3])
    return tuple(strides), offset


def _number(text: str) -> int | None:
    if text.startswith("-"):
        raise UnsupportedTypeError("pass the whole array, and reverse it inside the function")
    return int(text) if text.isdecimal() else None
