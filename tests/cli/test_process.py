"""What only a process of its own can show."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cgra.mapper import search

pytestmark = pytest.mark.usefixtures("project")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cgra", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize("arguments", [["--help"], ["models"], ["models", "mesh4x4"]])
def test_start_up_loads_nothing_heavy(arguments):
    loaded = imported_by(*arguments)
    assert "typer" in loaded
    assert not loaded & {"ortools", "llvmlite", "matplotlib", "distributed", "pygraphviz"}


def test_saved_files_need_no_solver(cli):
    cli("map", "scale.yaml", "-o", "m.json", "--record", "m.log")
    assert "ortools" not in imported_by("sim", "m.json")
    assert not imported_by("replay", "m.log") & {"ortools", "llvmlite"}


def test_ctrl_c_ends_with_130_and_leaves_the_log(cli, monkeypatch):
    monkeypatch.setattr(search, "map_dfg", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    assert cli("map", "sum.dot", "--no-cache", "--record", "m.log").code == 130
    assert "\ncall " in Path("m.log").read_text()


def test_ctrl_c_that_the_mapper_answers_skips_the_other_inputs(cli, monkeypatch):
    real = search.map_dfg

    def interrupted(*arguments):
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(search, "map_dfg", interrupted)
    done = cli("map", "sum.dot", "sum.dot", "--no-cache", "--json")
    assert (done.code, json.loads(done.out)["status"]) == (130, "mapped")


def test_files_are_written_even_if_nobody_reads_the_output():
    command = [sys.executable, "-m", "cgra", "map", "sum.dot", "-o", "m.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert Path("m.json").exists()


def test_a_full_disk_under_standard_output_is_exit_2():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "cgra", "models"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.stderr == "error: cannot write the output: no space left on device\n"
    assert done.returncode == 2


def test_running_out_of_memory_is_exit_2(cli, monkeypatch):
    monkeypatch.setattr(search, "map_dfg", lambda *_: bytearray(1 << 60))
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    done = cli("map", "sum.dot", "--no-cache")
    assert done.code == 2 and "out of memory" in done.err


def test_output_is_utf_8_in_any_locale():
    command = [sys.executable, "-m", "cgra", "models", "mesh4x4"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "latin-1"}
    )
    assert (done.returncode, "]───[" in done.stdout.decode()) == (0, True)


def test_a_source_whose_name_is_not_utf_8_is_refused_for_that():
    name = Path("scale.c").rename(os.fsdecode(b"\xe9chelle.c"))
    done = subprocess.run([sys.executable, "-m", "cgra", "map", name], capture_output=True)
    assert (done.returncode, b"chelle.c is not UTF-8" in done.stderr) == (2, True)
