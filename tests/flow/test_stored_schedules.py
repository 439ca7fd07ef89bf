"""Mappings and a log with a search's schedule, regions and pieces, or an irregular nest.

The first commit that could write them did. None may be made again.
"""

from pathlib import Path

import pytest

import cgra

SAMPLES = Path(__file__).parent.parent / "samples" / "schedules-and-regions"
SCHEDULE = "unroll-and-jam(factor=8,level=2,at=2)"


@pytest.mark.parametrize(
    ("name", "schedule", "iterations"),
    [("searched", SCHEDULE, 256), ("pieces", "", 256), ("irregular", "", 16)],
)
def test_a_mapping_runs_as_it_was_stored(name, schedule, iterations):
    result = cgra.simulate(SAMPLES / f"{name}.json")
    assert (result.status, result.schedule) == ("match", schedule)
    assert sum(loop.iterations for loop in result.mapped_loops) == iterations


def test_a_log_gives_the_round_that_was_chosen(cli):
    result = cli("replay", SAMPLES / "searched.log", "--json").json
    assert (result["schedule"], result["loops"][0]["ii"]) == (SCHEDULE, 3)
