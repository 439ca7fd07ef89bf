"""The saved mapping: a job, its model, and each loop's graph and mapping, in one JSON file.

A checksum covers all but the mappings themselves. Those may be edited, since the checker judges
them. It does not judge a sequenced array's programs, so the checksum covers those.
"""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cgra.dfg.formats.text import from_text, to_text
from cgra.dfg.graph import Dfg
from cgra.documents import validate
from cgra.errors import InputError
from cgra.files import read_text, real_path
from cgra.flow.config.job import Job
from cgra.flow.config.schema import RunConfig
from cgra.flow.formats.mapper_schema import StoredAnswer, StoredMapping
from cgra.flow.formats.model_changes import has_model_changed, own_model_digest
from cgra.flow.formats.serial import digest, file_digests, from_plain, to_plain
from cgra.flow.formats.stored_program import StoredProgram, stored_program
from cgra.flow.formats.versions import FileFormat
from cgra.flow.loop_result import LoopResult, checked_loop
from cgra.flow.result import JobResult
from cgra.models.expand import expand
from cgra.models.load import load_stored_model
from cgra.models.op_names import stored_for

FORMAT = FileFormat("a saved mapping")
MAP_AGAIN = "map it again with `cgra map`"


@dataclass(frozen=True)
class _Loop:
    """The keys of a loop in the file.

    `source` is the digest of the front end's graph, and `graph` the mapped one's lines.
    """

    name: str
    reason: str
    depth: int
    unroll: int
    pipeline: str
    shared: tuple[tuple[str, str], ...]
    decisions: tuple[str, ...]
    source: str
    graph: tuple[str, ...]
    answer: StoredAnswer | None
    has_work: bool = True
    unprofitable: bool = False
    program: StoredProgram | None = None


@dataclass(frozen=True)
class _Contents:
    """The keys of the file that its checksum covers.

    `base` is the config's folder as seen from this file, and then as it was in full.
    `own_model` is the digest of the user's model files. `schedule` is the one that a search chose,
    and `search` what it said of that.
    """

    input: str
    function: str
    base: tuple[str, str]
    config: dict[str, Any]
    overrides: dict[str, Any]
    model_overrides: dict[str, Any]
    model: dict[str, Any]
    files: dict[str, str | None]
    loops: tuple[_Loop, ...]
    own_model: str = ""
    schedule: str = ""
    search: tuple[str, ...] = ()


def graph_digest(graph: Dfg) -> str:
    return digest(to_text(replace(graph, speculative=False, promise=None)))


def mapping_text(result: JobResult, path: Path) -> str:
    """`path` is where the file will be."""
    job = result.job
    base = real_path(job.base)
    contents = _Contents(
        input=job.name,
        function=result.function,
        base=(os.path.relpath(base, real_path(path).parent), str(base)),
        config={},
        overrides=job.plain_overrides,
        model_overrides=dict(job.model_overrides),
        model=to_plain(job.model),
        files=dict(result.file_digests) or _source_files(result, base),
        loops=tuple(map(_saved_loop, result.loops)),
        own_model=own_model_digest(job),
        schedule=job.schedule,
        search=result.search,
    )
    # Through pydantic, a NaN among the arguments would become null.
    plain = to_plain(contents) | {"config": job.config.model_dump(exclude_unset=True)}
    mappings = {
        loop.name: to_plain(StoredMapping.of(loop.mapping)) for loop in result.loops if loop.mapping
    }
    document = {"format": FORMAT.version, "checksum": digest(plain), **plain, "mappings": mappings}
    return json.dumps(document, indent=1) + "\n"


def _source_files(result: JobResult, base: Path) -> dict[str, str | None]:
    files = file_digests(result.kernel.files if result.kernel else [result.job.kernel_path])
    return {os.path.relpath(real_path(name), base): files[name] for name in files}


