"""Each MLIR kernel matches on two versions, and computes what numpy does.

The CPU runs the same translation as the array, so only numpy can show that it is a true one.
"""

from pathlib import Path

import numpy as np
import pytest

import cgra
from tests.support.mlir import VERSIONS, use_mlir

KERNELS = Path(__file__).parent / "mlir"


def numbers(*shape, type=np.int32):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(type)


def matmul():
    a, b, c = numbers(8, 12), numbers(12, 16), numbers(8, 16)
    return {"A": a, "B": b, "C": c}, {"C": c + a @ b}, [2]


def dense_layer():
    return {"input": [1.0, 2.0, 3.0]}, {"scores": np.float32([[15, 0]])}, [14]


def convolution():
    signal, taps = numbers(20, type=np.int16), numbers(5, type=np.int16)
    result = np.correlate(np.pad(signal, (2, 1)), taps).astype(np.int32)
    return {"signal": signal, "taps": taps}, {"result": result}, [2, 6, 14, 15]


def statistics():
    x, start = numbers(5, 6), numbers(6)
    sums = start + x.sum(0, np.int32)
    results = {"sums": sums, "result1": x, "most": sums.max(), "rows": np.int64(5)}
    return {"x": x, "start": start}, {"start": start, **results}, [2, 5, 8, 11]


def stencil():
    grid = numbers(8, 10, type=np.float64)
    out = np.zeros_like(grid)
    out[1:7, 1:9] = (grid[:6, 1:9] + grid[1:7, 2:]) * 0.5
    return {"in": grid, "out": {"fill": "zeros"}, "gain": 0.5}, {"out": np.triu(out)}, [3]


def histogram():
    bins = numbers(40, type=np.int8) % 4
    counts = np.int32(np.bincount(bins[::3], minlength=4) * [1, 10, 100, 1000])
    return {"bins": bins, "step": 3}, {"counts": counts}, [9]


def search():
    return {"keys": 2 * np.arange(16), "limit": 7}, {None: 10}, [5]


def strided():
    window, columns = numbers(3, 4), numbers(4, 3).T
    expected = {"window": window, "columns": window, "sum": window + columns}
    return {"window": window, "columns": columns}, expected, [5, 6]


def activation():
    x = numbers(12, type=np.float32)
    return {"x": x}, {"y": np.maximum(np.sqrt(abs(x)), np.exp(np.tanh(x)))}, [3]


def vectors():
    a, b = numbers(32), numbers(8, 4)
    return {"a": a, "b": b}, {None: a @ b.ravel()}, [3]


def tiles():
    x = numbers(4, 8, type=np.int8)
    return {"x": x}, {"transposed": x.T}, [7]


CASES = (matmul, dense_layer, convolution, statistics, stencil, histogram, search, strided)
CASES += (activation, vectors, tiles)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_it_matches_and_agrees_with_numpy(case, version, monkeypatch):
    use_mlir(monkeypatch, version)
    args, expected, lines = case()
    name = f"{case.__name__}.mlir"
    result = cgra.run(KERNELS / name, args, settings={"require": "all"})
    assert result.status == "match", result.reason
    assert result.speedup
    assert [loop.name for loop in result.loops] == [f"{name}:{line}" for line in lines]
    for output, values in expected.items():
        found = result.outputs[output] if output else result.returned
        rounding = 1e-6 if case is activation else 0
        np.testing.assert_allclose(found, values, rtol=rounding, strict=output is not None)
