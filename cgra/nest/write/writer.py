"""Writes a transformed nest back into its function, beside the nest as the source has it.

    if (the nest's checks hold) the transformed nest; else the nest as written;

Each variable gets a stack slot, and LLVM's optimiser turns those into registers. It also removes
the checks that it can decide, and with them the second nest.
"""

from collections.abc import Callable

from cgra.llvmir.instruction import Value, phi
from cgra.nest.extent import NestExtent
from cgra.nest.symbols import slope, substituted
from cgra.nest.tree import (
    Assignment,
    Body,
    Branch,
    CountedLoop,
    LoopNest,
    Statement,
)
from cgra.nest.write.checks import NestChecks, alias_scopes
from cgra.nest.write.code import NestCode, rename_in


class NestWriter:
    """Writes one nest.

    `mark` gives the `llvm.loop` metadata for a loop, given whether it lies in a remainder.
    """

    def __init__(
        self, extent: NestExtent, nest: LoopNest, mark: Callable[[CountedLoop, bool], str]
    ) -> None:
        self._cfg = cfg = extent.cfg
        self._extent = extent
        self._nest = nest
        self._mark = mark
        self._code = NestCode(nest, cfg.positions[extent.loops[0].header])
        self._checks = NestChecks(nest, self._code, cfg.program.module)
        # Outside all loops, the checks run once and so hold for the whole function.
        self._scopes = {} if extent.loops[0].parent else alias_scopes(cfg.program.module, nest)
        self._around: list[CountedLoop] = []

    def write(self) -> None:
        cfg = self._cfg
        code = self._code
        header = cfg.blocks[self._extent.loops[0].header]
        entry = self._extent.entry
        check, fallback = code.name("check"), code.name("old")
        code.start(fallback)
        code.do(f"br label {header.label}")
        code.start(check)
        self._checks.prelude(otherwise=fallback)
        code.go_on_if(self._checks.all(), otherwise=fallback)
        self._body(self._nest.body)
        self._leave()
        rename_in(cfg.blocks[entry].instructions, {header.label: check}, only="br")
        rename_in(header.instructions, {entry: fallback}, only="phi")
        at = cfg.function.blocks.index(header)
        cfg.function.blocks[at:at] = code.blocks
        cfg.function.blocks[0].instructions[:0] = code.slots()

    def _leave(self) -> None:
        """Both nests end in one block, from which later code takes their results."""
        cfg = self._cfg
        code = self._code
        test = cfg.blocks[self._extent.last_test]
        exit = self._extent.exit
        join = code.name("end")
        results = {name: code.name("result") for name in sorted(self._extent.used_after())}
        values = {name: code.operand(name) for name in results}
        last = code.label
        code.do(f"br label {join}")
        block = code.start(join)
        for name, own in results.items():
            type = self._nest.variables[name]
            ways = {test.label: Value(type, own), last: Value(type, values[name])}
            block.instructions.append(phi(name, ways))
        code.do(f"br label {exit}")
        for each in cfg.in_order(self._extent.blocks):
            rename_in(each.instructions, results)
        rename_in(test.instructions, {exit: join}, only="br")
        rename_in(cfg.blocks[exit].instructions, {test.label: join}, only="phi")

    def _body(self, body: Body) -> None:
        for item in body:
            match item:
                case Statement():
                    array = item.access and item.access.array
                    self._code.statement(item, self._scopes.get(array or "", ""))
                case Assignment():
                    self._code.assignment(item)
                case Branch():
                    self._branch(item)
                case CountedLoop():
                    self._loop(item)

    def _branch(self, branch: Branch) -> None:
        code = self._code
        taken, otherwise, join = map(code.name, ("then", "else", "join"))
        code.do(f"br i1 {code.operand(branch.condition)}, label {taken}, label {otherwise}")
        for label, body in ((taken, branch.taken), (otherwise, branch.otherwise)):
            code.start(label)
            self._body(body)
            code.do(f"br label {join}")
        code.start(join)

    def _loop(self, loop: CountedLoop) -> None:
        """A counter of its own ends the loop, since a transformed bound may not fit the index."""
        code = self._code
        outer_location = code.location
        code.location = next(iter(loop.origin.locations), "")
        self._around.append(loop)
        mark = self._mark(loop, any(each.remainder_of for each in self._around))
        first, trips = self._first_and_trips(loop)
        code.assign(loop.index, code.resized(first, "i64", loop.type))
        top, end, done, following = map(code.name, ("loop", "exit", "done", "following"))
        entry = code.label
        code.do(f"br i1 {code.value(f'icmp sgt i64 {trips}, 0')}, label {top}, label {end}")
        header = code.start(top)
        self._body(loop.body)
        index = code.operand(loop.index)
        code.assign(loop.index, code.value(f"add nsw {loop.type} {index}, {loop.step}"))
        code.do(f"{following} = add nuw nsw i64 {done}, 1")
        is_last = code.value(f"icmp eq i64 {following}, {trips}")
        code.do(f"br i1 {is_last}, label {end}, label {top}, !llvm.loop {mark}")
        ways = {entry: Value("i64", "0"), code.label: Value("i64", following)}
        header.instructions.insert(0, phi(done, ways))
        code.start(end)
        self._around.pop()
        code.location = outer_location

    def _first_and_trips(self, loop: CountedLoop) -> tuple[str, str]:
        """The trip count is not positive if the loop is empty."""
        code = self._code
        step = abs(loop.step)
        first = code.computed(loop.start)
        trips = code.value(f"sdiv i64 {code.computed(loop.span + (step - 1))}, {step}")
        if loop.limits:
            first, trips = self._limited(loop, first, trips)
        if not loop.remainder_of:
            return first, trips
        left = code.value(f"srem i64 {trips}, {loop.remainder_of}")
        skipped = code.value(f"mul i64 {code.value(f'sub i64 {trips}, {left}')}, {loop.step}")
        return code.value(f"add i64 {first}, {skipped}"), left

    def _limited(self, loop: CountedLoop, first: str, trips: str) -> tuple[str, str]:
        """A limit that grows keeps out the first iterations, and one that falls the last."""
        code = self._code
        late = ["0"]
        ends = [trips]
        for limit in loop.limits:
            gain = slope(limit, loop.index).offset * loop.step
            at_first = substituted(limit, {loop.index: loop.start})
            if gain > 0:
                late.append(code.value(f"sdiv i64 {code.computed(at_first + 1 - gain)}, {gain}"))
            else:
                ends.append(code.value(f"sdiv i64 {code.computed(at_first - gain)}, {-gain}"))
        # The number of the first iteration, negated.
        offset = code.least(late)
        first = code.value(f"add i64 {first}, {code.value(f'mul i64 {offset}, {-loop.step}')}")
        return first, code.value(f"add i64 {code.least(ends)}, {offset}")
