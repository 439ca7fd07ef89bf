import re
from pathlib import Path

import pytest

from cgra.errors import InputError
from cgra.models.expand import expand
from cgra.models.load import bundled_models, load_model
from cgra.models.summary import summary

SAMPLE = Path(__file__).parent.parent / "samples" / "model-1.yaml"


def saved(tmp_path, text, name="tiny.yaml"):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize("name", bundled_models())
def test_a_bundled_model_takes_any_size_and_width(name):
    # A sequenced array's instruction words fix its width.
    width = 32 if load_model(name).sequencer else 16
    model = load_model(name, {"rows": 3, "cols": 5, "width": width})
    fabric = expand(model)
    assert (fabric.name, len(fabric.units), fabric.width) == (name, 15, width)
    assert len(expand(load_model(name, {"rows": 1, "cols": 1})).units) == 1
    assert load_model(model.model_dump(mode="json")) == model
    assert f"3×5, 15 PEs, {width} bits" in summary(model, fabric)


def test_the_stored_sample_has_the_same_fabric():
    """Saved mappings refer to units and signals by number."""
    fabric = expand(load_model(SAMPLE))
    listed = [f"{s.name}: {' '.join(map(str, s.inputs))}".strip() for s in fabric.signals]
    listed += [f"{u.name}: {' '.join(map(str, u.inputs))}" for u in fabric.units]
    assert listed == SAMPLE.with_suffix(".signals").read_text().splitlines()


def test_extends_merges_field_by_field_from_each_files_own_folder(tmp_path):
    saved(tmp_path, "extends: mesh4x4\nops: {div: {at: top}}\nrows: 2", "lib/base.yaml")
    saved(tmp_path, "extends: base.yaml\ncols: 3", "lib/middle.yaml")
    model = load_model(saved(tmp_path, "extends: lib/middle.yaml"), {"ops.div.pipelined": False})
    assert (model.name, model.description, model.rows, model.cols) == ("tiny", "", 2, 3)
    assert model.ops["div"].model_dump() == {"at": "top", "latency": 4, "pipelined": False}


def test_an_override_can_change_what_is_extended(tmp_path):
    assert load_model(saved(tmp_path, "extends: mesh4x4"), {"extends": "mesh8x8"}).rows == 8


def test_a_file_as_people_save_it(tmp_path):
    clean = load_model(
        saved(tmp_path, "extends: mesh4x4\ntopology: torus\nops: {fdiv: {at: none}}")
    )
    typed = "\ufeffextends: Mesh4x4\r\n\r\ntopology:\xa0Torus\r\nlinks:\r\nops: {FDIV: None}\r\n"
    assert load_model(saved(tmp_path, typed)) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("regsters: 2", "tiny.yaml:2: unknown key 'regsters'\n  did you mean 'registers'?"),
        ("rows: 2\nrows: 3", "tiny.yaml:3: the key 'rows' is repeated from line 2"),
        ("rows: 0", "tiny.yaml:2: rows is 0\n  it should be greater than or equal to 1"),
        ("rows: 2.5", "tiny.yaml:2: rows is 2.5"),
        ("rows: 100\ncols: 100", "100×100 is past the limit of 4,096 PEs"),
        ("topology: ring", "topology is 'ring'\n  it should be 'mesh', 'torus'"),
        ("ops:\n  fdvi: {at: all}", "tiny.yaml:3: ops.fdvi: there is no such class or op"),
        ("ops: {mul: {at: [[4, 0]]}}", "ops.mul.at: [4, 0] is outside the 4×4 grid"),
        ("ops: {mul: {at: lefft}}", "ops.mul.at is 'lefft'"),
        ("ops: {mul: all, MUL: none}", "the op 'MUL' is repeated"),
        ("custom_ops: {add: {}}", "this op is built in"),
        ("custom_ops: {'a b': {}}", "this cannot be an op's name"),
        ("custom_ops: {m: {pattern: 'add(a)'}}", "'add' takes 2 operands, not 1"),
        ("custom_ops: {m: {pattern: 'add(mull(a, b), c)'}}", "did you mean 'mul'?"),
        ("custom_ops: {m: {pattern: 'add(mul(a, b), mul(c, d))'}}", "has 4 variables"),
        ("custom_ops: {m: {pattern: 'add(a, b'}}", "is not closed"),
        ("kinds: {k: {at: top, without: [flaot]}}", "did you mean 'float'?"),
        ("links: {remove: [{from: [0, 0], to: [2, 2]}]}", "the topology has no link from [0, 0]"),
        ("links: {add: [{from: [0, 0], to: [0, 0]}]}", "to itself"),
        ("disabled: all", "every PE is disabled"),
        ("disabled: [[0, 1], [1, 0]]", "tiny.yaml:2: disabled: nothing reaches PE [0, 0]"),
        ("topology: none", "nothing reaches PE [0, 1]"),
        ("max_hops: unlimited", "form a combinational loop"),
        ("routing: none\nchannels: 2", "tiny.yaml:3: channels: 2 has no meaning"),
        ("stream_depth: 1\nloop_counter: false", "address generators count the iterations"),
        ("costs: {dma_setup: 5}", "the model has no DMA"),
        ("format: 2", "from a newer cgra"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_model(saved(tmp_path, f"extends: mesh4x4\n{text}"))


def test_an_override_is_blamed_for_its_own_value():
    with pytest.raises(InputError, match=r"--set model\.rows: rows is 'many'"):
        load_model("mesh4x4", {"rows": "many"})


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'hycube4x4'"):
        load_model("hycub4x4")


def test_a_model_that_says_too_little_is_shown_extends():
    with pytest.raises(InputError, match=r"(?s)the key 'ops' is missing.*extends: mesh4x4"):
        load_model({"rows": 2, "cols": 2})


def test_models_that_extend_each_other(tmp_path):
    saved(tmp_path, "extends: tiny.yaml", "other.yaml")
    with pytest.raises(InputError, match=r"tiny\.yaml → other\.yaml → tiny\.yaml"):
        load_model(saved(tmp_path, "extends: other.yaml"))


def test_a_chain_past_the_limit(tmp_path):
    for number in range(40):
        saved(tmp_path, f"extends: {number + 1}.yaml", f"{number}.yaml")
    with pytest.raises(InputError, match="limit of 32 models"):
        load_model(tmp_path / "0.yaml")


def test_an_alias_bomb_is_refused(tmp_path):
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(InputError, match="with its aliases expanded"):
        load_model(saved(tmp_path, "\n".join(["a0: &a0 [0]", *levels])))


def test_a_fabric_past_the_limit():
    with pytest.raises(InputError, match="past the limit of 400,000 registers and wires"):
        expand(load_model("mesh4x4", {"rows": 64, "cols": 64, "registers": 128}))
