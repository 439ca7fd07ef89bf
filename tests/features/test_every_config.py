"""Configs match on the bundled models, no worse than recorded, or are refused as stated."""

import re
import zlib

import pytest

from tests.support import baseline
from tests.support.baseline import Case, Figures

RECORDED = baseline.recorded()

# These models are 32 bits wide. Each pattern is a reason, and the comment says why it is true.
TOO_WIDE = {
    "jacobi2d": "on 64-bit floats, and model '.*' is 32 bits wide",  # its arrays are double
}
NO_FLOATS = dict.fromkeys(
    ("fft_stage", "iir", "softmax", "spmv"),  # they compute with float
    "needs '(fmul|fsub|fdiv|maxnum)', and no PE of model '.*' has it",
)
NO_FLOATS["halves"] = "needs 'fpext', and no PE of model '.*' has it"  # it widens to float first
RECURRENCE = r"proved impossible: the loop needs II \d+ or more, .* 1 context .* The recurrence"
NOT_AFFINE = "has a (load|store) in .* whose index is not affine"
NOT_STREAMED = {
    "crc32": RECURRENCE,  # a shift and an xor lead from one crc to the next
    "iir": RECURRENCE,  # a product and a difference lead from one output to the next
    "opcodes": RECURRENCE,  # an add and a choice lead from one value to the next
    "saturate": RECURRENCE,  # a rotation and an xor lead from one checksum to the next
    "clip": NOT_AFFINE,  # kept[count++], under a condition
    "histogram": NOT_AFFINE,  # the bin depends on the data
    "pointer_chase": NOT_AFFINE,  # each address is loaded
    "sbox": NOT_AFFINE,  # key[i % 4], and a table look-up
    "spmv": NOT_AFFINE,  # the column is loaded
    "squash": NOT_AFFINE,  # a table look-up, which only its own model has as an op
    "search": "has no trip count",  # the text ends the loop
}
STORED_POINTERS = {"pointer_chase": "keeps 64-bit pointers in memory"}  # a node points to the next
TOO_LONG = {
    "clip": "holds 32 instructions",  # it divides by a variable
    "gain_q31": "not found to fit.* 32 instructions",  # a 64-bit product from 32-bit ones
}
REFUSED = {
    "adres4x4": TOO_WIDE | NO_FLOATS,
    "hycube4x4": TOO_WIDE | NO_FLOATS,
    "morpher4x4": TOO_WIDE | NO_FLOATS,
    "hetero4x4": TOO_WIDE,
    "tinyml4x4": TOO_WIDE,
    "openedge-chip": TOO_WIDE | NO_FLOATS | TOO_LONG | STORED_POINTERS,
    "stream8x8": NOT_STREAMED,
}


def is_tested(case):
    """Two models run every config, and the others about half. Recording runs them all."""
    is_even = zlib.crc32(str(case).encode()) % 2 == 0
    return is_even or case.model in ("mesh4x4", "tinyml4x4")


@pytest.mark.parametrize("case", list(filter(is_tested, baseline.CASES)), ids=str)
def test_config_on_model(case):
    result = baseline.run(case)
    reasons = [loop.reason for loop in result.loops]
    if (reason := REFUSED.get(case.model, {}).get(case.config)) is None:
        assert (result.status, set(reasons)) == ("match", {""})
    else:
        assert result.status == "unmapped"
        assert reasons
        assert all(re.search(reason, each) for each in reasons), reasons
    figures = baseline.figures_of(result)
    assert not figures.is_worse_than(RECORDED[case], case), (figures, RECORDED[case])


@pytest.mark.parametrize(
    ("figures", "is_worse"),
    [
        (Figures((2, 3), 100, 150), False),
        (Figures((1, 3), 90, 150), False),
        (Figures((2, 3), 101, 150), True),
        (Figures((1, 4), 90, 150), True),
        (Figures((2, 0), 40, 150), True),
        (Figures((2, 3), 90, 151), True),
        (Figures((2, 3), 100, 0), True),
    ],
)
def test_what_counts_as_worse(figures, is_worse):
    assert figures.is_worse_than(Figures((2, 3), 100, 150), Case("fir", "mesh4x4")) == is_worse
