"""C types, as the debug information describes them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from cgra.frontend.kernel import Element, StructMember
from cgra.llvmir.debug_info import DebugInfo, MetadataNode

POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_STRUCTS = ("DW_TAG_structure_type", "DW_TAG_class_type")
_ENUM = "DW_TAG_enumeration_type"
_MEMBERS = ("DW_TAG_member", "DW_TAG_inheritance")
_LETTERS = {"signed": "i", "signed_char": "i", "unsigned": "u", "unsigned_char": "u", "UTF": "u"}
_MAX_NESTING = 64
# The types that stored pointers lead to multiply with each step.
_MAX_POINTERS = 2


class ArrayType(NamedTuple):
    """The innermost element, and the extents round it."""

    element: Element
    extents: tuple[int | None, ...]


@dataclass(frozen=True)
class CTypes:
    """A reader of C types from the debug information.

    `within` are the types round those that it reads, `pointers` of which are pointers.
    """

    debug: DebugInfo
    within: tuple[MetadataNode, ...] = ()
    pointers: int = 0

    def plain(self, type: MetadataNode) -> MetadataNode:
        """The type under its typedefs, qualifiers and enums."""
        return list(self._layers(type))[-1]

    def array(self, type: MetadataNode) -> ArrayType:
        *layers, type = self._layers(type)
        if len(self.within) > _MAX_NESTING:
            return ArrayType(Element("bytes", 0), ())
        inner = replace(self, within=(*self.within, type))
        if type.fields.get("tag") != "DW_TAG_array_type":
            constants = tuple(each for layer in layers for each in self.constants(layer))
            return ArrayType(replace(inner._element(type), constants=constants), ())
        extents = tuple(each.number("count") or None for each in self._parts(type))
        element, further = inner.array(self.debug.follow(type, "baseType"))
        return ArrayType(element, extents + further)

    def constants(self, type: MetadataNode) -> list[tuple[str, int]]:
        """Those of an enum."""
        parts = self._parts(type) if type.fields.get("tag") == _ENUM else []
        return [(part.text("name"), int(part.fields.get("value", 0))) for part in parts]

    def _layers(self, type: MetadataNode) -> Iterator[MetadataNode]:
        for _ in range(_MAX_NESTING):
            yield type
            tag = type.fields.get("tag")
            is_alias = type.kind == "DIDerivedType" and tag not in POINTERS
            if not is_alias and tag != _ENUM:
                return
            type = self.debug.follow(type, "baseType")

    def _parts(self, type: MetadataNode) -> list[MetadataNode]:
        return [self.debug[item] for item in self.debug.follow(type, "elements").items]

    def _element(self, type: MetadataNode) -> Element:
        bits = type.number("size")
        tag = type.fields.get("tag")
        encoding = type.fields.get("encoding", "").removeprefix("DW_ATE_")
        if tag in POINTERS:
            return Element("ptr", 8, pointee=self._pointee(type))
        if type.kind == "DISubroutineType" or type.text("name") == "_IO_FILE":
            return Element("handle", 0)
        if tag in _STRUCTS and not any(map(_is_virtual_base, self._parts(type))):
            return Element("struct", bits // 8, self._fields(type))
        if encoding == "boolean":
            return Element("bool", bits // 8)
        if encoding in _LETTERS and bits in (8, 16, 32, 64):
            is_char = type.text("name") == "char"
            return Element(f"{_LETTERS[encoding]}{bits}", bits // 8, is_char=is_char)
        if encoding == "float" and type.text("name") == "__bf16":
            return Element("bf16", 2)
        if encoding == "float" and bits in (16, 32, 64):
            return Element(f"f{bits}", bits // 8)
        if encoding == "complex_float" and bits in (64, 128):
            part = Element(f"f{bits // 2}", bits // 16)
            return Element(
                "struct",
                bits // 8,
                (StructMember("re", 0, part), StructMember("im", part.size, part)),
            )
        return Element("bytes", bits // 8)

    def _pointee(self, pointer: MetadataNode) -> Element | None:
        target = self.debug.follow(pointer, "baseType")
        if self.pointers == _MAX_POINTERS or self.plain(target) in self.within:
            return None
        element = replace(self, pointers=self.pointers + 1).array(target).element
        return element if element.size and element.type != "ptr" else None

    def _fields(self, struct: MetadataNode) -> tuple[StructMember, ...]:
        members = (
            part
            for part in self._parts(struct)
            if part.fields.get("tag") in _MEMBERS and "DIFlagStaticMember" not in part.text("flags")
        )
        fields: list[StructMember] = []
        for are_bits, run in groupby(members, lambda each: "DIFlagBitField" in each.text("flags")):
            if are_bits:
                fields.append(_bit_fields(list(run)))
            else:
                fields += [field for member in run for field in self._member(member)]
        # A class may hide a member of its base.
        uses = Counter(field.name for field in fields)
        return tuple(
            field if field.name and uses[field.name] == 1 else replace(field, name=f"field{at}")
            for at, field in enumerate(fields)
        )

    def _member(self, member: MetadataNode) -> list[StructMember]:
        """Those of a base class or of a struct with no name count as the outer one's own."""
        element, extents = self.array(self.debug.follow(member, "baseType"))
        name = member.text("name")
        offset = member.number("offset") // 8
        # A member of an empty class may lie on top of another.
        if None in extents or element == Element("struct", 1):
            return []
        if not name and element.type == "struct":
            return [replace(field, offset=offset + field.offset) for field in element.fields]
        return [StructMember(name, offset, element, tuple(filter(None, extents)))]


def _is_virtual_base(part: MetadataNode) -> bool:
    """Its place is not a constant."""
    return part.fields.get("tag") == "DW_TAG_inheritance" and "DIFlagVirtual" in part.text("flags")


def _bit_fields(members: list[MetadataNode]) -> StructMember:
    """They share their bytes, so none of them can be given or shown by itself."""
    first = members[0].number("offset") // 8
    end = (members[-1].number("offset") + members[-1].number("size") + 7) // 8
    names = ",".join(member.text("name") for member in members)
    return StructMember(f"({names})", first, Element("bytes", end - first))
