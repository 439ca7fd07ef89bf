"""Defines `@cgra.loop.k`, which the host program calls in a loop's place, from the manifest."""

from collections.abc import Sequence

from cgra.dfg.graph import COPY_RAN, ITERATIONS_RAN
from cgra.dfg.manifest import Manifest, ManifestLiveOut
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.scalars import LiveIn, Scalar, emit_word
from cgra.dfg.types import PTR, bits, mask
from cgra.dfg.upper_words import emit_joined, words_of_result
from cgra.runtime.build.pieces import PIECE_DECLARATIONS, PieceLoop, can_be_cut, range_marks
from cgra.runtime.native.layout import LAYOUT_WORDS, REGION_WORDS, constant_pointer
from cgra.runtime.request import CpuLoop, Mapped

_DECLARATIONS = (
    "declare ptr @cgra_place(i64, ptr)",
    "declare i64 @cgra_assume(i64, i64)",
    "declare i64 @cgra_stage(i64)",
    "declare void @cgra_results_taken(i64)",
    "declare i64 @cgra_launch(i64)",
    "declare void @cgra_count(i64, i64)",
    "declare void @cgra_count_copies(i64, i64, i64, i64)",
    "declare i64 @cgra_host_address(i64)",
    "declare void @cgra_sample(i64, ptr)",
    *PIECE_DECLARATIONS,
)


def launch_modules(loops: Sequence[Mapped | CpuLoop], is_staged: bool = False) -> list[str]:
    """If the data `is_staged` in a scratchpad, each launch first states its regions."""
    out = Emitter()
    stand_ins = []
    for index, loop in enumerate(loops):
        if is_staged and loop.manifest and can_be_cut(loop.manifest):
            _Launcher(out, index, loop.manifest, is_staged).emit_describer()
        out.lines.append(f"define void @cgra.loop.{index}(ptr %ins, ptr %outs) {{")
        if isinstance(loop, Mapped):
            _Launcher(out, index, loop.manifest, is_staged).emit()
        else:
            symbol = f"cgra.stand_in.{index}"
            text = loop.ir.replace(f'@"cgra.loop.{index}"(', f"@cgra.loop.{index}(")
            stand_ins.append(text.replace(f"@cgra.loop.{index}(", f"@{symbol}("))
            out.declarations[symbol] = f"declare void @{symbol}(ptr, ptr)"
            out.do(f"call void @cgra_sample(i64 {index}, ptr %ins)")
            if is_staged and loop.manifest:
                _Launcher(out, index, loop.manifest, is_staged).emit_transfers_alone()
            out.do(f"call void @{symbol}(ptr %ins, ptr %outs)")
        out.lines += ["  ret void", "}"]
    return ["\n".join([*_DECLARATIONS, *out.declarations.values(), *out.lines]), *stand_ins]


def _pointer(address: int) -> str:
    return constant_pointer(address).removeprefix("ptr ")


