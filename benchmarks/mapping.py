"""Mapping quality and speed, beside another checkout of this project and beside other mappers.

    python benchmarks/mapping.py PEERS [--only WORK...] [--graphs NAME...] [--rows]
        [--against CHECKOUT | FILE] [--save FILE] [--peer-times FOLDER]

PEERS holds `cgra-mapper/`, `sat-mapit/`, `morpher/`, `panorama/` and `large/`. Every graph has its
names and order shuffled, no mapping is cached, and every mapping is checked. Each work runs in a
process of its own, with the default options. The figures are these:

- `map s` is `map_seconds`: the search alone, on the clock;
- `to final II` is the CPU time, on all cores, until the II of the answer was first found;
- `MII` is the larger of ResMII and RecMII, and `bound` is the highest that the mapper proved;
- `MB` is the peak memory of the work's process so far;
- `process` is the CPU time of a whole `cgra map`, or of a peer's whole program.
"""

import argparse
import csv
import json
import math
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import median

from mapping_cases import HARD, WORKS, Case, smallest

from cgra.mapper.answer import MapOptions

HERE = Path(__file__).resolve().parent
START_UP = "start-up"
START_UP_RUNS = 5

# The figures of each graph of one work, by its name, and those of each work.
Rows = dict[str, dict]
Figures = dict[str, Rows]


