"""Models that commit 1a25e7c took still mean the same. It wrote the samples' mappings and logs."""

from pathlib import Path

import pytest

import cgra
from cgra.dfg.ops.custom_names import custom_name, written_name
from cgra.dfg.ops.table import OPS

SAMPLES = Path(__file__).parent.parent / "samples" / "names-and-sizes"
LATER_NAMES = [name for name in (*OPS, "packed", "wide_mul") if custom_name(name) != name]


def places_of_custom_ops(loop):
    return {op["op"]: op["pe"] for op in loop["placement"].values() if op["op"] not in OPS}


@pytest.mark.parametrize(("command", "file"), [("run", "named.yaml"), ("sim", "named.json")])
def test_a_custom_op_keeps_a_name_that_is_now_built_in(cli, command, file):
    result = cli(command, SAMPLES / file, "--json").json
    (loop,) = result["loops"]
    assert result["status"] == "match"
    assert places_of_custom_ops(loop) == {"custom_maximum": [1, 1], "custom_packed": [2, 2]}
    # The model prices each of the 16 calls at 1000.
    assert loop["energy_pj_estimate"]["compute"] == pytest.approx(16_000, rel=0.01)


@pytest.mark.parametrize(
    "arguments",
    [
        ("replay", "named.log"),
        ("replay", "structure.log"),
        ("check", "structure.json"),
        ("map", "structure.dot", "--model", SAMPLES / "model.yaml"),
    ],
)
def test_logs_and_graphs_mean_the_custom_op(cli, arguments):
    command, file, *options = arguments
    (loop,) = cli(command, SAMPLES / file, *options, "--json").json["loops"]
    assert places_of_custom_ops(loop)["custom_maximum"] == [1, 1]


def test_what_is_saved_again_opens(tmp_path):
    cgra.simulate(SAMPLES / "named.json").save(tmp_path)
    assert cgra.simulate(tmp_path / "mapping.json").status == "match"


def test_every_later_name_is_free_for_a_custom_op():
    assert {"remainder", "smul_high", "packed_mul", "wide_mul"} <= set(LATER_NAMES)
    fabric = cgra.model("mesh4x4", custom_ops=dict.fromkeys(LATER_NAMES, "left")).fabric
    custom = {written_name(op): len(at) for op, at in fabric.units_with.items() if op not in OPS}
    assert custom == dict.fromkeys(LATER_NAMES, 4)
    assert fabric.units_with["remainder"] == cgra.model("mesh4x4").fabric.units_with["remainder"]


def test_a_name_that_was_always_built_in_is_refused():
    with pytest.raises(cgra.InputError, match="this op is built in"):
        cgra.model("mesh4x4", custom_ops={"fma": {}})


def test_two_custom_ops_never_become_one():
    with pytest.raises(cgra.InputError, match="and so does another"):
        cgra.model("mesh4x4", custom_ops={"maximum": {}, "custom_maximum": {}})


def test_a_mapping_whose_objects_just_fit_still_runs():
    result = cgra.simulate(SAMPLES / "full.json").to_json()
    assert (result["status"], result["dma_bytes"]) == ("match", 4 * 13)


def test_one_more_byte_does_not_fit():
    with pytest.raises(cgra.UnsupportedError, match="holds 39"):
        cgra.simulate(SAMPLES / "full.json", {"a": {"size": 14}})


def test_with_dma_and_no_size_a_narrow_array_uses_all_its_addresses(write):
    body = "for (int i = 0; i < 10000; i++) c[i] = a[i] + b[i];"
    write("add.c", f"void add(short *a, short *b, short *c) {{ {body} }}")
    model = {"extends": "mesh4x4", "width": 16, "costs": {"dma_bytes_per_cycle": 4}}
    assert cgra.run("add.c", [{"size": 10_000}] * 3, model=model).status == "match"
