"""`cgra build`: its files, and its C run natively against a mock of the chip's registers."""

import csv
import ctypes
import json
import subprocess

import numpy as np
import pytest

from cgra.cli.main import main
from cgra.errors import UnsupportedError
from cgra.flow.config.job import load_job
from cgra.flow.hardware.registry import backend_for
from cgra.flow.options import RunOptions
from cgra.frontend.c import clang
from tests.support.chip_mock import Firmware, MockChip

SCALE = """
int scale(const int *x, int *y, int k, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += y[i] = x[i] * k + 100000;
  return sum;
}
"""
SCALE_ARGS = {"x": {"size": 8, "range": [-99, 99]}, "y": {"size": 8}, "k": 3, "n": 8}


def built(folder, source, args, **keys):
    (folder / "kernel.c").write_text(source)
    config = {"kernel": str(folder / "kernel.c"), "args": args, "model": "openedge-chip"}
    job = load_job(config | {"optimise": 1} | keys)
    backend = backend_for(job.model)
    result = backend.run(job, RunOptions())
    assert result.status == "match", result.reason
    out = folder / "out"
    for name, text in backend.files(result).files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text)
    chip = MockChip(result.fabric)
    return result, Firmware(out, chip), chip


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    return folder / "out", *built(folder, SCALE, SCALE_ARGS)


@pytest.mark.parametrize("n", [0, 1, 2, 3, 4, 8, 50])
def test_the_file_launches_the_array_for_every_trip_count(scale, n):
    _, result, firmware, chip = scale
    chip.runs.clear()
    x = np.arange(-7, 43, dtype=np.int32)
    y = np.zeros(50, np.int32)
    returned = firmware.call("scale", x, y, 3, n)
    assert y.tolist() == [*(x[:n] * 3 + 100000), *[0] * (50 - n)]
    assert returned == y.sum()
    assert [run.fault for run in chip.runs] == [None] * (n > 0)
    if n == 8:
        assert chip.runs[0].cycles == result.loops[0].cycles


@pytest.mark.parametrize(("gap", "launches"), [(1, 0), (9, 0), (10, 1)])
def test_the_original_loop_runs_where_the_arrays_overlap(scale, gap, launches):
    _, _, firmware, chip = scale
    chip.runs.clear()
    data = np.arange(20, dtype=np.int32)
    expected = data.tolist()
    for i in range(10):
        expected[gap + i] = expected[i] + 100000
    firmware.call("scale", data[:10], data[gap:], 1, 10)
    assert (data.tolist(), len(chip.runs)) == (expected, launches)


def test_the_original_loop_runs_on_a_misaligned_array(scale):
    _, _, firmware, chip = scale
    chip.runs.clear()
    x = np.zeros(17, np.uint8)[1:]
    assert firmware.call("scale", x, np.zeros(4, np.int32), 3, 4) == 400000
    assert chip.runs == []


def test_the_file_compiles_for_rv32_without_a_warning(scale):
    out = scale[0]
    flags = ["--target=riscv32-unknown-elf", "-march=rv32imc", "-O2", "-ffreestanding", "-Wall"]
    headers = f"-isystem{clang._ZIG / 'lib' / 'include'}"
    command = [*clang._BUNDLED, *flags, headers, "-Werror", "-c", "scale_cgra.c"]
    subprocess.run(command, cwd=out, check=True)
    assert (out / "scale_cgra.o").read_bytes()[18] == 243  # ELF's number for RISC-V
    assert "int scale(const int *x, int *y, int k, int n) {" in (out / "scale_cgra.c").read_text()


