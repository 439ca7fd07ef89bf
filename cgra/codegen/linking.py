"""From placed lines to a program: branch targets, the launch block, and the instruction words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cgra.codegen.place.code import CodeLine
from cgra.codegen.scheduling import DISPATCH_LINES, PlacedNest
from cgra.codegen.words.word import Origin, ProgramWord
from cgra.dfg.formulas import choose, compare
from cgra.dfg.scalars import Scalar, const
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import (
    BRANCHES,
    WORD_BYTES,
    Mnemonic,
    OperandSource,
    PeInstruction,
    encode,
)
from cgra.models.sequenced.program import LaunchWord, SequencedProgram

# A scalar, and whether the launch block's address is added to it.
_Address = tuple[Scalar, bool]
_Pointers = dict[tuple[Mnemonic, int], _Address]


def link(placed: PlacedNest, fabric: Fabric) -> SequencedProgram:
    return _Linker(placed, fabric).program()


class _Linker:
    """With two versions, the host points the streams at the words of the one that is to run.

    The first word of the first column then tells the array which that is.
    """

    def __init__(self, placed: PlacedNest, fabric: Fabric) -> None:
        self._placed = placed
        self._fabric = fabric
        self._versions = [placed, placed.short] if placed.short else [placed]
        self._given = [self._by_column(each, at) for at, each in enumerate(self._versions)]
        self._inputs = [word for given in self._given for words in given.values() for word in words]
        self._parameters: list[Scalar] = []

    def program(self) -> SequencedProgram:
        fabric = self._fabric
        assert fabric.sequencer is not None
        lines = self._dispatch() + [line for each in self._versions for line in each.lines]
        lines += [CodeLine({}, 0, "padding")] * (fabric.sequencer.least_instructions - len(lines))
        inputs = tuple(self._launch_word(self._address(word)) for word in self._inputs)
        results = range(len(self._placed.nest.live_outs))
        live_outs = tuple(self._launch_word(self._live_out(result)) for result in results)
        pointers = {key: self._launch_word(each) for key, each in self._pointers().items()}
        return SequencedProgram(
            words=tuple(self._words(line, number) for number, line in enumerate(lines)),
            parameters=tuple(self._parameters),
            inputs=inputs,
            live_outs=live_outs,
            read_pointers=tuple(pointers.get((Mnemonic.LWD, col)) for col in range(fabric.cols)),
            write_pointers=tuple(pointers.get((Mnemonic.SWD, col)) for col in range(fabric.cols)),
            iterations=tuple(line.iterations for line in lines),
            parts=tuple(self._part(line, number) for number, line in enumerate(lines)),
        )

    def _part(self, line: CodeLine, number: int) -> str:
        is_short = self._placed.short and number >= DISPATCH_LINES + len(self._placed.lines)
        return "short rows" if is_short else line.part

    def _by_column(self, version: PlacedNest, number: int) -> dict[int, list[ProgramWord]]:
        """In the order of their loads: a column is served from the top down."""
        words = defaultdict(list)
        if self._placed.short:
            words[0].append(version.nest.builder.constant(number))
        for line in version.lines:
            for pe, word in sorted(line.given.items()):
                words[pe % self._fabric.cols].append(word)
        return words

    def _results(self, version: PlacedNest) -> list[tuple[int, int]]:
        """Each live-out with its column, as they lie in the block: in the order of their stores."""
        stores = (each for line in version.lines for each in sorted(line.results.items()))
        by_column = [(result, pe % self._fabric.cols) for pe, result in stores]
        return sorted(by_column, key=lambda each: each[1])

    def _live_out(self, result: int) -> _Address:
        orders = ([each for each, _ in self._results(version)] for version in self._versions)
        return self._chosen([_in_block(len(self._inputs) + each.index(result)) for each in orders])

    def _chosen(self, addresses: Sequence[_Address]) -> _Address:
        """That of the version which is to run."""
        (main, in_block), (short, _) = addresses[0], addresses[-1]
        if main == short:
            return main, in_block
        is_short = compare("ule", self._placed.nest.counts[-1], self._placed.peeled)
        return choose(is_short, short, main), in_block

    def _dispatch(self) -> list[CodeLine]:
        if self._placed.short is None:
            return []
        load = PeInstruction(Mnemonic.LWD, immediate=WORD_BYTES)
        offset = len(self._placed.lines) + 1
        branch = PeInstruction(Mnemonic.BNE, OperandSource.SELF, immediate=offset)
        return [CodeLine({0: each}, 0, "set-up") for each in (load, branch)]

    def _pointers(self) -> _Pointers:
        versions = []
        position = 0
        for version, given in zip(self._versions, self._given, strict=True):
            pointers = {(s.op, col): (s.start, False) for s, col in version.columns.items()}
            for col, words in given.items():
                pointers[Mnemonic.LWD, col] = _in_block(position)
                position += len(words)
            for at, (_, col) in enumerate(self._results(version), len(self._inputs)):
                pointers.setdefault((Mnemonic.SWD, col), _in_block(at))
            versions.append(pointers)
        used = dict.fromkeys(key for pointers in versions for key in pointers)
        return {key: self._chosen([each[key] for each in versions if key in each]) for key in used}

    def _address(self, word: ProgramWord) -> _Address:
        if word.op is Origin.SPARE:
            return _in_block(len(self._inputs) + len(self._placed.nest.live_outs))
        return word.scalar or const("i32", word.number), False

    def _launch_word(self, address: _Address) -> LaunchWord:
        """Each has a parameter of its own, since the host has to store each."""
        scalar, in_block = address
        self._parameters.append(scalar)
        return LaunchWord(len(self._parameters) - 1, in_block)

    def _words(self, line: CodeLine, number: int) -> tuple[int, ...]:
        words = [0] * (self._fabric.rows * self._fabric.cols)
        for pe, instruction in line.instructions.items():
            if instruction.op in BRANCHES:
                instruction = replace(instruction, immediate=number + instruction.immediate)
            words[pe] = encode(instruction)
        return tuple(words)


def _in_block(position: int) -> _Address:
    return const("i32", position * WORD_BYTES), True
