"""Refuses a sequenced model that has more than its instruction words can say."""

from collections.abc import Iterator

from cgra.limits import MAX_SEQUENCED_PES
from cgra.models.inside_sanity import Flaw
from cgra.models.schema import MemorySystem, Model
from cgra.models.sequenced.instructions import (
    IMMEDIATE_BITS,
    MODEL_OPS,
    MOST_INSTRUCTIONS,
    REGISTERS,
)

_FIXED = {
    "width": 32,
    "topology": "torus",
    "routing": "none",
    "output_holds": True,
    "operands": 2,
    "immediates": 1,
    "initial_values": 0,
    "loop_counter": False,
    "stream_depth": 0,
    "resident_configurations": False,
}
_MOST = {"contexts": MOST_INSTRUCTIONS, "registers": REGISTERS, "immediate_bits": IMMEDIATE_BITS}
# These describe hardware that such an array does not have.
_ABSENT = ("pe", "kinds", "shared_files", "custom_ops", "links", "buses", "disabled")
# Moves, counters and launches are made of these.
_ESSENTIAL = ("add", "load", "store")


def sequencer_flaws(model: Model) -> Iterator[Flaw]:
    if model.sequencer is None:
        return
    words = f"the '{model.sequencer.encoding}' encoding"
    for key, wanted in _FIXED.items():
        if getattr(model, key) != wanted:
            hint = f"set it to {str(wanted).lower()}"
            yield Flaw((key,), f"{words} cannot say {str(getattr(model, key)).lower()}", hint)
    for key, most in _MOST.items():
        # By default, an immediate has the datapath's bits.
        given = model.width if getattr(model, key) is None else getattr(model, key)
        if not 1 <= given <= most:
            problem = f"{words} has no room for {given}" if given else f"{words} cannot say 0"
            yield Flaw((key,), problem, f"set it to 1 to {most}")
    for key in _ABSENT:
        if getattr(model, key) != Model.model_fields[key].default:
            yield Flaw((key,), "this has no effect on a sequenced array", "remove it")
    if model.memory != MemorySystem(unaligned=False):
        problem = "a sequenced array moves aligned words of the host's memory, and has no other"
        yield Flaw(("memory",), problem, "give just `unaligned: false`")
    if model.costs.dma_bytes_per_cycle:
        problem = "a sequenced array works in the host's memory"
        yield Flaw(("costs", "dma_bytes_per_cycle"), problem, "remove it")
    if model.rows * model.cols > MAX_SEQUENCED_PES:
        problem = f"a sequenced array may have at most {MAX_SEQUENCED_PES} PEs"
        yield Flaw(("rows",), problem, "use a smaller grid")
    if model.sequencer.least_instructions > model.contexts:
        problem = f"the array holds only {model.contexts} instructions"
        yield Flaw(("sequencer", "least_instructions"), problem, "lower it, or raise contexts")
    yield from _op_flaws(model, words)


def _op_flaws(model: Model, words: str) -> Iterator[Flaw]:
    assert model.sequencer is not None
    known = list(dict.fromkeys(MODEL_OPS.values()))
    choices = f"use {', '.join(known)}"
    present = {name: entry for name, entry in model.ops.items() if entry and entry.at != "none"}
    for name, entry in present.items():
        if name not in known:
            yield Flaw(("ops", name), f"{words} has no such op", choices)
        if (entry.latency or 1) > 1 or entry.pipelined is False:
            problem = "on a sequenced array every op takes one instruction"
            yield Flaw(("ops", name), problem, "give its cycles under sequencer.stalls")
    for name in _ESSENTIAL:
        if name not in present or present[name].at not in (None, "all"):
            yield Flaw(("ops", name), "every PE of a sequenced array needs it", "set it to all")
    for name in model.sequencer.stalls:
        if name not in known:
            yield Flaw(("sequencer", "stalls", name), f"{words} has no such op", choices)
