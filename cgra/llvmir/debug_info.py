"""What the debug metadata says of the source: places and names."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import PurePath
from typing import NamedTuple

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Function, Module, Variable
from cgra.llvmir.syntax import split, unquote

_NODE = re.compile(r"(?:distinct )?!(\w*)[({](.*)[)}]", re.DOTALL)
_NAMED_SCOPES = ("DINamespace", "DICompositeType")


class Place(NamedTuple):
    """A line of a source file.

    `file` is a base name.
    """

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class MetadataNode(NamedTuple):
    """A metadata node: a `kind` such as `DILocation` with `fields`, or a tuple of `items`."""

    kind: str
    fields: Mapping[str, str]
    items: tuple[str, ...] = ()

    def text(self, key: str) -> str:
        return unquote(self.fields.get(key, ""))

    def number(self, key: str) -> int:
        value = self.fields.get(key, "")
        return int(value) if value.isdigit() else 0


class DebugInfo:
    """A reader of a module's debug metadata.

    Places in `own_files` are preferred to those in the library code that was inlined there.
    """

    def __init__(self, module: Module, own_files: Collection[str] = ()) -> None:
        self._metadata = module.metadata
        self._own_files = own_files
        self._records: dict[str, MetadataNode] = {}

    def __getitem__(self, reference: str | None) -> MetadataNode:
        """A missing node reads as an empty one, so that IR with no debug information works."""
        if reference not in self._records:
            self._records[reference or ""] = _record(self._metadata.get(reference or "", ""))
        return self._records[reference or ""]

    def follow(self, record: MetadataNode, key: str) -> MetadataNode:
        return self[record.fields.get(key)]

    def all(self, kind: str) -> Iterator[MetadataNode]:
        starts = (f"!{kind}(", f"distinct !{kind}(")
        return (self[name] for name, node in self._metadata.items() if node.startswith(starts))

    def subprogram(self, function: Function) -> MetadataNode:
        return self[subprogram_reference(function)]

    def variable(self, variable: Variable) -> MetadataNode:
        attached = next((item[5:] for item in variable.suffix if item.startswith("!dbg ")), None)
        return self.follow(self[attached], "var")

    def file_name(self, record: MetadataNode) -> str:
        return _base_name(self.follow(record, "file").fields.get("filename", ""))

    def locations(self, location: str | None) -> Iterator[MetadataNode]:
        """A location, then each call that it was inlined through."""
        seen = set()
        while self[location].kind == "DILocation" and location not in seen:
            seen.add(location)
            yield self[location]
            location = self[location].fields.get("inlinedAt")

    def frames(self, location: str | None) -> list[Place]:
        places = [
            Place(self.file_name(self.follow(record, "scope")), record.number("line"))
            for record in self.locations(location)
        ]
        known = [place for place in places if place.line]
        return [place for place in known if place.file in self._own_files] or known

    def place(self, instruction: IrInstruction) -> str:
        """`file:line`, or "" where it is not known."""
        frames = self.frames(instruction.attachments.get("dbg"))
        return str(frames[0]) if frames else ""

    def loop_frames(self, branch: IrInstruction) -> list[Place]:
        """Where the loop starts whose back edge this is."""
        return self.frames(self.loop_start(branch))

    def loop_start(self, branch: IrInstruction) -> str | None:
        items = self[branch.attachments.get("llvm.loop")].items
        return next((item for item in items if self[item].kind == "DILocation"), None)

    def qualified_name(self, record: MetadataNode) -> str:
        """The name with its namespaces and classes, as in `dsp::fir<float>`."""
        names = [record.text("name")]
        for _ in self._metadata:
            record = self.follow(record, "scope")
            if record.kind not in _NAMED_SCOPES:
                break
            names.append(record.text("name"))
        return "::".join(name for name in reversed(names) if name)


def subprogram_reference(function: Function) -> str | None:
    suffix = function.suffix
    return suffix[suffix.index("!dbg") + 1] if "!dbg" in suffix else None


@cache
def _base_name(quoted: str) -> str:
    return PurePath(unquote(quoted)).name


@lru_cache(maxsize=1 << 15)
def _record(text: str) -> MetadataNode:
    if not (node := _NODE.fullmatch(text)):
        return MetadataNode("", {})
    items = split(node[2])
    if not node[1]:
        return MetadataNode("", {}, tuple(items))
    return MetadataNode(
        node[1], {key: value for key, _, value in (i.partition(": ") for i in items)}
    )
