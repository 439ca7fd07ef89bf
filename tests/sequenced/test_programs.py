"""Kernels in C, compiled to whole programs and run as instruction words."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import cgra
from cgra.errors import CheckError, InputError
from cgra.flow.config.job import load_job
from cgra.flow.formats.saved_mapping import load_mapping, mapping_text
from cgra.flow.map_only import map_job
from cgra.flow.running import run_job, simulate
from cgra.models.sequenced.instructions import Mnemonic, PeInstruction, decode, encode
from cgra.models.sequenced.legality import check_program
from cgra.report.page import run_report

KERNELS = Path(__file__).with_name("kernels.c")
SMALL = {"range": [-999, 999]}
DOT = {"x": {"size": 40, **SMALL}, "y": {"size": 40, **SMALL}, "n": 40}


def job(function, args, **changes):
    config = {"kernel": str(KERNELS), "function": function, "args": args}
    return load_job(config | {"model": "openedge-chip", "optimise": 2}, changes)


def matching(function, args, **changes):
    result = run_job(job(function, args, **changes))
    assert result.status == "match", result.reason
    return result


@pytest.fixture(scope="module")
def dot():
    return matching("dot", DOT)


def test_a_dot_product_hides_its_multiplication_behind_its_loads(dot):
    (loop,) = dot.loops
    kernel = loop.program.instructions[loop.program.parts.index("kernel")]
    assert [each.op for each in kernel].count(Mnemonic.LWD) == 2
    assert (loop.ii, loop.iterations, loop.events["stores"]) == (1, 40, 1)
    assert 3 * 40 < loop.cycles <= 3 * 40 + 14


def test_the_whole_cost_has_the_launch_the_load_and_the_writing(dot):
    (loop,) = dot.loops
    split = loop.cycle_split
    assert (split["launch"], split["configure"]) == (13, 4 + (4 + 16 * 3) * loop.length)
    assert dot.total_cycles == loop.cycles + 13 + split["configure"] + dot.host_cycles
    assert loop.energy_split["memory"] > 0


def test_the_host_works_while_it_writes_a_program(dot):
    (loop,) = dot.loops
    writing = 16 * 3 * loop.length
    energy = dot.cost.energy_pj
    assert energy["host_working"] == 15 * (dot.host_cycles + writing)
    assert energy["host_waiting"] == 1.5 * (dot.cost.array_cycles - writing)


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_a_saved_program_runs_every_trip_count(dot, tmp_path, n):
    path = tmp_path / "dot.json"
    path.write_text(mapping_text(dot, path))
    assert load_mapping(path).loops[0].program == dot.loops[0].program
    result = cgra.simulate(path, args={"n": n})
    assert (result.status, result.loops[0].iterations) == ("match", n)


def test_a_saved_program_cannot_be_edited(dot, tmp_path):
    path = tmp_path / "dot.json"
    document = json.loads(mapping_text(dot, path))
    document["loops"][0]["program"]["words"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        load_mapping(path)


def with_instructions(program, change):
    words = tuple(tuple(encode(change(decode(word))) for word in row) for row in program.words)
    return replace(program, words=words)


@pytest.mark.parametrize(
    ("op", "fields", "message"),
    [
        (Mnemonic.SMUL, {"op": Mnemonic.SADD}, "does not give its graph's results"),
        (Mnemonic.LWD, {"immediate": 2}, "no aligned word of an array"),
    ],
)
def test_a_wrong_word_is_a_mismatch(dot, op, fields, message):
    (loop,) = dot.loops
    program = with_instructions(loop.program, lambda i: replace(i, **fields) if i.op is op else i)
    result = simulate(replace(dot, loops=(replace(loop, program=program),)))
    assert result.status == "mismatch"
    assert message in f"{result.reason} {result.fault['message']}"


@pytest.mark.parametrize(
    ("op", "instead", "message"),
    [
        (Mnemonic.EXIT, PeInstruction(), "has no exit"),
        (Mnemonic.NOP, PeInstruction(Mnemonic.BEQ), "several branches"),
        (Mnemonic.BNE, PeInstruction(Mnemonic.BNE, immediate=31), "outside the program"),
        (Mnemonic.NOP, PeInstruction(Mnemonic.SWD), "no launch sets"),
    ],
)
def test_the_check_refuses_what_the_array_cannot_run(dot, op, instead, message):
    program = with_instructions(dot.loops[0].program, lambda i: instead if i.op is op else i)
    with pytest.raises(CheckError, match=message):
        check_program(program, dot.fabric, "dot")


def test_the_report_and_the_json_list_the_program(dot):
    assert "SMUL" in run_report(dot)
    listing = dot.to_json()["loops"][0]["program"]
    assert len(listing) == dot.loops[0].length
    assert "EXIT" in listing[-1]


def test_the_same_seed_gives_the_same_program(dot):
    assert map_job(job("dot", DOT)).loops[0].program == dot.loops[0].program


def test_a_product_of_matrices_is_one_launch_that_shares_its_loads():
    (loop,) = matching("product", {key: {"size": 64, **SMALL} for key in "abc"}).loops
    assert (loop.depth, loop.launches, loop.iterations) == (3, 1, 512)
    assert loop.events["loads"] <= 512 + 64 + 8
    assert loop.cycles < 2 * 512


@pytest.mark.parametrize(
    ("function", "arrays"), [("rows_in_order", ["a", "w"]), ("running_rows", ["a", "w", "out"])]
)
def test_rows_that_depend_on_each_other_are_not_jammed(function, arrays):
    (loop,) = matching(function, {key: {"size": 225} for key in arrays}).loops
    assert (loop.depth, loop.launches) == (2, 1)
    assert not any("jammed" in decision for decision in loop.decisions)


def test_narrow_data_and_a_conditional_store_leave_other_bytes_alone():
    matching("keep_large", {"x": {"size": 7}, "y": {"size": 7}, "limit": -5, "n": 7}, trials=4)


@pytest.mark.parametrize("last", [0, 1, 4])
def test_a_loop_that_ends_on_data_reads_nothing_past_its_end(last):
    args = {"x": [0] * last + [1], "table": [5, 9], "wanted": 9}
    result = run_job(job("find", args))
    assert result.shown_trial.verdict == "match"
    assert result.shown_trial.returned == last


def test_programs_that_fit_together_are_written_once():
    loops = matching("in_turns", {"x": {"size": 3}, "y": {"size": 3}, "n": 3}, optimise=1).loops
    written = 1 if sum(loop.length for loop in loops) <= 32 else 3
    for loop in loops:
        assert (
            loop.cycle_split["configure"] == 3 * (4 + 4 * loop.length) + written * 48 * loop.length
        )


@pytest.mark.parametrize(
    ("function", "args", "reason"),
    [
        ("packed_sum", {"entries": {"size": 4}, "n": 4}, "may not be aligned"),
        (
            "long_chain",
            {"x": {"size": 4}, "n": 4},
            "cannot fit, with its set-up and exit, in the 32",
        ),
    ],
)
def test_a_loop_that_cannot_run_stays_on_the_host_with_the_reason(function, args, reason):
    result = run_job(job(function, args))
    assert result.status == "unmapped"
    assert reason in result.loops[0].reason


def test_the_keys_of_the_model_change_the_program(dot):
    assert matching("dot", DOT, **{"model.contexts": 6}).loops[0].length <= 6
    apart = matching(
        "dot", DOT, **{"model.sequencer.bus": "per-col", "model.sequencer.stalls.mul": 1}
    )
    assert apart.loops[0].cycles <= 2 * 40 + 14


def test_the_keys_of_the_mapper_are_refused():
    with pytest.raises(InputError, match=r"mapper\.ii: model 'openedge-chip' runs whole programs"):
        map_job(job("dot", DOT, **{"mapper.ii": 2}))