def _saved_loop(loop: LoopResult) -> _Loop:
    return _Loop(
        name=loop.name,
        reason=loop.reason,
        depth=loop.depth,
        unroll=loop.unroll,
        pipeline=loop.pipeline,
        shared=loop.shared,
        decisions=loop.decisions,
        has_work=loop.has_work,
        unprofitable=loop.unprofitable,
        source=graph_digest(loop.stages[0].dfg) if loop.stages else loop.source_digest,
        graph=tuple(to_text(loop.graph).split("\n")) if loop.graph else (),
        answer=StoredAnswer.of(loop.answer) if loop.answer else None,
        program=stored_program(loop),
    )


def load_mapping(path: Path) -> JobResult:
    """Every mapping is checked. Neither the kernel nor the model's file has to be there."""
    document = _read_intact(path)
    contents = from_plain(_Contents, document, str(path))
    mappings = from_plain(dict[str, StoredMapping], document.get("mappings"), f"{path}: mappings")
    mapped = {loop.name for loop in contents.loops if not (loop.reason or loop.program)}
    if set(mappings) != mapped:
        raise InputError(f"{path}: this file is damaged: 'mappings' should list {sorted(mapped)}")
    job = _job(contents, path)
    _require_unchanged(job, contents, path)
    fabric = expand(job.model)
    loops = [_loaded(loop, mappings.get(loop.name), job, path) for loop in contents.loops]
    checked = tuple(checked_loop(loop, fabric, str(path)) for loop in loops)
    result = JobResult(job, fabric, None, checked, contents.function, file_digests=contents.files)
    return replace(result, search=contents.search)


def _read_intact(path: Path) -> dict[str, Any]:
    """The checksum is of the file as it was written, so migration comes after it."""
    is_json = read_text(path).lstrip().startswith("{")
    document = FORMAT.read_as_written(path) if is_json else {}
    if "checksum" not in document:
        raise InputError(f"{path}: this is not a saved mapping", "`cgra map -o FILE` writes one")
    covered = {k: v for k, v in document.items() if k not in ("format", "checksum", "mappings")}
    if digest(covered) != document["checksum"]:
        raise InputError(f"{path}: this file is damaged: only 'mappings' may be edited", MAP_AGAIN)
    return FORMAT.migrated(document, document["format"])


def _job(contents: _Contents, path: Path) -> Job:
    config = validate(RunConfig, contents.config, lambda keys: str(path))
    # The file may have moved together with its project, or alone.
    relative, full = contents.base
    near = real_path(real_path(path).parent / relative)
    base = near if os.path.exists(near / config.kernel) else Path(full)
    model = load_stored_model(contents.model)
    job = Job(str(path), config, model, base, contents.overrides, contents.model_overrides)
    return replace(job, schedule=contents.schedule)


def _require_unchanged(job: Job, contents: _Contents, path: Path) -> None:
    for name, then in contents.files.items():
        (now,) = file_digests([job.base / name]).values()
        if now not in (None, then):
            raise InputError(f"{path}: the kernel's file {name} has changed since", MAP_AGAIN)
    if has_model_changed(job, contents.own_model):
        raise InputError(f"{path}: the model '{job.model.name}' has changed since", MAP_AGAIN)


def _loaded(loop: _Loop, mapping: StoredMapping | None, job: Job, path: Path) -> LoopResult:
    graph = from_text("\n".join(loop.graph), str(path)) if loop.graph else None
    return LoopResult(
        loop.name,
        loop.reason,
        graph=stored_for(job.model, graph) if graph else None,
        answer=loop.answer.load(mapping) if loop.answer else None,
        depth=loop.depth,
        unroll=loop.unroll,
        pipeline=loop.pipeline,
        shared=loop.shared,
        decisions=loop.decisions,
        has_work=loop.has_work,
        unprofitable=loop.unprofitable,
        source_digest=loop.source,
        program=loop.program.load(str(path)) if loop.program else None,
    )
