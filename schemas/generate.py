"""Writes the JSON Schemas beside this file: python schemas/generate.py"""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from cgra.dfg.ops.table import OPS
from cgra.explore.plan import ExploreFile
from cgra.files import write_whole
from cgra.flow.config.schema import RunConfig
from cgra.models.load import bundled_models
from cgra.models.schema import CLASSES, Model
from cgra.sections import Section
from cgra.sweep.plan import SweepFile

Schema = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_MODEL_NAME = {"type": "string", "examples": list(bundled_models())}


def described_schema(root: type[Section]) -> Schema:
    """With the string under each key's declaration as its description.

    Pydantic can do this itself, but would read the source whenever `cgra` starts.
    """
    schema = root.model_json_schema()
    definitions = schema.get("$defs", {}) | {root.__name__: schema}
    for section in _subclasses(Section):
        keys = definitions.get(section.__name__, {}).get("properties")
        if keys is None:
            continue
        for owner in reversed(section.__mro__[: section.__mro__.index(Section)]):
            for name, text in _key_docstrings(owner):
                keys[section.model_fields[name].alias or name]["description"] = text
    return schema


def _subclasses(base: type[Section]) -> Iterator[type[Section]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _key_docstrings(section: type) -> Iterator[tuple[str, str]]:
    [declaration] = ast.parse(inspect.getsource(section)).body
    for key, below in pairwise(declaration.body):
        if isinstance(key, ast.AnnAssign) and isinstance(below, ast.Expr):
            yield key.target.id, inspect.cleandoc(below.value.value)


def model_schema() -> Schema:
    """One file's keys. It may leave the rest to the model that it extends."""
    schema = described_schema(Model)
    definitions, keys = schema["$defs"], schema["properties"]
    schema["if"] = {"not": {"required": ["extends"]}}
    schema["then"] = {"required": schema.pop("required")}
    for name in ("PeKind", "SharedFile"):
        del definitions[name]["required"]
    for name in ("OpEntry", "CustomOp", "PeKind", "SharedFile"):
        _allow_one_position(definitions[name]["properties"]["at"])
    _allow_one_position(keys["disabled"])
    keys["extends"]["examples"] = _MODEL_NAME["examples"]
    keys["ops"]["propertyNames"] = {"enum": list(dict.fromkeys((*CLASSES, *OPS)))}
    just_a_place = definitions["PeKind"]["properties"]["at"]["anyOf"]
    for name in ("ops", "custom_ops"):
        keys[name]["additionalProperties"]["anyOf"] += just_a_place
    return _DIALECT | schema


def _allow_one_position(where: Schema) -> None:
    index = {"type": "integer", "minimum": 0}
    where["anyOf"].append({"type": "array", "items": index, "minItems": 2, "maxItems": 2})


def run_config_schema() -> Schema:
    schema, model = described_schema(RunConfig), model_schema()
    del model["$schema"]
    schema["$defs"] |= model.pop("$defs") | {"Model": model}
    schema["properties"]["model"]["anyOf"] = [_MODEL_NAME, {"$ref": "#/$defs/Model"}]
    return _DIALECT | schema


def schema_files() -> dict[str, str]:
    schemas = {
        "model.schema.json": model_schema(),
        "run-config.schema.json": run_config_schema(),
        "explore.schema.json": _DIALECT | described_schema(ExploreFile),
        "sweep.schema.json": _DIALECT | described_schema(SweepFile),
    }
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, text in schema_files().items():
        write_whole(Path(__file__).with_name(name), text)
