"""The designs that the optimiser chooses among: those of `vary`, or a space of our own.

A space has *parameters*, each with its values in order, so that a step to the next is a small
change. Our own space gives each *group* of ops a share of the PEs. It learns from the runs so far
which ops the workload needs at each width, and which compound ops it suggests.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from cgra.dfg.ops.table import OPS
from cgra.errors import InputError
from cgra.explore.design import DesignProposal, MeasuredDesign, Parameters
from cgra.explore.editing import (
    OpLayout,
    OpSites,
    class_of,
    edited,
    is_pinned,
    layout_keys,
    layout_of,
    model_data,
)
from cgra.explore.mining import MinedOp, mine
from cgra.explore.plan import ExplorePlan
from cgra.explore.sketches import ArrayFrame, DesignSketch, Sketcher, frame_of, sketch_of
from cgra.flow.config.job import load_job
from cgra.models.fabric import Memory, Pe, Timing
from cgra.models.grid import working_pes
from cgra.models.hosts.load import host_setting
from cgra.models.load import load_model
from cgra.models.schema import PACKED_CLASSES, Model
from cgra.sweep.plan import Settings, shown

_VALUES: Mapping[str, Sequence[Any]] = {
    "rows": (2, 3, 4, 5, 6, 8),
    "cols": (2, 3, 4, 5, 6, 8),
    "width": (16, 32, 64),
    "lanes": ((), (8, 16)),
    "topology": ("mesh", "torus", "one-hop", "diagonal"),
    "registers": (1, 2, 3, 4, 6, 8),
    "contexts": (4, 6, 8, 12, 16, 24, 32),
    "memory.size": tuple(1024 << power for power in range(8)),
    "memory.banks": (1, 2, 4, 8, 16, 32),
}
_WHOLE_MODEL = ("model", "model.extends")
_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)
# Counters, remainders and copies are made of these, so another schedule may need them at any time.
_CORE = frozenset(
    ("add", "sub", "and", "icmp", "select", "mov", "phi", "zext", "sext", "trunc", "bitcast")
)
# Their shifter is larger than all the other integer ops that a workload tends to use.
_FUNNEL = ("fshl", "fshr")
# A sketch changes these without building the model.
_MEMORIES = ("contexts", "memory.size", "memory.banks")
# An array with the class on the right can be given the one on the left, at the same timing.
_AKIN = {**PACKED_CLASSES, "wide_mul": "mul"}


class DesignSpace(Protocol):
    """Parameters, and the design that each choice of them stands for."""

    start: DesignProposal
    values: dict[str, Sequence[Any]]

    def probes(self) -> list[DesignProposal]:
        """Designs to run at once, since no other run tells what they would cost."""

    def learn(self, designs: Sequence[MeasuredDesign]) -> None:
        """Take in the designs that have run, which may change the `values`."""

    def design(self, parameters: Parameters) -> DesignProposal | None:
        """None if there is no such array."""

    def sketch(self, parameters: Parameters) -> DesignSketch | None:
        """That design, for pricing. The model may turn out to be impossible all the same."""


def model_of(plan: ExplorePlan, settings: Settings) -> Model:
    """That of the first run, with the file's settings and then these."""
    folder = plan.path.parent.resolve()
    return load_job(folder / plan.runs[0], {**plan.fixed, **settings}, folder, "setting").model


class VariedSpace:
    """The combinations of the file's `vary`. It starts at the `baseline`, or the first values."""

    def __init__(self, plan: ExplorePlan) -> None:
        self._plan = plan
        self._axes = {",".join(axis[0]): axis for axis in plan.axes}
        self.values: dict[str, Sequence[Any]] = {
            name: range(len(axis)) for name, axis in self._axes.items()
        }
        self._needed_bytes = 0
        self._sketches: dict[tuple[int, ...], DesignSketch | None] = {}
        first = {name: self._first(axis) for name, axis in self._axes.items()}
        settings = self._settings(first)
        whole = {key: value for key, value in settings.items() if key in _WHOLE_MODEL}
        # As in a sweep, a narrower array does not get another CPU with it.
        self._host = {"model.host": host_setting(model_of(plan, whole).host)}
        self.start = DesignProposal(model_of(plan, self._host | settings), "the start", first)

    def probes(self) -> list[DesignProposal]:
        return []

    def learn(self, designs: Sequence[MeasuredDesign]) -> None:
        self._needed_bytes = designs[0].needed_bytes

    def sketch(self, parameters: Parameters) -> DesignSketch | None:
        key = tuple(parameters[name] for name in self.values)
        if key not in self._sketches:
            design = self.design(parameters)
            self._sketches[key] = sketch_of(design, self._needed_bytes) if design else None
        return self._sketches[key]

    def design(self, parameters: Parameters) -> DesignProposal | None:
        settings = self._settings(parameters)
        origin = " ".join(f"{key}={shown(value)}" for key, value in settings.items())
        with suppress(InputError):
            return DesignProposal(model_of(self._plan, self._host | settings), origin, parameters)
        return None

    def require_valid_values(self) -> None:
        """A value that is wrong in itself must not pass for one that the search did not like."""
        for name, values in self.values.items():
            for value in values:
                parameters = {**self.start.parameters, name: value}
                others = (
                    {**parameters, other: each}
                    for other in self.values.keys() - {name}
                    for each in self.values[other]
                )
                if not self.design(parameters) and not any(map(self.design, others)):
                    model_of(self._plan, self._host | self._settings(parameters))

    def _first(self, axis: list[Settings]) -> int:
        wanted = self._plan.baseline
        fits = (all(wanted.get(key, v) == v for key, v in each.items()) for each in axis)
        return next(index for index, does_fit in enumerate(fits) if does_fit)

    def _settings(self, parameters: Parameters) -> dict[str, Any]:
        chosen = (axis[parameters[name]] for name, axis in self._axes.items())
        return {key: value for settings in chosen for key, value in settings.items()}


