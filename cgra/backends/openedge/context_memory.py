"""The context memory's words and the descriptors, as a C header.

Each row of PEs has a bank. In it, a program of n instructions has column c's instruction t at word
start + c × n + t. A descriptor has, from its top, a bit for each column, the start, and n - 1.
"""

import textwrap
from collections.abc import Iterator, Sequence

from cgra.models.fabric import Fabric
from cgra.models.sequenced.program import SequencedProgram

HEADER = "cgra_bitstream.h"
_WORDS_PER_LINE = 8


def header_text(programs: Sequence[SequencedProgram], fabric: Fabric) -> str:
    """Programs that fit together follow one another. Otherwise each takes the memory's start."""
    depth_bits = (fabric.cols * fabric.contexts - 1).bit_length()
    length_bits = (fabric.contexts - 1).bit_length()
    together = sum(program.length for program in programs) <= fabric.contexts
    lines = [
        "/* Written by cgra build: each loop's instruction words by bank, and its descriptor. */",
        "#include <stdint.h>",
        "",
        f"#define CGRA_BANKS {fabric.rows}",
        f"#define CGRA_BANK_WORDS {1 << depth_bits}",
        f"#define CGRA_PROGRAMS {len(programs)}",
        f"#define CGRA_PROGRAMS_FIT_TOGETHER {int(together)}",
        "",
        "/* It has `length` words in each bank, from word `start` on. */",
        "struct cgra_program { const uint32_t *words; uint32_t start, length, descriptor; };",
        "",
    ]
    entries = []
    start = 0
    for number, program in enumerate(programs):
        lines += [
            f"static const uint32_t cgra_words_{number}[] = {{",
            *_banks(program, fabric),
            "};",
        ]
        columns = (1 << fabric.cols) - 1
        descriptor = (columns << depth_bits | start) << length_bits | program.length - 1
        length = program.length * fabric.cols
        entries.append(f"  {{cgra_words_{number}, {start}, {length}, {descriptor:#x}}},")
        start += length * together
    table = "static const struct cgra_program cgra_programs[CGRA_PROGRAMS] = {"
    return "\n".join([*lines, "", table, *entries, "};", ""])


def _banks(program: SequencedProgram, fabric: Fabric) -> Iterator[str]:
    for row in range(fabric.rows):
        pes = range(row * fabric.cols, (row + 1) * fabric.cols)
        listed = " ".join(f"{line[pe]:#010x}," for pe in pes for line in program.words)
        yield f"  /* row {row} */"
        yield from (
            f"  {line}" for line in textwrap.wrap(listed, _WORDS_PER_LINE * len("0x00000000, "))
        )
