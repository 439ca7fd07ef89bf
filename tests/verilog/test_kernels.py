"""`cgra rtl` on real kernels and bundled models, with the tools that its Makefile calls."""

import json
import re
import shutil
from pathlib import Path

import pytest

from cgra.models.load import bundled_models
from tests.support.verilog import make, require

CONFIGS = Path(__file__).parents[2] / "configs"
SMALL = {
    "vadd": ["args.n=20"],
    "stencil5": ["args.n=24"],
    "dot": ["args.n=20"],
    "histogram": ["args.n=16"],
    "gemm": ["defines.N=3"],
    "iir": ["args.n=12"],
    "softmax": ["args.n=8"],
}
KERNELS = {
    "mesh4x4": ("gemm", "softmax", "search", "pointer_chase"),
    "mesh8x8": ("vadd", "gemm", "iir"),
    "stream8x8": ("vadd", "stencil5", "dot"),
    "hetero4x4": ("gemm", "stencil5", "iir", "pointer_chase"),
    "openedge-chip": (),  # Its hardware is the chip's own.
}
CASES = [(m, k) for m in bundled_models() for k in KERNELS.get(m, ("gemm", "histogram", "search"))]


@pytest.fixture
def rtl(cli, tmp_path):
    """Writes the folder, and returns it with the simulator's results."""

    def write(kernel, *options, folder="out"):
        settings = [f"--set={setting}" for setting in SMALL.get(kernel, ())]
        config, out = CONFIGS / f"{kernel}.yaml", tmp_path / folder
        done = cli("rtl", config, "--out", out, "--json", *settings, *options)
        assert done.code == 0, done.err
        return out, done.json

    return write


def passed(result):
    launches, cycles = (
        sum(loop[key] for loop in result["loops"]) for key in ("launches", "cycles")
    )
    return f"PASS: {launches} launches, {cycles} cycles\n"


@pytest.mark.parametrize(("model", "kernel"), CASES)
def test_icarus_gives_the_simulators_memory_and_cycles(rtl, model, kernel):
    require("iverilog")
    folder, result = rtl(kernel, "--model", model, "--set=require=all")
    code, output = make(folder)
    assert code == 0, output
    assert output.endswith(passed(result))


def test_a_custom_op_is_a_module_of_its_own(rtl):
    folder, result = rtl("custom_op")
    (module,) = folder.glob("rtl/cgra_op[0-9]*.v")
    assert "cgra_int" in module.read_text()
    assert make(folder) == (0, passed(result))


@pytest.mark.parametrize("model", ["mesh4x4", "adres4x4", "hetero4x4", "hycube4x4", "stream8x8"])
def test_lint_is_clean(rtl, model):
    require("verilator")
    shrunk = ["--set=model.rows=3", "--set=model.cols=3"] if model == "stream8x8" else []
    assert make(rtl("vadd", "--model", model, *shrunk)[0], "lint") == (0, "")


def test_yosys_synthesises_a_32_bit_integer_model_with_no_latch(rtl):
    require("yosys")
    keys = ["rows=2", "cols=2", "contexts=4", "max_hops=1", "initial_values=1", "memory.banks=2"]
    folder, _ = rtl("vadd", "--model", "hycube4x4", *[f"--set=model.{key}" for key in keys])
    assert make(folder, "synth") == (0, "")
    cells = (folder / "build/synth.txt").read_text()
    assert all(name in cells for name in ("cgra_int", "cgra_mul", "cgra_div", "$_DFF"))
    assert "LATCH" not in cells


def test_verilator_gives_the_same(rtl):
    require("verilator", "g++")
    folder, result = rtl("dot", "--model=hycube4x4", "--set=model.rows=2", "--set=model.cols=2")
    code, output = make(folder, "verilator", "VERILATOR_FLAGS=-CFLAGS -O0")
    assert code == 0, output
    assert passed(result) in output


def test_the_makefile_notices_a_latch(rtl):
    folder, _ = rtl("vadd")
    latch = "module cgra_array(input a, b, output reg q); always @* if (a) q = b; endmodule\n"
    (folder / "rtl/cgra_array.v").write_text(latch)
    (folder / "rtl/files.f").write_text("rtl/cgra_array.v\n")
    code, output = make(folder, "synth")
    assert code != 0
    assert "selection is not empty" in output


