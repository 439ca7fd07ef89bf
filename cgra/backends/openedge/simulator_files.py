"""Programs and launches as the chip's own simulator reads them."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from cgra.errors import UnsupportedError
from cgra.models.sequenced.instructions import (
    BRANCHES,
    SELECTS,
    STREAMED,
    WORD_BYTES,
    Mnemonic,
    OperandSource,
    PeInstruction,
)
from cgra.models.sequenced.program import SequencedProgram
from cgra.sim.launch import Launch, Segment
from cgra.sim.sequenced.engine import lay_out

LAUNCH_FORMAT = 1
_NEIGHBOURS = {
    OperandSource.LEFT: "RCL",
    OperandSource.RIGHT: "RCR",
    OperandSource.TOP: "RCT",
    OperandSource.BOTTOM: "RCB",
}


def program_csv(program: SequencedProgram) -> str:
    """For each instruction a row with its number, and then a row for each row of PEs."""
    cols = len(program.read_pointers)
    rows: list[Sequence[object]] = []
    for number, instructions in enumerate(program.instructions):
        texts = [_text(each) for each in instructions]
        rows.append([number, *[""] * (cols - 1)])
        rows += (texts[start : start + cols] for start in range(0, len(texts), cols))
    return _csv(rows)


def launch_files(
    program: SequencedProgram, path: str, launch: Launch, arrays: Mapping[str, int], cycles: int
) -> dict[str, str]:
    """`path` is the program's, and `arrays` has each array's address."""
    laid_out = lay_out(program, launch)

    def pointers(used: Sequence[object], values: Sequence[int]) -> list[int]:
        return [value if word else 0 for word, value in zip(used, values, strict=True)]

    description = {
        "format": LAUNCH_FORMAT,
        "program": path,
        "load": pointers(program.read_pointers, laid_out.read_pointers),
        "store": pointers(program.write_pointers, laid_out.write_pointers),
        "arrays": dict(arrays),
        "results": [
            each.value(launch.parameters, laid_out.block.base) for each in program.live_outs
        ],
        "cycles": cycles,
    }
    words = (word for each in (*launch.segments, laid_out.block) for word in _words(each))
    return {
        "memory.csv": _csv([("Address", "Data"), *words]),
        "launch.json": json.dumps(description, indent=1) + "\n",
    }


def _words(segment: Segment) -> Iterator[tuple[int, int]]:
    """As signed numbers. Zeros fill a word that the segment only starts."""
    padded = np.pad(segment.data, (0, -segment.data.size % WORD_BYTES))
    for position, word in enumerate(padded.view(np.int32).tolist()):
        yield segment.base + position * WORD_BYTES, word


def _text(instruction: PeInstruction) -> str:
    op = instruction.op
    if op in STREAMED and instruction.immediate != WORD_BYTES:
        raise UnsupportedError(
            f"the chip's simulator cannot step a stream by {instruction.immediate} bytes",
            "set the model's `sequencer.stream_steps` to word",
        )
    a, b, flags = (
        str(instruction.immediate)
        if source is OperandSource.IMMEDIATE
        else _NEIGHBOURS.get(source, source.name)
        for source in (instruction.a, instruction.b, instruction.flags)
    )
    destination = "ROUT" if instruction.register is None else f"R{instruction.register}"
    forms = {
        Mnemonic.NOP: [],
        Mnemonic.EXIT: [],
        Mnemonic.LWD: [destination],
        Mnemonic.SWD: [a],
        Mnemonic.LWI: [destination, b],
        Mnemonic.SWI: [a, b],
        **{branch: [a, b, str(instruction.immediate)] for branch in BRANCHES},
        **{select: [destination, a, b, flags] for select in SELECTS},
    }
    return f"{op.name} {', '.join(forms.get(op, [destination, a, b]))}".strip()


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
