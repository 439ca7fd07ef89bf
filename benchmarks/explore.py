"""Measures `cgra explore` against a grid of uniform arrays, random search, Yosys and Icarus.

    python benchmarks/explore.py FILE... --out DIR [--parts search grid random hardware]

FILE must limit `area_gates`. Points are saved in DIR, so parts can run one at a time. The time of
the search means something only in a fresh DIR, on an idle machine.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil
from yosys import yosys_gates

import cgra
from cgra.backends.verilog.array import TOP, array_files
from cgra.cost.area import estimate_area
from cgra.explore.changes import outline
from cgra.explore.design import DesignProposal, front_of
from cgra.explore.editing import class_of, edited
from cgra.explore.evaluating import DesignEvaluator
from cgra.explore.figures import AREA, CYCLES
from cgra.explore.running import space_of
from cgra.explore.search import DesignSearch
from cgra.models.schema import CLASSES, PACKED_CLASSES
from cgra.sweep.store import Store

PARTS = ("search", "grid", "random", "hardware")
SIDES = (1, 2, 3, 4, 6, 8)
WIDTHS = (16, 32, 64)
MEMORY_SIZES = (2048, 8192, 32768)
# Random search gives up on a space in which so few designs fit the limit.
MOST_DRAWS = 100_000


@contextmanager
def peak_memory():
    """Of this process and all that it starts, with shared pages counted once."""
    peak = [0]
    done = threading.Event()

    def watch():
        me = psutil.Process()
        while not done.wait(1):
            with suppress(psutil.Error):
                family = [me, *me.children(recursive=True)]
                peak[0] = max(peak[0], sum(each.memory_full_info().pss for each in family))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


@contextmanager
def searching(plan, out):
    """A search and its space, on the store of the exploration."""
    space = space_of(plan)
    workers = len(os.sched_getaffinity(0))
    with DesignEvaluator(plan, Store.create(out / "points"), None, workers, True) as evaluator:
        yield DesignSearch(plan, space, evaluator, lambda _: None), space


def described(design):
    figures = design.figures
    return f"{figures[CYCLES]:,.0f} cycles, {figures[AREA]:,.0f} gates ({outline(design.model)})"


def fits(proposal, result):
    return sum(proposal.area(result.start.needed_bytes).values()) <= result.plan.aims.limits[AREA]


def uniform_arrays(result):
    """Every PE has the same whole classes, and memory is on the left.

    A class that the start's graphs do not use is dropped. Wide products and lanes are optional.
    """
    start = result.start.model
    used = {class_of(op) for demand in result.start.demands.values() for op in demand.ops}
    optional = [{"wide_mul"}, set(PACKED_CLASSES)]
    drops = itertools.product(*([set(), each] for each in optional if each & used))
    shapes = [(rows, cols) for rows in SIDES for cols in SIDES if cols <= rows <= 2 * cols]
    for dropped, (rows, cols), width, size in itertools.product(
        drops, shapes, WIDTHS, MEMORY_SIZES
    ):
        classes = (used | {"int", "memory"}).difference(*dropped)
        lanes = start.lanes if classes & set(PACKED_CLASSES) else []
        ops = {}
        for name in (*CLASSES, *(PACKED_CLASSES if lanes else ())):
            entry = start.ops.get(name)
            place = "none" if name not in classes else "left" if name == "memory" else "all"
            ops[name] = (entry.model_dump(exclude_none=True) if entry else {}) | {"at": place}
        memory = start.memory.model_dump() | {"size": size}
        keys = {"rows": rows, "cols": cols, "width": width, "lanes": lanes, "memory": memory}
        if model := edited(start, keys | {"ops": ops, "kinds": {}}):
            yield DesignProposal(model, "the grid")


def against_grid(result, out):
    arrays = [each for each in uniform_arrays(result) if fits(each, result)]
    with searching(result.plan, out) as (search, _):
        search.measure(arrays)
    front = front_of(search.designs, result.plan.aims)
    print(f"grid: {len(arrays)} uniform arrays fit the limit")
    if not front:
        print("grid: none of them runs every kernel")
        return
    uniform = min(front, key=lambda design: design.figures[CYCLES])
    print(f"grid: the best has {described(uniform)}")
    print(
        f"grid: cycles {result.best.figures[CYCLES] / uniform.figures[CYCLES]:.3f}x its (aim 0.8)"
    )
    as_fast = [d for d in result.front if d.figures[CYCLES] <= uniform.figures[CYCLES]]
    if smallest := min(as_fast, key=lambda design: design.figures[AREA], default=None):
        share = smallest.figures[AREA] / uniform.figures[AREA]
        print(f"grid: as fast in {share:.3f}x its area (aim 0.7): {described(smallest)}")
    else:
        print("grid: no design of the front is as fast")


def random_search(result, out, seed):
    """It gets the same first round and the same space, and draws only designs that fit."""
    plan = result.plan
    draw = random.Random(seed)
    with searching(plan, out) as (search, space):
        search.begin()
        space.learn(search.designs)
        drawn = {}
        for _ in range(MOST_DRAWS):
            if len(search.designs) + len(drawn) == plan.designs:
                break
            design = space.design({k: draw.choice(values) for k, values in space.values.items()})
            if design and fits(design, result):
                drawn[design.key] = design
        search.measure(list(drawn.values()))
    return search.designs


def against_random(result, out, seeds):
    def best(designs):
        front = front_of(designs, result.plan.aims)
        return min((design.figures[CYCLES] for design in front), default=float("inf"))

    wins = 0
    for seed in range(seeds):
        with searching(replace(result.plan, seed=seed), out) as (search, _):
            search.run()
        ours = best(search.designs)
        theirs = best(random_search(result, out, seed))
        wins += ours < theirs
        print(f"random: seed {seed}: {ours:,.0f} cycles against {theirs:,.0f}", flush=True)
    print(f"random: beaten on {wins} seeds of {seeds}")


def against_hardware(result, out):
    """Yosys sees neither the memories nor floating-point units."""
    best = result.best
    fabric = best.proposal.fabric
    parts = estimate_area(fabric, best.model.area.model_copy(update={"float": 0}))
    logic = parts["units"] + parts["registers"] + parts["multiplexers"]
    gates = yosys_gates(array_files(fabric, {}), TOP)
    print(f"Yosys: {gates:,.0f} gates, estimated {logic:,.0f}: {logic / gates - 1:+.1%} (aim 15%)")
    print(f"Yosys: it did not see {1 - logic / best.figures[AREA]:.0%} of the estimated area")
    settings = [f"--set={k}={v}" for k, v in result.plan.fixed.items() if not k.startswith("model")]
    for run in result.plan.runs:
        folder = out / "rtl" / Path(run).stem
        config = result.plan.path.parent / run
        rtl = [sys.executable, "-m", "cgra", "rtl", config, "--model", out / "best.yaml", *settings]
        for command in ([*rtl, "--out", folder], ["make", "-s", "-C", folder]):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                break
        said = (done.stdout + done.stderr).strip().splitlines()[-1]
        print(f"Verilog: {run}: {'FAILED: ' if done.returncode else ''}{said}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for file in arguments.files:
        out = arguments.out / file.stem
        start = time.monotonic()
        with peak_memory() as peak:
            result = cgra.run_explore(file, out)
        took = f"{time.monotonic() - start:.0f} s and {peak[0] / 2**30:.2f} GiB"
        print(f"{file}: {len(result.designs)} designs in {took}; {result.reused} points reused")
        if result.exit_code:
            sys.exit("; ".join(result.mismatches) or result.shortfall)
        print(f"search: the best has {described(result.best)}", flush=True)
        if "grid" in arguments.parts:
            against_grid(result, out)
        if "random" in arguments.parts:
            against_random(result, out, arguments.seeds)
        if "hardware" in arguments.parts:
            against_hardware(result, out)


if __name__ == "__main__":
    main()
