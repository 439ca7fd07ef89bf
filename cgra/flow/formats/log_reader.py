"""Reading a log. Each kind of line has a method, whose parameters are the line's fields."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError, validate_call

from cgra.dfg.formats.text import from_text
from cgra.dfg.graph import Dfg
from cgra.errors import InputError
from cgra.files import read_text
from cgra.flow.config.job import Job
from cgra.flow.config.schema import RunConfig
from cgra.flow.formats.log_writer import FORMAT, SEAL, TITLE, seal
from cgra.flow.formats.mapper_schema import (
    StoredAnswer,
    StoredHop,
    StoredMapping,
    StoredOptions,
    StoredPlacement,
)
from cgra.flow.formats.serial import parse_json
from cgra.flow.formats.stored_program import StoredProgram
from cgra.flow.loop_result import LoopResult
from cgra.mapper.answer import MapAnswer, MapOptions
from cgra.models.load import load_stored_model
from cgra.models.op_names import stored_for
from cgra.models.sequenced.program import SequencedProgram
from cgra.passes.outcome import Stage

_KINDS = (
    "input",
    "model",
    "round",
    "graph",
    "call",
    "op",
    "answer",
    "stage",
    "decision",
    "program",
    "loop",
)


@dataclass
class Call:
    """One recorded call of a mapper.

    `answer` is None where the run ended inside the call. `mapper` is None for ours.
    """

    place: str
    graph: Dfg
    options: MapOptions
    mapper: str | None
    answer: MapAnswer | None = None


@dataclass
class Recording:
    """What the log has of one input. Nothing in it has been checked yet.

    `solver` identifies the one that answered the calls. A log of the first release has none.
    """

    job: Job
    function: str
    solver: str
    calls: list[Call] = field(default_factory=list)
    loops: dict[str, LoopResult] = field(default_factory=dict)


def read_log(path: Path) -> list[Recording]:
    title, *lines = read_text(path).rstrip().split("\n")
    reader = _Reader(_version(title, f"{path}:1"))
    # Every seal is checked before any line is believed.
    for place, line in list(_unsealed(lines, str(path))):
        reader.place = place
        try:
            reader.take(line)
        except (ValidationError, LookupError):
            raise InputError(f"{reader.place}: this line does not fit the log's format") from None
    return reader.recordings


def _version(first_line: str, place: str) -> int:
    title, _, version = first_line.rstrip().partition(" ")
    is_log = title == TITLE and version.isdecimal() and len(version) < 10
    return FORMAT.readable(int(version) if is_log else None, place)


def _unsealed(lines: list[str], file: str) -> Iterator[tuple[str, str]]:
    """The place and text of each line between the title and the end."""
    last = ""
    for number, sealed in enumerate(lines, 2):
        line, _, stated = sealed.rstrip().rpartition(SEAL)
        last = seal(line, last)
        if stated != last or (line == "end" and number <= len(lines)):
            raise InputError(f"{file}:{number}: the log is cut or edited here", "record it again")
        if line == "end":
            return
        yield f"{file}:{number}", line
    raise InputError(f"{file}:{len(lines) + 1}: the log is cut: its end line is missing")


class _Reader:
    def __init__(self, version: int) -> None:
        self._version = version
        self.place = ""
        self.recordings: list[Recording] = []
        self._inputs: list[tuple[str, str, str, RunConfig]] = []
        self._graphs: dict[int, Dfg] = {}
        self._calls: dict[int, Call] = {}
        # These lines come before the one that they belong to.
        self._text: list[str] = []
        self._placements: dict[str, StoredPlacement] = {}
        self._routes: dict[str, tuple[StoredHop, ...]] = {}
        self._reads: dict[str, tuple[int | None, ...]] = {}
        self._stages: list[Stage] = []
        self._program: tuple[Dfg, SequencedProgram] | None = None
        self._decisions: list[str] = []

    def take(self, line: str) -> None:
        kind, _, rest = line.partition(" ")
        if kind == "|":
            self._text.append(rest)
            return
        fields = parse_json(rest, self.place)
        ((kind, fields),) = FORMAT.migrated({kind: fields}, self._version).items()
        if kind not in _KINDS or not isinstance(fields, dict) or "self" in fields:
            raise LookupError(kind)
        getattr(self, kind)(**fields)

    @validate_call
    def input(
        self, name: str, function: str, require: Literal["any", "all"], solver: str = ""
    ) -> None:
        self._inputs.append((name, function, solver, RunConfig(kernel=name, require=require)))

    def model(self, **model: Any) -> None:
        name, function, solver, config = self._inputs.pop()
        job = Job(name, config, load_stored_model(model))
        self.recordings.append(Recording(job, function, solver))

    @validate_call
    def round(self, schedule: str) -> None:
        recording = self.recordings[-1]
        recording.job = replace(recording.job, schedule=schedule)
        recording.loops.clear()

    @validate_call
    def graph(self, graph: int) -> None:
        read = from_text("\n".join(self._text), f"{self.place}: the graph's line")
        self._graphs[graph] = stored_for(self.recordings[-1].job.model, read)
        self._text = []

    @validate_call
    def call(self, call: int, graph: int, mapper: str | None, options: StoredOptions) -> None:
        self._calls[call] = Call(self.place, self._graphs[graph], options.load(), mapper)
        self.recordings[-1].calls.append(self._calls[call])

    @validate_call
    def op(
        self,
        name: str,
        unit: int,
        time: int,
        reads: tuple[int | None, ...] | None,
        route: list[tuple[int, int, int]] | None,
    ) -> None:
        self._placements[name] = StoredPlacement(unit, time)
        if route is not None:
            self._routes[name] = tuple(StoredHop(*hop) for hop in route)
        if reads is not None:
            self._reads[name] = reads

    @validate_call
    def answer(self, ii: int | None, answer: StoredAnswer) -> None:
        mapping = None
        if ii is not None:
            mapping = StoredMapping(ii, self._placements, self._routes, self._reads)
        self.recordings[-1].calls[-1].answer = answer.load(mapping)
        self._placements = {}
        self._routes = {}
        self._reads = {}

    @validate_call
    def stage(self, name: str, graph: int) -> None:
        self._stages.append(Stage(name, self._graphs[graph]))

    @validate_call
    def decision(self, text: str) -> None:
        self._decisions.append(text)

    @validate_call
    def program(self, graph: int, program: StoredProgram) -> None:
        self._program = self._graphs[graph], program.load(self.place)

    @validate_call
    def loop(
        self,
        name: str,
        call: int | None,
        reason: str,
        depth: int,
        unroll: int,
        pipeline: str,
        has_work: bool = True,
        unprofitable: bool = False,
    ) -> None:
        chosen = None if call is None else self._calls[call]
        graph, program = self._program or (chosen.graph if chosen else None, None)
        if not (reason or program or (chosen and chosen.answer and chosen.answer.mapping)):
            raise LookupError(name)
        self.recordings[-1].loops[name] = LoopResult(
            name,
            reason,
            graph=graph,
            program=program,
            answer=chosen.answer if chosen else None,
            depth=depth,
            unroll=unroll,
            pipeline=pipeline,
            has_work=has_work,
            unprofitable=unprofitable,
            stages=tuple(self._stages),
            decisions=tuple(self._decisions),
        )
        self._stages = []
        self._program = None
        self._decisions = []
