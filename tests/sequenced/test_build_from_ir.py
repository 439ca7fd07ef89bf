"""`cgra build` takes LLVM IR and MLIR, and its file computes what they say."""

import numpy as np
import pytest

from cgra.errors import UnsupportedError
from cgra.flow.config.job import load_job
from cgra.flow.hardware.registry import backend_for
from cgra.flow.options import RunOptions
from cgra.frontend.c import clang
from cgra.frontend.kernel import Source
from tests.support.chip_mock import Firmware, MockChip
from tests.support.mlir import use_mlir

SQUARE = """\
func.func @main(%int: tensor<?xi32>) -> tensor<?xi32> {
  %y = arith.muli %int, %int : tensor<?xi32>
  return %y : tensor<?xi32>
}"""
WORDS = {"type": "i32", "size": 8}


def built(path, args):
    job = load_job({"kernel": str(path), "args": args, "model": "openedge-chip"})
    backend = backend_for(job.model)
    result = backend.run(job, RunOptions())
    assert result.status == "match", result.reason
    for name, text in backend.files(result).files.items():
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / name).write_text(text)
    chip = MockChip(result.fabric)
    return Firmware(path.parent, chip), chip


def as_ir(folder, text, has_types):
    (path := folder / "k.c").write_text(text)
    command = [*clang._command(path, Source(path)), "-S", "-emit-llvm", *["-g"] * has_types]
    (folder / "k.ll").write_bytes(clang._run([*command, *clang._KEEP_LOOPS], path))
    return folder / "k.ll"


def test_mlir_takes_its_results_and_extents_last(tmp_path, monkeypatch):
    use_mlir(monkeypatch)
    (tmp_path / "k.mlir").write_text(SQUARE)
    firmware, chip = built(tmp_path / "k.mlir", {"int": {"size": 8}})
    x = np.arange(11, dtype=np.int32)
    firmware.call("kernel_main", x, y := np.zeros_like(x), 11, 11)
    assert y.tolist() == (x * x).tolist() and len(chip.runs) == 1


@pytest.mark.parametrize("has_types", [True, False])
def test_ir_with_and_without_types(tmp_path, has_types):
    text = "int sum(int *x, int n) { int s = 0; for (int i = 0; i < n; i++) s += x[i]; return s; }"
    firmware, chip = built(as_ir(tmp_path, text, has_types), [WORDS, 8])
    assert firmware.call("sum", np.arange(11, dtype=np.int32), 11) == 55 and len(chip.runs) == 1


@pytest.mark.parametrize(
    ("has_types", "said"), [(True, "leads to a pointer"), (False, "in memory")]
)
def test_ir_whose_data_has_pointers_is_refused(tmp_path, has_types, said):
    text = "void clear(int **rows) { for (int i = 0; i < 8; i++) *rows[i] = 0; }"
    with pytest.raises(UnsupportedError, match=said):
        built(as_ir(tmp_path, text, has_types), [WORDS])
