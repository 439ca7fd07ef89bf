"""`_Float16` and `__bf16` as data and as ops, and the rarer maths functions."""

import ctypes
import math

import ml_dtypes
import numpy as np
import pytest

import cgra
from cgra.dfg.types import from_floats
from cgra.errors import InputError
from cgra.runtime.build.jit import Library, machine_code

TYPES = {"_Float16": np.float16, "__bf16": ml_dtypes.bfloat16}


@pytest.fixture
def run(tmp_path):
    def ran(source, args, **keys):
        (path := tmp_path / "kernel.c").write_text(source)
        result = cgra.run({"kernel": str(path), "args": args, "passes": "default", **keys})
        assert result.status == "match"
        assert all(loop.on == "cgra" for loop in result.loops)
        return result

    return ran


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize("type", TYPES)
def test_each_result_is_rounded_to_the_type(run, type, engine):
    source = f"""typedef {type} T;
    T k(const T *x, const int *w, T *y, T gain, int n) {{
      T sum = 0;
      for (int i = 0; i < n; i++) {{
        T scaled = x[i] * gain;
        y[i] = scaled > (T)0.25 ? scaled / (T)w[i] : -scaled;
        sum += y[i];
      }}
      return sum;
    }}"""
    x = np.linspace(-3, 9, 40).astype(TYPES[type])
    args = {"x": x, "w": np.arange(1, 41), "y": {"size": 40}, "gain": 0.3, "n": 40}
    result = run(source, args, engine=engine)
    scaled = x * TYPES[type](0.3)
    expected = np.where(scaled > 0.25, scaled / np.arange(1, 41).astype(x.dtype), -scaled)
    assert result.outputs["y"].tolist() == expected.astype(float).tolist()
    assert result.speedup > 1


@pytest.mark.parametrize("type", TYPES)
def test_edge_values_on_a_narrow_array(run, type):
    source = f"""void k({type} *x, const {type} *y) {{
      for (int i = 0; i < 64; i++) x[i] = x[i] < y[i] ? x[i] * y[i] : x[i] - y[i];
    }}"""
    model = {"extends": "mesh4x4", "width": 32}
    run(source, {"x": {"size": 64}, "y": {"size": 64}}, model=model, trials=6)


@pytest.mark.parametrize(("ours", "theirs"), [("f16", "half"), ("bf16", "bfloat")])
@pytest.mark.parametrize(("source", "wide"), [(np.float32, "float"), (np.float64, "double")])
def test_the_cpu_rounds_to_nearest_even_round_every_tie(ours, theirs, source, wide):
    ir = f"""define i16 @narrowed({wide} %x) {{
      %small = fptrunc {wide} %x to {theirs}
      %bits = bitcast {theirs} %small to i16
      ret i16 %bits
    }}"""
    library = Library([machine_code(ir)], {}, ["narrowed"])
    argument = np.ctypeslib.as_ctypes_type(source)
    narrowed = ctypes.CFUNCTYPE(ctypes.c_uint16, argument)(library["narrowed"])
    small = np.float16 if ours == "f16" else ml_dtypes.bfloat16
    infinity = int(np.array(np.inf, small).view(np.uint16))
    words = np.unique([*range(40), *range(0, infinity, 37), *range(infinity - 9, infinity)])
    low = words.astype(np.uint16).view(small).astype(np.float64)
    gaps = np.maximum(
        2.0 ** np.floor(np.log2(np.maximum(low, 1e-300))), ml_dtypes.finfo(small).tiny
    )
    ties = (low + gaps * float(ml_dtypes.finfo(small).eps) / 2).astype(source)
    cases = [
        (low.astype(source), words),
        (np.nextafter(ties, source(0)), words),
        (ties, words + words % 2),
        (-np.nextafter(ties, source(np.inf)), words + 1 + 0x8000),
    ]
    for values, expected in cases:
        assert [narrowed(value) for value in values.tolist()] == expected.tolist()
        with np.errstate(over="ignore"):
            assert from_floats(values, ours).tolist() == expected.tolist()


def test_the_cpu_widens_every_half():
    ir = """define float @widened(i16 %bits) {
      %small = bitcast i16 %bits to half
      %wide = fpext half %small to float
      ret float %wide
    }"""
    library = Library([machine_code(ir)], {}, ["widened"])
    widened = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_uint16)(library["widened"])
    expected = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    np.testing.assert_array_equal([widened(word) for word in range(1 << 16)], expected)


@pytest.mark.parametrize(("type", "f"), [("float", "f"), ("double", "")])
def test_frexp_and_modf_give_what_the_library_does(run, type, f):
    source = f"""#include <math.h>
    void k(const {type} *x, {type} *m, int *e, {type} *part, {type} *whole, int n) {{
      for (int i = 0; i < n; i++) {{
        int exponent;
        m[i] = frexp{f}(x[i], &exponent);
        e[i] = exponent;
        part[i] = modf{f}(x[i], whole + i);
      }}
    }}"""
    limits = np.finfo(np.float32 if f else np.float64)
    sizes = [0, 1, 0.75, 6.5, limits.max, limits.tiny, 3 * limits.smallest_subnormal, math.inf]
    x = np.array([*sizes, math.nan], limits.dtype)
    x = np.concatenate([x, -x])
    outputs = {name: {"size": x.size} for name in ("m", "e", "part", "whole")}
    result = run(source, {"x": x, **outputs, "n": x.size})
    ours = zip(*(result.outputs[name].tolist() for name in outputs), strict=True)
    assert str(list(ours)) == str([(*math.frexp(v), *math.modf(v)) for v in x.tolist()])
    assert result.speedup is not None


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("__builtin_powi(x[i], (int)y[i])", [0.25, 1.0, 2.5, 343.0]),
        ("__builtin_elementwise_minimum(x[i], y[i])", [-2.0, -0.0, 1.0, 3.0]),
        ("__builtin_elementwise_maximum(x[i], y[i])", [2.0, 0.0, 2.5, 7.0]),
        ("__builtin_fminimum_num(x[i], y[i] / y[i])", [1.0, 0.0, 1.0, 1.0]),
        ("__builtin_fdim(x[i], y[i])", [4.0, 0.0, 1.5, 4.0]),
        ("__builtin_remainder(x[i], y[i] + 4)", [0.0, 0.0, 2.5, 0.0]),
    ],
)
def test_maths_functions(run, call, expected):
    source = f"""void k(double *x, const double *y, int n) {{
      for (int i = 0; i < n; i++) x[i] = {call};
    }}"""
    result = run(source, {"x": [2, 0, 2.5, 7], "y": [-2, -0.0, 1, 3], "n": 4})
    assert str(result.outputs["x"].tolist()) == str(expected)
    assert result.speedup is not None


def test_a_symbol_that_does_not_link_is_named():
    ir = "declare void @not_here()\ndefine void @f() {\n  call void @not_here()\n  ret void\n}"
    with pytest.raises(InputError, match="needs 'not_here'"):
        Library([machine_code(ir)], {}, ["f"])
