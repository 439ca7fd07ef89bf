"""Turns a graph into one that a model can run as it stands."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cgra.dfg.analysis.implied_orders import without_implied
from cgra.dfg.graph import Dfg
from cgra.dfg.verify import verify
from cgra.lower.copies import replace_copies, skip_casts
from cgra.lower.counters import lower_counters, with_final_counts
from cgra.lower.expand.expansion import expand_missing
from cgra.lower.expand.long_ops import expand_long_ops
from cgra.lower.model_bodies import use_model_bodies
from cgra.lower.model_rules import (
    check_addresses,
    check_control,
    check_depth,
    check_ops,
    order_accesses,
)
from cgra.lower.narrow.accesses import split_wide_accesses
from cgra.lower.narrow.narrowing import narrow
from cgra.lower.operands import limit_immediates, limit_initial_values, tap_live_outs
from cgra.lower.pieces import mark_carried, mark_range
from cgra.lower.prepare import prepare
from cgra.lower.regions.placing import place_in_regions
from cgra.lower.remembering import remembered
from cgra.lower.selects import split_selects
from cgra.lower.widening import use_widening_products
from cgra.models.fabric import Fabric


@remembered
def lower(dfg: Dfg, fabric: Fabric, assume_fit: bool = True) -> Dfg:
    """Raises UnsupportedError. A structure-only graph stays as it is.

    Without `assume_fit`, no launch has to check that a wide value fits a word.
    """
    if dfg.structural:
        return check_ops(dfg, fabric)
    dfg = prepare(dfg, fabric)
    stages = STAGES | {"width": partial(narrow, assume_fit=assume_fit)}
    for stage in stages.values():
        dfg = stage(dfg, fabric)
    verify(dfg)
    return dfg


def _order_words(dfg: Dfg, fabric: Fabric) -> Dfg:
    if (split := split_wide_accesses(dfg, fabric.width)) is not dfg:
        dfg = prepare(split, fabric)  # The addresses of upper words become counters.
    ordered = replace(order_accesses(dfg, fabric), speculative=dfg.speculative)
    return place_in_regions(mark_range(ordered, fabric), fabric)


def _to_ops(dfg: Dfg, fabric: Fabric) -> Dfg:
    dfg = mark_carried(dfg, fabric)
    dfg = expand_long_ops(use_widening_products(dfg, fabric), fabric)
    dfg = expand_missing(lower_counters(with_final_counts(dfg), fabric), fabric)
    dfg = split_selects(dfg, fabric)
    dfg = limit_initial_values(tap_live_outs(skip_casts(dfg)), fabric)
    dfg = limit_immediates(replace_copies(dfg, fabric), fabric)
    return without_implied(check_ops(dfg, fabric))


# Each may refuse. Orders are found while addresses are still counters of full width.
STAGES: dict[str, Callable[[Dfg, Fabric], Dfg]] = {
    "custom ops": use_model_bodies,
    "control flow": check_control,
    "affine access": check_addresses,
    "depth": check_depth,
    "dependences": _order_words,
    "width": narrow,
    "ops": _to_ops,
}
