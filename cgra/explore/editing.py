"""Changed copies of a model, which are checked like any that a user writes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

import yaml
from yaml.representer import SafeRepresenter

from cgra.dfg.ops.table import OPS
from cgra.errors import InputError
from cgra.explore.plan import ExplorePlan
from cgra.models.equipment import equipment
from cgra.models.fabric import Pe, Timing
from cgra.models.grid import pes_at
from cgra.models.hosts.load import host_setting
from cgra.models.load import load_model
from cgra.models.schema import CLASSES, PACKED_CLASSES, Model, Region

_REGIONS: tuple[Region, ...] = get_args(get_args(Region)[0])
_YAML_WIDTH = 100
# So that each op, kind and link takes one line.
_BLOCK_LEVELS = {"ops": 1, "custom_ops": 1, "kinds": 1, "links": 2, "pe": 2, "op_names": 1}
# Kernels can do without these, and then get other graphs.
OPTIONAL_CLASSES = frozenset(("wide_mul", *PACKED_CLASSES))


class OpSites(NamedTuple):
    """The PEs that have an op, and its timing there."""

    pes: frozenset[Pe] = frozenset()
    timing: Timing = Timing()


OpLayout = Mapping[str, OpSites]


def model_data(model: Model) -> dict[str, Any]:
    """The host is stated, since by default it would follow the width."""
    data = model.model_dump(mode="json", exclude_defaults=True)
    return data | {"width": model.width, "host": model.host.model_dump(mode="json")}


def model_text(model: Model, name: str, description: str) -> str:
    """A whole model, which extends no other."""
    head = {"format": model.format, "name": name, "description": description}
    data = head | model_data(model) | head | {"host": host_setting(model.host)}
    node = SafeRepresenter(sort_keys=False).represent_data(data)
    for key, value in node.value:
        _set_flow_style(value, _BLOCK_LEVELS.get(key.value, 0))
    text: str = yaml.serialize(node, allow_unicode=True, width=_YAML_WIDTH)
    return text


def _set_flow_style(node: yaml.Node, block_levels: int) -> None:
    if isinstance(node, yaml.CollectionNode):
        node.flow_style = not block_levels
        is_mapping = isinstance(node, yaml.MappingNode)
        for child in node.value:
            _set_flow_style(child[1] if is_mapping else child, max(block_levels - 1, 0))


def edited(model: Model, keys: Mapping[str, Any]) -> Model | None:
    """With these top-level keys replaced whole. None if no such array can be."""
    try:
        return load_model({**model_data(model), **keys})
    except InputError:
        return None


def class_of(op: str) -> str:
    """A custom op is a class of its own."""
    return OPS[op].op_class if op in OPS else op


def is_pinned(plan: ExplorePlan, op: str) -> bool:
    """Whether the file says where the op is, itself or by its class."""
    section = "ops" if op in OPS or op in (*CLASSES, *PACKED_CLASSES) else "custom_ops"
    keys = ("kinds", f"{section}.{op}.at", f"{section}.{class_of(op)}.at")
    return any(map(plan.fixes, keys))


def layout_of(model: Model) -> dict[str, OpSites]:
    """Where PEs differ in an op's timing, the slowest stands for all."""
    timings = defaultdict[str, dict[Pe, Timing]](dict)
    for pe, has in equipment(model).items():
        for name, timing in has.ops.items():
            timings[name][pe] = timing
    return {
        name: OpSites(frozenset(at), max(at.values(), key=lambda t: (t.latency, not t.pipelined)))
        for name, at in timings.items()
    }


def layout_keys(model: Model, layout: OpLayout, patterns: Mapping[str, str]) -> dict[str, Any]:
    """The keys that give the model's grid just these ops. `patterns` are of its new custom ops."""
    regions = {frozenset(pes_at(model, name)): name for name in reversed(_REGIONS)}

    def entry(sites: OpSites, inherited: Timing | None) -> dict[str, Any]:
        written: dict[str, Any] = {
            "at": regions.get(sites.pes) or list(map(list, sorted(sites.pes)))
        }
        if sites.pes and sites.timing != inherited:
            written |= {"latency": sites.timing.latency, "pipelined": sites.timing.pipelined}
        return written

    ops = {}
    for op_class, members in _classes(model).items():
        sites = {name: layout.get(name, OpSites()) for name in members}
        # The op that has its class's name shares its key.
        usual = sites.get(op_class) or Counter(sites.values()).most_common(1)[0][0]
        # A packed class would take the timing of the plain one.
        is_plain = op_class not in PACKED_CLASSES
        ops[op_class] = entry(usual, Timing() if is_plain else None)
        inherited = usual.timing if usual.pes else Timing() if is_plain else None
        ops |= {name: entry(own, inherited) for name, own in sites.items() if own != usual}
    meanings = {name: {"pattern": text} for name, text in patterns.items()}
    for name, op in model.custom_ops.items():
        meanings[name] = op.model_dump(include={"pattern", "body"}, exclude_none=True) if op else {}
    custom = {
        name: meaning | entry(layout.get(name, OpSites()), Timing())
        for name, meaning in meanings.items()
        # The kernel is compiled with calls to an op that has no pattern.
        if name in layout or "pattern" not in meaning
    }
    return {"ops": ops, "custom_ops": custom, "kinds": _kinds_without_ops(model)}


def _classes(model: Model) -> dict[str, list[str]]:
    members = defaultdict[str, list[str]](list)
    for name, op in OPS.items():
        if model.lanes or not op.is_packed:
            members[op.op_class].append(name)
    return members


def _kinds_without_ops(model: Model) -> dict[str, Any]:
    kinds = {
        name: kind.model_dump(mode="json", exclude_defaults=True, exclude={"ops", "without"})
        for name, kind in model.kinds.items()
    }
    return {name: kind for name, kind in kinds.items() if kind.keys() != {"at"}}
