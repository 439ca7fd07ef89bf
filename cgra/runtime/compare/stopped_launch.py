"""Words for why a launch was refused, or faulted on the array."""

from collections.abc import Iterator
from itertools import combinations

from cgra.dfg.types import signed_value
from cgra.models.configuration import Instruction
from cgra.models.fabric import Fabric
from cgra.models.sequenced.program import SequencedProgram
from cgra.runtime.compare.naming import ObjectNames
from cgra.runtime.native.layout import Event, FloatMode
from cgra.runtime.process.child import ChildProcess
from cgra.runtime.process.loop_table import LoopTable
from cgra.runtime.request import FailureKind, LaunchFailure, Mapped
from cgra.sim.banks import access_bytes

FAILURE_KINDS = {
    Event.SHARED: FailureKind.SHARED_OBJECT,
    Event.ASSUMPTION: FailureKind.BROKEN_ASSUMPTION,
    Event.TOO_BIG: FailureKind.SCRATCHPAD_TOO_SMALL,
    Event.TOO_WIDE: FailureKind.ADDRESSES_TOO_WIDE,
    Event.UNKNOWN: FailureKind.UNKNOWN_POINTER,
    Event.FLOAT_MODE: FailureKind.FLOAT_ENVIRONMENT,
    Event.FLAGS_READ: FailureKind.FLOAT_ENVIRONMENT,
    Event.ERRNO_ACCESSED: FailureKind.ERRNO,
    Event.ERRNO_READ: FailureKind.ERRNO,
}
_MODES = {
    FloatMode.ROUNDS: "a changed rounding mode, and the array always rounds to nearest",
    FloatMode.FLUSHES: "flush-to-zero, and the array always keeps subnormal numbers",
    FloatMode.TRAPS: "traps on floating-point exceptions, and the array raises none",
}
# So many fit in a line of a message.
_LISTED_OBJECTS = 8
FOREIGN = "reaches memory that is not an argument, global, local array or heap block"


