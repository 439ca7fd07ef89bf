"""The distance between two pointers needs the host's addresses only across objects."""

import pytest

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job

ARGS = {"a": {"size": 24}, "b": {"size": 24}, "y": {"size": 24}, "n": 24}


@pytest.mark.parametrize(
    ("body", "is_local"),
    [
        ("y[i] = a + (a[i] & 15) - last; last = a + (b[i] & 7);", True),
        ("if (a[i] > *last) last = a + i; y[i] = last - a;", True),
        ("y[i] = (long)(a[i] & 1 ? a + i : b + i) - (long)a;", False),
        ("last = a + (a[i] & 15); y[i] = last - a + ((long)last >> 8);", False),
    ],
)
def test_a_narrow_model_subtracts_the_pointers_of_one_object(write, body, is_local):
    source = f"""void f(int *a, int *b, long *y, int n) {{
      int *last = a;
      for (int i = 0; i < n; i++) {{ {body} }}
    }}"""
    config = {"kernel": str(write("f.c", source)), "args": ARGS}
    wide, narrow = (run_job(load_job(config, {"model.width": width})) for width in (64, 32))
    assert (wide.status, narrow.status) == ("match", "match")
    assert narrow.loops[0].manifest.host_addresses is not is_local
