"""Networks with the layers of MLPerf Tiny's, in int8, with default settings on tinyml4x4."""

import numpy as np
import pytest

import cgra
from tests.support import networks

# What CMSIS-NN's plain C takes on cv32e40p for the same layers. docs/benchmarks.md has the method.
LIBRARY_CYCLES = {
    networks.keyword_spotting: {
        "stem": 2_356_241,
        "depthwise1": 1_083_588,
        "pointwise1": 2_821_734,
    },
    networks.image_classification: {
        "stem": 3_963_965,
        "first1": 14_705_124,
        "shortcut2": 1_094_715,
        "second3": 12_373_409,
    },
    networks.anomaly_detection: {"dense1": 501_593, "dense2": 104_306},
}


@pytest.mark.parametrize("build", LIBRARY_CYCLES, ids=lambda build: build.__name__)
def test_gain(build, tmp_path, real_default):
    path = networks.quantised(build().save(tmp_path / "net.onnx"))
    result = cgra.run(path, model="tinyml4x4", cache=False)
    assert result.status == "match"
    assert result.offloaded >= 0.95
    assert result.speedup >= 8

    layers = {layer.name: layer for layer in result.layers}
    for name, cycles in LIBRARY_CYCLES[build].items():
        assert layers[name].multiply_adds < layers[name].cpu_cycles <= cycles
    for layer in result.layers:
        values = result.outputs[layer.output]
        assert layer.deviation is not None
        assert len(np.unique(values)) >= min(values.size // 2, 24), layer.name
