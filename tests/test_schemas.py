import json
from pathlib import Path
from random import Random

import pytest
from jsonschema import Draft202012Validator

from cgra.documents import read_yaml
from cgra.models.load import load_model
from schemas.generate import schema_files
from tests.support.random_models import random_model

ROOT = Path(__file__).parent.parent
FILES = {name: json.loads(text) for name, text in schema_files().items()}
MODEL = Draft202012Validator(FILES["model.schema.json"])
SWEEP = Draft202012Validator(FILES["sweep.schema.json"])
RUN_CONFIG = Draft202012Validator(FILES["run-config.schema.json"])


@pytest.mark.parametrize("name", FILES)
def test_published_schema_is_current(name):
    Draft202012Validator.check_schema(FILES[name])
    published = json.loads((ROOT / "schemas" / name).read_text())
    assert published == FILES[name], "run: python schemas/generate.py"


@pytest.mark.parametrize(("folder", "schema"), [("models", MODEL), ("configs", RUN_CONFIG)])
def test_bundled_files_are_valid(folder, schema):
    paths = sorted((ROOT / folder).glob("*.yaml"))
    assert len(paths) >= 8
    for path in paths:
        schema.validate(read_yaml(path).data)


def test_sweeps_are_valid_and_a_misspelt_one_is_not():
    sweeps = [read_yaml(path).data for path in (ROOT / "sweeps").glob("*.yaml")]
    assert sweeps
    for sweep in (*sweeps, {"runs": "fir.yaml", "vary": {"seed": 1}}):
        SWEEP.validate(sweep)
    assert not SWEEP.is_valid({"runs": ["fir.yaml"], "vray": {}})


def test_random_models_are_valid():
    for seed in range(30):
        MODEL.validate(json.loads(json.dumps(random_model(Random(seed)))))


@pytest.mark.parametrize(
    "changes",
    [
        {"ops": {"float": "none", "div": [[0, 0]], "mul": None}},
        {"ops": {"fdiv": {"at": [0, 0]}}, "disabled": [3, 3]},
        {"kinds": {"load_store": {"registers": 2}}},
    ],
)
def test_short_forms_that_load_are_valid(changes):
    model = {"extends": "hetero4x4", **changes}
    load_model(model)
    RUN_CONFIG.validate({"kernel": "k.c", "model": model})


@pytest.mark.parametrize(
    "config",
    [
        {"function": "f"},
        {"kernel": "k.c", "seeds": 1},
        {"kernel": "k.c", "args": {"x": {"type": "int"}}},
        {"kernel": "k.c", "model": {"rows": 2}},
        {"kernel": "k.c", "model": {"extends": "mesh4x4", "topology": "ring"}},
        {"kernel": "k.c", "model": {"extends": "mesh4x4", "ops": {"multiply": {}}}},
    ],
)
def test_mistakes_are_invalid(config):
    assert not RUN_CONFIG.is_valid(config)
