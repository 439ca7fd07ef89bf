"""The translation of LLVM IR to C, on random kernels: it must give the reference's results."""

from random import Random
from types import SimpleNamespace

import pytest

from cgra.backends.c.program import PRELUDE, CProgram
from cgra.backends.c.values import NotInCError
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.data import cpu_request, inputs_of
from cgra.flow.hardware.portability import shared_variables
from cgra.flow.options import RunOptions
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.reader import read_module
from cgra.runtime.execute import execute
from tests.support.chip_mock import Firmware, MockChip, check_against_run
from tests.support.random_c import random_c


def check_translation(seed, folder):
    program = random_c(Random(seed), integers=seed % 2 == 1)
    check_source(program.source, program.args, folder)


def check_source(source, args, folder):
    (folder / "kernel.c").write_text(source)
    job = load_job({"kernel": str(folder / "kernel.c"), "function": "kernel", "args": args})
    kernel = compile_job(job, RunOptions().cache)
    request = cpu_request(job, kernel, inputs_of(job, kernel))
    translated = CProgram(read_module(kernel.ir), [kernel.symbol], shared_variables(kernel), {})
    written = read_module(kernel.written_ir)
    names = [parameter.name for parameter in kernel.parameters]
    entry = translated.entry(written.functions[kernel.symbol], DebugInfo(written), names)
    parts = [PRELUDE, translated.declarations, translated.definitions, *entry]
    (folder / "kernel.c").unlink()
    (folder / "kernel_cgra.c").write_text("\n".join(parts))
    run = SimpleNamespace(kernel=kernel, request=request, shown_trial=execute(request).trials[0])
    check_against_run(run, Firmware(folder, MockChip(None)))


@pytest.mark.parametrize("seed", range(6))
def test_a_random_kernel_means_the_same_in_c(seed, tmp_path):
    check_translation(seed, tmp_path)


def test_a_nan_keeps_its_sign_in_c(tmp_path):
    source = """
    void kernel(float *x, int *signs) {
      for (int i = 0; i < 8; i++) {
        x[i] = i & 1 ? -__builtin_nanf("5") : -__builtin_inff();
        signs[i] = ((volatile int *)x)[i];
      }
    }"""
    check_source(source, {"x": {"size": 8}, "signs": {"size": 8}}, tmp_path)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%v = zext i32 %n to i128", "values of LLVM's type i128"),
        ("%v = alloca i32, i32 %n", "local array of variable length"),
        ("%v = call ptr @malloc(i64 8)", "calls 'malloc'"),
        ('call void @"a\\22); int b(\\22"()', "no name in C"),
    ],
)
def test_what_cannot_be_written_is_named(body, message):
    declared = 'declare ptr @malloc(i64)\ndeclare void @"a\\22); int b(\\22"()'
    text = f"{declared}\ndefine void @f(i32 %n) {{\nentry:\n  {body}\n  ret void\n}}"
    with pytest.raises(NotInCError, match=message):
        CProgram(read_module(text), ["f"], (), {})
