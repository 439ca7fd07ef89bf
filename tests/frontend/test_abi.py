"""Imported IR has the source's parameters, however the ABI passes them."""

import subprocess

import pytest

import cgra
from cgra.frontend.c import clang
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.kernel import Source
from cgra.runtime.data.elements import declared

TYPES = """
typedef struct { long a, b, c; } Large;
typedef struct { double x; int n; } Pair;
typedef struct { float x, y, z; } Three;
typedef struct { short *p; } Holder;
typedef struct { _Alignas(16) double x; } Padded;
typedef struct { } Empty;
typedef union { double d; char c[12]; } Either;
"""
TAIL = "const float *x, unsigned char *y"


def imported(write, name, text, level):
    """As clang's users make it: with debug information, and with numbers for names."""
    source = write(name, text)
    command = [*clang._BUNDLED, "-g", level, "-w", "-S", "-emit-llvm", "-fdiscard-value-names"]
    subprocess.run([*command, source, "-o", "k.ll"], check=True)
    return compile_kernel(Source(source.with_suffix(".ll"), "k"))


def described(kernel):
    return [(name, each.element, each.shape) for name, each in declared(kernel).items()]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("result", "first", "offsets"),
    [
        ("Large", "int s", []),
        ("void", "Large s", []),
        ("Large", "Pair s, Three t", [0, 8, 0, 8]),
        ("Pair", "Holder s, Padded t, Either u", [0, 0, 0, 8]),
        ("void", "_Complex double s, _Complex float t, __int128 u, long double v", [0, 8, 0]),
        # One parameter more and one fewer, so that the counts agree.
        ("Large", "Empty s", []),
        # No two registers are left for the last.
        ("void", "long a, long b, long c, long d, long e, Either s", []),
    ],
)
def test_it_has_the_parameters_of_its_source(write, result, first, offsets, level):
    text = f"{TYPES} {result} k({first}, {TAIL}) {{ *y = *x; }}"
    kernel = imported(write, "k.c", text, level)
    *_, x, y = kernel.parameters
    assert [(p.name, p.element.type) for p in (x, y)] == [("x", "f32"), ("y", "u8")]
    assert [p.part.offset for p in kernel.parameters if p.part] == offsets
    assert described(kernel) == described(compile_kernel(Source(write("k.c", text))))


def test_a_method_a_class_that_may_not_be_copied_and_a_parameter_with_no_name(write):
    text = """struct Own { int v; ~Own(); }; struct Tag {}; struct Two { long a, b; };
    struct F { int g; Own k(Tag, Own o, Two, unsigned short *y); };
    Own F::k(Tag, Own o, Two, unsigned short *y) { *y = o.v + g; return {1}; }"""
    parameters = declared(imported(write, "k.cpp", text, "-O2"))
    assert list(parameters) == ["this", "o", "arg3", "y"]
    assert (parameters["o"].shape, parameters["y"].element.type) == ((1,), "u16")


def test_a_static_function_that_lost_a_parameter(write):
    text = f"""__attribute__((noinline)) static void k(int unused, {TAIL}) {{ *y = *x + x[*y]; }}
    void caller({TAIL}) {{ k(1, x, y); }}"""
    kernel = imported(write, "k.c", text, "-O2")
    assert [(p.name, p.element.type) for p in kernel.parameters] == [("x", "f32"), ("y", "u8")]


def test_a_wide_integer_in_two_registers(write):
    """Before version 20, clang passes an `__int128` so."""
    text = f"typedef struct {{ long a, b; }} W; void k(W w, {TAIL}) {{ *y = *x; }}"
    expected = imported(write, "k.c", text, "-O2").parameters
    imported(write, "k.c", f"void k(__int128 w, {TAIL}) {{ *y = *x; }}", "-O2")
    ir = write("k.c", "").with_suffix(".ll")
    ir.write_text(
        ir.read_text()
        .replace("(i128 noundef %0", "(i64 %0, i64 %high")
        .replace("(i128 %0", "(i64 %0")
    )
    got = compile_kernel(Source(ir)).parameters
    assert [(p.part.name, p.part.offset) for p in got[:2]] == [("w", 0), ("w", 8)]
    assert got[2:] == expected[2:]


def test_it_runs_on_arguments_given_by_name(write):
    text = f"""{TYPES} Large k(Pair s, const double *x) {{
      Large r = {{0}};
      for (int i = 0; i < s.n; i++) r.b += x[i] * s.x;
      return r; }}"""
    imported(write, "k.c", text, "-O1")
    result = cgra.run("k.ll", {"s": {"fields": {"x": 4, "n": 3}}, "x": [0.5, 1.25, 2.0]})
    assert result.status == "match"
    assert result.returned == {"a": 0, "b": 15, "c": 0}
