"""Gives a kernel its schedule: the transformations that a pipeline asks for, nest by nest.

The kernel's own IR stays as it is, for the reference. The schedule starts again from the IR before
optimisation, rewrites the nests there, and has that optimised in the same way. The front end then
takes its graphs and the host program from the result, so nothing after it needs to know of nests.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from cgra.frontend.c import clang, linking, shaping
from cgra.frontend.cfg import Cfg, Loop, ModuleCopy
from cgra.frontend.kernel import Kernel
from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.debug_info import DebugInfo, Place
from cgra.llvmir.module import Module
from cgra.llvmir.reader import read_module
from cgra.nest.applying import Application
from cgra.nest.extent import NestExtent
from cgra.nest.notes import ScheduleNotes
from cgra.nest.read.reader import read_nest
from cgra.nest.registers import with_registers
from cgra.nest.sizes import Sizes, first_homes, loops_with_sizes
from cgra.nest.transform.fuse_loops import FuseLoops
from cgra.nest.transform.specialise import Specialise
from cgra.nest.transform.step import NestStep
from cgra.nest.tree import LoopNest, LoopOrigin, NestError
from cgra.nest.versions import Versions, can_be_copied, make_versions
from cgra.nest.write.local_arrays import align_objects, drop_lifetimes
from cgra.nest.write.writer import NestWriter

_TO_SSA_FORM = ("always_inliner", "sroa", "dead_code_elimination", "loop_simplify")
_OTHER_DATA = "the compiler would keep other local arrays in memory than in the reference"


class UnoptimisedCopy(ModuleCopy):
    """The kernel's module with its helpers inlined and its variables in registers, and no more.

    `ir` stands in for the kernel's own, and the `further` passes run on it too.
    """

    def __init__(self, kernel: Kernel, ir: str = "", further: Sequence[str] = ()) -> None:
        self.kernel = kernel
        passes = *_TO_SSA_FORM, *further, "instruction_namer"
        self.module = read_module(linking.run_passes(ir or kernel.plain_ir, *passes))
        self.debug = DebugInfo(self.module, {PurePath(file).name for file in kernel.files})
        self.layout = DataLayout(self.module.types)
        self.cfg = Cfg(self, self.module.functions[kernel.symbol])


def scheduled(
    kernel: Kernel, steps: Sequence[NestStep], select: Iterable[str | int] = ()
) -> Kernel:
    """`select` chooses loops as for `find_loops`. If no step applies, only notes are added."""
    select = list(select)
    cfg, versions = specialised(kernel, steps, select)
    with_constants = str(cfg.program.module) if versions else ""
    notes = ScheduleNotes(cfg, steps)
    for each in versions:
        notes.mark_versions(each)
    general = {each.general for each in versions}
    changed = []
    fuses = any(isinstance(step.transformation, FuseLoops) for step in steps)
    for extent, original in nests_of(cfg, select, notes, fuses, without=general):
        nest = original
        for number, step in enumerate(steps):
            if isinstance(step.transformation, Specialise):
                continue
            application = Application(nest, number, step.transformation)
            notes.record(number, application)
            nest = application.nest
        if nest.body != original.body:
            changed.append((extent, nest))
    for extent, nest in changed:
        notes.mark_as_written(extent, nest)
        drop_lifetimes(extent)
        NestWriter(extent, with_registers(nest), partial(notes.mark, nest)).write()
    kernel = replace(kernel, scheduled_ir="", specialised_ir="")
    if changed or versions:
        module = _optimised(cfg, bool(versions))
        if align_objects(read_module(kernel.ir), module, kernel.symbol):
            kernel = replace(kernel, scheduled_ir=str(module), specialised_ir=with_constants)
        else:
            notes.record_given_up(_OTHER_DATA)
    return replace(kernel, scheduled_loops=notes.by_name(kernel))


def specialised(
    kernel: Kernel, steps: Sequence[NestStep], select: Iterable[str | int]
) -> tuple[Cfg, list[Versions]]:
    """The unoptimised kernel after those of the steps that `specialise`."""
    if not any(isinstance(step.transformation, Specialise) for step in steps):
        return UnoptimisedCopy(kernel).cfg, []
    cfg, sizes = outermost_sizes(kernel, select)
    versions = make_versions(cfg, sizes, steps)
    return UnoptimisedCopy(kernel, str(cfg.program.module)).cfg, versions


def outermost_sizes(kernel: Kernel, select: Iterable[str | int]) -> tuple[Cfg, dict[Loop, Sizes]]:
    """The unoptimised kernel in loop-closed form, and the loops that may be specialised."""
    inlined = linking.run_passes(kernel.plain_ir, "always_inliner", "instruction_namer")
    homes = first_homes(read_module(inlined).functions[kernel.symbol])
    cfg = UnoptimisedCopy(kernel, inlined, further=["lcssa"]).cfg
    origins = _origins(cfg, [str(each) for each in select])
    chosen = {loop.header for loop in cfg.loops if origins[loop].selected}
    found = loops_with_sizes(cfg, [loop for loop in cfg.loops if loop.parent is None], homes)
    return cfg, {
        loop: sizes for loop, sizes in found if loop.blocks & chosen and can_be_copied(cfg, loop)
    }


def nests_of(
    cfg: Cfg,
    select: Iterable[str | int],
    notes: ScheduleNotes,
    joins_siblings: bool,
    without: Collection[str] = (),
) -> Iterator[tuple[NestExtent, LoopNest]]:
    """The largest nests. Within a loop that is none, each of its inner loops may be one.

    The checks of a nest hold or fail together, so outermost loops are joined only for fusion.
    The loops whose headers are in `without` are left out, and a loop round one is no nest.
    """
    origins = _origins(cfg, [str(each) for each in select])
    pending = [loop for loop in cfg.loops if loop.parent is None]
    while pending:
        loop = pending.pop(0)
        if loop.header in without:
            continue
        extent = NestExtent(cfg, (loop,))
        try:
            if not loop.blocks.isdisjoint(without):
                raise NestError("a loop within it has two versions")
            nest = read_nest(extent, origins)
        except NestError as error:
            notes.record_no_nest(loop, str(error))
            pending += sorted(loop.children, key=lambda child: cfg.positions[child.header])
            continue
        with suppress(NestError):
            while joins_siblings and (longer := extent.with_next_loop()):
                if longer.loops[-1] not in pending:
                    break
                nest = read_nest(longer, origins)
                extent = longer
                pending.remove(longer.loops[-1])
        yield extent, nest


def _origins(cfg: Cfg, choices: Sequence[str]) -> dict[Loop, LoopOrigin]:
    program = cfg.program
    frames = {loop: tuple(cfg.frames(loop)) for loop in cfg.loops}
    # With no choices, the `omp target` regions select, whose label is empty.
    marks = [mark for mark in program.kernel.marks if mark.label in (choices or [""])]

    def is_named(place: Place) -> bool:
        is_marked = any(mark.covers(*place) for mark in marks)
        return is_marked or str(place) in choices or str(place.line) in choices

    named = [loop for loop in cfg.loops if any(map(is_named, frames[loop]))]

    def is_selected(loop: Loop) -> bool:
        return any(loop.blocks <= each.blocks for each in named) or not (choices or named)

    def origin(loop: Loop) -> LoopOrigin:
        branches = (cfg.blocks[label].terminator for label in cfg.latches(loop))
        nodes = [program.debug[branch.attachments.get("llvm.loop")] for branch in branches]
        items = nodes[0].items if nodes else ()
        locations = tuple(each for each in items if program.debug[each].kind == "DILocation")
        parent = loop.parent
        is_only_child = parent is not None and len(parent.children) == 1 and is_selected(parent)
        return LoopOrigin(frames[loop], locations, is_selected(loop), is_only_child)

    return {loop: origin(loop) for loop in cfg.loops}


def _optimised(cfg: Cfg, has_constant_counts: bool) -> Module:
    """With constant counts, the host need not ask the array where a pointer has got to."""
    kernel = cfg.program.kernel
    text = clang.optimise(str(cfg.program.module), Path(kernel.path), has_constant_counts)
    module = read_module(linking.run_passes(text, "instruction_namer"))
    shaping.after_optimising(module, kernel.symbol)
    return module
