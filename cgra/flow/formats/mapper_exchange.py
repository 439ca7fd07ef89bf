"""The JSON files by which a mapper in another language gets its problem and gives its answer.

Other people's programs read a problem, so each key is spelt out here and outlives our own names.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.ops.opcode import Body, Const, Opcode
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.errors import InputError
from cgra.flow.formats.mapper_schema import StoredMapping
from cgra.flow.formats.serial import from_plain
from cgra.flow.formats.versions import FileFormat, JsonObject
from cgra.mapper.mapping import Mapping
from cgra.models.fabric import Fabric, Signal, Unit
from cgra.wording import suggestion

PROBLEM = FileFormat("a mapper's problem")
ANSWERS = FileFormat("a file of mappings")


def answers_in(path: Path) -> Callable[[Dfg, Fabric], Mapping | None]:
    """A mapper that looks its answers up in the file, by the loop's name."""
    document = ANSWERS.read(path)
    written = document.get("mappings")
    if not isinstance(written, dict):
        raise InputError(f"{path}: 'mappings' must give a mapping, or null, for each loop's name")
    mappings = from_plain(dict[str, StoredMapping | None], written, f"{path}: mappings")

    def look_up(graph: Dfg, fabric: Fabric) -> Mapping | None:
        if graph.name not in mappings:
            raise LookupError(
                f"no '{graph.name}' in 'mappings'; {suggestion(graph.name, mappings)}"
            )
        stored = mappings[graph.name]
        if stored and document.get("search") and stored.placements.keys() != graph.by_name.keys():
            raise InputError(
                f"{path}: a search chose the graphs of this mapping, and `mapper.use` gets "
                f"'{graph.name}' as it is written",
                "run the file with `cgra sim`, or make it with `cgra map -O1`",
            )
        return stored.load() if stored else None

    look_up.__name__ = str(path)
    return look_up


def problem_json(graphs: Sequence[Dfg], fabric: Fabric) -> str:
    problem = {
        "format": PROBLEM.version,
        "fabric": _fabric(fabric),
        "graphs": [_graph(graph) for graph in graphs],
    }
    return json.dumps(problem) + "\n"


def _fabric(fabric: Fabric) -> JsonObject:
    return {
        "name": fabric.name,
        "rows": fabric.rows,
        "cols": fabric.cols,
        "width": fabric.width,
        "contexts": fabric.contexts,
        "units": [_unit(unit) for unit in fabric.units],
        "signals": [_signal(signal) for signal in fabric.signals],
        "memory": {
            "ports": fabric.memory.ports,
            "size": fabric.memory.size,
            "banks": fabric.memory.banks,
            "bank_bytes": fabric.memory.bank_bytes,
        },
        "costs": {
            "launch": fabric.costs.launch,
            "configure_per_context": fabric.costs.configure_per_context,
            "dma_setup": fabric.costs.dma_setup,
            "dma_bytes_per_cycle": fabric.costs.dma_bytes_per_cycle,
        },
        "max_hops": fabric.max_hops,
        "immediates": fabric.immediates,
        "immediate_bits": fabric.immediate_bits,
        "initial_values": fabric.initial_values,
        "loop_counter": fabric.loop_counter,
        "stream_depth": fabric.stream_depth,
        "conditionals": fabric.conditionals,
        "carried_dependences": fabric.carried_dependences,
        "compounds": dict(fabric.compounds),
        "operands": fabric.operands,
        "exclusions": fabric.exclusions,
    }


def _unit(unit: Unit) -> JsonObject:
    return {
        "name": unit.name,
        "pe": unit.pe,
        "ops": {
            op: {"latency": timing.latency, "pipelined": timing.pipelined}
            for op, timing in unit.ops.items()
        },
        "inputs": unit.inputs,
        "result": unit.result,
        "output": unit.output,
        "moves": unit.moves,
        "ports": unit.ports,
    }


def _signal(signal: Signal) -> JsonObject:
    return {
        "name": signal.name,
        "role": signal.role,
        "pe": signal.pe,
        "inputs": signal.inputs,
        "holds": signal.holds,
        "rotates_from": signal.rotates_from,
        "file": signal.file,
        "to": signal.to,
        "claims": [
            {"exclusion": claim.exclusion, "offset": claim.offset, "values": claim.values}
            for claim in signal.claims
        ],
    }


def _graph(graph: Dfg) -> JsonObject:
    return {
        "name": graph.name,
        "nodes": [_node(node) for node in graph.nodes],
        "orders": [
            {"before": order.before, "after": order.after, "distance": order.distance}
            for order in graph.orders
        ],
        "counts": [_scalar(count) for count in graph.counts],
        "exit": graph.exit,
        "live_ins": [_scalar(live_in) for live_in in graph.live_ins],
        "live_outs": [
            {"name": out.name, "type": out.type, "value": _operand(out.value), "signed": out.signed}
            for out in graph.live_outs
        ],
        "arrays": [
            {
                "name": array.name,
                "pointer": _scalar(array.pointer),
                "group": array.group,
                "held": array.held,
            }
            for array in graph.arrays
        ],
        "assumptions": [
            {"holds": _scalar(assumption.holds), "text": assumption.text}
            for assumption in graph.assumptions
        ],
        "source_trips": _scalar(graph.source_trips) if graph.source_trips else None,
        "host_addresses": graph.host_addresses,
        "structural": graph.structural,
        "hopeful": graph.speculative,
        "edges": [
            {"source": source, "target": target, "input": input, "distance": distance}
            for source, target, input, distance in graph.edges()
        ],
    }


def _node(node: Node) -> JsonObject:
    return {
        "name": node.name,
        "opcode": _opcode(node.opcode),
        "operands": [_operand(operand) for operand in node.operands],
        "predicate": _operand(node.predicate) if node.predicate else None,
        "arrays": node.arrays,
        "flags": node.flags,
        "place": node.place,
    }


def _operand(operand: Operand) -> JsonObject:
    return {
        "source": _source(operand.source),
        "distance": operand.distance,
        "initial": [_scalar(value) for value in operand.initial],
    }


def _source(source: str | Scalar | Counter) -> str | JsonObject:
    if isinstance(source, str):
        return source
    if isinstance(source, Counter):
        steps = [_scalar(step) for step in source.steps]
        return {"type": source.type, "start": _scalar(source.start), "steps": steps}
    return _scalar(source)


def _scalar(scalar: Scalar) -> JsonObject:
    if isinstance(scalar, Const):
        return {"type": scalar.type, "bits": scalar.bits}
    if isinstance(scalar, LiveIn):
        return {"name": scalar.name, "type": scalar.type}
    operands = [_scalar(operand) for operand in scalar.operands]
    return {"opcode": _opcode(scalar.opcode), "operands": operands, "flags": scalar.flags}


def _opcode(opcode: Opcode) -> JsonObject:
    return {
        "name": opcode.name,
        "type": opcode.type,
        "on": opcode.on,
        "condition": opcode.condition,
        "body": _body(opcode.body) if opcode.body else None,
    }


def _body(body: Body) -> JsonObject:
    steps = []
    for step in body.steps:
        operands = [each if isinstance(each, int) else _scalar(each) for each in step.operands]
        steps.append({"opcode": _opcode(step.opcode), "operands": operands})
    return {"parameters": body.parameters, "steps": steps}
