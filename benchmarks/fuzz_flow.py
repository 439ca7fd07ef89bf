"""Random graphs on random models through every stage, for longer than the tests do.

python -m benchmarks.fuzz_flow --seeds 0 500 [--verilog] [--pieces]
python -m benchmarks.fuzz_flow --show SEED
"""

import argparse
import random
import tempfile
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

import yaml

from cgra.dfg.formats.text import to_text
from tests.support.pieces import check_simulation_in_pieces, piece_count_of
from tests.support.random_flow import check_simulation, draw, place
from tests.support.verilog import check_every_cycle


def attempt(seed, verilog, size):
    if isinstance(placed := place(seed, size), str):
        return placed
    check_simulation(placed, seed)
    if size and piece_count_of(placed.lowered):
        lengths = iter(partial(random.Random(seed).randint, 1, 3), None)
        if check_simulation_in_pieces(placed, lengths) > 1:
            return "equal in pieces"
    if verilog:
        with tempfile.TemporaryDirectory() as folder:
            runs = [(placed.configuration, [placed.launch])]
            check_every_cycle(Path(folder), placed.fabric, runs)
    return "equal"


def show(seed, verilog, size):
    model, _, case, unroll = draw(seed, size)
    print(yaml.safe_dump(model, default_flow_style=None), to_text(case.dfg), sep="\n")
    print(f"live-ins {case.live_ins}, unroll {unroll}")
    print(attempt(seed, verilog, size))


def campaign(seeds, verilog, size):
    tally = Counter()
    for seed in seeds:
        try:
            tally[attempt(seed, verilog, size)] += 1
        except Exception as error:
            tally["FAILED"] += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}:{frame.lineno}"
            print(f"seed {seed}: {place}: {error!r:.300}", flush=True)
    print(dict(tally))
    return 1 if tally["FAILED"] else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 300), metavar=("FROM", "TO"))
    parser.add_argument("--show", type=int, metavar="SEED")
    parser.add_argument("--verilog", action="store_true", help="also run Icarus Verilog")
    parser.add_argument("--pieces", action="store_true", help="also cut each launch at random")
    given = parser.parse_args()
    # Any size will do, since the check chooses the pieces itself.
    size = 1 << 16 if given.pieces else None
    if given.show is None:
        raise SystemExit(campaign(range(*given.seeds), given.verilog, size))
    show(given.show, given.verilog, size)