class Checkout:
    """A copy of this project that is measured through its own interpreter."""

    def __init__(self, python: Path, arguments: argparse.Namespace, scratch: Path) -> None:
        self.python = str(python.absolute())
        self.arguments = arguments
        self.scratch = scratch

    def measure(self, work: str) -> Iterator[tuple[str, dict]]:
        if work == START_UP:
            yield from self._start_up()
            return
        arguments = self.arguments
        cases = WORKS[work](arguments.peers.resolve(), self.scratch)
        cases = [case for case in cases if not arguments.graphs or case.name in arguments.graphs]
        if not cases:
            return
        request = {
            "cases": [asdict(case) for case in cases],
            "warm_up": asdict(smallest(self.scratch)),
            "shuffle": arguments.shuffle,
            "stop_clock": arguments.stop_clock,
        }
        command = [self.python, HERE / "mapping_worker.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.scratch, **pipes) as worker:
            json.dump(request, worker.stdin)
            worker.stdin.close()
            # The worker's lines run out early only if it failed, and then it has said why.
            for case, line in zip(cases, worker.stdout, strict=True):
                yield case.name, json.loads(line)

    def whole_map(self, case: Case) -> float:
        changes = [f"--set=model.{key}={value}" for key, value in case.changes.items()]
        return self._process("map", case.path, "--model", case.model, "--no-cache", *changes)

    def _start_up(self) -> Iterator[tuple[str, dict]]:
        small = smallest(self.scratch)
        config = str(HERE.parent / "configs" / "dot.yaml")
        runs = {
            "cgra map": lambda: self.whole_map(small),
            "cached cgra run": lambda: self._process("run", config, "--passes", "default"),
        }
        for name, run in runs.items():
            # The first run fills the caches.
            run()
            yield name, {"process": median(run() for _ in range(START_UP_RUNS))}

    def _process(self, *words: str) -> float:
        """The CPU seconds of one command, with all its threads and children."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [self.python, "-m", "cgra", *words]
        subprocess.run(command, cwd=self.scratch, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ii_of(row: dict) -> float:
    return float(row["ii"] or math.inf)


def mapped_rows(rows: Rows) -> Rows:
    return {name: row for name, row in rows.items() if "ii" in row}


def graph_line(work: str, name: str, row: dict, other: dict | None) -> str:
    text = f"  {work:15} {name:17}"
    if "ii" not in row:
        return f"{text} {row.get('refused') or format(row['process'], '.3f')}"
    text += (
        f" {row['ops']:4} ops  II {ii_of(row):3g}  MII {row['mii']:3}  bound {row['bound']:3}"
        f"  map s {row['seconds']:6.3f}  CPU {row['cpu']:6.3f}  first {row['first_cpu']:6.3f}"
        f"  to final II {row['final_cpu']:6.3f}  {row['megabytes']:4.0f} MB"
    )
    if row["cut_short"]:
        text += "  ended by the clock"
    if other and "ii" in other:
        text += f"  | II {ii_of(other):3g} in {other['seconds']:6.2f}, {other['final_cpu']:6.2f}"
        if ii_of(row) > ii_of(other):
            text += "  HIGHER"
    return text


def own_summary(rows: Rows) -> str:
    all_rows = list(rows.values())
    seconds = [row["seconds"] for row in all_rows]
    return (
        f"{sum(bool(row['ii']) for row in all_rows)} of {len(rows)} mapped, "
        f"{sum(row['ii'] == row['mii'] for row in all_rows)} at MII, "
        f"{sum(row['ii'] == row['bound'] for row in all_rows)} proved optimal, "
        f"{sum(row['cut_short'] for row in all_rows)} ended by the clock; "
        f"sum of II {sum(map(ii_of, all_rows)):g} (MII {sum(row['mii'] for row in all_rows)}, "
        f"bound {sum(row['bound'] for row in all_rows)}), "
        f"at worst {max(ii_of(row) / row['bound'] for row in all_rows):.2f}x the bound; "
        f"map s {sum(seconds):.2f} in all, median {median(seconds):.4f}, most {max(seconds):.2f}; "
        f"CPU s {sum(row['cpu'] for row in all_rows):.2f}, "
        f"to final II {sum(row['final_cpu'] for row in all_rows):.2f}, "
        f"to a first mapping at most {max(row['first_cpu'] for row in all_rows):.2f}; "
        f"{max(row['megabytes'] for row in all_rows):.0f} MB"
    )


def comparison(rows: Rows, others: Rows) -> str:
    """Only the graphs that both have count. No time counts for more than the time limit."""
    names = [name for name in rows if name in others]
    if not names:
        return "no figures"
    limit = MapOptions().time_limit

    def ratio(key: str, combine) -> str:
        ours = combine([rows[name][key] for name in names])
        theirs = combine([min(others[name][key], limit) for name in names])
        return f"{ours:.3f} / {theirs:.3f} ({theirs / ours:.1f}x)"

    higher = [name for name in names if ii_of(rows[name]) > ii_of(others[name])]
    lower = sum(ii_of(rows[name]) < ii_of(others[name]) for name in names)
    return (
        f"of {len(names)}, II lower on {lower} and higher on {', '.join(higher) or 'none'}; "
        f"map s {ratio('seconds', sum)}, median {ratio('seconds', median)}; "
        f"CPU s {ratio('cpu', sum)}; to final II {ratio('final_cpu', sum)}"
    )


def peer_comparison(rows: Rows, peer: Rows) -> str:
    """Times are medians over the graphs that both mapped."""
    names = [name for name in rows if name in peer]
    both = [name for name in names if rows[name]["ii"] and peer[name]["ii"]]
    text = (
        f"of {len(names)}, mapped {sum(bool(rows[name]['ii']) for name in names)} / "
        f"{sum(bool(peer[name]['ii']) for name in names)}; at MII "
        f"{sum(ii_of(rows[name]) == rows[name]['mii'] for name in names)} / "
        f"{sum(ii_of(peer[name]) == rows[name]['mii'] for name in names)}; lower than the other "
        f"{sum(ii_of(rows[name]) < ii_of(peer[name]) for name in names)} / "
        f"{sum(ii_of(rows[name]) > ii_of(peer[name]) for name in names)}; "
        f"on the {len(both)} that both map, sum of II "
        f"{sum(ii_of(rows[name]) for name in both):g} / {sum(ii_of(peer[name]) for name in both):g}"
    )
    for label, ours, theirs in (("search", "seconds", "search_s"), ("process", "process", "cpu_s")):
        if both:
            timed = [float(peer[name][theirs]) for name in both if peer[name][theirs]]
            text += f"; {label} s {median(rows[name][ours] for name in both):.4f} / "
            text += f"{median(timed):.4f}" if timed else "not reported"
    return text


def start_up_lines(rows: Rows, others: Rows) -> Iterator[tuple[str, str]]:
    for name, row in rows.items():
        text = f"{row['process']:.3f} CPU s"
        if name in others:
            theirs = others[name]["process"]
            text += f", the other {theirs:.3f}: {row['process'] / theirs:.2f}x"
        yield name, text


def table(ours: Figures, theirs: Figures, peers: Figures) -> Iterator[tuple[str, str]]:
    for work, measured in ours.items():
        if work == START_UP:
            yield from start_up_lines(measured, theirs.get(work, {}))
            continue
        if refused := [name for name, row in measured.items() if "refused" in row]:
            yield work, f"{len(refused)} refused: {measured[refused[0]]['refused']}"
        if rows := mapped_rows(measured):
            yield work, own_summary(rows)
            if work in theirs:
                yield "… ours / the other", comparison(rows, mapped_rows(theirs[work]))
            if work in peers:
                yield "… ours / the peer", peer_comparison(rows, peers[work])
    if theirs and hard_rows(ours):
        yield "hard works, ours / the other", comparison(hard_rows(ours), hard_rows(theirs))


def hard_rows(figures: Figures) -> Rows:
    return {
        f"{work} {name}": row
        for work in HARD
        for name, row in mapped_rows(figures.get(work, {})).items()
    }


def peer_times(folder: Path | None) -> Figures:
    found = {}
    for work in WORKS:
        if folder and (folder / f"{work}.csv").exists():
            with (folder / f"{work}.csv").open(newline="") as file:
                found[work] = {row["dfg"]: row for row in csv.DictReader(file)}
    return found


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("peers", type=Path)
    add(
        "--only",
        nargs="+",
        metavar="WORK",
        help=f"'hard', or starts of {', '.join(WORKS)}, start-up",
    )
    add("--graphs", nargs="+", metavar="NAME", help="only the graphs with these names")
    add("--rows", action="store_true", help="also print each graph")
    add("--shuffle", type=int, default=0, help="seed of the names and order")
    add("--checkout", type=Path, help="measure this folder, with its .venv, and not ours")
    add("--against", type=Path, help="a checkout to measure too, or a file from --save")
    add("--save", type=Path, help="add the figures to this JSON file")
    add("--peer-times", type=Path, help="a folder of WORK.csv, with dfg, ii, cpu_s and search_s")
    add("--stop-clock", action="store_true", help="no time limit, and CPU time as `map s`")
    arguments = parser.parse_args()
    known = [*WORKS, START_UP]
    arguments.works = []
    for word in arguments.only or known:
        named = [work for work in known if work == word or work.startswith(f"{word}-")]
        if word == "hard":
            named = list(HARD)
        if not named:
            parser.error(f"no work is called '{word}'")
        arguments.works += named
    return arguments


def python_of(checkout: Path | None) -> Path:
    return checkout / ".venv" / "bin" / "python" if checkout else Path(sys.executable)


def save(path: Path, work: str, rows: Rows) -> None:
    figures = json.loads(path.read_text()) if path.exists() else {}
    figures.setdefault(work, {}).update(rows)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(figures, indent=1))
    draft.replace(path)


def run(arguments: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, str]]:
    checkout = Checkout(python_of(arguments.checkout), arguments, scratch)
    against = arguments.against
    ours: Figures = {}
    theirs: Figures = json.loads(against.read_text()) if against and against.is_file() else {}
    peers = peer_times(arguments.peer_times)
    for work in arguments.works:
        if against and not against.is_file():
            theirs[work] = dict(Checkout(python_of(against), arguments, scratch).measure(work))
        rows = ours[work] = {}
        for name, row in checkout.measure(work):
            rows[name] = row
            if arguments.rows:
                print(graph_line(work, name, row, theirs.get(work, {}).get(name)), flush=True)
        if work in peers:
            for case in WORKS[work](arguments.peers.resolve(), scratch):
                if rows.get(case.name, {}).get("ii"):
                    rows[case.name]["process"] = checkout.whole_map(case)
        if arguments.save:
            save(arguments.save, work, rows)
    return table(ours, theirs, peers)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lines = run(parse_arguments(), Path(scratch))
    print("| work | result |\n|---|---|")
    for work, result in lines:
        print(f"| {work} | {result} |")


if __name__ == "__main__":
    main()
