"""The step that gives an outermost loop a second version, for given values of its sizes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AfterValidator

from cgra.nest.transform.step import ALWAYS_SHOWN, Transformation

_SIZE = re.compile(r"(\w+):(-?\d{1,20})")


def _checked(text: str) -> str:
    if not text.split() or not all(map(_SIZE.fullmatch, text.split())):
        raise ValueError("give each variable with its value, as in specialise(n:16 stride:2)")
    return " ".join(text.split())


@dataclass(frozen=True)
class Specialise(Transformation):
    """Give an outermost loop a second version, in which some sizes are constants.

    It needs no nest, so `versions.py` carries it out on the IR before any nest is read.
    """

    sizes: Annotated[str, AfterValidator(_checked)] = field(metadata=ALWAYS_SHOWN)

    @property
    def values(self) -> dict[str, int]:
        return {name: int(value) for name, value in _SIZE.findall(self.sizes)}

    @property
    def target(self) -> str:
        place = f" at line {self.at}" if self.at else ""
        return f"outermost loop{place} with one of these sizes"


def specialise_call(values: Mapping[str, int], line: int) -> str:
    sizes = " ".join(f"{name}:{value}" for name, value in values.items())
    return f"specialise(sizes={sizes},at={line})"
