"""A function's declaration as its source has it, from the debug information."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cgra.backends.c.values import NotInCError, linked_name
from cgra.llvmir.debug_info import DebugInfo, MetadataNode
from cgra.llvmir.module import Function

# Those of <stddef.h> and <stdint.h>. Any other typedef is spelt out.
STANDARD_TYPEDEF = re.compile(r"u?int(_least)?\d+_t|u?intptr_t|u?intmax_t|size_t|ptrdiff_t")
_QUALIFIERS = {"DW_TAG_const_type": "const", "DW_TAG_volatile_type": "volatile"}
_AGGREGATES = {"DW_TAG_structure_type": "struct", "DW_TAG_union_type": "union"}
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type")


class CSignature(NamedTuple):
    """A function's declaration, and the `tags` of structs that have to be declared before it."""

    text: str
    tags: tuple[str, ...]


def signature(function: Function, names: list[str], debug: DebugInfo) -> CSignature:
    """With these `names` for its parameters."""
    subprogram = debug.subprogram(function)
    types = [debug[each] for each in debug.follow(debug.follow(subprogram, "type"), "types").items]
    if not types:
        raise NotInCError("has no debug information, and so no C signature")
    if any(_is_aggregate(type, debug) for type in types) or len(types) != len(names) + 1:
        raise NotInCError("takes or returns a struct by value")
    parameters = [_declared(*each, debug) for each in zip(types[1:], names, strict=True)]
    listed = ", ".join(parameters) or "void"
    text = _declared(types[0], f"{linked_name(function.symbol)}({listed})", debug)
    return CSignature(text, tuple(dict.fromkeys(re.findall(r"\b(?:struct|union) \w+", text))))


def layers(type: MetadataNode, debug: DebugInfo) -> Iterator[MetadataNode]:
    """The type, and then each that it is an alias or a qualified form of."""
    yield type
    tag = type.fields.get("tag")
    if (type.kind == "DIDerivedType" and tag not in _POINTERS) or tag == "DW_TAG_enumeration_type":
        yield from layers(debug.follow(type, "baseType"), debug)


def _is_aggregate(type: MetadataNode, debug: DebugInfo) -> bool:
    return list(layers(type, debug))[-1].kind == "DICompositeType"


def _declared(type: MetadataNode, name: str, debug: DebugInfo, qualifiers: str = "") -> str:
    """A struct with no tag, or an array of open extent, is seen through a plainer pointer."""
    tag = type.fields.get("tag", "")
    inner = debug.follow(type, "baseType")
    if tag in _QUALIFIERS:
        return _declared(inner, name, debug, f"{qualifiers}{_QUALIFIERS[tag]} ")
    if tag in _POINTERS:
        return _declared(inner, f"*{qualifiers}{name}", debug)
    if tag == "DW_TAG_array_type":
        counts = [debug[each].number("count") for each in debug.follow(type, "elements").items]
        extents = "".join(f"[{count}]" for count in counts)
        return _declared(inner, f"({name}){extents}" if all(counts) else name, debug, qualifiers)
    if tag in _AGGREGATES and type.text("name").isidentifier():
        return f"{qualifiers}{_AGGREGATES[tag]} {type.text('name')} {name}"
    if type.kind == "DIBasicType" or STANDARD_TYPEDEF.fullmatch(type.text("name")):
        return f"{qualifiers}{type.text('name')} {name}"
    if inner.kind:
        return _declared(inner, name, debug, qualifiers)
    return f"{qualifiers}void {name}"
