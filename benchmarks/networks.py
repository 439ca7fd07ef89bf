"""Writes three int8 networks of MLPerf Tiny's sizes, with run configs that `suites.py` takes.

python benchmarks/networks.py FOLDER
"""

import argparse
import sys
from pathlib import Path

from cgra.files import write_whole

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support import networks

BUILDERS = (networks.keyword_spotting, networks.image_classification, networks.anomaly_detection)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for build in BUILDERS:
        network = folder / f"{build.__name__}.onnx"
        write_whole(network.with_suffix(".yaml"), f"kernel: {network.name}\nmodel: tinyml4x4\n")
        networks.quantised(build().save(network))


if __name__ == "__main__":
    main()