class DefaultSpace:
    """Variations of the first run's model in all that the file does not `set`."""

    def __init__(self, plan: ExplorePlan) -> None:
        self._plan = plan
        self._model = model_of(plan, {})
        if self._model.sequencer:
            raise InputError(
                f"{plan.path}: '{self._model.name}' runs programs in a fixed instruction format",
                "say under `vary` which of its keys may change",
            )
        self._layout = layout_of(self._model)
        self._timings = _timings(self._layout)
        own = {key: _value(self._model, key) for key in _VALUES}
        self._shape = {
            key: _with_value(values, own[key])
            for key, values in _VALUES.items()
            if not plan.fixes(key)
        }
        self.values: dict[str, Sequence[Any]] = dict(self._shape)
        self._mined: dict[str, MinedOp] = {}
        self._needed: dict[int, set[str]] = {}
        self._initial_values = self._model.initial_values
        self._needed_bytes = 0
        self._pinned_ops = {op for op in self._timings if is_pinned(plan, op)}
        self._sketcher = Sketcher()
        self._frames: dict[tuple[object, ...], tuple[ArrayFrame, OpLayout] | None] = {}
        own = {key: own[key] for key in self._shape} | self._own_shares()
        self.start = DesignProposal(self._model, "the start", own)

    def probes(self) -> list[DesignProposal]:
        """Other widths and lanes give other graphs. These have every op, to show which they use.

        One more has neither lanes nor wide products, to show what the kernels cost without them.
        """
        lanes = {"lanes": self.values["lanes"][-1]} if "lanes" in self.values else {}
        shares = {group: 0.5 for group in _AKIN if not self.start.parameters.get(group)}
        widths = sorted(self.values.get("width", ()), key=lambda width: width != self._model.width)
        changes = [lanes | {"width": width} for width in widths] or [lanes]
        plain: dict[str, Any] = {"lanes": ()} if lanes else {}
        if self.start.parameters.get("wide_mul"):
            plain["wide_mul"] = 0.0
        changes.insert(1, plain)
        found = []
        for change in changes:
            parameters = {**self.start.parameters, **change}
            if parameters != self.start.parameters and (
                made := self.design(parameters | shares | change)
            ):
                found.append(DesignProposal(made.model, "a probe", made.parameters))
        return found

    def learn(self, designs: Sequence[MeasuredDesign]) -> None:
        self._needed_bytes = designs[0].needed_bytes
        demands = [each for d in designs for each in d.demands.values()]
        needed = defaultdict[int, set[str]](lambda: {*_CORE, *self._plan.kept_ops})
        for design in designs:
            needed[design.model.width] |= design.needed_ops
        if "ops" in self._plan.trim:
            self._needed = dict(needed)
        if "memories" in self._plan.trim and not self._plan.fixes("initial_values"):
            most = max(1, *(demand.initial_values for demand in demands))
            self._initial_values = min(most, self._model.initial_values)
        if not self._mined and not self._plan.fixes("custom_ops"):
            mined = mine(designs, self._timings)[: self._plan.custom_ops]
            self._mined = {op.name: op for op in mined}
        groups = {_group(op) for width in needed for op in self._free_ops(width)} - {"core"}
        # Lowering can do without a wide product, and it may be worth doing so.
        plain = {_group(op) for design in designs for op in design.plain_ops} - {"wide_mul"}
        kept = {"memory", *plain, *map(_group, self._plan.kept_ops)}
        self.values = dict(self._shape)
        for group in sorted(groups):
            self.values[group] = _SHARES[1:] if group in kept else _SHARES
        self.values |= dict.fromkeys(self._mined, _SHARES)

    def design(self, parameters: Parameters) -> DesignProposal | None:
        grid = self._grid(parameters)
        if grid is None:
            return None
        layout = self._layout_on(grid, parameters) | dict(self._pinned(grid))
        with_ops = grid.model_copy(update={"custom_ops": self._model.custom_ops})
        keys = {} if self._plan.fixes("kinds") else layout_keys(with_ops, layout, self._patterns)
        model = edited(grid, keys)
        return DesignProposal(model, "the optimiser", parameters) if model else None

    def sketch(self, parameters: Parameters) -> DesignSketch | None:
        key = self._initial_values, *(parameters[k] for k in self._shape if k not in _MEMORIES)
        if key not in self._frames:
            grid = self._grid(parameters)
            self._frames[key] = (frame_of(grid), dict(self._pinned(grid))) if grid else None
        if (found := self._frames[key]) is None:
            return None
        frame, pinned = found
        layout = self._layout_on(frame.model, parameters) | dict(pinned)
        contexts, size, banks = (parameters.get(k, _value(self._model, k)) for k in _MEMORIES)
        memory = Memory((), size, banks)
        return self._sketcher.sketch(
            frame, layout, self._patterns, contexts, memory, self._needed_bytes
        )

    @property
    def _patterns(self) -> dict[str, str]:
        own = {name: op.pattern for name, op in self._model.custom_ops.items() if op and op.pattern}
        return own | {name: op.pattern for name, op in self._mined.items()}

    def _layout_on(self, grid: Model, parameters: Parameters) -> dict[str, OpSites]:
        """Of the ops that the search places."""
        has_lanes = any(2 * lane <= grid.width for lane in grid.lanes)
        groups = defaultdict[str, list[str]](list)
        for op in (*self._free_ops(grid.width), *self._mined):
            if has_lanes or not (op in OPS and OPS[op].is_packed):
                groups[_group(op)].append(op)
        shares = {group: parameters.get(group, 0.0) for group in groups} | {"core": 1.0}
        if shares.get("packed") == 0:
            # Nothing is packed without shuffles.
            shares.pop("packed_mul", None)
        layout = {}
        for group, pes in _placed(working_pes(grid), shares).items():
            for op in groups[group]:
                timing = self._mined[op].timing if op in self._mined else self._timings[op]
                layout[op] = OpSites(pes, timing)
        return layout

    def _grid(self, parameters: Parameters) -> Model | None:
        """The start in its new shape. Ops stay only where the file has said so."""
        data = model_data(self._model)
        if not self._plan.fixes("kinds"):
            for section in ("ops", "custom_ops"):
                entries = data.get(section, {}).items()
                data[section] = {k: v for k, v in entries if is_pinned(self._plan, k)}
            data["kinds"] = layout_keys(self._model, {}, {})["kinds"]
        changes = {key: parameters[key] for key in self._shape}
        if "lanes" in changes:
            changes["lanes"] = list(changes["lanes"])
        with suppress(InputError):
            return load_model(data, changes | {"initial_values": self._initial_values})
        return None

    def _pinned(self, grid: Model) -> Iterator[tuple[str, OpSites]]:
        if grid.ops or grid.custom_ops:
            for op, sites in layout_of(grid).items():
                if is_pinned(self._plan, op):
                    yield op, sites._replace(timing=self._timings.get(op, sites.timing))

    def _free_ops(self, width: int) -> list[str]:
        """Those that the search places. At a width that has not run yet, any may be needed."""
        needed = self._needed.get(width, self._timings)
        wanted = (op for op in self._timings if op in needed or op in self._model.custom_ops)
        return [op for op in wanted if op not in self._pinned_ops]

    def _own_shares(self) -> dict[str, float]:
        pes = defaultdict[str, set[Pe]](set)
        for op, sites in self._layout.items():
            pes[_group(op)] |= sites.pes
        total = len(working_pes(self._model))
        return {
            group: min(_SHARES[1:], key=lambda share: abs(share - len(at) / total))
            for group, at in pes.items()
        }