def test_a_launch_has_its_memory_pointers_and_cycles(scale):
    out, result, *_ = scale
    launch = json.loads((out / "launches/0/launch.json").read_text())
    with (out / "launches/0/memory.csv").open() as file:
        memory = {int(row["Address"]): int(row["Data"]) for row in csv.DictReader(file)}
    x = [memory[launch["arrays"]["x"] + 4 * at] for at in range(8)]
    assert x == result.shown_trial.outputs["x"].tolist()
    assert launch["arrays"]["x"] in launch["load"]
    assert launch["arrays"]["y"] in launch["store"]
    assert launch["cycles"] == result.loops[0].cycles
    with (out / launch["program"]).open() as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows[::5]] == [str(at) for at in range(result.loops[0].length)]
    assert {len(row) for row in rows} == {4}
    assert sorted(cell for row in rows[-4:] for cell in row) == ["EXIT", *["NOP"] * 15]


def test_an_index_from_data_makes_the_arrays_one(tmp_path):
    source = """void count(const int *bin, int *total, int n) {
      for (int i = 0; i < n; i++) total[bin[i] & 7]++;
    }"""
    result, firmware, chip = built(tmp_path, source, {"bin": [1, 2], "total": [0] * 8, "n": 2})
    assert result.loops[0].shared
    data = np.array([1, 1, 2, 0, 5, 7, 3, 3], np.int32)
    expected = data.tolist()
    for i in range(8):
        expected[expected[i] & 7] += 1
    firmware.call("count", data, data, 8)
    assert (data.tolist(), len(chip.runs)) == (expected, 1)


def test_a_nest_whose_check_needs_the_table_of_objects_is_refused(tmp_path):
    source = """void gather(const int *x, const unsigned char *at, int *y) {
      for (int i = 0; i < 4; i++) {
        int sum = 0;
        for (int k = 0; k < 8; k++) sum += x[at[8 * i + k]];
        y[i] = sum;
      }
    }"""
    args = {"x": {"size": 256}, "at": {"size": 32}, "y": {"size": 4}}
    passes = "unroll-and-jam(2),default"
    with pytest.raises(UnsupportedError, match="the chip's host cannot check that"):
        built(tmp_path, source, args, passes=passes)
    restricted = source.replace(" *x", " *restrict x").replace(" *y", " *restrict y")
    result, firmware, chip = built(tmp_path, restricted, args, passes=passes)
    x, at, y = (result.shown_trial.outputs[name] for name in args)
    sums = np.zeros_like(y)
    firmware.call("gather", x, at, sums)
    assert (sums.tolist(), len(chip.runs)) == (y.tolist(), 2)


def test_a_program_that_was_never_compared_is_not_written(tmp_path):
    source = """void either(int *x, int n, int triples) {
      if (triples) for (int i = 0; i < n; i++) x[i] *= 3;
      else for (int i = 0; i < n; i++) x[i] ^= i;
    }"""
    result, firmware, chip = built(tmp_path, source, {"x": [1, 2], "n": 2, "triples": 1})
    assert [loop.on for loop in result.loops] == ["cgra", "host"]
    x = np.full(3, 4, np.int32)
    firmware.call("either", x, 3, 0)
    assert (x.tolist(), chip.runs) == ([4, 5, 6], [])


def test_the_hosts_part_and_several_programs(tmp_path):
    source = """
    #include <stdint.h>
    struct gain { int16_t up; uint8_t down; };
    const uint8_t steps[3] = {3, 1, 2};
    int16_t *rounds(int16_t *v, uint32_t *sums, const struct gain *gain, float *mean, int n) {
      int16_t *end = v;
      for (int t = 0; t < 3; t++) {
        uint32_t sum = 0;
        for (int i = 0; i < n; i++) sum += v[i];
        sums[t] = sum / steps[t] + __builtin_popcount(sum);
        for (end = v; *end != 99; end++) *end += gain->up >> gain->down;
      }
      *mean = (int32_t)sums[2] / (n * 1.5f);
      return end;
    }"""
    gain = {"size": 1, "fields": {"up": -8, "down": 2}}
    args = {"v": [50, 60, 99], "sums": [0] * 3, "gain": gain, "mean": [0], "n": 3}
    result, firmware, chip = built(tmp_path, source, args)
    v = np.array([50, 60, 99], np.int16)
    sums = np.zeros(3, np.uint32)
    mean = np.zeros(1, np.float32)
    given = v, sums, np.array([-8, 2], np.int16), mean, 3
    assert firmware.call("rounds", *given, returns=ctypes.c_void_p) == v[2:].ctypes.data
    outputs = result.shown_trial.outputs
    assert [v.tolist(), sums.tolist(), mean.tolist()] == [
        outputs[name].tolist() for name in ("v", "sums", "mean")
    ]
    assert [run.fault for run in chip.runs] == [None] * 6
    lengths = [loop.length for loop in result.mapped_loops]
    writes = 1 if sum(lengths) <= 32 else 3
    assert chip.context_writes == writes * 16 * sum(lengths) + 6


