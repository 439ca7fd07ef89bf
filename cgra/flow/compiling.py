"""From a job to its compiled kernel, or to the graph that it names."""

import os
from typing import Literal

from cgra.dfg.graph import Dfg
from cgra.dfg.ops.custom_names import written_name
from cgra.errors import InputError
from cgra.flow.config.job import Job
from cgra.flow.formats.serial import digest, to_plain
from cgra.flow.scheduling import schedule_of, with_schedule
from cgra.flow.store.cache import Cache, code_digest
from cgra.frontend.kernel import Kernel, Source, StandIn
from cgra.models.op_names import named_ops

Compiled = Kernel | Dfg


def source_of(job: Job) -> Source:
    config = job.config
    return Source(
        path=job.kernel_path,
        function=config.function,
        sources=tuple(job.base / name for name in config.sources),
        defines=config.defines,
        include_dirs=tuple(job.base / name for name in config.include_dirs),
        entry=config.entry,
        is_closed=bool(config.entry) and not (config.args or config.globals),
        clang=config.clang,
        custom_ops=tuple(job.model.custom_ops),
        written_names={name: written_name(name) for name in job.model.custom_ops},
        dimensions=config.dimensions,
        stand_in=None if config.code is None else StandIn(config.code, _language(job)),
    )


def _language(job: Job) -> Literal["c", "c++", "ir"]:
    suffix = job.kernel_path.suffix.lower()
    return "c" if suffix == ".c" else "c++" if suffix == ".cpp" else "ir"


def compile_key(job: Job) -> str:
    """Equal for jobs that can share what `compile_job` gives."""
    if schedule := schedule_of(job):
        return digest([_source_key(job), [step.call for step in schedule], list(job.loop_choices)])
    return _source_key(job)


def _source_key(job: Job) -> str:
    names = named_ops(job.model) if job.is_graph else {}
    source = source_of(job)
    places = [str(path.absolute()) for path in (source.path, *source.sources, *source.include_dirs)]
    return digest([to_plain(source), places, names])


def compile_job(job: Job, cache: Cache) -> Compiled:
    if job.is_graph:
        return _read_graph(job)
    return scheduled_kernel(_cached_kernel(job, cache), job, cache)


def scheduled_kernel(kernel: Kernel, job: Job, cache: Cache) -> Kernel:
    """The kernel with the job's schedule."""
    steps = schedule_of(job)
    if not steps or cache.folder is None:
        return with_schedule(kernel, job, steps)
    calls = [step.call for step in steps]
    code = code_digest("cgra", "ziglang", "llvmlite", "islpy")
    key = digest(["scheduled kernel", repr(kernel), calls, job.loop_choices, code])
    if (scheduled := cache.get(Kernel, key)) is None:
        scheduled = with_schedule(kernel, job, steps)
        cache.put(key, scheduled)
    return scheduled


def _cached_kernel(job: Job, cache: Cache) -> Kernel:
    from cgra.frontend.c.dependencies import fingerprint

    source = source_of(job)
    # Nothing tells when another compiler has changed.
    if job.config.clang or cache.folder is None:
        return _compile(source)
    code = [code_digest("cgra.frontend", "ziglang", "llvmlite"), code_digest("cgra.llvmir")]
    inputs = fingerprint(source)
    key = digest(["kernel", _source_key(job), code, inputs])
    if kernel := cache.get(Kernel, key):
        return kernel
    kernel = _compile(source)
    # A file may have been saved during the compile.
    if fingerprint(source) == inputs:
        cache.put(key, kernel)
    return kernel


def _read_graph(job: Job) -> Dfg:
    if job.kernel_path.suffix.lower() == ".xml":
        from cgra.dfg.formats.morpher_xml import read_morpher_xml

        return read_morpher_xml(job.kernel_path)
    from cgra.dfg.formats.dot import read_dot

    return read_dot(job.kernel_path, named_ops(job.model))


def _compile(source: Source) -> Kernel:
    from cgra.frontend.c.compile import compile_kernel

    for path in (source.path, *source.sources):
        # Functions and loops are found by the file name in the debug information.
        if path.name.encode(errors="replace") != os.fsencode(path.name):
            raise InputError(f"the name of {path} is not UTF-8", "rename it, or use a UTF-8 locale")
    return compile_kernel(source)
