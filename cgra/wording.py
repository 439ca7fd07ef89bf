"""Phrases that many messages share."""

import difflib
from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """The choice most like `name`, however unlike; None only if there is no choice."""
    by_lower = {choice.lower(): choice for choice in choices}
    found = difflib.get_close_matches(name.lower()[:200], by_lower, n=1, cutoff=0)
    return by_lower[found[0]] if found else None


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A hint for a name that is not among the choices."""
    known = list(choices)
    guess = f"did you mean '{nearest(name, known)}'?" if known else ""
    return f"{guess} The choices are {', '.join(known)}" if 1 < len(known) <= 12 else guess
