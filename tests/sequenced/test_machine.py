"""The simulator of instruction words, on programs that are written out here."""

import numpy as np
import pytest

from cgra.errors import CheckError, InputError
from cgra.models.expand import expand
from cgra.models.load import load_model
from cgra.models.sequenced.instructions import Mnemonic as M
from cgra.models.sequenced.instructions import OperandSource as S
from cgra.models.sequenced.instructions import PeInstruction as I
from cgra.models.sequenced.instructions import decode, encode
from cgra.sim.launch import Segment
from cgra.sim.sequenced.machine import Machine

BASE = 256
EXIT = {15: I(M.EXIT)}


def run(program, memory=(), size=None, **changes):
    """Every column reads from the first word on, and writes from the eighth."""
    fabric = expand(load_model("openedge-chip", changes))
    words = [[encode(row.get(pe, I())) for pe in range(16)] for row in program]
    data = np.zeros(16, np.int32)
    data[: len(memory)] = memory
    segment = Segment("data", BASE, data.view(np.uint8)[:size])
    return Machine(fabric, words).run([segment], [BASE] * 4, [BASE + 32] * 4, 1000), data.tolist()


def constant(number):
    return I(M.SADD, S.IMMEDIATE, immediate=number)


def test_the_fields_stand_where_the_chip_has_them():
    instruction = I(M.BZFA, S.R1, S.IMMEDIATE, 2, S.TOP, -2)
    word = 0b0111_1010_01111_10_1_011_1111111111110
    assert (encode(instruction), decode(word)) == (word, instruction)
    assert encode(I()) == 0
    with pytest.raises(CheckError, match="13 bits"):
        encode(constant(4096))


@pytest.mark.parametrize(
    ("op", "a", "b", "result"),
    [
        (M.SSUB, -(2**31), 1, 2**31 - 1),
        (M.SMUL, 65537, 65537, 131073),
        (M.FXPMUL, -3, 1 << 14, -2),
        (M.SLT, 1, 33, 2),
        (M.SRT, -1, 28, 15),
        (M.SRA, -16, -30, -4),
        (M.LNAND, 6, 3, ~2),
        (M.LNOR, 6, 3, ~7),
        (M.LXNOR, 6, 3, ~5),
        (M.BSFA, -5, 7, -5),
        (M.BSFA, 5, 7, 7),
        (M.BZFA, 0, 7, 0),
        (M.BZFA, 5, 7, 7),
        (M.BLT, -1, 0, 1),
        (M.BGE, -1, 0, 0),
    ],
)
def test_an_op_on_two_words_of_a_stream(op, a, b, result):
    load = I(M.LWD, immediate=4)
    program = [
        {0: load, 4: load},
        {0: I(op, S.SELF, S.BOTTOM, immediate=2)},
        {3: I(M.SWD, S.RIGHT), **EXIT},
    ]
    assert run(program, [a, b])[1][8] == result


def test_an_instruction_takes_the_longest_of_its_stalls():
    load = I(M.LWD)
    multiply = I(M.SMUL)
    program = [{0: multiply, 1: load}, {0: multiply, 1: load, 2: load, 3: load, 5: load}, EXIT]
    assert run(program)[0].cycles == 1 + 3 + 5 + 1
    assert run(program, **{"sequencer.bus": "per-col"})[0].cycles == 1 + 3 + 3 + 1


def test_a_taken_branch_is_free_and_cancels_an_exit():
    program = [
        {0: constant(3)},
        {0: I(M.SADD, S.SELF, S.IMMEDIATE, immediate=-1)},
        {1: I(M.BNE, S.LEFT, immediate=1), **EXIT},
    ]
    ran, _ = run(program)
    assert (ran.executed, ran.cycles) == ((1, 3, 3), 8)


def test_of_two_taken_branches_neither_is():
    branch = I(M.BEQ, immediate=2)
    assert run([{0: branch, 1: branch}, {}, EXIT])[0].executed == (1, 1, 1)


def test_the_zero_flag_starts_clear():
    program = [{0: I(M.BZFA, S.ZERO, S.IMMEDIATE, immediate=9)}, {0: I(M.SWD, S.SELF)}, EXIT]
    assert run(program)[1][8] == 9


def test_a_store_leaves_garbage_in_the_output():
    store = {0: I(M.SWD, S.SELF, immediate=4)}
    _, memory = run([{0: constant(5)}, store, store | EXIT])
    assert memory[8] == 5
    assert memory[9] not in (0, 5)


def test_a_column_is_served_in_order_and_two_columns_race():
    program = [
        {0: constant(-1), 4: constant(BASE), 5: constant(BASE)},
        {0: I(M.SWI, S.SELF, S.BOTTOM), 4: I(M.LWI, b=S.SELF), 5: I(M.LWI, b=S.SELF)},
        {0: I(M.SWD, S.BOTTOM, immediate=4), 4: I(M.SWD, S.RIGHT), **EXIT},
    ]
    _, memory = run(program)
    assert memory[8] == -1
    assert memory[9] not in (0, -1)


@pytest.mark.parametrize("address", [BASE - 4, BASE + 2, BASE + 64])
def test_an_access_outside_or_across_words_is_a_fault(address):
    fault = run([{}, {6: I(M.LWI, b=S.IMMEDIATE, immediate=address)}, EXIT])[0].fault
    assert (fault.kind, fault.unit, fault.context, fault.address) == ("outside", 6, 1, address)


def test_a_store_must_keep_the_bytes_past_an_array():
    load = {0: I(M.LWD)}
    address = {"b": S.IMMEDIATE, "immediate": BASE}
    assert run([load, {0: I(M.SWI, S.SELF, **address)}, EXIT], size=1)[0].fault is None
    assert run([load, {0: I(M.SWI, S.ZERO, **address)}, EXIT], size=1)[0].fault.kind == "outside"


def test_a_program_that_does_not_exit_reaches_the_limit():
    assert run([{}, {}, {0: I(M.JUMP)}])[0].fault.kind == "cycle-limit"
    assert run([{}, {}, {}])[0].fault.kind == "cycle-limit"


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("contexts", 64, "no room for 64"),
        ("registers", 0, "cannot say 0"),
        ("width", 16, "cannot say 16"),
        ("ops.sdiv", "all", "no such op"),
        ("ops.mul.latency", 3, "one instruction"),
        ("ops.load", "left", "every PE"),
        ("memory.size", 1024, "has no other"),
    ],
)
def test_a_model_may_not_have_more_than_its_words_can_say(key, value, message):
    with pytest.raises(InputError, match=message):
        load_model("openedge-chip", {key: value})