@pytest.mark.parametrize(
    ("source", "args", "message"),
    [
        (
            "int f(long *x) { int s = 0; for (int i = 0; i < 4; i++) s ^= x[i]; return s; }",
            {"x": [1, 2, 3, 4]},
            "'x' leads to a `long`, so the data's layout differs",
        ),
        (
            "struct s { int *p; int v; };\n"
            "int f(struct s *x) { int s = 0; for (int i = 0; i < 4; i++) s ^= x[i].v; return s; }",
            {"x": {"size": 4}},
            "'x' leads to a pointer",
        ),
        (
            "int f(int *x) { long s = 1; for (int i = 0; i < 4; i++) s *= x[i]; return s >> 9; }",
            {"x": [1, 2, 3, 4]},
            "'s' is a `long`, so results may differ",
        ),
        (
            "int f(char *x) { int s = 0; for (int i = 0; i < 4; i++) s += x[i]; return s; }",
            {"x": [1, 2, 3, 4]},
            "the sign of plain `char`",
        ),
        (
            "int f(int *x) { int s = 0; for (int i = 0; i < 4; i++) s += x[i];\n"
            "return s + sizeof(x); }",
            {"x": [1, 2, 3, 4]},
            "on RV32, the result of 'f' would differ",
        ),
        (
            "static int s; int get(void) { return s; }\n"
            "void f(int *x) { for (int i = 0; i < 4; i++) s += x[i]; }",
            {"x": [1, 2, 3, 4]},
            "shares the static variable 's'",
        ),
    ],
)
def test_a_kernel_that_would_differ_on_rv32_is_refused(tmp_path, source, args, message):
    with pytest.raises(UnsupportedError, match=message):
        built(tmp_path, source, args, function="f")


def test_sizes_and_fixed_widths_are_the_same_on_rv32(tmp_path):
    source = """#include <stddef.h>
    #include <stdint.h>
    int64_t f(const int32_t *x, size_t n) {
      int64_t s = 0;
      for (size_t i = 0; i < n; i++) s += x[i];
      return s;
    }"""
    _, firmware, chip = built(tmp_path, source, {"x": [1, 2], "n": 2})
    x = np.full(5, -(2**31), np.int32)
    assert firmware.call("f", x, ctypes.c_size_t(5), returns=ctypes.c_int64) == -5 * 2**31
    assert len(chip.runs) == 1


@pytest.mark.parametrize(
    ("command", "model", "code", "file"),
    [
        ("build", "openedge-chip", 0, "cgra_bitstream.h"),
        ("build", "adres4x4", 0, "bitstream.hex"),
        ("rtl", "openedge-chip", 2, "result.json"),
    ],
)
def test_the_model_chooses_the_back_end(tmp_path, command, model, code, file):
    (tmp_path / "scale.c").write_text(SCALE)
    (tmp_path / "scale.yaml").write_text(json.dumps({"kernel": "scale.c", "args": SCALE_ARGS}))
    out = tmp_path / "out"
    words = [command, str(tmp_path / "scale.yaml"), "-O1", "--model", model, "--out", str(out)]
    with pytest.raises(SystemExit) as ended:
        main(words)
    assert (ended.value.code or 0) == code
    assert (out / file).exists()
