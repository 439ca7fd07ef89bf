import ctypes
import gc
import itertools
import json
import re
import signal
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from cgra.flow.config import schema
from cgra.flow.config.job import load_job
from cgra.own_process import configure_process
from tests.support import kernels

configure_process()


def pytest_collection_finish():
    """A search for garbage writes to each object, and after a fork every such write is a fault."""
    gc.collect()
    gc.freeze()


MADV_COLLAPSE = 25
MODULES_BETWEEN_COMPACTIONS = 6
_modules = itertools.count()


@pytest.fixture(scope="module", autouse=True)
def _compact_heap():
    """Tests fork all the time, and a fork of a heap in huge pages takes half as long."""
    if next(_modules) % MODULES_BETWEEN_COMPACTIONS:
        return
    gc.collect()
    maps = Path("/proc/self/maps").read_text()
    for span in re.findall(r"^(\w+)-(\w+) rw-p 0+ 00:00 0 +(?:\[heap\])?$", maps, re.MULTILINE):
        start, end = (int(address, 16) for address in span)
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(start), ctypes.c_size_t(end - start), MADV_COLLAPSE
        )


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CGRA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A script's background job ignores Ctrl-C, and so would each process that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _loops_as_written():
    """Most tests are not about the search, so for them a config without `optimise` means -O1.

    A sweep's points run in other processes, and so take the level with them in their configs.
    """
    real_level = schema.DEFAULT_LEVEL

    def job_of_point(*arguments):
        job = load_job(*arguments)
        if real_level == schema.DEFAULT_LEVEL or job.config.keys_against_search:
            return job
        level = {"optimise": job.config.optimisation_level}
        return replace(job, config=job.config.model_copy(update=level))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "DEFAULT_LEVEL", 1)
        patch.setattr("cgra.sweep.hosts.load_job", job_of_point)
        yield real_level


@pytest.fixture
def real_default(_loops_as_written, monkeypatch):
    """The level of optimisation that users get."""
    monkeypatch.setattr(schema, "DEFAULT_LEVEL", _loops_as_written)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        """The one object that was printed."""
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""
    from cgra.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        finished = Finished(stopped.value.code, *capsys.readouterr())
        assert "Traceback" not in finished.err, finished.err
        return finished

    return run


@pytest.fixture(scope="session")
def configs():
    return Path(__file__).parent.parent / "configs"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in a fresh folder, which becomes the working one."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.fixture
def project(write):
    """A working folder with scale.yaml, two.yaml and sum.dot."""
    write("scale.c", kernels.SCALE)
    write("scale.yaml", kernels.SCALE_CONFIG)
    write("two.c", kernels.TWO_LOOPS)
    write("two.yaml", kernels.TWO_LOOPS_CONFIG)
    write("sum.dot", kernels.SUM_GRAPH)
    return Path.cwd()
