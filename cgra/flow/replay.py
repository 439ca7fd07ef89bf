"""Repeating a log: checking its mappings, and asking the solver its questions again."""

from collections.abc import Callable, Sequence

from cgra.errors import CheckError
from cgra.flow.log_reader import Call, Recording
from cgra.flow.loop_result import LoopResult, checked_loop
from cgra.flow.result import Result
from cgra.mapper.answer import MapAnswer
from cgra.models.expand import expand
from cgra.wording import counted


def checked(recording: Recording) -> Result:
    """The answers that the passes then dropped are checked too."""
    fabric = expand(recording.job.model)
    for call in recording.calls:
        tried = LoopResult(call.graph.name, graph=call.graph, answer=call.answer)
        checked_loop(tried, fabric, call.place)
    name = recording.job.name
    loops = tuple(checked_loop(loop, fabric, name) for loop in recording.loops.values())
    return Result(recording.job, fabric, None, loops, recording.function)


def solve_again(recordings: Sequence[Recording], say: Callable[[str], None]) -> str:
    """Raises CheckError at the first answer that differs. A user's own mapper is never run."""
    from cgra.mapper.search import map_dfg

    then, now = list[float](), list[float]()
    for recording in recordings:
        fabric = expand(recording.job.model)
        for call in recording.calls:
            if call.mapper is None:
                say(f"{call.place}: mapping {call.graph.name}")
                answer = map_dfg(call.graph, fabric, call.options)
                then.append(_same(call, answer).seconds)
                now.append(answer.seconds)
    others = sum(len(recording.calls) for recording in recordings) - len(now)
    left_out = f"; {others} of a user's mapper are left out" if others else ""
    return (
        f"{counted(len(now), 'solver call')} answered as recorded, "
        f"in {sum(now):.2f} s against {sum(then):.2f} s then{left_out}"
    )


def _same(call: Call, now: MapAnswer) -> MapAnswer:
    then = call.answer
    if then and (then.status, then.mapping) == (now.status, now.mapping):
        return then
    before, after = _outcome(then), _outcome(now)
    change = f"{before} then, {after} now" if before != after else f"another mapping at {after}"
    is_timed = now.cut_short or (then and then.cut_short)
    raise CheckError(
        f"{call.place}: the call for {call.graph.name} has another answer: {change}",
        "the time limit or Ctrl-C ended one of the two searches" if is_timed else "",
    )


def _outcome(answer: MapAnswer | None) -> str:
    if answer is None:
        return "no answer"
    return f"II {answer.mapping.ii}" if answer.mapping else answer.status
