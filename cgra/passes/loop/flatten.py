"""The `flatten` step of a pipeline, which runs a nest in one launch.

A graph does not hold the loops round it, so this step cannot be a pass from graph to graph. It
says how many levels the graph is to cover, and the tuner has the front end build that graph.
"""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from cgra.models.fabric import Fabric


@dataclass(frozen=True)
class Flatten:
    """Run up to `depth` levels of a nest as one loop, in one launch."""

    depth: Annotated[int, Field(ge=1)] | None = None

    def wanted(self, counted: int, fabric: Fabric) -> int:
        """How many levels to ask for, of a nest in which `counted` have trip counts.

        By default those, or else two. Each irregular level adds ops to every iteration.
        """
        return self.depth or fabric.stream_depth or max(counted, 2)


def runs_irregular_nests(fabric: Fabric) -> bool:
    """Their graphs compute addresses, and carry tokens that switch ops on and off."""
    return fabric.conditionals and fabric.carried_dependences and not fabric.stream_depth
