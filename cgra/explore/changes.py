"""A design in words: its outline, and how it differs from the start."""

from collections import defaultdict
from collections.abc import Iterator

from cgra.explore.editing import class_of, layout_of
from cgra.models.equipment import equipment
from cgra.models.grid import links
from cgra.models.schema import Model
from cgra.sweep.plan import shown
from cgra.wording import counted

# These are told by what the PEs end up with, however the model spells it.
_TOLD_APART = {"name", "description", "ops", "custom_ops", "kinds", "links", "registers", "host"}
_MOST_NAMED = 12


def outline(model: Model) -> str:
    lanes = " with lanes" if model.lanes else ""
    return f"{model.rows}×{model.cols} {model.topology}, {model.width}-bit{lanes}"


def changes(start: Model, model: Model) -> Iterator[tuple[str, str, str]]:
    """Each thing that differs, with its value before and after."""
    before = _facts(start)
    after = _facts(model)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield name, before.get(name, "none"), after.get(name, "none")


def _facts(model: Model) -> dict[str, str]:
    facts: dict[str, str] = {}
    for key, value in model.model_dump(mode="json", exclude=_TOLD_APART).items():
        if isinstance(value, dict):
            facts |= {f"{key}.{part}": shown(each) for part, each in value.items()}
        else:
            facts[key] = shown(value)
    facts["host"] = model.host.name
    facts["links, one way"] = str(len(links(model)))
    facts["registers, in all"] = str(sum(has.registers for has in equipment(model).values()))
    return facts | _units(model)


def _units(model: Model) -> dict[str, str]:
    """By class, its ops under the number of PEs that have them."""
    classes = defaultdict[str, defaultdict[int, list[str]]](lambda: defaultdict(list))
    for op, sites in layout_of(model).items():
        custom = model.custom_ops.get(op)
        words = custom.pattern if custom and custom.pattern else op
        classes[class_of(op)][len(sites.pes)].append(words)
    return {
        f"{name} units": "; ".join(
            f"{counted(count, 'PE')}: {_listed(ops[count])}" for count in sorted(ops, reverse=True)
        )
        for name, ops in classes.items()
    }


def _listed(ops: list[str]) -> str:
    return " ".join(ops) if len(ops) <= _MOST_NAMED else counted(len(ops), "op")
