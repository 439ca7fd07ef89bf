"""The native engine's code for one context: units, address generators, memory and registers."""

from cgra.abi import FAULTS
from cgra.dfg.ops import table as ops
from cgra.dfg.types import bits, mask, size
from cgra.models.fabric import Fabric
from cgra.sim.banks import access_bytes, least_words, most_words
from cgra.sim.native_engine.frame import EngineFunction
from cgra.sim.program import DecodedContext, Feed, Slot
from cgra.sim.validate import is_access


class DatapathEmitter:
    """Emits the native engine's code for each context.

    Make it in the function's entry. Where `last` is None, every stage is known to be on.
    """

    def __init__(self, out: EngineFunction, fabric: Fabric) -> None:
        self.out = out
        self.fabric = fabric
        self.stalls = out.variable("0")
        self.straddles = out.variable("0")
        self._banks = out.reserve(fabric.memory.banks) if fabric.memory.banks else ""
        self._windows: dict[int, str] = {}
        self._indices: dict[tuple[int, int], list[str]] = {}
        for context, step in enumerate(out.program.steps):
            for slot in step.slots:
                self._declare(slot, context)
            for stage in sorted({stream.stage for stream in step.streams}):
                levels = range(fabric.stream_depth)
                self._indices[context, stage] = [out.variable("0") for _ in levels]
        self._counts = [self._count(level) for level in range(1, fabric.stream_depth)]
        # The accesses of the cycle being written.
        self._accesses: list[tuple[str, int, str]] = []
        self._stores: list[str] = []

    def evaluate(self, context: int, round: str, last: str | None) -> None:
        step = self.out.program.steps[context]
        self._generate(context, round, last is None)
        for slot in step.slots:
            self._issue(slot, self.out.binary("sub", round, slot.instruction.stage), last)

    def commit(self, step: DecodedContext) -> None:
        out = self.out
        for store in self._stores:
            out.do(store)
        if self._banks:
            self._wait_for_banks()
        self._stores = []
        self._accesses = []
        words = [
            out.cell(source)
            if guard is None
            else out.choose(out.flag(out.cell(guard)), out.cell(source), out.cell(target))
            for target, source, guard in step.copies
        ]
        for copy, word in zip(step.copies, words, strict=True):
            out.set_cell(copy.target, word)

    def _declare(self, slot: Slot, context: int) -> None:
        instruction = slot.instruction
        code = slot.instruction.opcode
        if ops.effect(code) == "none":
            return
        writes = ops.effect(code) == "writes"
        site = [instruction.unit, context, access_bytes(code), int(writes)]
        words = [f"i64 {word}" for word in (*site, len(instruction.arrays), *instruction.arrays)]
        self.out.globals.append(
            f"@site.{slot.result} = private constant [{len(words)} x i64] [{', '.join(words)}]"
        )
        if is_access(instruction):
            self._windows[slot.result] = window = self.out.reserve(4)
            self.out.do(f"store [4 x i64] zeroinitializer, ptr {window}")

    def _count(self, level: int) -> str:
        """A level's trip count, or 1 where the launch has fewer levels."""
        out = self.out
        given = out.binary("icmp ugt", out.field("levels"), level)
        count = out.at(out.field("counts", "ptr"), level)
        return out.load(out.select(given, "ptr", count, out.variable("1")))

    def _generate(self, context: int, round: str, steady: bool) -> None:
        out = self.out
        streams = self.out.program.steps[context].streams
        for stream in streams:
            address = out.cell(stream.start)
            for index, step in zip(
                self._indices[context, stream.stage], stream.steps, strict=False
            ):
                distance = out.binary("mul", out.load(index), out.cell(step))
                address = out.binary("add", address, distance)
            out.set_cell(stream.cell, out.binary("and", address, out.program.mask))
        for stage in sorted({stream.stage for stream in streams}):
            started = "true" if steady else out.binary("icmp sge", round, stage)
            self._advance(self._indices[context, stage], started)

    def _advance(self, indices: list[str], carry: str) -> None:
        out = self.out
        for index, count in zip(reversed(indices), [*reversed(self._counts), "-1"], strict=True):
            following = out.binary("add", out.load(index), out.count(carry))
            carry = out.binary("icmp eq", following, count)
            out.store(out.choose(carry, "0", following), index)

    def _issue(self, slot: Slot, iteration: str, last: str | None) -> None:
        out = self.out
        code = slot.instruction.opcode
        words = [self._read(feed, None if last is None else iteration) for feed in slot.feeds]
        on = "true" if last is None else out.binary("icmp ule", iteration, last)
        active = on if slot.predicate is None else out.both(on, out.flag(words.pop()))
        if is_access(slot.instruction):
            result = self._access(slot, words, iteration, active)
        else:
            types = ops.operand_types(code)
            values = [out.from_word(word, str(t)) for word, t in zip(words, types, strict=True)]
            result = out.to_word(ops.emit(out, code, values), code.type)
        if ops.effect(code) == "divides":
            divisible = out.binary("icmp ne", out.binary("and", words[1], mask(code.on)), 0)
            arguments = f"ptr @site.{slot.result}, i64 {FAULTS.index('divide')}, i64 {iteration}"
            call = f"call preserve_mostcc void @fault(ptr %launch, {arguments}, i64 0)"
            out.unless(self._or_idle(divisible, active), call)
        out.set_cell(slot.result, out.choose(active, result, "0"))
        out.set_cell(slot.on, out.count(on))

    def _read(self, feed: Feed, iteration: str | None) -> str:
        word = self.out.cell(feed.cell)
        if not iteration:
            return word
        for index, cell in enumerate(feed.initial):
            first = self.out.binary("icmp eq", iteration, index)
            word = self.out.choose(first, self.out.cell(cell), word)
        return word

    def _or_idle(self, fine: str, active: str) -> str:
        return fine if active == "true" else self.out.select(active, "i1", fine, "true")

    def _access(self, slot: Slot, words: list[str], iteration: str, active: str) -> str:
        out = self.out
        code = slot.instruction.opcode
        self._accesses.append((words[0], access_bytes(code), active))
        active = self._if_aligned(slot, words[0], iteration, active)
        place = self._locate(slot, words[0], iteration, active)
        type = code.on if ops.effect(code) == "writes" else code.type
        whole = 8 * size(type)
        if ops.effect(code) == "writes":
            value = out.resize(out.resize(words[1], 64, bits(type)), bits(type), whole)
            self._stores.append(f"store i{whole} {value}, ptr {place}, align 1")
            return "0"
        value = out.resize(out.value(f"load i{whole}, ptr {place}, align 1"), whole, bits(type))
        return out.resize(value, bits(type), 64)

    def _if_aligned(self, slot: Slot, address: str, iteration: str, active: str) -> str:
        """Whether the access goes ahead. One that the memory forbids faults instead."""
        out = self.out
        alignment = self.fabric.memory.alignment(access_bytes(slot.instruction.opcode))
        if alignment == 1:
            return active
        aligned = out.binary("icmp eq", out.binary("and", address, alignment - 1), 0)
        arguments = f"ptr @site.{slot.result}, i64 {FAULTS.index('unaligned')}, i64 {iteration}"
        call = f"call preserve_mostcc void @fault(ptr %launch, {arguments}, i64 {address})"
        out.unless(self._or_idle(aligned, active), call)
        return out.both(active, aligned)

    def _locate(self, slot: Slot, address: str, iteration: str, active: str) -> str:
        out = self.out
        window = self._windows[slot.result]
        offset = out.binary("sub", address, out.load(window))
        inside = out.binary("icmp ult", offset, out.load(window, 1))
        place = out.value(f"getelementptr i8, ptr {out.load(window, 2, 'ptr')}, i64 {offset}")
        if active != "true":
            place = out.select(active, "ptr", place, out.at(window, 3))
        found = f"%{out.fresh()}"
        arguments = f"ptr @site.{slot.result}, ptr {window}, i64 {iteration}, i64 {address}"
        call = f"{found} = call preserve_mostcc ptr @locate(ptr %launch, {arguments})"
        usual, rare = out.unless(self._or_idle(inside, active), call)
        return out.value(f"phi ptr [{place}, %{usual}], [{found}, %{rare}]")

    def _wait_for_banks(self) -> None:
        out = self.out
        words = [word for access in self._accesses for word in self._bank_words(*access)]
        if len(words) < 2:
            return
        for queue, _ in words:
            out.store("0", queue)
        longest = "1"
        for queue, touched in words:
            out.store(waiting := out.binary("add", out.load(queue), out.count(touched)), queue)
            longest = out.binary("umax", longest, waiting)
        self._add_to(self.stalls, out.binary("sub", longest, 1))

    def _bank_words(self, address: str, bytes: int, active: str) -> list[tuple[str, str]]:
        """For each word that the access might touch, its bank's queue and whether it does."""
        out = self.out
        memory = self.fabric.memory
        least = least_words(memory, bytes)
        touched = [active] * least
        if most_words(memory, bytes) > least:
            offset = out.binary("urem", address, memory.bank_bytes)
            spills = out.binary("icmp ugt", offset, least * memory.bank_bytes - bytes)
            touched.append(out.both(active, spills))
            self._add_to(self.straddles, out.count(touched[-1]))
        words = []
        count = str(memory.banks)
        bank = out.binary("urem", out.binary("udiv", address, memory.bank_bytes), count)
        for each in touched:
            words.append((out.at(self._banks, bank), each))
            following = out.binary("add", bank, 1)
            bank = out.choose(out.binary("icmp eq", following, count), "0", following)
        return words

    def _add_to(self, variable: str, amount: str) -> None:
        self.out.store(self.out.binary("add", self.out.load(variable), amount), variable)
