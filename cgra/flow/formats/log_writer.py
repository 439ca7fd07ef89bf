"""Writing the log that `cgra replay` reads. docs/formats.md describes its lines."""

import json
import zlib

from cgra.dfg.formats.text import to_text
from cgra.dfg.graph import Dfg
from cgra.flow.config.job import Job
from cgra.flow.formats.mapper_schema import StoredAnswer, StoredMapping, StoredOptions
from cgra.flow.formats.serial import to_plain
from cgra.flow.formats.stored_program import stored_program
from cgra.flow.formats.versions import FileFormat
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.mapper.answer import MapAnswer, MapOptions

# A migration is given one line at a time, as `{kind: fields}`.
FORMAT = FileFormat("a log of `--record`")
TITLE = "cgra-log"
SEAL = "  #"


def seal(line: str, seal_before: str) -> str:
    """A checksum of the line and all before it, so that a change shows at its own line."""
    return f"{zlib.crc32((seal_before + line).encode()):08x}"


class LogWriter:
    """Collects a run's calls of the mapper, and what became of each loop, as the lines of a log.

    `solver` identifies the code that answers the calls.
    """

    def __init__(self, solver: str) -> None:
        self._solver = solver
        self._lines: list[str] = []
        self._graphs: dict[str, int] = {}
        self._calls: list[tuple[int, MapAnswer | None]] = []

    @property
    def has_begun(self) -> bool:
        return bool(self._lines)

    def text(self) -> str:
        lines = [f"{TITLE} {FORMAT.version}"]
        last = ""
        for line in (*self._lines, "end"):
            last = seal(line, last)
            lines.append(f"{line}{SEAL}{last}")
        return "\n".join(lines) + "\n"

    def begin(self, job: Job, function: str) -> None:
        require = job.config.require
        self._add("input", name=job.name, function=function, require=require, solver=self._solver)
        self._add("model", **to_plain(job.model))

    def round(self, schedule: str) -> None:
        """The loops that follow take the place of all those before."""
        self._add("round", schedule=schedule)

    def chosen(self, result: JobResult) -> None:
        """The last round counts, and the best need not be the last that a search ran."""
        self.round(result.job.schedule)
        for loop in result.loops:
            self.loop(loop)

    def call(self, graph: Dfg, options: MapOptions, mapper: str | None) -> None:
        number = self._graph(graph)
        self._calls.append((number, None))
        stored = to_plain(StoredOptions.of(options))
        self._add("call", call=len(self._calls), graph=number, mapper=mapper, options=stored)

    def answer(self, answer: MapAnswer) -> None:
        self._calls[-1] = (self._calls[-1][0], answer)
        ii = answer.mapping.ii if answer.mapping else None
        if answer.mapping:
            self._mapping(StoredMapping.of(answer.mapping))
        self._add("answer", ii=ii, answer=to_plain(StoredAnswer.of(answer)))

    def loop(self, loop: LoopResult) -> None:
        for stage in loop.stages:
            self._add("stage", name=stage.name, graph=self._graph(stage.dfg))
        for decision in loop.decisions:
            self._add("decision", text=decision)
        if loop.graph and (program := stored_program(loop)):
            self._add("program", graph=self._graph(loop.graph), program=to_plain(program))
        self._add(
            "loop",
            name=loop.name,
            call=self._chosen_call(loop),
            reason=loop.reason,
            depth=loop.depth,
            unroll=loop.unroll,
            pipeline=loop.pipeline,
            has_work=loop.has_work,
            unprofitable=loop.unprofitable,
        )

    def _chosen_call(self, loop: LoopResult) -> int | None:
        if loop.graph is None or loop.answer is None:
            return None
        wanted = self._graph(loop.graph), loop.answer.mapping
        made = [(graph, answer.mapping) if answer else None for graph, answer in self._calls]
        return len(made) - made[::-1].index(wanted) if wanted in made else None

    def _mapping(self, mapping: StoredMapping) -> None:
        for name, place in mapping.placements.items():
            hops = mapping.routes.get(name)
            route = None if hops is None else [(hop.signal, hop.time, hop.source) for hop in hops]
            reads = mapping.reads.get(name)
            self._add("op", name=name, unit=place.unit, time=place.time, reads=reads, route=route)

    def _graph(self, graph: Dfg) -> int:
        text = to_text(graph)
        if text not in self._graphs:
            self._graphs[text] = len(self._graphs) + 1
            self._lines += [f"| {line}" for line in text.rstrip("\n").split("\n")]
            self._add("graph", graph=self._graphs[text])
        return self._graphs[text]

    def _add(self, kind: str, /, **fields: object) -> None:
        self._lines.append(f"{kind} {json.dumps(fields)}")
