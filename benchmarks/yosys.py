"""Counts the gates of Verilog with Yosys.

It maps to NAND, NOR, NOT and flip-flops, and four transistors count as a gate. Context memories
and floating-point units are black boxes. Custom ops are flattened, so that their constants fold.
"""

import re
import subprocess
import tempfile
from pathlib import Path

SCRIPT = """\
read_verilog -defer {files}
hierarchy -top {top} {parameters}
blackbox *cgra_ram*
proc
flatten *cgra_op*
synth -run coarse:fine -noshare
opt -fast
memory_map
techmap
opt -fast
dfflegalize -cell $_DFF_P_ x
abc -g cmos2 -script +strash;dc2;map,-a
opt_clean
hierarchy -top {top}
tee -o gates.txt stat -tech cmos
"""


def yosys_gates(files, top, **parameters):
    """`files` has the text of each file by its name, and `parameters` are those of `top`."""
    settings = " ".join(f"-chparam {name} {value}" for name, value in parameters.items())
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        script = SCRIPT.format(files=" ".join(files), top=top, parameters=settings)
        Path(folder, "run.ys").write_text(script)
        subprocess.run(["yosys", "-qq", "-s", "run.ys"], cwd=folder, check=True)
        report = Path(folder, "gates.txt").read_text()
    return int(re.findall(r"number of transistors:\s*(\d+)", report)[-1]) / 4
