"""Split values and wide products give the simulator's memory and results in the Verilog too."""

from pathlib import Path

import pytest

from tests.support.verilog import make, require

CONFIG = Path(__file__).parents[2] / "configs" / "gain_q31.yaml"


@pytest.mark.parametrize("width", [32, 16])
def test_a_q31_kernel_runs_in_icarus(cli, tmp_path, width):
    require("iverilog")
    settings = ["args.n=6", "require=all", f"model.width={width}", "model.ops.wide_mul.at=even"]
    options = ["--model=hycube4x4", "--passes=default", *(f"--set={each}" for each in settings)]
    done = cli("rtl", CONFIG, "--out", tmp_path / "out", *options)
    assert done.code == 0, done.err
    code, output = make(tmp_path / "out")
    assert code == 0, output
    assert "PASS: 1 launches" in output
