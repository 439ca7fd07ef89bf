"""A network as a kernel: its names, its data, its check against the runtime, and the commands."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import cgra
from cgra.frontend.onnx import program
from cgra.frontend.onnx.layers import weighted
from cgra.report.numbers import short
from tests.support.networks import Builder, quantised

INPUT = "serving/in.put:0"
LAYER = '*/ <b>"é"</b>\n#error'
OUTPUT = "tensor_2"


@pytest.fixture
def classifier(tmp_path, monkeypatch):
    """Of floats, with a dynamic batch and external weights."""
    monkeypatch.chdir(tmp_path)
    net = Builder()
    logits = net.dense(net.input(["batch", 16], INPUT), 16, 8, name=LAYER, output="../logits")
    net.node("Softmax", logits, name="softmax", output=OUTPUT)
    net.save("net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    Path("net.yaml").write_text("kernel: net.onnx\ndimensions: {batch: 3}\n")
    return "net.yaml"


def test_results_go_by_the_networks_names(classifier, cli):
    data = np.linspace(-2, 2, 48, dtype=np.float32).reshape(3, 16)
    np.save("data.npy", data)
    with open(classifier, "a") as config:
        config.write(f"args: {{'{INPUT}': {{file: data.npy}}}}\n")
    done = cli("run", classifier, "--out", "out", "--record", "run.log")
    assert done.code == 0 and "net on mesh4x4: match" in done.out
    assert re.search(r"softmax +Softmax +3×8", done.out) and ascii(LAYER) in done.out

    outputs = np.load("out/outputs.npz")
    assert set(outputs) == {INPUT, "%2E%2E/logits", OUTPUT}
    assert np.array_equal(outputs[INPUT], data)
    powers = np.exp(outputs["%2E%2E/logits"])
    assert np.allclose(outputs[OUTPUT], powers / powers.sum(axis=1, keepdims=True))

    result = json.loads(Path("out/result.json").read_text())
    dense, softmax = result["layers"]
    assert (dense["name"], dense["shape"], dense["multiply_adds"]) == (LAYER, [3, 8], 384)
    assert dense["loops"] + softmax["loops"] == [loop["name"] for loop in result["loops"]]
    for figure in ("cpu_cycles", "total_cycles"):
        assert 0.95 * result[figure] < dense[figure] + softmax[figure] <= result[figure]

    page = Path("out/report.html").read_text()
    assert "&lt;b&gt;" in page and '<b>"é"' not in page and "sum0 += value0" in page
    assert "#error" not in Path("out/network.c").read_text()

    again = cli("sim", "out/mapping.json", "--json").json
    assert (again["status"], again["layers"]) == ("match", result["layers"])
    assert cli("replay", "run.log").code == 0


def test_new_weights_beside_the_network_reach_the_run(classifier):
    before = cgra.run(classifier).outputs["../logits"]
    (2 * np.fromfile("net.data", np.float32)).tofile("net.data")
    assert np.allclose(cgra.run(classifier).outputs["../logits"], 2 * before)


def test_edge_values_are_no_disagreement(classifier):
    assert cgra.run(classifier, settings={"trials": 4}).status == "match"


def test_an_error_that_the_softmax_hides_is_found(classifier, cli, monkeypatch):
    """The same amount on every logit changes no probability."""
    right = cgra.run(classifier, cache=False).outputs[OUTPUT]
    finish = weighted.from_real
    monkeypatch.setattr(weighted, "from_real", lambda *given: f"{finish(*given)} + 0.01f")
    done = cli("run", classifier, "--no-cache", "--json", "--out", "out")
    assert np.allclose(np.load("out/outputs.npz")[OUTPUT], right, atol=1e-6)
    assert (done.code, done.json["status"], done.json["speedup"]) == (1, "mismatch", None)
    assert f"layer '{LAYER}' disagrees with ONNX Runtime: ../logits[" in done.json["reason"]
    assert done.json["fault"]["stage"] == "translation"


def test_two_steps_are_a_disagreement_with_no_loop_on_the_array(tmp_path, monkeypatch):
    net = Builder()
    net.dense(net.input([1, 16]), 16, 8, name="dense")
    path = quantised(net.save(tmp_path / "net.onnx"))
    monkeypatch.setattr(program, "_PRELUDE", program._PRELUDE.replace(">> shift;", ">> shift ^ 2;"))
    result = cgra.run(path, model={"extends": "mesh4x4", "contexts": 1, "rows": 1}, cache=False)
    assert not result.mapped_loops and result.exit_code == 1
    assert result.reason.startswith("the Gemm layer 'dense' disagrees with ONNX Runtime")
    assert result.reason.endswith("and the tolerance is 1")


def test_layers_of_one_shape_share_their_search(tmp_path, real_default):
    net = Builder()
    x = net.input([1, 64])
    for _ in range(3):
        x = net.relu(net.dense(x, 64, 64))
    result = cgra.run(quantised(net.save(tmp_path / "net.onnx")), model="tinyml4x4")
    assert result.status == "match"
    loops = {loop.name: loop for loop in result.loops}
    first, *others = (loops[each.loops[0]] for each in result.layers if each.op == "Gemm")
    assert "pack" in first.pipeline and len(others) == 2
    for loop in others:
        assert loop.pipeline == first.pipeline and loop.ii <= first.ii
        assert loop.decisions == (f"kept {first.pipeline}: as found for {first.name}",)
    assert others[0].mapping is first.mapping


def test_a_sweep_and_the_verilog(classifier, cli):
    Path("sweep.yaml").write_text("runs: [net.yaml]\nvary: {dimensions.batch: [1, 2]}\n")
    assert "2 points: 2 match" in cli("sweep", "sweep.yaml", "--out", "sweep").out
    assert cli("rtl", classifier, "--out", "rtl").code == 0
    assert not any("#error" in file.read_text() for file in Path("rtl").rglob("*.v"))


def test_the_figure_of_the_layers_has_their_names_and_cycles(classifier):
    result = cgra.run(classifier)
    labels = [text.get_text() for text in result.figures()["layers"].axes[0].texts]
    assert "between the layers" in labels
    at = labels.index("softmax")
    softmax = result.layers[1]
    assert labels[at + 1 : at + 3] == [short(softmax.cpu_cycles), short(softmax.total_cycles)]
