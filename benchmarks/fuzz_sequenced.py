"""Random loops on a sequenced array, for longer than the tests run them.

python -m benchmarks.fuzz_sequenced graphs 0 500
python -m benchmarks.fuzz_sequenced c 0 50
"""

import argparse
import re
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.models.expand import expand
from cgra.models.load import load_model
from tests.support.random_sequenced import check_random_graph, random_program


def graph_outcomes(seed, model):
    found = check_random_graph(seed, expand(load_model(model)))
    return [found if isinstance(found, str) else "equal"]


def c_outcomes(seed, model):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "random.c")
        source.write_text(random_program(seed))
        config = {"kernel": str(source), "function": "kernel", "entry": "main", "model": model}
        result = run_job(load_job(config | {"optimise": 2}))
    assert result.status != "mismatch", f"{result.reason}; {result.fault}"
    return [
        loop.reason or f"equal at depth {loop.depth}" + ", with copies" * (loop.unroll > 1)
        for loop in result.loops
    ]


def campaign(outcomes_of, seeds, model):
    tally = Counter()
    for seed in seeds:
        try:
            reasons = (each.split("\n")[0].split(": ", 1)[-1] for each in outcomes_of(seed, model))
            tally.update(re.sub(r"\d+ ops", "N ops", reason) for reason in reasons)
        except Exception as error:
            tally["FAILED"] += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}:{frame.lineno}"
            print(f"seed {seed}: {place}: {error!r:.300}", flush=True)
    for outcome, count in tally.most_common():
        print(f"{count:5} {outcome}")
    return 1 if tally["FAILED"] else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=("graphs", "c"))
    parser.add_argument("seeds", type=int, nargs=2)
    parser.add_argument("--model", default="openedge-chip")
    given = parser.parse_args()
    outcomes_of = graph_outcomes if given.kind == "graphs" else c_outcomes
    raise SystemExit(campaign(outcomes_of, range(*given.seeds), given.model))