def modules(folder):
    return {path.name: path.read_text() for path in folder.glob("rtl/*")}


def test_the_array_depends_only_on_the_model(rtl):
    (one, _), (other, _) = rtl("vadd", folder="one"), rtl("iir", folder="other")
    assert modules(one) == modules(other)
    assert (one / "bitstream.hex").read_text() != (other / "bitstream.hex").read_text()


def flipped(folder, field):
    """For each PE that issues an op, the bitstream with the lowest bit of this field flipped."""
    text, layout = (
        (folder / "bitstream.hex").read_text(),
        json.loads((folder / "layout.json").read_text()),
    )
    for block in layout["blocks"]:
        word, bit = divmod(block["fields"][field]["offset"], 64)
        op = re.search(rf"(?m)^{block['block']:04x}00000000_(\w+)", text)
        line = re.search(rf"(?m)^{block['block']:04x}0000{word:04x}_(\w+)", text)
        if int(op[1], 16) % 2 ** block["fields"]["op"]["bits"]:
            yield f"{text[: line.start(1)]}{int(line[1], 16) ^ 1 << bit:016x}{text[line.end(1) :]}"


def test_a_corrupted_bitstream_fails_by_its_checksum_and_by_its_results(rtl):
    folder, _ = rtl("dot")
    corrupted = [*flipped(folder, "op"), *flipped(folder, "a_choice")]
    assert len(corrupted) >= 8
    for text in corrupted:
        (folder / "bitstream.hex").write_text(text)
        code, output = make(folder, "sim", "PLUSARGS=+unchecked")
        assert code != 0
        assert "FAIL: launch 0" in output
    code, output = make(folder)
    assert code != 0
    assert "FAIL: the checksum" in output


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("bitstream.hex", r"(?s)(?<=\n)0001.*", "", "checksum"),
        ("testbench/launches.hex", r"\n0 1 0 0 0\n", "\n", "cut short"),
        ("testbench/launches.hex", r"\n7 \w+", "\n7 99", "cycles, not 153"),
        ("testbench/launches.hex", r"\n8 .*", "", "wrong bytes"),
        ("rtl/cgra_int.v", r"\{1'b0, ua\} \+ \{1'b0, ub\}", "{1'b0, ua} | {1'b0, ub}", "launch 0"),
    ],
)
def test_any_other_damage_fails(rtl, file, old, new, message):
    folder, _ = rtl("vadd", "--set=model.rows=3", "--set=model.cols=2")
    (folder / file).write_text(re.sub(old, new, (folder / file).read_text(), count=1))
    code, output = make(folder)
    assert code != 0
    assert message in output


def test_a_second_run_removes_only_the_modules_of_the_first(rtl):
    folder, _ = rtl("vadd")
    (folder / "rtl/cgra_mine.v").write_text("")
    rtl("vadd", "--set=model.rows=3")
    assert (folder / "rtl/cgra_mine.v").exists()
    assert not (folder / "rtl/cgra_pe_3_0.v").exists()


def test_a_users_makefile_is_not_overwritten(cli, tmp_path):
    (tmp_path / "Makefile").write_text("mine")
    done = cli("rtl", CONFIGS / "vadd.yaml", "--out", tmp_path)
    assert (done.code, (tmp_path / "Makefile").read_text()) == (2, "mine")
    assert "Makefile would be overwritten" in done.err


def test_nothing_is_written_where_nothing_ran_on_the_array(cli, tmp_path):
    done = cli("rtl", CONFIGS / "vadd.yaml", "--out", tmp_path / "out", "--set=args.n=0")
    assert done.code == 3
    assert [path.name for path in tmp_path.glob("out/[!.]*")] == ["result.json"]


def test_too_much_data_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("cgra.backends.verilog.testbench.MAX_TESTBENCH_LINES", 100)
    done = cli("rtl", CONFIGS / "vadd.yaml", "--out", tmp_path / "out")
    assert done.code == 2
    assert "smaller arguments" in done.err
    assert [path.name for path in tmp_path.glob("out/[!.]*")] == ["result.json"]


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("true", pytest.fail)])
def test_a_missing_tool_is_a_skip_and_in_ci_a_failure(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(shutil, "which", lambda tool: None)
    with pytest.raises(outcome.Exception, match="needs yosys: apt-get install"):
        require("yosys")
