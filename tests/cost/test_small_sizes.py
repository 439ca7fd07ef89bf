"""The host's short way through a launch gives the values of the long one, and both are counted."""

import ctypes
import random
from dataclasses import replace

import pytest

from cgra.cost.host import estimate
from cgra.cost.host.small_sizes import SmallSizes
from cgra.dfg.formulas import TRUE, apply, choose, compare, product_fits, resize
from cgra.dfg.manifest import manifest_of
from cgra.dfg.scalars import LiveIn, const, scalar_value
from cgra.dfg.types import mask
from cgra.flow.config.job import load_job
from cgra.flow.hardware.launch_text import checks_ir
from cgra.flow.mapping import graphs_of
from cgra.flow.options import RunOptions
from cgra.flow.running import run_job
from cgra.lower.lowering import lower
from cgra.models.expand import expand
from cgra.runtime.build.jit import Library, machine_code

LIVE_INS = [LiveIn("a", "i32"), LiveIn("b", "i32"), LiveIn("c", "i64"), LiveIn("d", "i16")]
OPS = ["add", "sub", "mul", "smin", "smax", "sadd_sat", "sadd_sat", "and", "lshr", "udiv"]
CONDITIONS = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
EDGES = [0, 1, 2, 8, -1, 127, 4095, 4096, 2**24 - 1, 2**24, 2**31 - 1, -(2**31), 2**32, 2**62]


def random_scalars(rng):
    values = [resize(each, "i64", signed=rng.random() < 0.5) for each in LIVE_INS]
    values += [const("i64", rng.choice(EDGES)) for _ in range(3)]
    tests = []
    for _ in range(12):
        a, b = rng.choice(values), rng.choice(values)
        tests += [compare(rng.choice(CONDITIONS), a, b)]
        if rng.random() < 0.2:
            tests += [product_fits(a, b, signed=rng.random() < 0.5)]
        chosen = choose(rng.choice(tests), a, b)
        values += [chosen if rng.random() < 0.1 else apply(rng.choice(OPS), a, b)]
    return values + tests


@pytest.mark.parametrize("width", [32, 64])
def test_where_the_test_holds_every_scalar_keeps_its_value(width):
    rng = random.Random(width)
    compared = 0
    for _ in range(150):
        scalars = random_scalars(rng)
        small = SmallSizes(scalars, width)
        test = small.test
        changed = [(each, short) for each in scalars if (short := small.simplified(each)) != each]
        for _ in range(12):
            words = {
                each.name: rng.choice(EDGES[:7] + EDGES) & mask(each.type) for each in LIVE_INS
            }
            for full, short in changed if scalar_value(test, words) else ():
                assert scalar_value(short, words) == scalar_value(full, words)
                compared += 1
    assert compared > 1000


def test_an_index_of_small_sizes_needs_no_check():
    rows, step = (resize(each, "i64", signed=True) for each in LIVE_INS[:2])
    last = apply("sadd_sat", apply("smax", apply("mul", rows, step), 0), 7)
    checks = [product_fits(rows, step, signed=True), compare("sle", last, mask("i32"))]
    small = SmallSizes(checks, 32)
    assert [small.simplified(each) for each in checks] == [TRUE, TRUE]
    assert scalar_value(small.test, {"a": 100, "b": 4095})
    assert not scalar_value(small.test, {"a": 100, "b": 4096})
    assert not scalar_value(small.test, {"a": 100, "b": mask("i32")})


BUTTERFLIES = """
void butterflies(int *x, unsigned gap, unsigned step, unsigned n) {
  for (unsigned j = 0; j < 4; j++)
    for (unsigned i = j; i < n; i += step) {
      int a = x[i], b = x[i + gap], c = x[i + 2 * gap];
      x[i] = a + b, x[i + gap] = b - c, x[i + 2 * gap] = c ^ a;
    }
}
"""


def test_large_sizes_pay_for_the_checks_in_full(write, monkeypatch):
    def host_cycles(step):
        data = {"x": {"size": 3 * step}, "gap": 4, "step": step, "n": 2 * step}
        job = load_job(write("b.c", BUTTERFLIES), {"args": data, "model.host": "cv32e40p"})
        result = run_job(job)
        assert (result.status, result.loops[0].launches) == ("match", 4)
        return result.loops[0].cost.host_cycles

    small, large = host_cycles(16), host_cycles(5000)
    monkeypatch.setattr(estimate, "_WORTH_A_VERSION", 10**9)
    in_full = host_cycles(16)
    assert 2 * small < in_full < 1.1 * large


def test_firmware_has_the_short_way_too_and_gives_the_same_words(write):
    job = load_job(write("b.c", BUTTERFLIES), {"model": "tinyml4x4"})
    graph = graphs_of(job, RunOptions(), "source").loops[0].graph
    manifest = manifest_of(lower(replace(graph, speculative=True), expand(job.model)))
    # A chip works in the host's memory, so its parameters know of no scratchpad.
    manifest = replace(manifest, parameters=(*manifest.counts, *manifest.region_words))
    small = estimate.small_sizes(manifest, 32)
    ir = checks_ir("checks", manifest, ())
    assert "label %small" in ir
    library = Library([machine_code(ir)], {}, ["checks"])
    checks = ctypes.CFUNCTYPE(ctypes.c_uint8, ctypes.c_void_p, ctypes.c_void_p)(library["checks"])
    rng = random.Random(0)
    seen = set()
    for _ in range(200):
        ins = {each.name: rng.choice(EDGES[:7] + EDGES) % 2**32 for each in manifest.live_ins}
        words = (ctypes.c_uint32 * len(manifest.parameters))()
        holds = checks((ctypes.c_uint64 * len(ins))(*ins.values()), words) & 1
        assert holds == all(scalar_value(each.holds, ins) for each in manifest.assumptions)
        if holds:
            assert list(words) == [scalar_value(each, ins) % 2**32 for each in manifest.parameters]
            seen.add(scalar_value(small.test, ins))
    assert seen == {0, 1}
