"""What the search kept, in plain words. A loop has its decisions as the lines that it prints."""

import re
from collections.abc import Iterator

from cgra.flow.loop_result import LoopResult
from cgra.wording import counted

_KEPT = re.compile(r"kept (.+): (\d+|none) -> (\d+) cycles \(.*\)")
_STEP = re.compile(r"([^,()]+)(?:\(([^()]*)\))?")
_PHRASES = {
    "fold": "computing constants ahead",
    "cse": "computing equal values once",
    "dce": "dropping unused ops",
    "addresses": "simpler addresses",
    "reduce-strength": "multiplying in place of dividing by a constant",
    "balance-tree": "regrouping a chain of ops as a tree",
    "split-reductions": "keeping several partial results",
    "shorten-recurrences": "moving work out of the recurrence",
    "reload": "loading values again in place of carrying them",
    "reuse-loads": "loading each element once",
    "forward-stores": "handing stored values straight to later loads",
    "bypass-stores": "handing stored values to loads whose addresses turn out equal",
    "pack": "packing narrow values into lanes",
    "widen-accesses": "joining neighbouring loads or stores",
    "fuse": "using the model's compound ops",
}


def kept_in_words(loop: LoopResult) -> str:
    """It is "" where nothing was weighed."""
    if sentences := list(_sentences(loop)):
        return " ".join(sentences)
    undone = sum(decision.startswith("undone ") for decision in loop.decisions)
    return f"Nothing, of {counted(undone, 'change')} tried." if undone else ""


def _sentences(loop: LoopResult) -> Iterator[str]:
    """The winner comes first as a whole, so its parts are not told again."""
    told: set[str] = set()
    for found in filter(None, map(_KEPT.fullmatch, loop.decisions)):
        change, before, after = found.groups()
        phrases = list(dict.fromkeys(_phrase(name, loop) for name, _ in _STEP.findall(change)))
        if told.issuperset(phrases):
            continue
        told.update(phrases)
        text = " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
        gain = "" if before == "none" else f" in place of {int(before):,}"
        yield f"{text[0].upper()}{text[1:]}: a predicted {int(after):,} cycles{gain}."


def _phrase(name: str, loop: LoopResult) -> str:
    if name == "unroll":
        return f"doing {counted(loop.unroll, 'iteration')} at a time"
    if name == "flatten":
        return f"running {counted(loop.depth, 'level')} of the nest in one launch"
    return _PHRASES.get(name, f"the pass `{name}`")
