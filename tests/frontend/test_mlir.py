"""MLIR kernels in the whole flow: their tools, their messages, and their speed beside C's."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import cgra
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.store.cache import Cache
from cgra.frontend.mlir.tools import find_tools
from cgra.runtime.data.arguments import build_inputs
from tests.support.mlir import VERSIONS, use_mlir

KERNELS = Path(__file__).parent / "mlir"
MATMUL = """\
!m = memref<?x?xi32>
func.func @matmul(%a: !m, %b: !m, %c: !m) {
  linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
  return
}"""
MATMUL_IN_C = """\
void matmul(int n, int m, int p, int a[restrict n][p], int b[restrict p][m], int c[restrict n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < p; k++) c[i][j] += a[i][k] * b[k][j];
}"""


def test_a_matmul_costs_and_gains_what_it_does_in_c(monkeypatch):
    arrays = {name: {"size": [16, 16]} for name in "abc"}
    jammed = {"model": "tinyml4x4", "passes": "unroll-and-jam(factor=4),default"}
    in_c = cgra.run(MATMUL_IN_C, arrays | dict.fromkeys("nmp", 16), settings=jammed)
    for version in VERSIONS:
        use_mlir(monkeypatch, version)
        result = cgra.run(MATMUL, arrays, settings=jammed)
        assert result.status == "match" and result.kernel.scheduled_ir
        assert result.cpu_cycles <= 1.02 * in_c.cpu_cycles
        assert result.total_cycles <= 1.05 * in_c.total_cycles


def test_a_saved_mapping_keeps_strided_data_and_takes_other_sizes(write, monkeypatch):
    use_mlir(monkeypatch)
    write(
        "twice.mlir",
        """!odd = memref<?xi32, strided<[2], offset: 1>>
        func.func @twice(%x.in: !odd) -> memref<?xi32> {
          %c0 = arith.constant 0 : index
          %n = memref.dim %x.in, %c0 : !odd
          %y = memref.alloc(%n) : memref<?xi32>
          linalg.add ins(%x.in, %x.in : !odd, !odd) outs(%y : memref<?xi32>)
          return %y : memref<?xi32>
        }""",
    )
    cgra.run("twice.mlir", {"x.in": np.arange(5)}).save("out")
    assert cgra.simulate("out/mapping.json").outputs["y"].tolist() == [0, 2, 4, 6, 8]
    assert cgra.simulate("out/mapping.json", {"x.in": [7, 8]}).outputs["y"].tolist() == [14, 16]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ufeff// none\r\n", "k.mlir defines no function"),
        (
            "func.func @f(%a: f32) {\r\n%b = arith.addi %a, %a : f32\nreturn }",
            "k.mlir:2: 'arith.addi'",
        ),
        ("func.func @f(\n%a: memref<*xf32>) { return }", "k.mlir:2: 'a' is a memref<*xf32>"),
        ("func.func @f() { return }\nfunc.func @g() { return }", "defines 2 functions: f, g"),
        (
            """func.func @f(%a: memref<4xf32>) {
              linalg.softmax dimension(0) ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
              return }""",
            "k.mlir:2: MLIR 22",
        ),
        (
            """func.func @f(%a: memref<1xindex>) -> tensor<?xf32> {
              %n = affine.load %a[0] : memref<1xindex>
              %b = tensor.empty(%n) : tensor<?xf32>
              return %b : tensor<?xf32> }""",
            "k.mlir:4: the shape of the result 'b' does not follow",
        ),
    ],
)
def test_a_refusal_names_its_line(cli, write, monkeypatch, text, said):
    use_mlir(monkeypatch)
    finished = cli("map", write("k.mlir", text))
    assert finished.code == 2 and said in finished.err


def test_data_must_fit_the_types(write, monkeypatch):
    use_mlir(monkeypatch)
    text = "func.func @f(%a: memref<2x?xi8, strided<[4, 1]>>, %b: memref<3xi8>) { return }"
    kernel = compile_job(load_job(write("k.mlir", text)), Cache.default())
    for args, said in (
        ({"a": {"size": 8}}, r"args.a is 8, but the source declares 2 × \?"),
        ({"a": {"size": [3, 4]}}, r"args.a is 3 × 4, but the source declares 2 × \?"),
        ({"a": {"size": [2, 5]}}, "would put two elements in one place"),
        ({"a": {}}, "has no size"),
        ({"a": {"size": [2, 4]}, "b": {"view": "a"}}, "args.b cannot be a view"),
    ):
        with pytest.raises(cgra.InputError, match=said):
            build_inputs(kernel, args)


def install(folder, suffix, version):
    for tool in ("opt", "translate"):
        path = Path(folder, f"mlir-{tool}{suffix}")
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\necho LLVM version {version}")
        path.chmod(0o755)


def test_which_tools_are_taken(write, monkeypatch):
    def version():
        return find_tools(Path("k.mlir")).version

    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    monkeypatch.delenv("CGRA_MLIR", raising=False)
    with pytest.raises(cgra.InputError, match=r"(?s)not found on the path.*apt install"):
        version()
    install("bin", "-9", "9.0.1")
    with pytest.raises(cgra.InputError, match=r"is version 9\.0\.1, and the oldest that works"):
        version()
    install("bin", "-19", "19.1.7")
    install("bin", "-20", "20.1.0")
    assert version() == "20.1.0"
    install("bin", "", "18.1.8")
    assert version() == "18.1.8"
    install("build", "", "23.0.0git")
    for setting, expected in (("19", "19.1.7"), ("build", "23.0.0git")):
        monkeypatch.setenv("CGRA_MLIR", setting)
        assert version() == expected
    monkeypatch.setenv("CGRA_MLIR", "21")
    with pytest.raises(cgra.InputError, match="not found as CGRA_MLIR=21 names them"):
        version()


def test_the_cache_does_not_answer_for_another_version(write, monkeypatch):
    use_mlir(monkeypatch)
    job = load_job(shutil.copy(KERNELS / "matmul.mlir", "k.mlir"))
    real = find_tools(job.kernel_path)
    install("bin", "", "")
    Path("bin/mlir-translate").write_text(f'#!/bin/sh\nexec {real.translate} "$@"')
    Path("bin/mlir-opt").write_text("#!/bin/sh\n. bin/library")
    monkeypatch.setenv("CGRA_MLIR", "bin")
    write("bin/library", f'exec {real.opt} "$@"')
    compile_job(job, Cache.default())

    # The programs are the same files, and whatever compiles anew now fails.
    write("bin/library", f'[ "$1" = --version ] && echo version {real.version}')
    assert compile_job(job, Cache.default()).name == "matmul"
    write("bin/library", '[ "$1" = --version ] && echo version 99.0')
    with pytest.raises(cgra.InputError, match=r"MLIR 99\.0 fails"):
        compile_job(job, Cache.default())


def test_a_function_may_call_itself_and_return_twice(monkeypatch):
    use_mlir(monkeypatch, VERSIONS[0])
    text = """func.func @factorial(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %is_last = arith.cmpi sle, %n, %one : i32
      cf.cond_br %is_last, ^last, ^more
    ^last:
      return %one : i32
    ^more:
      %less = arith.subi %n, %one : i32
      %rest = call @factorial(%less) : (i32) -> i32
      %all = arith.muli %rest, %n : i32
      return %all : i32
    }"""
    assert cgra.run(text, [5]).returned == 120
