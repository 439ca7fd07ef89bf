"""Every compare at the values where a difference overflows, whatever is known of the signs."""

from itertools import product

import numpy as np
import pytest

from cgra.codegen.search import GraphOffer, generate
from cgra.dfg.formats.text import from_text
from cgra.dfg.interpret import interpret
from cgra.dfg.ops.table import OPS
from cgra.dfg.scalars import scalar_value
from cgra.models.expand import expand
from cgra.models.load import load_model
from cgra.sim.launch import Launch, Segment
from cgra.sim.sequenced.engine import SequencedEngine

FABRIC = expand(load_model("openedge-chip"))
EDGES = [0, 1, 2, 2**31 - 2, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 2, 2**32 - 1]
PAIRS = np.array(list(product(EDGES, EDGES)), np.uint32)
# Any word; one that is not negative; one that is; an invariant; and constants.
OPERANDS = [
    ("%x", "%y"),
    ("%x", "%natural"),
    ("%natural", "%x"),
    ("%natural", "$s"),
    ("$s", "%natural"),
    ("%x", "-1"),
    ("%x", "-7"),
    ("2147483647", "%x"),
]


def graph(condition, a, b):
    return from_text(f"""graph compare format 1
        live-in $p:ptr, $s:i32
        array p = $p
        counts {len(PAIRS)}
        %x = load.i32 counter.ptr($p, 8) in p
        %y = load.i32 counter.ptr((add.ptr $p, 4), 8) in p
        %natural = and.i32 %y, 2147483647
        %holds = icmp.{condition}.i32 {a}, {b}
        %chosen = select.i32 %holds, 5, 9
        %t = store.i32 counter.ptr($p, 8), %chosen in p
    """)


@pytest.mark.parametrize("condition", OPS["icmp"].conditions)
def test_a_compare_is_exact(condition):
    for a, b in OPERANDS:
        dfg = graph(condition, a, b)
        program = generate([GraphOffer(dfg)], FABRIC, work=1).program
        engine = SequencedEngine(FABRIC, program)
        for s in EDGES if "$s" in (a, b) else [0]:
            live_ins = {"p": 64, "s": s}
            expected, found = (Segment("p", 64, PAIRS.copy().ravel().view(np.uint8)) for _ in "ab")
            interpret(dfg, live_ins, [expected])
            parameters = tuple(scalar_value(each, live_ins) for each in program.parameters)
            (outcome,) = engine.run([Launch((), parameters, (found,), (), 10_000)])
            assert (outcome.fault, found.data.tolist()) == (None, expected.data.tolist()), (a, b, s)
