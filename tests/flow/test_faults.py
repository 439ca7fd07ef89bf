"""The comparison can fail, and then names the stage at fault."""

from dataclasses import replace
from pathlib import Path

import pytest

import cgra
from cgra.dfg.graph import Operand
from cgra.dfg.ops.opcode import Const
from cgra.flow import loop_result
from cgra.flow.running import simulate
from cgra.frontend.extract.loops import SourceLoop
from cgra.models.configuration import Immediate, Input, Read
from tests.support.kernels import SCALE

pytestmark = pytest.mark.usefixtures("project")


def with_instructions(configuration, change):
    contexts = [
        replace(context, instructions=tuple(map(change, context.instructions)))
        for context in configuration.contexts
    ]
    return replace(configuration, contexts=tuple(contexts))


def run_with(mapped, configuration):
    return simulate(replace(mapped, loops=(replace(mapped.loops[0], configuration=configuration),)))


def other_opcode(each):
    return (
        replace(each, opcode=replace(each.opcode, name="add"))
        if each.opcode.name == "mul"
        else each
    )


def other_immediate(each):
    swap = {Input(Immediate(77)): Input(Immediate(78))}
    return replace(each, operands=tuple(swap.get(operand, operand) for operand in each.operands))


@pytest.mark.parametrize("change", [other_opcode, other_immediate])
def test_a_changed_instruction_is_the_first_op_that_differs(change):
    mapped = cgra.map("scale.yaml", settings={"args.x": list(range(2, 18))})
    loop = mapped.loops[0]
    result = run_with(mapped, with_instructions(loop.configuration, change))
    assert (result.status, result.exit_code) == ("mismatch", 1)
    assert result.to_json()["difference"]["element"] == "y[0]"
    name, at = next(p for p in loop.placement.items() if p[1]["op"] == "mul")
    assert result.fault | {"message": ""} == {
        "stage": "mapping",
        "loop": "scale.c:3",
        "launch": 0,
        "op": name,
        "place": "scale.c:4",
        "iteration": 0,
        "pe": at["pe"],
        "cycle": at["time"],
        "graph": "154",
        "array": "79" if change is other_opcode else "156",
        "message": "",
    }


def test_a_fault_in_a_later_piece_is_found_there(write):
    """The sum that the host hands to that piece is no fault."""
    write("scale.c", SCALE.replace("sum += x[i]", "sum += x[i] ^ i"))
    settings = {"args.x": [0] * 199 + [2], "args.y": {"size": 200}, "args.n": 200}
    mapped = cgra.map("scale.yaml", settings=settings | {"model.memory.size": 256})
    loop = mapped.loops[0]
    result = run_with(mapped, with_instructions(loop.configuration, other_immediate))
    assert result.fault["launch"] == result.loops[0].launches - 1 > 2
    assert (result.fault["graph"], result.fault["array"]) == ("154", "156")


def test_every_changed_multiplexer_choice_is_a_mismatch():
    mapped = cgra.map("scale.yaml")
    configuration, signals = mapped.loops[0].configuration, mapped.fabric.signals
    (context,) = configuration.contexts
    busy = {*context.choices, *(mapped.fabric.units[i.unit].output for i in context.instructions)}
    statuses = []
    for signal in context.choices:
        # An input that nothing drives, since two may well carry the same value.
        idle = [
            s for s in signals[signal].inputs if s not in busy and signals[s].role == "register"
        ]
        if idle:
            changed = replace(context, choices={**context.choices, signal: idle[0]})
            statuses.append(run_with(mapped, replace(configuration, contexts=(changed,))).status)
    assert len(statuses) > 3
    assert set(statuses) == {"mismatch"}


def test_a_changed_register_number_is_a_mismatch():
    mapped = cgra.map(
        "scale.yaml", settings={"model.rows": 1, "model.cols": 1, "model.registers": 8}
    )
    configuration, signals = mapped.loops[0].configuration, mapped.fabric.signals
    written = {signal for context in configuration.contexts for signal in context.choices}
    registers = {at for at, signal in enumerate(signals) if signal.role == "register"}
    used, unused = Read(min(registers & written)), Read(min(registers - written))

    def renumbered(each):
        operands = [replace(o, source=unused) if o.source == used else o for o in each.operands]
        return replace(each, operands=tuple(operands))

    result = run_with(mapped, with_instructions(configuration, renumbered))
    assert (result.status, result.fault["stage"], "op" in result.fault) == (
        "mismatch",
        "mapping",
        True,
    )


def test_a_wrong_graph_blames_the_front_end(monkeypatch):
    real = SourceLoop.graph

    def wrong(*arguments):
        graph, swap = real(*arguments), {Operand(Const("i32", 77)): Operand(Const("i32", 78))}
        nodes = [
            replace(n, operands=tuple(swap.get(o, o) for o in n.operands)) for n in graph.nodes
        ]
        return replace(graph, nodes=tuple(nodes))

    monkeypatch.setattr(SourceLoop, "graph", wrong)
    assert cgra.run("scale.yaml").fault["stage"] == "front end"


PASSES = """
from dataclasses import dataclass, replace
from cgra.dfg.graph import Operand
from cgra.dfg.ops.opcode import Const

@dataclass(frozen=True)
class Swap:
    old: int
    new: int

    def run(self, dfg, context):
        swap = {Operand(Const("i32", self.old)): Operand(Const("i32", self.new))}
        nodes = [replace(n, operands=tuple(swap.get(o, o) for o in n.operands)) for n in dfg.nodes]
        return replace(dfg, nodes=tuple(nodes))
"""


def test_a_wrong_pass_is_named(cli, write):
    write("mine.py", PASSES)
    done = cli("run", "scale.yaml", "--passes", "cse,mine.py:Swap(old=77,new=78),unroll(factor=2)")
    assert done.code == 1
    assert "pass 'mine.py:Swap(old=77,new=78)' is at fault" in done.out


def test_check_passes_finds_a_fault_that_a_later_pass_hides(cli, write):
    write("mine.py", PASSES)
    run = (
        "run",
        "scale.yaml",
        "--json",
        "--passes",
        "mine.py:Swap(old=77,new=78),mine.py:Swap(old=78,new=77)",
    )
    assert cli(*run).code == 0
    done = cli(*run, "--check-passes")
    assert (done.code, done.json["fault"]["pass"]) == (1, "mine.py:Swap(old=77,new=78)")


def test_the_failing_trial_is_saved_and_fails_again(cli, write, monkeypatch):
    write("k.c", "void k(int x[64], int y[64]) { for (int i = 0; i < 64; i++) y[i] = x[i] == 77; }")
    write("k.yaml", "kernel: k.c\nargs: {x: {range: [78, 1000000]}, y: {fill: zeros}}")
    real = loop_result.configure
    monkeypatch.setattr(
        loop_result, "configure", lambda *given: with_instructions(real(*given), other_immediate)
    )
    assert cli("run", "k.yaml").code == 0
    done = cli("run", "k.yaml", "--trials", 8, "--json")
    assert (done.code, done.json["trial"] > 0) == (1, True)
    saved = Path("out/k/failing/config.yaml")
    assert str(saved) in done.err
    assert cli("run", saved, "--json").json["difference"] == done.json["difference"]
