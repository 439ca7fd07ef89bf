"""Ten times the branches or inlined calls take at most twelve times the work."""

import cProfile
import pstats
import sys

import pytest

from cgra.frontend.extract.loops import find_loops
from cgra.lower.lowering import lower
from cgra.models.expand import expand
from cgra.models.load import load_model
from tests.support.c_kernels import assert_exact, compiled
from tests.support.large_loops import SHAPES


def forget_results():
    """A loop that was seen before would take fewer calls."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("cgra.llvmir", "cgra.dfg")):
            for each in vars(module).values():
                if hasattr(each, "cache_clear"):
                    each.cache_clear()


@pytest.mark.parametrize("shape", SHAPES)
def test_python_calls_grow_in_step_with_the_loop(shape, tmp_path):
    def calls(count):
        fabric = expand(load_model("mesh4x4"))
        kernel = compiled(tmp_path, shape(count), function="k")
        forget_results()
        with cProfile.Profile() as profile:
            (loop,) = find_loops(kernel)
            lower(loop.graph(), fabric)
        return pstats.Stats(profile).total_calls

    calls(10)  # Imports and compiles patterns.
    assert calls(100) <= 12 * calls(10)


@pytest.mark.parametrize("shape", SHAPES)
def test_those_loops_keep_their_meaning(shape, tmp_path):
    arguments = {"a": {"size": 12 * 64}, "b": {"size": 64, "range": [-110, 210]}, "n": 64}
    assert_exact(compiled(tmp_path, shape(12), function="k"), arguments)