class _Launcher:
    """Emits one loop's launch: place, check, stage the data, compute the parameters, and run.

    The launch's words are its live-ins, counts, parameters and live-outs, in that order.
    """

    def __init__(self, out: Emitter, index: int, manifest: Manifest, is_staged: bool) -> None:
        self._is_staged = is_staged
        self._out = out
        self._index = index
        self._manifest = manifest
        self._known: dict[Scalar, str] = {}

    def emit(self) -> None:
        out = self._out
        manifest = self._manifest
        pieces = self._piece_loop()
        out.do("br label %place")
        out.label("place")
        out.do(f"%words = call ptr @cgra_place(i64 {self._index}, ptr %ins)")
        self._go_on_if("icmp ne ptr %words, null", "placed")
        self._known = self._live_ins("%words")
        for number, assumption in enumerate(manifest.assumptions):
            holds = self._word(assumption.holds)
            noted = out.value(f"call i64 @cgra_assume(i64 {holds}, i64 {number})")
            self._go_on_if(f"icmp ne i64 {noted}, 0", f"assumed.{number}")
        if self._is_staged:
            self._state_regions(pieces)
        staged = out.value(f"call i64 @cgra_stage(i64 {self._index})")
        self._go_on_if(f"icmp ne i64 {staged}, 0", "accepted")
        if self._is_staged:
            self._known = self._live_ins("%words") | self._layout()
        if pieces:
            self._known |= pieces.resume(self._known)
        given = (*manifest.counts, *manifest.parameters)
        for position, scalar in enumerate(given, len(manifest.live_ins)):
            out.do(f"store i64 {self._word(scalar)}, ptr {out.word_at('%words', position)}")
        out.do(f"%launched = call i64 @cgra_launch(i64 {self._index})")
        out.do(f"br i1 {out.resize('%launched', 64, 1)}, label %done, label %place")
        out.label("done")
        if pieces:
            names = (each.name for each in manifest.live_outs)
            places = {
                name: at for at, name in enumerate(names, len(manifest.live_ins) + len(given))
            }
            pieces.repeat("place", self._known, lambda name: self._load(places[name]))
        self._count(len(manifest.live_ins) + len(given))
        self._live_outs(len(manifest.live_ins) + len(given))
        self._take_results()
        out.do("br label %end")
        out.label("end")

    def emit_transfers_alone(self) -> None:
        """For a loop that runs on the CPU, in a profile."""
        pieces = self._piece_loop()
        self._out.do("br label %place")
        self._out.label("place")
        self._state_regions(pieces)
        self._out.value(f"call i64 @cgra_stage(i64 {self._index})")
        if pieces:
            pieces.repeat("place", {}, live_out=None)
        self._take_results()

    def emit_describer(self) -> None:
        """A function that writes the region words of any piece of a launch."""
        out = self._out
        out.lines.append(f"define void {self._describer}(ptr %ins, i64 %first, i64 %count) {{")
        self._write_regions(
            self._live_ins("%ins") | range_marks(self._manifest, "%first", "%count")
        )
        out.lines += ["  ret void", "}"]

    @property
    def _describer(self) -> str:
        return f"@cgra.regions.{self._index}"

    def _piece_loop(self) -> PieceLoop | None:
        if self._is_staged and can_be_cut(self._manifest):
            return PieceLoop(self._out, self._index, self._manifest, self._describer)
        return None

    def _state_regions(self, pieces: PieceLoop | None) -> None:
        known = self._live_ins("%ins")
        if pieces:
            pieces.choose(known)
        else:
            self._write_regions(known)

    def _live_ins(self, words: str) -> dict[Scalar, str]:
        """Those of `%ins` have the host's addresses, and those of `%words` the array's."""
        return self._read(self._manifest.live_ins, words)

    def _layout(self) -> dict[Scalar, str]:
        return self._read(self._manifest.layout, _pointer(LAYOUT_WORDS))

    def _read(self, live_ins: Sequence[LiveIn], words: str) -> dict[Scalar, str]:
        out = self._out
        known: dict[Scalar, str] = {}
        for at, live_in in enumerate(live_ins):
            word = out.value(f"load i64, ptr {out.word_at(words, at)}")
            known[live_in] = out.from_word(word, live_in.type)
        return known

    def _write_regions(self, known: dict[Scalar, str]) -> None:
        """`known` has the live-ins with the host's addresses."""
        out = self._out
        for at, scalar in enumerate(self._manifest.region_words):
            place = out.word_at(_pointer(REGION_WORDS), at)
            out.do(f"store i64 {emit_word(out, scalar, known)}, ptr {place}")

    def _take_results(self) -> None:
        if self._is_staged and self._manifest.results:
            self._out.do(f"call void @cgra_results_taken(i64 {self._index})")

    def _go_on_if(self, test: str, label: str) -> None:
        self._out.do(f"br i1 {self._out.value(test)}, label %{label}, label %end")
        self._out.label(label)

    def _count(self, first: int) -> None:
        out = self._out
        manifest = self._manifest
        trips = self._word(manifest.source_trips) if manifest.source_trips else "0"
        outs = list(enumerate(manifest.live_outs, first))
        for position, each in outs:
            if each.name == ITERATIONS_RAN:
                self._count_exactly(
                    out.value(f"and i64 {self._load(position)}, {mask(each.tapped)}")
                )
                return
        flags = [position for position, each in outs if each.name.startswith(COPY_RAN)]
        if not flags:
            out.do(f"call void @cgra_count(i64 {self._index}, i64 {trips})")
            return
        ran = "1"
        for position in flags:
            bit = out.value(f"and i64 {self._load(position)}, 1")
            ran = out.value(f"add i64 {ran}, {bit}")
        arguments = f"i64 {self._index}, i64 {trips}, i64 {len(flags) + 1}, i64 {ran}"
        out.do(f"call void @cgra_count_copies({arguments})")

    def _count_exactly(self, ran: str) -> None:
        """To `cgra_count`, 0 would stand for the array's own count."""
        out = self._out
        out.do(f"br i1 {out.value(f'icmp eq i64 {ran}, 0')}, label %counted, label %count")
        out.label("count")
        out.do(f"call void @cgra_count(i64 {self._index}, i64 {ran})")
        out.do("br label %counted")
        out.label("counted")

    def _live_outs(self, first: int) -> None:
        out = self._out
        outs = self._manifest.live_outs
        for position, result in enumerate(self._manifest.results):
            words = words_of_result((each.name for each in outs), position)
            extended = [(self._extended(outs[at], first + at), lowest) for at, lowest in words]
            word = emit_joined(out, extended, bits(result.type))
            if result.type == PTR and not self._manifest.host_addresses:
                word = out.value(f"call i64 @cgra_host_address(i64 {word})")
            out.do(f"store i64 {word}, ptr {out.word_at('%outs', position)}")

    def _extended(self, live_out: ManifestLiveOut, position: int) -> str:
        out = self._out
        tapped = bits(live_out.tapped)
        wanted = bits(live_out.type)
        value = out.resize(self._load(position), 64, tapped)
        return out.resize(out.resize(value, tapped, wanted, live_out.signed), wanted, 64)

    def _word(self, scalar: Scalar) -> str:
        return emit_word(self._out, scalar, self._known)

    def _load(self, position: int) -> str:
        return self._out.value(f"load i64, ptr {self._out.word_at('%words', position)}")
