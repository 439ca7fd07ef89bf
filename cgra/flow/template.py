"""A run config made from a kernel's signature."""

from pathlib import Path
from typing import Any

import yaml

from cgra.errors import InputError
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.config.overrides import Overrides, anchored, overridden
from cgra.flow.guessing import example_args
from cgra.flow.store.cache import Cache
from cgra.frontend.kernel import Kernel

_HEADER = """\
# Paths are relative to this file. Scalars are guesses, and the sizes fit them.
# An array is random unless it says `fill: zeros`, `range: [lo, hi]`, `values:` or `file:`.
"""


def config_template(path: Path, overrides: Overrides, folder: Path | None = None) -> str:
    """With `folder`, its paths start from there."""
    job = load_job(path, overrides)
    kernel = compile_job(job, Cache.default()) if job.is_bare else None
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"{path}: this is not a kernel", "give a .c, .cpp, .ll, .bc, .mlir or .onnx file"
        )
    overrides = {"kernel": str(path), **overrides}
    overrides = anchored(overrides, Path(), folder) if folder else overrides
    own = {key: value for key, value in overrides.items() if not key.startswith("model.")}
    config: dict[str, Any] = {"kernel": str(path), "function": kernel.name, "model": "mesh4x4"}
    if not kernel.entry:
        config["args"] = example_args(job, kernel)
    config = overridden(config, own)
    if of_model := {key: value for key, value in overrides.items() if key not in own}:
        config = overridden(config | {"model": {"extends": config["model"]}}, of_model)
    return _HEADER + yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100
    )


class _Dumper(yaml.SafeDumper):
    """A line for each key, each argument and each of its members."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def serialize(self, node: yaml.Node) -> None:
        for _, section in node.value:
            if isinstance(section, yaml.MappingNode):
                for _, entry in section.value:
                    _on_one_line(entry)
        super().serialize(node)


def _on_one_line(entry: yaml.Node) -> None:
    keys = entry.value if isinstance(entry, yaml.MappingNode) else []
    if members := [value for key, value in keys if key.value == "fields"]:
        for _, member in members[0].value:
            _on_one_line(member)
    elif isinstance(entry, yaml.CollectionNode):
        entry.flow_style = True
