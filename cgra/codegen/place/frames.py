"""The frames in which a level may be placed: how many instructions, and each task's window."""

from collections import Counter
from collections.abc import Iterator

from cgra.codegen.place.level import LevelTasks
from cgra.codegen.place.placer import Frame
from cgra.codegen.place.tasks import PLACES, Role, Task, Window, tightened
from cgra.models.sequenced.instructions import ACCESSES, MOST_INSTRUCTIONS


def kernel_frames(level: LevelTasks, ii: int, most_peeled: int) -> Iterator[Frame]:
    """The one with the fewest stages, and then one with more room for routes.

    The branch ends its stage, and at most `most_peeled` stages follow it.
    """
    most_early = -(-MOST_INSTRUCTIONS // 2 // ii)
    most_peeled = min(most_peeled, most_early)
    widest = _kernel_windows(level, ii, most_early, most_peeled)
    if widest is None:
        return
    late = max(window.earliest for window in widest.values()) // ii - most_early
    for early in range(most_early + 1):
        if windows := _kernel_windows(level, ii, early, late):
            yield Frame(ii, windows)
            roomy = _kernel_windows(level, ii, early + 1, min(late + 1, most_peeled))
            assert roomy is not None
            yield Frame(ii, roomy)
            return


def _kernel_windows(level: LevelTasks, ii: int, early: int, late: int) -> dict[Task, Window] | None:
    """With so many stages before the branch's, and after it."""
    branch = (early + 1) * ii - 1
    windows = {
        task: Window(early * ii if task.op in ACCESSES else 0, branch + late * ii)
        for task in level.tasks
    }
    return tightened(windows | {level.end: Window(branch, branch)}, ii)


def outer_frame(level: LevelTasks, before: int, after: int) -> Frame | None:
    """With so many instructions on each side of the inner loop. None if they cannot be enough."""
    assert level.inner is not None
    filled = Counter(
        pe
        for pe, _ in {
            (task.location // PLACES, task.inputs[0].source)
            for task in level.tasks
            if task.role is Role.SINK and task not in level.residents
        }
    )
    if after < 1 or before + (after if level.level else 0) < max(
        [*filled.values(), not level.level]
    ):
        return None
    slots = before + 1 + after
    windows: dict[Task, Window] | None = {
        task: _window(level, task, before, slots) for task in level.tasks
    }
    while windows and (windows := tightened(windows, slots)):
        beside = {
            task: Window(first + (first == before), last - (last == before))
            for task, (first, last) in windows.items()
            if task.role is Role.OP and before in (first, last)
        }
        if not beside:
            return Frame(slots, windows, before, level.inner.overwritten)
        windows |= beside
    return None


def _window(level: LevelTasks, task: Task, middle: int, slots: int) -> Window:
    """A sink reads the state before its time, so one whose value stays stands after the loop."""
    if task.role is not Role.OP:
        time = middle + (task in level.residents)
        return Window(time, time)
    if task is level.end:
        return Window(slots - 1, slots - 1)
    if task is level.skip:
        return Window(max(middle - 1, 0), middle - 1)
    # The exit stands alone: beside a store, the chip's own simulator counts other cycles than it.
    last = slots - 1 if level.level else slots - 2
    if task.effect:
        return Window(middle + 1, last) if task.effect.after else Window(0, middle - 1)
    return Window(middle + 1 if task in level.results else 0, last)
