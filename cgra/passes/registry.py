"""Finds a pass by its name: built in, in a user's file, or behind an entry point."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cgra.dfg.graph import Dfg
from cgra.errors import InputError
from cgra.files import load_function
from cgra.nest.transform.distribute import Distribute
from cgra.nest.transform.fuse_loops import FuseLoops
from cgra.nest.transform.interchange import Interchange
from cgra.nest.transform.interleave import Interleave
from cgra.nest.transform.skew import Skew
from cgra.nest.transform.specialise import Specialise
from cgra.nest.transform.step import ALWAYS_SHOWN, Transformation
from cgra.nest.transform.tile import TileNest
from cgra.nest.transform.unroll_and_jam import UnrollAndJam
from cgra.nest.transform.unroll_fully import UnrollFully
from cgra.passes.context import Pass, PassContext
from cgra.passes.lanes.pack import Pack
from cgra.passes.loop.flatten import Flatten
from cgra.passes.loop.shorten_recurrences import ShortenRecurrences
from cgra.passes.loop.split_reductions import SplitReductions
from cgra.passes.loop.unroll import Unroll
from cgra.passes.memory.bypass_stores import BypassStores
from cgra.passes.memory.forward_stores import ForwardStores
from cgra.passes.memory.pad_rows import PadRows
from cgra.passes.memory.reload import Reload
from cgra.passes.memory.reuse_loads import ReuseLoads
from cgra.passes.memory.widen_accesses import WidenAccesses
from cgra.passes.scalar.addresses import Addresses
from cgra.passes.scalar.balance_tree import BalanceTree
from cgra.passes.scalar.cleanup import Cse, Dce
from cgra.passes.scalar.fold import Fold
from cgra.passes.scalar.fuse import Fuse
from cgra.passes.scalar.reduce_strength import ReduceStrength
from cgra.wording import suggestion

ENTRY_POINT_GROUP = "cgra.passes"
BUILT_IN: dict[str, type[Pass | Flatten]] = {
    "fold": Fold,
    "cse": Cse,
    "dce": Dce,
    "addresses": Addresses,
    "reduce-strength": ReduceStrength,
    "balance-tree": BalanceTree,
    "split-reductions": SplitReductions,
    "shorten-recurrences": ShortenRecurrences,
    "unroll": Unroll,
    "reload": Reload,
    "reuse-loads": ReuseLoads,
    "forward-stores": ForwardStores,
    "bypass-stores": BypassStores,
    "pad-rows": PadRows,
    "widen-accesses": WidenAccesses,
    "pack": Pack,
    "flatten": Flatten,
    "fuse": Fuse,
}
TRANSFORMATIONS: dict[str, type[Transformation]] = {
    "unroll-and-jam": UnrollAndJam,
    "interchange": Interchange,
    "unroll-fully": UnrollFully,
    "distribute": Distribute,
    "fuse-loops": FuseLoops,
    "interleave": Interleave,
    "skew": Skew,
    "tile": TileNest,
    "specialise": Specialise,
}
_BUNDLED = BUILT_IN | TRANSFORMATIONS


@dataclass(frozen=True)
class Step:
    """A pass in a pipeline. A `tentative` one is undone unless it lowers the cost."""

    name: str
    action: Pass | Flatten | Transformation = field(hash=False)
    tentative: bool = False

    @property
    def call(self) -> str:
        """The name, with the options that differ from their defaults."""
        given = [
            (each, getattr(self.action, each.name)) for each in _option_fields(type(self.action))
        ]
        options = [
            f"{each.name}={_shown(value)}"
            for each, value in given
            if value != each.default or each.metadata == ALWAYS_SHOWN
        ]
        return f"{self.name}({','.join(options)})" if options else self.name

    def __str__(self) -> str:
        return f"try({self.call})" if self.tentative else self.call

    def with_options(self, **options: object) -> "Step":
        action: Any = self.action
        return replace(self, action=replace(action, **options))


@dataclass(frozen=True)
class _Function:
    """The pass for a plugin that is a plain function, and so has no options."""

    function: Callable[[Dfg, PassContext], Dfg] = field(metadata={"option": False})

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        return self.function(dfg, context)


def describe_passes() -> dict[str, str]:
    """One line on each pass that has a name. Installed plugins are listed but not loaded."""
    lines = {
        name: (inspect.getdoc(definition) or "").splitlines()[0]
        for name, definition in _BUNDLED.items()
    }
    for name, entry in _installed().items():
        lines.setdefault(name, f"Plugin {entry.value}.")
    return lines


def make_step(name: str, options: Sequence[tuple[str, str]], tentative: bool, base: Path) -> Step:
    name, definition = _find(name, base)
    if inspect.isfunction(definition):
        _match_options(name, options, [])
        return Step(name, _Function(definition), tentative)
    is_dataclass = isinstance(definition, type) and dataclasses.is_dataclass(definition)
    if name not in _BUNDLED and not (is_dataclass and hasattr(definition, "run")):
        raise InputError(
            f"passes: '{name}' is not a pass",
            "write a frozen dataclass with a method run(self, dfg, context), or such a function",
        )
    values = _match_options(name, options, [each.name for each in _option_fields(definition)])
    try:
        action: Any = TypeAdapter(definition).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0]) if first["loc"] else ""
        given = f"{key}={values[key]}" if key in values else key
        hint = "to search for a factor, give --unroll auto" if given == "factor=auto" else ""
        raise InputError(f"passes: {name}({given}): {first['msg'].lower()}", hint) from None
    return Step(name, action, tentative)


def plain_name(name: str) -> str:
    """A bundled pass may be typed in any case, and with underscores."""
    return name.strip().lower().replace("_", "-")


def _shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _option_fields(definition: Any) -> list[dataclasses.Field[Any]]:
    """In the order in which values without a name fill them."""
    fields = [each for each in dataclasses.fields(definition) if each.metadata.get("option", True)]
    return sorted(fields, key=lambda each: bool(each.kw_only))


def _match_options(
    name: str, options: Sequence[tuple[str, str]], known: list[str]
) -> dict[str, str]:
    """The text of each given option, under the name of its field."""
    values: dict[str, str] = {}
    spelled = {each.lower(): each for each in known}
    for position, (given, value) in enumerate(options):
        key = spelled.get(given.lower().replace("-", "_"))
        if not given and position < len(known):
            key = known[position]
        if key is None:
            hint = suggestion(given, known) or "it takes none"
            raise InputError(f"passes: '{name}' has no option '{given or value}'", hint)
        if key in values:
            raise InputError(f"passes: '{name}' is given '{key}' twice")
        values[key] = value
    return values


def _find(name: str, base: Path) -> tuple[str, Any]:
    plain = plain_name(name)
    if plain in _BUNDLED:
        return plain, _BUNDLED[plain]
    if ":" in name or plain.endswith(".py"):
        return name, load_function(name, base)
    installed = _installed()
    if name not in installed:
        hint = suggestion(name, [*_BUNDLED, *installed])
        if " " in name:
            hint = f"put commas between passes: {','.join(name.split())}"
        raise InputError(f"passes: there is no pass '{name}'", hint)
    try:
        return name, installed[name].load()
    except Exception as error:
        raise InputError(f"passes: plugin '{name}' failed to load: {error!r}") from error


def _installed() -> dict[str, metadata.EntryPoint]:
    return {entry.name: entry for entry in metadata.entry_points(group=ENTRY_POINT_GROUP)}
