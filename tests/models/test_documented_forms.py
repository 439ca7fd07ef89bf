"""Every form that docs/models.md gives for a key is accepted, by us and by an editor's schema."""

import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from cgra.models.expand import expand
from cgra.models.load import load_model
from schemas.generate import model_schema

DOC = (Path(__file__).parents[2] / "docs/models.md").read_text()
SCHEMA = Draft202012Validator(model_schema())
# Each place, and how many PEs of a 4×4 grid it has.
PLACES = {
    "all": 16,
    "none": 0,
    "left": 4,
    "right": 4,
    "top": 4,
    "bottom": 4,
    "border": 12,
    "corners": 4,
    "even": 8,
    "odd": 8,
    "[1, 2]": 1,
    "[[1, 2]]": 1,
    "[top, [1, 2], left]": 8,
}
# For each row of the tables of keys, its forms. Each is a change to mesh4x4.
FORMS = {
    "resident_configurations": ["resident_configurations: false"],
    "costs.switch": ["costs: {switch: 0}"],
    "rows": ["{rows: 1, cols: 1}"],
    "width": ["width: 8"],
    "contexts": ["contexts: 1"],
    "disabled": ["disabled: corners", "disabled: [[1, 1]]"],
    "topology": [
        *(f"topology: {name}" for name in ("torus", "diagonal", "one-hop")),
        "{topology: none, rows: 1, cols: 2, links: {add: [{from: [0, 0], to: [0, 1]}]}}",
    ],
    "channels": ["channels: 2"],
    "link_delay": ["link_delay: 1"],
    "max_hops": ["max_hops: 3", "{rows: 1, max_hops: unlimited}"],
    "links.remove": ["links: {remove: [{from: [0, 0], to: [0, 1], one_way: true}]}"],
    "links.add": [
        "links: {add: [{from: [0, 0], to: [0, 1], one_way: true, delay: 1, channels: 2}]}"
    ],
    "buses.per_row": ["buses: {per_row: 1}", "buses: {per_col: 2}"],
    "rules": ["rules: [no-pass-after-result]", "rules: [no-read-while-write]"],
    "pe": [
        "pe: {outputs: {links: [output]}, unit: [links]}",
        "pe: {registers: {A: [result], B: {from: [A], holds: false}}, unit: {first: [B]}}",
        "pe: {wires: {A: [output], B: [output]}, unit: [A, B], conflicts: [[A, B]]}",
        "kinds: {k: {at: right, pe: {outputs: {west: [output]}, unit: [west]}}}",
    ],
    "operands": ["operands: 2"],
    "routing": ["routing: none"],
    "ops.NAME": ["ops: {fdiv: {at: top, latency: 8, pipelined: false}}", "ops: {div: none}"],
    "custom_ops.NAME": [
        "custom_ops: {x: {at: top, latency: 8, pipelined: false}}",
        "custom_ops: {x: {pattern: 'add(mul(a, b), c)'}}",
        "custom_ops: {x: {}}",
        "custom_ops: {x: null}",
    ],
    "kinds.NAME": [
        "kinds: {k: {at: right, ops: {memory: null}}}",
        "kinds: {k: {at: right, ops: {mul: {latency: 2, pipelined: false}}}}",
        "kinds: {k: {at: right, without: [float, udiv]}}",
        "kinds: {k: {at: right, registers: 1}}",
        "kinds: {k: {at: right, register_file: {rotating: true}}}",
        "kinds: {k: {at: right, output_holds: true}}",
    ],
    "registers": ["registers: 0"],
    "register_file": ["register_file: {read_ports: 2, write_ports: 1, rotating: true}"],
    "shared_files.NAME": [
        "shared_files: {f: {at: top, registers: 2, read_ports: 1, write_ports: 1, rotating: true}}"
    ],
    "output_holds": ["output_holds: true"],
    "immediates": ["immediates: 0"],
    "immediate_bits": ["immediate_bits: 12"],
    "initial_values": ["initial_values: 0"],
    "loop_counter": ["loop_counter: false"],
    "memory.size": ["memory: {size: 1024}"],
    "memory.port_per": [f"memory: {{port_per: {each}}}" for each in ("col", "array")],
    "memory.unaligned": ["memory: {unaligned: false}"],
    "lanes": ["lanes: [8, 16]"],
    "memory.banks": ["memory: {banks: 3}"],
    "memory.bank_bytes": ["memory: {banks: 3, bank_bytes: 8}"],
    "costs.launch": ["costs: {launch: 0}"],
    "costs.configure_per_context": ["costs: {configure_per_context: 0}"],
    "costs.dma_bytes_per_cycle": ["costs: {dma_bytes_per_cycle: 8, dma_setup: 20}"],
    "costs.dma_overlap": ["costs: {dma_bytes_per_cycle: 8, dma_overlap: true}"],
    "stream_depth": ["stream_depth: 2"],
    "conditionals": ["conditionals: false"],
    "carried_dependences": ["carried_dependences: false"],
}
# These rows leave the fabric as it is.
OTHER_FORMS = {
    "format": "format: 1",
    "name": "{name: mine, description: my own}",
    "host": "host: cv32e40p",
    "clock_mhz": "clock_mhz: 250",
    "energy": "{energy: {memory: 2.5, ops: {fdiv: 12}}, area: {float: 9000}}",
    "sequencer": "extends: openedge-chip",
    "op_names": "op_names: [{op: add, name: plus}]",
}


def loaded(text, extends="mesh4x4"):
    data = {"extends": extends, **yaml.safe_load(text)}
    SCHEMA.validate(data)
    return load_model(data)


def test_every_row_of_the_tables_has_its_forms_here():
    keys = DOC[DOC.index("## Keys") : DOC.index("## Drawing a PE")]
    rows = re.findall(r"^\| `([\w.]+)`", keys, re.MULTILINE)
    assert set(rows) == {*FORMS, *OTHER_FORMS}


@pytest.mark.parametrize("text", [text for forms in FORMS.values() for text in forms])
def test_a_form_is_accepted_and_changes_the_fabric(text):
    assert expand(loaded(text)) != expand(loaded("{}"))


@pytest.mark.parametrize("key", OTHER_FORMS)
def test_a_form_is_accepted_and_kept(key):
    assert key in loaded(OTHER_FORMS[key]).model_fields_set


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("form", "op"),
    [
        ("ops: {mul: %s}", "mul"),
        ("ops: {fdiv: %s}", "fdiv"),
        ("ops: {mul: {at: %s}}", "mul"),
        ("custom_ops: {Mix: %s}", "Mix"),
        ("custom_ops: {Mix: {at: %s}}", "Mix"),
        ("{ops: {mul: none}, kinds: {k: {at: %s, ops: {mul: {}}}}}", "mul"),
    ],
)
def test_every_place_in_every_form_that_takes_one(form, op, place):
    assert len(expand(loaded(form % place)).units_with.get(op, ())) == PLACES[place]


@pytest.mark.parametrize(
    "model",
    [
        lambda: loaded("custom_ops: {mac: left}", "hetero4x4"),
        lambda: load_model("hetero4x4", {"custom_ops.mac": "left"}),
    ],
)
def test_just_a_place_moves_an_inherited_custom_op_and_keeps_the_rest(model):
    fabric = expand(model())
    units = [fabric.units[unit] for unit in fabric.units_with["mac"]]
    assert [(unit.pe[1], unit.ops["mac"].latency) for unit in units] == [(0, 2)] * 4
    assert fabric.compounds == {"mac": "add(mul(a, b), c)"}
