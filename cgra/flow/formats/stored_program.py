"""A sequenced array's program as saved mappings and logs hold it."""

from dataclasses import dataclass

from cgra.dfg.formats.text import from_text, to_text
from cgra.dfg.graph import Dfg, LiveOut, Operand
from cgra.dfg.scalars import Scalar
from cgra.flow.loop_result import LoopResult
from cgra.models.sequenced.program import LaunchWord, SequencedProgram


@dataclass(frozen=True)
class StoredProgram:
    """The keys of a program. Each of `words` is an instruction, in hexadecimal.

    `parameters` are the lines of a graph with no ops, which has them as its live-outs.
    """

    words: tuple[str, ...]
    parts: tuple[str, ...]
    iterations: tuple[int, ...]
    parameters: tuple[str, ...]
    inputs: tuple[LaunchWord, ...]
    live_outs: tuple[LaunchWord, ...]
    read_pointers: tuple[LaunchWord | None, ...]
    write_pointers: tuple[LaunchWord | None, ...]

    def load(self, place: str) -> SequencedProgram:
        graph = from_text("\n".join(self.parameters), place)
        sources = [out.value.source for out in graph.live_outs]
        return SequencedProgram(
            words=tuple(tuple(int(word, 16) for word in row.split()) for row in self.words),
            parameters=tuple(source for source in sources if isinstance(source, Scalar)),
            inputs=self.inputs,
            live_outs=self.live_outs,
            read_pointers=self.read_pointers,
            write_pointers=self.write_pointers,
            iterations=self.iterations,
            parts=self.parts,
        )


def stored_program(loop: LoopResult) -> StoredProgram | None:
    program = loop.program
    if program is None or loop.graph is None:
        return None
    parameters = tuple(
        LiveOut(f"parameter{number}", scalar.type, Operand(scalar))
        for number, scalar in enumerate(program.parameters)
    )
    graph = Dfg("parameters", (), live_ins=loop.graph.live_ins, live_outs=parameters)
    return StoredProgram(
        words=tuple(" ".join(f"{word:08x}" for word in row) for row in program.words),
        parts=program.parts,
        iterations=program.iterations,
        parameters=tuple(to_text(graph).split("\n")),
        inputs=program.inputs,
        live_outs=program.live_outs,
        read_pointers=program.read_pointers,
        write_pointers=program.write_pointers,
    )
