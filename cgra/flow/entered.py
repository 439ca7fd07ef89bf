"""Which loops a job's inputs enter, whether they end up on the array or on the host.

A copy of the kernel sets a flag at the head of each loop. It stops as soon as all flags are set,
so most kernels cost one short run, and only a loop that stays unentered needs every trial.
"""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from cgra.flow.config.job import Job
from cgra.flow.data import cpu_request, inputs_of
from cgra.frontend.extract.loops import SourceLoop
from cgra.frontend.kernel import Kernel
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Block
from cgra.runtime.build.programs import programs_of
from cgra.runtime.native.layout import LOOPS, Event, constant_pointer
from cgra.runtime.process.child import ChildProcess, Spares

# No loop is launched, so the loop table's place is free for a count and then a byte per loop.
_COUNT = LOOPS
_FLAGS = LOOPS + 8
_PROBE = """
define internal void @cgra.enter(ptr %flag) {{
entry:
  %seen = load volatile i8, ptr %flag
  %is_new = icmp eq i8 %seen, 0
  br i1 %is_new, label %note, label %done
note:
  store volatile i8 1, ptr %flag
  %before = load volatile i64, {count}
  %now = add i64 %before, 1
  store volatile i64 %now, {count}
  %all = icmp eq i64 %now, {loops}
  br i1 %all, label %stop, label %done
stop:
  call void @cgra_exit(i32 0)
  br label %done
done:
  ret void
}}
"""


def entered_loops(job: Job, kernel: Kernel, loops: Mapping[str, SourceLoop]) -> dict[str, bool]:
    """By name, over all trials.

    A loop is left out if the kernel fails before that is known, or if it is not a loop of the
    kernel's own IR, such as one in a function that is not inlined.
    """
    loops = {name: loop for name, loop in loops.items() if loop._loop.blocks}
    entered: dict[str, bool] = {}
    with closing(_trials(job, kernel, list(loops.values()))) as trials:
        while len(entered) < len(loops):
            if (trial := next(trials, None)) is None:
                return dict.fromkeys(loops, False) | entered
            flags, has_failed = trial
            entered |= {name: True for name, flag in zip(loops, flags, strict=True) if flag}
            if has_failed:
                break
    return entered


def _trials(
    job: Job, kernel: Kernel, loops: Sequence[SourceLoop]
) -> Generator[tuple[bytes, bool], None, None]:
    """The flags of each trial, and whether the kernel failed on it."""
    config = job.config
    programs = programs_of(kernel)
    probed = programs.host(_with_probes(loops), (), only_counts=True)
    seconds = config.cpu_time_limit
    program = cpu_request(job, kernel, ()).program
    with closing(Spares()) as spares:
        reusable = spares if programs.stateless else None
        for trial in range(config.first_trial, config.first_trial + config.trials):
            (inputs,) = inputs_of(job, kernel, [trial])
            image = programs.image(inputs, program)
            with ChildProcess(
                probed, image, program, seconds, pauses=False, spares=reusable
            ) as run:
                run.resume()
                event = run.wait(patience=5 + 10 * seconds)
                flags = run.memory.piece(_FLAGS, len(loops))
            # Only the plain inputs must run to their end: any other trial is then skipped.
            yield flags, event not in (Event.FINISHED, Event.EXITED) and not inputs.skippable


def _with_probes(loops: Sequence[SourceLoop]) -> str:
    cfg = loops[0]._cfg
    blocks = {b.label: Block(b.label, list(b.instructions)) for b in cfg.function.blocks}
    for number, source in enumerate(loops):
        probe = IrInstruction(f"call void @cgra.enter({constant_pointer(_FLAGS + number)})")
        inside = source._loop.blocks
        # A `goto` or a `case` may enter a loop at another block than its header.
        for block in cfg.in_order(inside):
            if not inside.issuperset(cfg.graph.pred[block.label]):
                blocks[block.label].instructions.insert(_past_phis(block), probe)
    module = cfg.program.module
    function = replace(cfg.function, blocks=list(blocks.values()))
    probed = replace(module, functions=module.functions | {function.symbol: function})
    return str(probed) + _PROBE.format(count=constant_pointer(_COUNT), loops=len(loops))


def _past_phis(block: Block) -> int:
    return sum(each.opcode in ("phi", "landingpad") for each in block.instructions)
