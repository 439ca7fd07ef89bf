"""Any input, with its overrides, as one validated job."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cgra.documents import Document, Locator, read_yaml, validate
from cgra.errors import InputError
from cgra.flow.config.overrides import Overrides, anchored, as_written, locator, overridden
from cgra.flow.config.schema import MapperSettings, RunConfig
from cgra.foreign import refuse_foreign
from cgra.frontend.translation import TRANSLATED_SUFFIXES
from cgra.models.load import load_model
from cgra.models.schema import Model
from cgra.spelling import spelt_config

GRAPH_SUFFIXES = (".dot", ".gv", ".xml")
_KERNEL_SUFFIXES = (".c", ".i", ".cc", ".cpp", ".cxx", ".c++", ".h", ".hpp", ".ll", ".bc")
# A key that gives each away, and what takes such a file.
_OTHER_FILES = {
    "mappings": ("a saved mapping", "`cgra sim`"),
    "runs": ("a sweep", "`cgra sweep`"),
    **dict.fromkeys(("extends", "rows", "category", "ARCH"), ("a model", "`--model`")),
}


@dataclass(frozen=True)
class Job:
    """One input to map or run: its run config and its model, loaded and checked.

    `name` is the input as the user gave it. The config's paths start from `base`. `config` and
    `model` have the overrides in them. `overrides` lists them as they were given. `schedule` has
    the transformations that a search chose, which take the place of any in the config.
    """

    name: str
    config: RunConfig
    model: Model
    base: Path = Path()
    overrides: Overrides = field(default_factory=dict)
    model_overrides: Overrides = field(default_factory=dict)
    where: Locator | None = field(default=None, compare=False, repr=False)
    schedule: str = ""

    @property
    def optimisation_level(self) -> int:
        """A graph is always mapped as written, and a file of answers fits no other graphs.

        The code generator of a sequenced array has a search of its own.
        """
        if self.model.sequencer:
            return 1
        has_answers = (self.config.mapper.use or "").lower().endswith(".json")
        return 1 if self.is_graph or has_answers else self.config.optimisation_level

    @property
    def applied_level(self) -> int:
        """As a result reports it, whichever search it was for."""
        return self.config.optimisation_level if self.model.sequencer else self.optimisation_level

    @property
    def plain_overrides(self) -> dict[str, Any]:
        """For JSON. An array stands there as its type and shape."""
        text = json.dumps(dict(self.overrides), default=_described, skipkeys=True)
        return dict(json.loads(text, parse_constant=str))

    @property
    def loop_choices(self) -> list[str]:
        return [str(choice) for choice in self.config.loops]

    @property
    def is_bare(self) -> bool:
        """Whether the input is a kernel or a graph with no run config."""
        return _is_bare(Path(self.name))

    @property
    def kernel_path(self) -> Path:
        return self.base / self.config.kernel

    @property
    def is_graph(self) -> bool:
        return self.kernel_path.suffix.lower() in GRAPH_SUFFIXES

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give an error that starts with a key of the config that key's line, if it has one."""
        try:
            yield
        except InputError as error:
            key = re.match(r"(args|globals)(?:\.(\w+)|\[(\d+)\])?", error.message)
            keys = (key[1], int(key[3]) if key[3] else key[2]) if key else ("args",)
            place = self.where(keys) if self.where else self.name
            if not place.startswith(self.name):
                raise
            raise InputError(f"{place}: {error.message}", error.hint) from None


def load_job(
    source: str | Path | Mapping[str, Any],
    overrides: Overrides | None = None,
    typed_in: Path = Path(),
    given_as: str = "--set",
) -> Job:
    """`source` is a run config, a kernel or a graph.

    Overrides may name files in `typed_in`. In a message, `given_as` stands before their keys.
    """
    document, base = _document(source)
    overrides = dict(overrides or {})
    placed = anchored(overrides, typed_in, base)
    own = {key: value for key, value in placed.items() if not key.startswith("model.")}
    where = locator(document.where, own, given_as)
    data = overridden(document.data, own, given_as)
    _require_in_sections(data, where)
    config = validate(RunConfig, data, where)
    of_model = {key.removeprefix("model."): placed[key] for key in placed if key not in own}
    model = load_model(config.model, of_model, base, lambda keys: where(("model", *keys)), given_as)
    return Job(document.name, config, model, base, overrides, of_model, where)


def _require_in_sections(data: Mapping[str, Any], where: Locator) -> None:
    for key in (key for key in data if key not in RunConfig.model_fields):
        for section, schema in (("mapper", MapperSettings), ("model", Model)):
            if key in schema.model_fields:
                hint = f"did you mean '{section}.{key}'?"
                raise InputError(f"{where((key,))}: unknown key '{key}'", hint)


def _described(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    return value.item() if isinstance(value, np.generic) else str(value)


def _is_bare(path: Path) -> bool:
    return path.suffix.lower() in (*_KERNEL_SUFFIXES, *TRANSLATED_SUFFIXES, *GRAPH_SUFFIXES)


def _document(source: str | Path | Mapping[str, Any]) -> tuple[Document, Path]:
    if isinstance(source, Mapping):
        return Document("run config", as_written(source)), Path()
    path = Path(source)
    if _is_bare(path):
        return Document(str(path), {"kernel": path.name}), path.parent
    refuse_foreign(path, "give a run config, a kernel such as a .c file, or a .dot graph")
    document = spelt_config(read_yaml(path))
    if not isinstance(document.data, dict):
        raise InputError(
            f"{path}: this is not a run config, a kernel or a graph",
            "a run config has lines such as `kernel: fir.c`; `cgra init fir.c` writes one",
        )
    for key, (what, use) in _OTHER_FILES.items():
        if key in document.data and "kernel" not in document.data:
            raise InputError(f"{path}: this is {what}, not a run config", f"give it to {use}")
    return document, path.parent
