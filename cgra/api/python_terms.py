"""Rewrites a message's command-line options and commands as what a Python program would write.

A message is worded once, for the command line, wherever it arises. It is rewritten here as it
leaves a public function, so whoever writes a hint has nothing to remember. A test reads every
string in the source, and fails for an option or a command that has no rule here.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from cgra.errors import CgraError
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult

P = ParamSpec("P")
T = TypeVar("T")

_FUNCTIONS = {"run": "run", "map": "map", "check": "check", "sim": "simulate", "dfg": "graphs"}
_FUNCTIONS |= {"sweep": "run_sweep", "explore": "run_explore"}
_VALUE = r"([^\s;,`]+)"


def _setting(key: str, value: str) -> str:
    is_plain = value.isdecimal() or value in ("true", "false")
    return f'settings={{"{key}": {value.title() if is_plain else _quoted(value)}}}'


def _quoted(text: str) -> str:
    return f'"{text}"'


# They are applied in this order.
_RULES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"; `cgra init[^`]*` writes \w+( all)?", ""),
    (r"`cgra map -o FILE`", "`Result.save`"),
    (r"`cgra map -O(\d)`", r'`cgra.map` and settings={"optimise": \1}'),
    (rf"`cgra ({'|'.join(_FUNCTIONS)})`", lambda found: f"`cgra.{_FUNCTIONS[found[1]]}`"),
    (rf"--set ([\w.]+)={_VALUE}", lambda found: _setting(found[1], found[2])),
    (r"--set(?= )", "setting"),
    (rf"--(unroll|passes|offload) {_VALUE}", lambda found: _setting(found[1], found[2])),
    (r"--model (\w+)", r'model="\1"'),
    (r"--(model|function|workers|scheduler)\b", r"\1="),
    (r"give --out another folder", "give another folder"),
    (r"-O([123])\b", r"optimise=\1"),
)


def in_python_terms(text: str) -> str:
    for pattern, replacement in _RULES:
        text = re.sub(rf"(?:(?<![\w/.-])|(?=;)){pattern}", replacement, text)
    return text


def speaking_python(function: Callable[P, T]) -> Callable[P, T]:
    """The function, with its errors rewritten."""

    @wraps(function)
    def rewriting(*args: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*args, **keywords)
        except CgraError as error:
            error.message = in_python_terms(error.message)
            error.hint = in_python_terms(error.hint)
            error.args = (error.message, error.hint)
            raise

    return rewriting


def reworded(result: JobResult) -> JobResult:
    """With its reasons and notes rewritten."""
    return replace(
        result,
        loops=tuple(map(_reworded_loop, result.loops)),
        fault=_reworded_values(result.fault),
        uncosted_reason=in_python_terms(result.uncosted_reason),
        caveats=tuple(map(in_python_terms, result.caveats)),
        search=tuple(map(in_python_terms, result.search)),
    )


def _reworded_loop(loop: LoopResult) -> LoopResult:
    decisions = tuple(map(in_python_terms, loop.decisions))
    return replace(loop, reason=in_python_terms(loop.reason), decisions=decisions)


def _reworded_values(fault: Mapping[str, Any]) -> dict[str, Any]:
    return {key: in_python_terms(v) if isinstance(v, str) else v for key, v in fault.items()}
