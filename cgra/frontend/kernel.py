"""What the front end is given, and the compiled kernel that it gives back. Both are plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from cgra.frontend.network import Network


@dataclass(frozen=True)
class StandIn:
    """Text that is compiled in the place of a kernel's file. Lines of C count as that file's."""

    text: str
    language: Literal["c", "c++", "ir"] = "c"


@dataclass(frozen=True)
class Source:
    """The files of a kernel, and how to compile them.

    `function` may be left out where only one function can be meant.
    A define whose value is None is a bare `-DNAME`. `entry` is where a whole program starts.
    `clang` is a compiler to use in place of the bundled one. `custom_ops` are the ops that the
    model lists: a function of such a name that is annotated `cgra_custom_inst` stays one op.
    `written_names` has what the source calls each of them, where that differs.
    `dimensions` has the extents that a network leaves open, by name.
    A program `is_closed` if the config gives it no data, which might point into a constant.
    """

    path: Path
    function: str | None = None
    sources: tuple[Path, ...] = ()
    defines: Mapping[str, str | int | float | None] = field(default_factory=dict)
    include_dirs: tuple[Path, ...] = ()
    entry: str | None = None
    clang: str | None = None
    custom_ops: tuple[str, ...] = ()
    written_names: Mapping[str, str] = field(default_factory=dict)
    dimensions: Mapping[str, int] = field(default_factory=dict)
    stand_in: StandIn | None = None
    is_closed: bool = False

    def stand_in_for(self, path: Path) -> StandIn | None:
        return self.stand_in if path == self.path else None


@dataclass(frozen=True)
class Element:
    """One element of an array, or a scalar, as it lies in memory: `size` bytes.

    `type` is one of `i8` to `i64`, `u8` to `u64`, `f16`, `bf16`, `f32`, `f64`, `bool`, `ptr`,
    `struct` (which has `fields`), `handle` (a function or a `FILE`), or `bytes` for all else,
    such as a union. An enum has `constants`. A `ptr` may have a `pointee`, but not one that leads
    back to it. `is_char` tells plain `char` from the other bytes.
    """

    type: str
    size: int
    fields: tuple[StructMember, ...] = ()
    constants: tuple[tuple[str, int], ...] = ()
    pointee: Element | None = None
    is_char: bool = False


@dataclass(frozen=True)
class StructMember:
    """A member of a struct, `offset` bytes into it. `shape` is empty unless it is an array."""

    name: str
    offset: int
    element: Element
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class StridedLayout:
    """Where an array's elements lie: so many elements apart on each axis, from `offset` on.

    A stride that is None is open. From the last axis on, each such steps over all others so far.
    """

    strides: tuple[int | None, ...]
    offset: int = 0


@dataclass(frozen=True)
class Parameter:
    """One parameter of the kernel function, as the IR passes it and as the source declares it.

    `ir_type` is LLVM's: `ptr`, `i1`, `i8`, `i32`, `float`, `double` and so on.

    For a scalar, `element` is its type and `shape` is empty. For a `ptr`, `element` is what it
    points to, or None where that is not known (`void *`, IR with no debug information), and
    `shape` has the declared extents with None for an open one: `(None,)` for `int *p`, and
    `(4, 8)` for `int a[4][8]`. `extents` has them in the source's words: `("n", "8")` for
    `int a[n][8]`.
    `attributes` are those that a call must repeat, such as `signext` or `byval(%struct.s)`.
    A struct that is passed in registers is one parameter for each 8 bytes. Its `part` has the
    struct's name and type, and where in it those bytes start.

    Other languages than C may say more. An array that `is_exact` must have the extents that
    `shape` states. `default` is its entry in `args` where the config has none. It may have a
    `layout` that is not C's. No user gives a parameter that is the `extent_of` an array and an
    axis, and those come last.
    """

    name: str
    ir_type: str
    element: Element | None = None
    shape: tuple[int | None, ...] = ()
    attributes: tuple[str, ...] = ()
    part: StructMember | None = None
    extents: tuple[str, ...] = ()
    is_exact: bool = False
    default: Mapping[str, Any] | None = None
    layout: StridedLayout | None = None
    extent_of: tuple[str, int] | None = None

    @property
    def is_output(self) -> bool:
        """Whether it is an array that only takes a result."""
        return self.default == {"fill": "zeros"}


@dataclass(frozen=True)
class Global:
    """A variable that the IR defines as `@symbol`, `size` bytes long. `shape` is () for a scalar.

    String literals and other tables of the compiler's own making are listed too, as constant.
    """

    symbol: str
    name: str
    size: int
    element: Element
    shape: tuple[int, ...] = ()
    constant: bool = False


@dataclass(frozen=True)
class Kernel:
    """A compiled program, and the function in it whose loops are to be offloaded.

    `ir` is all sources, linked and optimised. The kernel is `@symbol`, `name` in the source.

    `return_type` is LLVM's (`void` for none), and `returns` is the type in the source.
    `entry` is the symbol at which a whole program starts. `path` is the main source, and `files`
    are all of the user's files that the compile read. `custom_ops` maps the symbol of each
    function that stays one op to the op's name. `plain_ir` is `ir` before it was optimised,
    and `innermost_spans` are where its innermost loops stand, in order. `reached_spans` are those
    of them that are in the kernel function, or in a function that it calls. `written_ir` is
    the sources as linked, before any edit of ours.

    If nests were transformed, the graphs and the host program come from `scheduled_ir`, and the
    reference still from `ir`. `scheduled_loops` says what became of each loop, by its name.
    `specialised_ir` is `plain_ir` with the schedule's constant sizes, which the CPU gets too.

    A kernel that was translated from a neural `network` has its layers and its C there.
    """

    ir: str
    symbol: str
    name: str
    path: str
    parameters: tuple[Parameter, ...]
    return_type: str = "void"
    returns: Element | None = None
    globals: tuple[Global, ...] = ()
    files: tuple[str, ...] = ()
    entry: str | None = None
    custom_ops: Mapping[str, str] = field(default_factory=dict)
    marks: tuple[Mark, ...] = ()
    pragmas: tuple[LoopPragma, ...] = ()
    # The functions that the kernel tests its function pointers for, and then calls directly.
    pointer_targets: tuple[str, ...] = ()
    # The line and column of each call that was changed so.
    pointer_call_sites: tuple[tuple[int, int], ...] = ()
    plain_ir: str = ""
    innermost_spans: tuple[SourceSpan, ...] = ()
    reached_spans: tuple[SourceSpan, ...] = ()
    written_ir: str = ""
    scheduled_ir: str = ""
    specialised_ir: str = ""
    scheduled_loops: Mapping[str, ScheduledLoop] = field(default_factory=dict)
    network: Network | None = None


@dataclass(frozen=True)
class ScheduledLoop:
    """What the transformations of its nest did to an innermost loop.

    One iteration does `copies` of the source's. `pipeline` has the steps that give this loop, and
    `notes` say which were kept and why others were skipped. A loop that `is_fallback` belongs to
    the nest as written. If the new nest has no copy of it, `merged_into` does its work there.
    """

    copies: int = 1
    pipeline: str = ""
    notes: tuple[str, ...] = ()
    is_fallback: bool = False
    merged_into: str = ""


@dataclass(frozen=True, order=True)
class SourceSpan:
    """The line and column at which a loop starts and ends in `file`, which is a base name."""

    file: str
    first: tuple[int, int]
    last: tuple[int, int]


@dataclass(frozen=True)
class LoopPragma:
    """A pragma which says that the loop on `line` of `file` (a base name) may run as vectors.

    `private` are the names of which each lane is to have its own copy.
    """

    text: str
    file: str
    line: int
    safelen: int | None = None
    private: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mark:
    """The source lines `first` to `last` of the file `file` (a base name), which select loops.

    An `omp target` region has the label "". Any other is the statement after a C label.
    """

    label: str
    file: str
    first: int
    last: int

    def covers(self, file: str, line: int) -> bool:
        return file == self.file and self.first <= line <= self.last