def _group(op: str) -> str:
    return "core" if op in _CORE else "funnel" if op in _FUNNEL else class_of(op)


def _value(model: Model, key: str) -> Any:
    value: Any = model
    for part in key.split("."):
        value = getattr(value, part)
    return tuple(value) if isinstance(value, list) else value


def _with_value(values: Sequence[Any], own: Any) -> Sequence[Any]:
    """None stands for no limit, so it comes last."""
    if own in values:
        return values
    return (*values, own) if own is None or isinstance(own, str) else tuple(sorted((*values, own)))


def _timings(layout: Mapping[str, OpSites]) -> dict[str, Timing]:
    """Of every op that a design may have."""
    timings = {op: sites.timing for op, sites in layout.items()}
    for name, op in OPS.items():
        plain = {"int": "add", "mul": "mul"}.get(_AKIN.get(op.op_class, ""))
        if plain and plain in layout:
            timings.setdefault(name, layout[plain].timing)
    return timings


def _placed(pes: list[Pe], shares: Mapping[str, float]) -> dict[str, frozenset[Pe]]:
    """Memory fills the columns from the edges. Other groups take the PEs with the fewest so far.

    So scarce units seldom compete for one PE's slots, and they spread as on a checkerboard.
    """
    last = max(col for _, col in pes)
    load = dict.fromkeys(pes, 0)
    placed = {}
    for group in sorted(shares, key=lambda group: (group != "memory", group)):
        if not shares[group]:
            continue
        if group == "memory":
            order = sorted(pes, key=lambda pe: (min(pe[1], last - pe[1]), pe[1], pe[0]))
        else:
            order = sorted(pes, key=lambda pe: (load[pe], sum(pe) % 2, pe))
        placed[group] = frozenset(order[: max(1, round(shares[group] * len(pes)))])
        for pe in placed[group]:
            load[pe] += 1
    return placed
