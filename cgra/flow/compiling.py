"""From a job to its compiled kernel, or to the graph that it names."""

import os
from dataclasses import dataclass
from pathlib import Path

from cgra.dfg.graph import Dfg
from cgra.errors import InputError
from cgra.flow.cache import Cache, code_digest
from cgra.flow.job import Job
from cgra.flow.serial import digest, file_digests, to_plain
from cgra.frontend.kernel import Kernel, Source
from cgra.models.op_names import named_ops

Compiled = Kernel | Dfg

# Clang looks for headers in these too.
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


@dataclass(frozen=True)
class _Entry:
    """Only the compile shows which headers a kernel reads, so they are not in the key."""

    kernel: Kernel
    files: dict[str, str | None]


def source_of(job: Job) -> Source:
    config = job.config
    return Source(
        path=job.kernel_path,
        function=config.function,
        sources=tuple(job.base / name for name in config.sources),
        defines=config.defines,
        include_dirs=tuple(job.base / name for name in config.include_dirs),
        entry=config.entry,
        clang=config.clang,
        custom_ops=tuple(job.model.custom_ops),
    )


def compile_key(job: Job) -> str:
    """Equal for jobs that can share what `compile_job` gives."""
    names = named_ops(job.model) if job.is_graph else {}
    source = source_of(job)
    places = [str(path.absolute()) for path in (source.path, *source.sources, *source.include_dirs)]
    searched = [list(map(str, _folders_in(variable))) for variable in _SEARCH_PATHS]
    return digest([to_plain(source), places, searched, names])


def _folders_in(variable: str) -> list[Path]:
    listed = os.environ.get(variable)
    return [Path(name).absolute() for name in listed.split(os.pathsep)] if listed else []


def compile_job(job: Job, cache: Cache) -> Compiled:
    if job.is_graph:
        from cgra.dfg.dot import read_dot

        return read_dot(job.kernel_path, named_ops(job.model))
    if job.config.clang:
        # Nothing tells when another compiler has changed.
        cache = Cache()
    key = digest(["kernel", compile_key(job), code_digest("cgra.frontend", "ziglang", "llvmlite")])
    entry = cache.get(_Entry, key)
    if entry and file_digests(entry.files) == entry.files:
        return entry.kernel
    return _compile(source_of(job), cache, key)


def _compile(source: Source, cache: Cache, key: str) -> Kernel:
    from cgra.frontend.compile import compile_kernel

    for path in (source.path, *source.sources):
        # Functions and loops are found by the file name in the debug information.
        if path.name.encode(errors="replace") != os.fsencode(path.name):
            raise InputError(f"the name of {path} is not UTF-8", "rename it, or use a UTF-8 locale")
    # Taken first, so that a source that is saved during the compile counts as changed.
    own = file_digests(path.absolute() for path in (source.path, *source.sources))
    kernel = compile_kernel(source)
    cache.put(key, _Entry(kernel, file_digests([*kernel.files, *_rivals(source, kernel)]) | own))
    return kernel


def _rivals(source: Source, kernel: Kernel) -> list[str]:
    """Where a new header would hide one that the kernel reads now."""
    files = [Path(file) for file in kernel.files]
    folders = {file.parent for file in files} | {each.absolute() for each in source.include_dirs}
    folders.update(*map(_folders_in, _SEARCH_PATHS))
    names = {f.relative_to(folder) for f in files for folder in folders if f.is_relative_to(folder)}
    return sorted(str(folder / name) for folder in folders for name in names)
