"""A job with all that it reads, to be run on a machine that does not have the user's files."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from cgra.dfg.graph import Dfg
from cgra.errors import CgraError
from cgra.files import read_bytes, real_path, write_whole
from cgra.flow.compiling import Compiled
from cgra.flow.config.job import Job
from cgra.flow.config.paths import with_paths
from cgra.flow.config.schema import RunConfig
from cgra.flow.formats.serial import digest, to_plain
from cgra.flow.options import RunOptions
from cgra.flow.result import JobResult
from cgra.flow.store.cache import code_digest


@dataclass(frozen=True)
class Parcel:
    """A job, its compiled kernel and the content of its data files.

    `files` are under their full paths, and the job's config names them from its `base`.
    """

    job: Job
    compiled: Compiled
    files: Mapping[str, bytes]

    @cached_property
    def file_digests(self) -> dict[str, str]:
        return {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}

    @cached_property
    def digest(self) -> str:
        """Changes with anything that can change the result."""
        files = self.file_digests
        code = [code_digest(f"cgra.{part}") for part in ("mapper", "models", "sim")]
        code.append(code_digest("cgra", "llvmlite", "ortools"))
        config = json.dumps(self.job.config.model_dump(), default=lambda array: array.tolist())
        return digest([config, to_plain(self.job.model), repr(self.compiled), files, code])


def pack(job: Job, compiled: Compiled, extra: Iterable[Path] = ()) -> Parcel:
    """`extra` are files that a whole program opens, besides those that its `argv` names."""
    base = job.base.resolve()
    wanted = [*extra, *(base / str(word) for word in job.config.argv)]

    def relative(name: str) -> str:
        # `link/..` is not the folder that holds the link. The file's own name tells its format.
        path = real_path((base / name).parent) / (base / name).name
        wanted.append(path)
        return os.path.relpath(path, base)

    data = with_paths(job.config.model_dump(exclude_unset=True), relative)
    if not isinstance(compiled, Dfg) and compiled.network:
        from cgra.frontend.onnx.reading import weight_files

        # Each run reads them again, for its check against the runtime.
        wanted += weight_files(real_path(job.kernel_path.parent) / job.kernel_path.name)
    files = {os.path.abspath(path): read_bytes(path) for path in wanted if os.path.isfile(path)}
    return Parcel(replace(job, config=RunConfig.model_validate(data), base=base), compiled, files)


def run_parcel(
    parcel: Parcel, options: RunOptions | None = None, folder: Path | None = None
) -> JobResult:
    """A graph is only mapped.

    In a `folder` of the caller's, parcels with the same files find them at the same paths.
    """
    from cgra.flow.map_only import map_job
    from cgra.flow.running import run_job

    work = map_job if isinstance(parcel.compiled, Dfg) else run_job
    kept = folder and nullcontext(str(folder / digest(parcel.file_digests)))
    with kept or tempfile.TemporaryDirectory(prefix="cgra-") as root:
        for name, data in parcel.files.items():
            write_whole(root + name, data)
        base = Path(root + str(parcel.job.base))
        base.mkdir(parents=True, exist_ok=True)
        try:
            result = work(replace(parcel.job, base=base), options, parcel.compiled)
        except CgraError as error:
            message = error.message.replace(root, "")
            hint = error.hint.replace(root, "")
            raise type(error)(message, hint) from None
    return replace(result, job=replace(parcel.job, schedule=result.job.schedule))
