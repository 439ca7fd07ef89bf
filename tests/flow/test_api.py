import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import cgra
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.parcel import pack, run_parcel
from cgra.flow.store.cache import Cache

pytestmark = pytest.mark.usefixtures("project")


def test_every_public_name_loads():
    assert all(getattr(cgra, name).__name__ == name for name in cgra.__all__)


def test_numpy_arrays_go_in_unchanged_and_are_saved_with_the_mapping():
    x, y = np.arange(8, dtype=np.int32), np.zeros(8, np.int32)
    result = cgra.run("scale.c", {"x": x, "y": y, "n": np.int32(8)}, model=cgra.model(rows=2))
    assert (result.status, result.returned, len(result.fabric.units)) == ("match", 28, 8)
    assert (result.outputs["y"] == x * 77 + 5).all()
    assert not y.any()
    result.save("out")
    assert cgra.simulate("out/mapping.json").returned == 28
    assert cgra.simulate("out/mapping.json", [x + 1, y, 8]).returned == 36
    assert cgra.check("out/mapping.json").status == "mapped"


def test_a_view_of_a_numpy_array_is_one_object_with_it():
    result = cgra.run("scale.c", [np.ones(5, np.int32), {"view": "x", "offset": 1}, 4])
    assert (result.status, result.loops[0].on) == ("match", "cgra")
    assert result.outputs["y"].tolist() == [82, 6319, 486568, 37465741]


def test_errors_are_exceptions():
    with pytest.raises(cgra.KernelError, match=r"x\[16\]"):
        cgra.run("scale.yaml", {"n": 17})
    with pytest.raises(cgra.InputError, match="'n'"):
        cgra.run({"kernel": "scale.c"}, {"x": [1], "y": [0]})


def test_results_graphs_and_models_show_themselves():
    (graph,) = cgra.graphs("scale.c").values()
    for shown in (cgra.run("scale.yaml"), graph, cgra.model()):
        assert "svg" in shown._repr_html_()
    assert "mul" in repr(graph)


def test_a_parcel_runs_once_the_files_are_gone(write):
    write("project/data/x.csv", ",".join(["2"] * 16))
    write(
        "project/runs/r.yaml",
        f"kernel: {Path('scale.c').resolve()}\n"
        "args: {x: {file: ../data/x.csv}, y: {size: 16}, n: 16}",
    )
    job = load_job("project/runs/r.yaml")
    kernel = compile_job(job, Cache())
    sent = pickle.dumps(pack(job, kernel))
    write("project/data/x.csv", ",".join(["3"] * 16))
    assert pack(job, kernel).digest != pickle.loads(sent).digest
    shutil.rmtree("project")
    Path("scale.c").unlink()
    assert run_parcel(pickle.loads(sent)).returned == 32


def test_a_mapper_in_another_language_gets_and_gives_json(cli, write):
    cli("dfg", "scale.c", "-o", "problem.json")
    problem = json.loads(Path("problem.json").read_text())
    assert (len(problem["fabric"]["units"]), problem["graphs"][0]["name"]) == (16, "scale.c:3")
    cli("map", "scale.c", "--ii", 2, "-o", "answer.json")
    done = cli("run", "scale.yaml", "--set", "mapper.use=answer.json", "--json")
    assert (done.json["status"], done.json["loops"][0]["ii"]) == ("match", 2)
    write("answer.json", Path("answer.json").read_text().replace('"ii": 2', '"ii": 3'))
    assert cli("run", "scale.yaml", "--set", "mapper.use=answer.json").code == 1


def test_a_users_mapper_is_called_each_time(cli, write):
    for body, code in (("return None", 3), ("raise ValueError('oops')", 2)):
        write("mine.py", f"def place(dfg, fabric):\n    {body}\n")
        done = cli("map", "sum.dot", "--set", "mapper.use=mine.py:place")
        assert (done.code, "place" in done.err) == (code, True)


def test_numpy_scalars_and_any_sequence_serve_and_can_be_saved():
    args = {"x": range(4), "y": {"size": np.int64(4)}, "n": np.int64(4)}
    cgra.run("scale.c", args, settings={"model.rows": np.int64(4)}).save("out")
    assert cgra.simulate("out/mapping.json").returned == 6
    assert cgra.model(rows=np.arange(3)[2]).fabric.rows == 2


def test_a_loaded_mapping_can_be_saved_again(write):
    cgra.run("scale.yaml").save("first")
    cgra.check("first/mapping.json").save("second")
    assert cgra.simulate("second/mapping.json").status == "match"
    write("scale.c", Path("scale.c").read_text().replace("77", "78"))
    with pytest.raises(cgra.InputError, match=r"scale\.c has changed"):
        cgra.check("second/mapping.json")


@pytest.mark.parametrize(
    ("call", "key"),
    [
        (lambda: cgra.model(rows=0), "model.rows"),
        (lambda: cgra.map("scale.c", settings={"model.rows": 0}), "model.rows"),
        (lambda: cgra.map("scale.c", model="mesh4"), "model"),
        (lambda: cgra.run("scale.yaml", {"x": {"sise": 3}}), "args.x"),
        (lambda: cgra.simulate("out/mapping.json", settings={"unroll": 2}), "unroll"),
    ],
)
def test_an_error_names_the_setting_and_no_option(call, key):
    cgra.map("scale.yaml").save("out")
    with pytest.raises(cgra.InputError) as raised:
        call()
    assert raised.value.message.startswith(f"setting {key}: ")


def test_a_python_without_memfd_create_runs_kernels(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    assert cgra.run("scale.yaml").status == "match"
