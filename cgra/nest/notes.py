"""What a schedule did to each innermost loop, or why it did not, for the results.

The optimiser renames and merges blocks, but keeps a loop's metadata. So each loop of a transformed
nest carries a number there, by which the front end's loops are matched with their notes afterwards.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cgra.frontend.cfg import Cfg, Loop
from cgra.frontend.extract.loops import HostLoop, SourceLoop, find_loops
from cgra.frontend.kernel import Kernel, ScheduledLoop
from cgra.llvmir.debug_info import Place
from cgra.nest.applying import Application
from cgra.nest.extent import NestExtent
from cgra.nest.transform.specialise import Specialise
from cgra.nest.transform.step import NestStep
from cgra.nest.tree import CountedLoop, LoopNest, loops_in
from cgra.nest.versions import Versions
from cgra.nest.write.code import add_metadata

_TAG = '!"cgra.scheduled"'
_AS_WRITTEN = "this is the nest as written, which runs if a check of the new one fails"


class _Mark(NamedTuple):
    """What is known of one loop in a transformed nest's IR."""

    copies: int = 1
    history: frozenset[int] = frozenset()
    absorbed: frozenset[Place] = frozenset()
    is_remainder: bool = False
    as_written: bool = False
    # The steps that changed any loop of its nest.
    nest_history: frozenset[int] = frozenset()

    @property
    def role(self) -> str:
        roles = ["runs what is left over"] if self.is_remainder else []
        if self.absorbed:
            roles.append(f"does the work of {', '.join(map(str, sorted(self.absorbed)))} too")
        return f"this loop {' and '.join(roles)}" if roles else "the dependences allow it"


class ScheduleNotes:
    """Gathers what the steps did to the nests of one function. Steps go by their numbers."""

    def __init__(self, cfg: Cfg, steps: Sequence[NestStep]) -> None:
        self._cfg = cfg
        self._steps = steps
        self._marks: list[_Mark] = []
        self._refusals: dict[tuple[int, tuple[Place, ...]], str] = {}
        self._no_nest: dict[tuple[Place, ...], str] = {}
        self._found_a_loop: set[int] = set()
        self._given_up = ""
        # For each loop that was unrolled fully or fused, the place of the one that does its work.
        self._hosts: dict[Place, tuple[Place, ...]] = {}
        # The steps that have given a loop constant sizes.
        self._specialised: dict[tuple[Place, ...], frozenset[int]] = {}

    def record(self, number: int, application: Application) -> None:
        if application.found_a_loop:
            self._found_a_loop.add(number)
        for refused, reason in application.refusals:
            for loop in loops_in((refused,)):
                self._refusals.setdefault((number, loop.origin.frames), reason)

    def record_no_nest(self, outer: Loop, reason: str) -> None:
        for loop in self._cfg.loops:
            if loop.blocks <= outer.blocks:
                self._no_nest[tuple(self._cfg.frames(loop))] = reason

    def record_given_up(self, reason: str) -> None:
        self._given_up = reason

    def mark(self, nest: LoopNest, loop: CountedLoop, is_remainder: bool) -> str:
        """The `llvm.loop` metadata for a loop of a transformed nest."""
        mark = _Mark(loop.copies, loop.history, loop.absorbed, is_remainder)
        tag = self._tag(mark._replace(nest_history=nest.history))
        if loop.level == 1:
            self._hosts.update(dict.fromkeys(loop.absorbed, loop.origin.frames[:1]))
        items = (*loop.origin.locations, tag)
        return add_metadata(self._cfg.program.module, f"distinct !{{SELF, {', '.join(items)}}}")

    def mark_as_written(self, extent: NestExtent, nest: LoopNest) -> None:
        self._mark_fallback(extent.blocks, nest.history)

    def mark_versions(self, versions: Versions) -> None:
        by_header = {loop.header: loop for loop in self._cfg.loops}
        self._mark_fallback(by_header[versions.general].blocks, versions.steps)
        self._found_a_loop |= versions.steps
        for loop in self._cfg.loops:
            if loop.blocks <= by_header[versions.special].blocks:
                self._specialised[tuple(self._cfg.frames(loop))] = versions.steps

    def by_name(self, kernel: Kernel) -> dict[str, ScheduledLoop]:
        loops = (loop for loop in find_loops(kernel) if not isinstance(loop, HostLoop))
        return {loop.name: self._described(loop) for loop in loops}

    def _mark_fallback(self, blocks: Iterable[str], steps: frozenset[int]) -> None:
        metadata = self._cfg.program.module.metadata
        tag = self._tag(_Mark(as_written=True, nest_history=steps))
        for block in self._cfg.in_order(blocks):
            if node := block.terminator.attachments.get("llvm.loop"):
                metadata[node] = f"{metadata[node].removesuffix('}')}, {tag}}}"

    def _tag(self, mark: _Mark) -> str:
        self._marks.append(mark)
        return add_metadata(self._cfg.program.module, f"!{{{_TAG}, i32 {len(self._marks) - 1}}}")

    def _mark_of(self, loop: SourceLoop) -> _Mark:
        debug = loop.cfg.program.debug
        for block in loop.cfg.in_order(loop.levels[0].blocks):
            for item in debug[block.terminator.attachments.get("llvm.loop")].items:
                if debug[item].items[:1] == (_TAG,):
                    return self._marks[int(debug[item].items[1].removeprefix("i32 "))]
        return _Mark()

    def _described(self, loop: SourceLoop) -> ScheduledLoop:
        mark = self._mark_of(loop)
        frames = tuple(loop.cfg.frames(loop.levels[0]))
        if not mark.as_written and (steps := self._specialised.get(frames)):
            mark = mark._replace(
                history=mark.history | steps, nest_history=mark.nest_history | steps
            )
        calls = ",".join(self._steps[number].call for number in sorted(mark.nest_history))
        if mark.as_written:
            host = "".join(map(str, self._hosts.get(frames[0], ()))) if frames else ""
            notes = (f"skipped {calls}: {_AS_WRITTEN}",)
            return ScheduledLoop(notes=notes, is_fallback=True, merged_into=host)
        pipeline = calls if mark.history else ""
        return ScheduledLoop(mark.copies, pipeline, tuple(self._notes(mark, frames)))

    def _notes(self, mark: _Mark, frames: tuple[Place, ...]) -> Iterator[str]:
        if mark.history:
            calls = ",".join(self._steps[number].call for number in sorted(mark.history))
            yield f"kept {calls}: {mark.role}"
        for number, step in enumerate(self._steps):
            if number not in mark.history and (reason := self._why_not(number, frames)):
                yield f"skipped {step.call}: {reason}"

    def _why_not(self, number: int, frames: tuple[Place, ...]) -> str:
        """Empty if the step was meant for another loop."""
        transformation = self._steps[number].transformation
        if reason := self._refusals.get((number, frames)) or self._given_up:
            return reason
        if transformation.at and number in self._found_a_loop:
            return ""
        no_nest = "" if isinstance(transformation, Specialise) else self._no_nest.get(frames)
        return no_nest or f"its nest has no {transformation.target} round it"
