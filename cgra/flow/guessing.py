"""Makes up a kernel's arguments by trying them on the CPU.

A signature does not say how large an array is, or which counts make sense. So each array starts
small, grows when the kernel leaves it, and is then cut back to what the kernel needs. Counts are
halved while the kernel fails or takes long. If it returns before its loops, as libraries do for
settings that they do not support, single integers change for as long as that takes it further.
"""

from collections.abc import Mapping
from dataclasses import replace

from cgra.errors import InputError
from cgra.flow.config.job import Job
from cgra.flow.config.schema import RunConfig
from cgra.flow.data import cpu_request, inputs_of
from cgra.flow.entered import entered_loops
from cgra.frontend.extract.loops import find_loops
from cgra.frontend.kernel import Kernel
from cgra.runtime.build.programs import programs_of
from cgra.runtime.checked_run import Checked, check_kernel
from cgra.runtime.data.elements import declared
from cgra.runtime.data.entries import Entries
from cgra.runtime.data.examples import COUNT, ExampleArgs, Guess

_COUNTS = (COUNT, 8, 4, 2)
# What libraries test their settings for: off, one, a small filter, a power of four.
_SETTINGS = (0, 1, 2, 3, 64)
# Of unoptimised code. The array simulates such a run in a few seconds.
_QUICK_INSTRUCTIONS = 3_000_000
_SECONDS = 0.5
_GROWTH = 16
_LARGEST_SIZE = COUNT * _GROWTH**5
# Each takes some milliseconds.
_MOST_RUNS = 1000


def with_example_args(job: Job, kernel: Kernel) -> Job:
    """Guess the arguments that are not given. With nothing to guess, this is the job itself."""
    return _with_args(job, example_args(job, kernel)) if missing_args(job, kernel) else job


def missing_args(job: Job, kernel: Kernel) -> list[str]:
    """Those that would be made up. An array for a result is not: it just starts as zeros."""
    given = job.config.args
    if isinstance(given, list) or job.config.entry:
        return []
    return [name for name, p in declared(kernel).items() if name not in given and not p.is_output]


def example_args(job: Job, kernel: Kernel) -> Entries:
    """An entry for each parameter, with what the job says of it. Where no guess runs, the first."""
    return _Guesser(job, kernel).args()


class _Guesser:
    def __init__(self, job: Job, kernel: Kernel) -> None:
        self._job = job
        self._kernel = kernel
        given = job.config.args if isinstance(job.config.args, dict) else {}
        self._given = {name: spec.model_dump(exclude_unset=True) for name, spec in given.items()}
        self._runs = 0

    def args(self) -> Entries:
        try:
            guess = self._quickest()
            if guess and not self._enters_a_loop(guess):
                guess = self._accepted(guess)
            return self._args(self._cut_back(guess) if guess else Guess())
        except InputError:
            # The run itself names what is wrong, and `cgra init` is of use all the same.
            return self._args(Guess())

    def _quickest(self) -> Guess | None:
        """The largest counts with a quick run, or else the largest that run at all."""
        slow = None
        for count in _COUNTS:
            guess, checked = self._grown(Guess(count))
            if checked.error is None and checked.instructions <= _QUICK_INSTRUCTIONS:
                return guess
            if checked.error is None:
                slow = slow or guess
        return slow

    def _accepted(self, start: Guess) -> Guess:
        """A guess with which the kernel enters a loop, or else `start`."""
        for count in _COUNTS[_COUNTS.index(start.count) :]:
            guess, checked = self._grown(Guess(count))
            while further := self._further(guess, checked.instructions):
                guess, checked = further
                if self._enters_a_loop(guess):
                    return guess
        return start

    def _further(self, guess: Guess, instructions: int) -> tuple[Guess, Checked] | None:
        """A change of one integer with which the kernel does more."""
        for name, value in guess.integers.items():
            for setting in _SETTINGS:
                if self._runs > _MOST_RUNS:
                    return None
                if setting == value or name in self._given:
                    continue
                integers = {**guess.integers, name: setting}
                changed, checked = self._grown(replace(guess, integers=integers))
                if not checked.error and instructions < checked.instructions <= _QUICK_INSTRUCTIONS:
                    return changed, checked
        return None

    def _grown(self, guess: Guess) -> tuple[Guess, Checked]:
        """With room in each array that the kernel runs out of."""
        while True:
            guess = ExampleArgs(self._kernel, guess).used
            checked = self._run(guess)
            short = checked.too_short
            if short not in guess.sizes or guess.sizes[short] >= _LARGEST_SIZE:
                return guess, checked
            larger = _resized(guess, short, guess.sizes[short] * _GROWTH)
            if self._args(larger) == self._args(guess):
                return guess, checked
            guess = larger

    def _cut_back(self, guess: Guess) -> Guess:
        """Each array that has grown, at the least size that runs."""
        least = ExampleArgs(self._kernel, replace(guess, sizes={})).used.sizes
        for name, size in guess.sizes.items():
            fails = min(least.get(name, size), size) - 1
            runs = size
            # Sizes are often round already, which one run shows.
            middle = size - 1
            while runs - fails > 1:
                if self._run(_resized(guess, name, middle)).error:
                    fails = middle
                else:
                    runs = middle
                middle = (fails + runs) // 2
            guess = _resized(guess, name, runs)
        return guess

    def _run(self, guess: Guess) -> Checked:
        self._runs += 1
        job = _with_args(self._job, self._args(guess))
        programs = programs_of(self._kernel)
        program = cpu_request(job, self._kernel, ()).program
        (inputs,) = inputs_of(job, self._kernel)
        return check_kernel(programs, programs.image(inputs, program), program, _SECONDS)

    def _enters_a_loop(self, guess: Guess) -> bool:
        job = _with_args(self._job, self._args(guess))
        job = replace(job, config=job.config.model_copy(update={"trials": 1}))
        loops = {loop.name: loop for loop in find_loops(self._kernel, job.loop_choices)}
        entered = entered_loops(job, self._kernel, loops)
        return not entered or any(entered.values())

    def _args(self, guess: Guess) -> Entries:
        guessed = ExampleArgs(self._kernel, guess).args
        given = {name: _completed(entry, guessed.get(name)) for name, entry in self._given.items()}
        return guessed | given


def _completed(given: Entries, guessed: object) -> object:
    """An entry that only says how its elements are made takes the size that was guessed."""
    if set(given) == {"values"}:
        return given["values"]
    if not isinstance(guessed, Mapping) or given.keys() & {"values", "file", "view", "bits"}:
        return given
    return {key: guessed[key] for key in ("type", "size") if key in guessed} | given


def _resized(guess: Guess, name: str, size: int) -> Guess:
    return replace(guess, sizes={**guess.sizes, name: size})


def _with_args(job: Job, args: Entries) -> Job:
    config = RunConfig.model_validate({"kernel": job.config.kernel, "args": args})
    return replace(job, config=job.config.model_copy(update={"args": config.args}))