class StoppedLaunch:
    """The launch of `loop` at which `run` has stopped."""

    def __init__(
        self, run: ChildProcess, table: LoopTable, loop: Mapped, fabric: Fabric, names: ObjectNames
    ) -> None:
        self._run = run
        self._table = table
        self._fabric = fabric
        self._names = names
        self._manifest = loop.manifest
        self._configuration = loop.configuration

    def failure(self) -> LaunchFailure:
        """A fault counts as an unknown pointer, so ask for one only if it `leaves_objects`."""
        event = self._run.event
        control = self._run.control
        assumptions = self._manifest.assumptions
        return LaunchFailure(
            loop=control.loop,
            kind=FailureKind.UNKNOWN_POINTER if event == Event.FAULT else FAILURE_KINDS[event],
            reason=f"{self._manifest.loop}: this loop {self._what_failed()}",
            shared=tuple(self._shared_pairs()) if event == Event.SHARED else (),
            guess=assumptions[control.code].guess if event == Event.ASSUMPTION else "",
        )

    def _what_failed(self) -> str:
        control = self._run.control
        manifest = self._manifest
        fabric = self._fabric
        match self._run.event:
            case Event.SHARED:
                one, other = next(self._shared_pairs())
                what = f"takes '{one}' and '{other}' as separate arrays, but they are one"
            case Event.ASSUMPTION:
                what = f"assumes that {manifest.assumptions[control.code].text}, which is not so"
            case Event.TOO_BIG:
                what = (
                    f"needs {control.size:,} bytes of data ({self._sizes()}), but the scratchpad "
                    f"of model '{fabric.name}' holds {control.scratchpad:,}"
                )
            case Event.TOO_WIDE if manifest.host_addresses:
                why = f"all of them take {control.size:,} bytes with their margins"
                if control.code:
                    why = "the program also uses the C library's memory"
                what = (
                    "keeps pointers in memory or in integers, so it may reach any object, but "
                    f"{why}, and model '{fabric.name}' has addresses of {fabric.width} bits"
                )
            case Event.TOO_WIDE if control.code:
                what = (
                    f"uses an array of {control.size:,} bytes, but on the {fabric.width} bits of "
                    f"model '{fabric.name}' each must have fewer than {2 ** (fabric.width - 1):,}"
                )
            case Event.TOO_WIDE:
                what = (
                    f"needs addresses up to {control.size:,} ({self._sizes()}), "
                    f"but model '{fabric.name}' is {fabric.width} bits wide"
                )
            case Event.FLOAT_MODE:
                modes = [text for bit, text in _MODES.items() if control.code & bit]
                what = "runs under " + "; also under ".join(modes)
            case Event.FLAGS_READ:
                what = (
                    "may raise floating-point exception flags that the program goes on to read, "
                    "and the array raises none"
                )
            case Event.ERRNO_ACCESSED:
                what = "reads or sets errno, which the array does not have"
            case Event.ERRNO_READ:
                what = (
                    "calls maths functions that may set errno, which the program goes on to read, "
                    "and the array's ops do not set it"
                )
            case _:
                what = FOREIGN
        return what

    def leaves_objects(self) -> bool:
        fault = self._table.fault()
        anywhere = self._manifest.host_addresses and fault.kind == "outside"
        return anywhere and self._names.owner(fault.address) is None

    def fault(self) -> str:
        fault = self._table.fault()
        loop = self._manifest.loop
        launch = f"launch {self._table.record(self._run.control.loop).launches}"
        if fault.kind == "cycle-limit":
            return (
                f"{loop}: {launch} reaches its cycle limit: the loop has run more iterations on "
                "the CGRA than the whole kernel has instructions on the CPU"
            )
        if isinstance(self._configuration, SequencedProgram):
            access = self._configuration.instructions[fault.context][fault.unit]
            problem = "constant" if fault.kind == "read-only" else "no aligned word of an array"
            return (
                f"{loop}: '{access}' in instruction {fault.context} on PE "
                f"{list(self._fabric.units[fault.unit].pe)} goes to the address "
                f"{fault.address:#x}, which is {problem}, in {launch}"
            )
        issued = self._configuration.contexts[fault.context].instructions
        instruction = next(each for each in issued if each.unit == fault.unit)
        if fault.kind == "divide":
            what = "divides by zero"
        elif fault.kind == "unaligned":
            what = (
                f"is unaligned, at address {fault.address:#x}, "
                f"and model '{self._fabric.name}' has `memory.unaligned: false`"
            )
        else:
            verb = "writes" if instruction.opcode.name == "store" else "reads"
            what = f"{verb} {self._target(instruction, fault.address, fault.kind == 'read-only')}"
        return (
            f"{instruction.place or loop}: {instruction.opcode.name} '{instruction.name}' on PE "
            f"{list(self._fabric.units[fault.unit].pe)} {what}, "
            f"in iteration {fault.iteration} of {launch}"
        )

    def _shared_pairs(self) -> Iterator[tuple[str, str]]:
        """All that `find_objects` would refuse, so that one new mapping is enough."""
        pointers = self._table.live_ins()
        records = self._table.arrays()
        arrays = self._manifest.arrays
        owners = [self._names.owner(pointers[array.pointer.name]) for array in arrays]
        for a, b in combinations(range(len(arrays)), 2):
            one = records[a]
            other = records[b]
            meet = (one["changed"] and other["used"]) or (other["changed"] and one["used"])
            same = owners[a] is not None and owners[a] == owners[b]
            if same and meet and one["group"] != other["group"]:
                yield arrays[a].name, arrays[b].name

    def _target(self, instruction: Instruction, address: int, constant: bool) -> str:
        if self._table.is_staged() and not self._manifest.host_addresses:
            return self._target_in_scratchpad(instruction, address, constant)
        segments = self._table.segments()
        arrays = self._table.array_segments()
        allowed = [segments[arrays[array]] for array in instruction.arrays] or segments
        width = self._fabric.width
        places = [
            (signed_value((address - base) % 2**width, f"i{width}"), size, data)
            for base, size, data, _ in allowed
        ]
        offset, _, data = min(
            places, key=lambda p: max(-p[0], p[0] - p[1]), default=(address, 0, 0)
        )
        if (index := self._names.owner(data)) is None:
            return f"the address {offset % 2**width:#x}, which is in no array"
        if constant:
            return f"{self._names.pointer(data + offset)[1:]}, which is constant"
        return self._names.stray(index, data + offset)

    def _target_in_scratchpad(self, instruction: Instruction, address: int, constant: bool) -> str:
        """Only a copy of consecutive bytes tells which of the host's addresses was meant."""
        segments = self._table.segments()
        arrays = self._table.array_segments()
        width = self._fabric.width

        def offset_in(segment: int) -> int:
            return signed_value((address - segments[segment][0]) % 2**width, f"i{width}")

        allowed = [arrays[array] for array in instruction.arrays if arrays[array]]
        if not allowed:
            return "memory of which the launch has nothing in the scratchpad"
        nearest = min(allowed, key=lambda at: max(-offset_in(at), offset_in(at) - segments[at][1]))
        source = self._table.buffer_source(nearest)
        name = self._names.region(source.object).name
        meant = source.start + offset_in(nearest)
        whole = self._run.object(source.object)
        if constant:
            element = self._names.pointer(meant)[1:] if source.rank == 1 else name
            return f"{element}, which is constant"
        last = meant + access_bytes(instruction.opcode)
        if source.rank == 1 and not whole.address <= meant < last <= whole.address + whole.size:
            return self._names.stray(source.object, meant)
        return f"the address {address:#x}, outside what the scratchpad has of '{name}'"

    def _sizes(self) -> str:
        owners = [(self._names.owner(data), size) for _, size, data, _ in self._table.segments()]
        found = [(size, index) for index, size in owners if index is not None and size]
        largest = sorted(found, key=lambda each: -each[0])[:_LISTED_OBJECTS]
        listed = [f"{self._names.region(index).name}: {size:,}" for size, index in largest]
        if len(found) > len(largest):
            listed.append("...")
        return ", ".join(listed)
