"""The testbench's memory is the model's scratchpad, however large the data."""

from tests.support.verilog import make, require

TRANSPOSE = """\
void transpose(int a[12][12], int b[12][12]) {
  for (int i = 0; i < 12; i++) for (int j = 0; j < 12; j++) b[j][i] = a[i][j] + 1;
}
"""
CONFIG = """\
kernel: transpose.c
args: {a: {}, b: {}}
passes: default
require: all
model: {extends: hetero4x4, memory: {size: 256}}
"""


def test_data_larger_than_the_scratchpad_runs_in_a_memory_of_its_size(cli, write, tmp_path):
    require("iverilog")
    write("transpose.c", TRANSPOSE)
    done = cli("rtl", write("transpose.yaml", CONFIG), "--out", tmp_path / "out")
    assert done.code == 0, done.err
    assert "BYTES = 256;" in (tmp_path / "out/testbench/sizes.vh").read_text()
    code, output = make(tmp_path / "out")
    assert code == 0, output
    assert "PASS: 12 launches" in output
