"""A network that cannot be run gets a message that names the cause."""

import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest

from cgra.errors import InputError
from cgra.frontend.kernel import Source
from cgra.frontend.onnx import reference
from cgra.frontend.onnx.extra import onnx
from cgra.frontend.onnx.translate import translate
from tests.support.networks import Builder, quantised

CASES = 50


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(path="net.onnx", **dimensions):
    with pytest.raises(InputError) as refused:
        translate(Source(Path(path), dimensions=dimensions))
    return str(refused.value)


def test_all_unknown_ops_are_named(cli):
    net = Builder()
    x = net.node("LRN", net.input([1, 4, 2, 2]), size=3, name="norm")
    x = net.node("Hardmax", net.node("LRN", x, size=3), name="choice")
    net.node("Relu", x, name="mine")
    model = onnx.load(net.save("net.onnx"))
    model.graph.node[-1].domain = "acme"
    onnx.save(model, "net.onnx")
    done = cli("run", "net.onnx")
    assert done.code == 2
    assert (
        "net.onnx: cannot translate 3 ops: LRN (node 'norm' and 1 more), Hardmax (node 'choice'), "
        "acme.Relu (node 'mine')"
    ) in done.err


def test_an_unknown_op_that_leads_to_no_output_or_has_constant_inputs_is_no_obstacle():
    net = Builder()
    x = net.input([1, 4])
    net.node("Hardmax", x)
    net.node("Add", x, net.node("Hardmax", net.normal((1, 4))))
    assert translate(Source(net.save(Path("net.onnx")))).facts["network"].layers[0].op == "Add"


def test_nodes_may_come_in_any_order_but_not_in_a_cycle():
    net = Builder()
    x = net.input([1, 4])
    net.node("Sigmoid", net.node("Add", x, x, name="sum"), name="squash")
    model = onnx.load(net.save("net.onnx"))
    model.graph.node.reverse()
    onnx.save(model, "net.onnx")
    layers = translate(Source(Path("net.onnx"))).facts["network"].layers
    assert [layer.op for layer in layers] == ["Add", "Sigmoid"]

    squash, sum = model.graph.node
    sum.input[1] = squash.output[0]
    onnx.save(model, "net.onnx")
    assert "net.onnx: the nodes 'squash' -> 'sum' form a cycle" in refusal()


def test_dynamic_dimensions():
    net = Builder()
    net.relu(net.input(["batch", None, 4]))
    net.save("net.onnx")
    assert "`dimensions: {'x[1]': 1}`" in refusal()
    translated = translate(Source(Path("net.onnx"), dimensions={"x[1]": 3}))
    assert translated.facts["network"].layers[0].result.shape == (1, 3, 4)
    assert "dimensions.bach: net.onnx has no such dynamic dimension" in refusal(bach=1)
    assert "more than 16,777,216 elements" in refusal(batch=10**30, **{"x[1]": 1})


def test_forms_of_known_ops():
    net = Builder()
    net.node("Conv", net.input([1, 1, 4]), net.input([1, 1, 2], "w"), name="c")
    net.save("net.onnx")
    assert "the Conv node 'c': the weights must be constant, and 'w' is not" in refusal()

    net = Builder()
    net.relu(net.input([4], type=np.float64))
    net.save("net.onnx")
    assert "the tensor 'x' is of float64" in refusal()

    net = Builder()
    net.node("Add", x := net.input([4], type=np.int8), x, name="wraps")
    net.save("net.onnx")
    assert "the Add node 'wraps': it computes in int8" in refusal()

    net = Builder()
    net.dense(net.input([1, 5]), 4, 4)
    net.save("net.onnx")
    assert "ONNX Runtime cannot run this network" in refusal()


def test_a_network_has_no_functions_to_choose_from(cli):
    net = Builder()
    net.relu(net.input([4]))
    done = cli("run", net.save("net.onnx"), "--function", "relu")
    assert done.code == 2 and "function: net.onnx is a network, which runs as a whole" in done.err


def test_a_crash_of_the_runtime(monkeypatch):
    net = Builder()
    net.relu(net.input([4]))
    net.save("net.onnx")
    monkeypatch.setattr(reference, "_outputs", lambda *given: signal.raise_signal(signal.SIGKILL))
    assert "ONNX Runtime cannot run this network: it crashes" in refusal()


def test_external_weights_that_are_missing_short_or_elsewhere():
    net = Builder()
    net.dense(net.input([1, 16]), 16, 16)
    Path("in").mkdir()
    net.save("in/net.onnx", save_as_external_data=True, location="w.data", size_threshold=0)
    whole = Path("in/w.data").read_bytes()
    Path("in/w.data").write_bytes(whole[:100])
    assert "constant0" in refusal("in/net.onnx")
    Path("in/w.data").unlink()
    assert "cannot read the weights 'constant0' from 'w.data'" in refusal("in/net.onnx")

    Path("w.data").write_bytes(whole)
    model = onnx.load("in/net.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../w.data"
    Path("in/net.onnx").write_bytes(model.SerializeToString())
    assert "cannot read the weights 'constant0' from '../w.data'" in refusal("in/net.onnx")


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs\noid sha256:0", b"\x08\x07"])
def test_files_with_no_network(content):
    Path("net.onnx").write_bytes(content)
    assert "export the network again" in refusal()


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_damaged_file_is_translated_or_refused(form):
    net = Builder()
    x = net.relu(net.conv(net.input([1, 1, 4, 4]), 1, 2, (2, 2), pads=[1] * 4))
    x = net.node("AveragePool", x, kernel_shape=(2, 2), strides=(2, 2))
    net.node("Softmax", net.dense(net.node("Flatten", x), 8, 2))
    path = quantised(net.save(Path("net.onnx")), form)
    whole = path.read_bytes()
    random = Random(0)
    refused = 0
    for _ in range(CASES):
        damaged = bytearray(whole)
        damaged[random.randrange(len(whole))] ^= 1 << random.randrange(8)
        path.write_bytes(damaged)
        try:
            translate(Source(path))
        except InputError:
            refused += 1
    assert 0 < refused < CASES


def test_without_the_extra():
    Path("net.onnx").touch()
    code = "import sys; sys.modules['onnxruntime'] = None; import cgra.__main__ as m; m.main()"
    done = subprocess.run([sys.executable, "-c", code, "run", "net.onnx"], capture_output=True)
    assert done.returncode == 2 and b"pip install '.[onnx]'" in done.stderr
