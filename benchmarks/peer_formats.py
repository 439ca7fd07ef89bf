"""Reads other tools' files: every graph, GenMap's on mesh4x4, and CGRAOmp's machines as models.

    python benchmarks/peer_formats.py PEERS

PEERS holds folders of DOT graphs, `genmap/` among them, and machine descriptions in `cgraomp/`.
"""

import argparse
from pathlib import Path

from cgra.dfg.formats.dot import from_dot, read_dot, to_dot
from cgra.flow.config.job import load_job
from cgra.flow.map_only import map_job
from cgra.flow.running import run_job

CONFIGS = sorted((Path(__file__).parent.parent / "configs").glob("*.yaml"))


def graphs_load(peers: Path) -> bool:
    graphs = [read_dot(path) for path in sorted(peers.glob("*/*.dot"))]
    same = sum(from_dot(to_dot(graph)) == graph for graph in graphs)
    print(f"{len(graphs)} graphs load, and {same} read back the same from our DOT")
    return 0 < same == len(graphs)


def graph_maps(path: Path) -> bool:
    (loop,) = map_job(load_job(path)).loops
    bound = loop.answer.bounds.lower if loop.answer else None
    print(f"{path.name} on mesh4x4: {loop.ops} ops, II {loop.ii}, bound {bound} {loop.reason}")
    return loop.ii is not None


def machine_works(path: Path) -> bool:
    as_written = {"model": str(path.absolute()), "optimise": 1}
    results = {c.stem: run_job(load_job(c, as_written)) for c in CONFIGS}
    statuses = [result.status for result in results.values()]
    print(f"{path.name}: {statuses.count('match')} of {len(CONFIGS)} configs match")
    for name, result in results.items():
        reasons = [loop.reason.splitlines()[0] for loop in result.loops if loop.reason]
        print(f"  {name:12} {result.status:9} {'; '.join(reasons)}", flush=True)
    return "match" in statuses and "mismatch" not in statuses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path)
    peers = parser.parse_args().peers
    passed = [
        graphs_load(peers),
        *map(graph_maps, sorted(peers.glob("genmap/*.dot"))),
        *map(machine_works, sorted(peers.glob("cgraomp/*.json"))),
    ]
    raise SystemExit(not all(passed))


if __name__ == "__main__":
    main()
