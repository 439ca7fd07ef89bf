"""How much of an array the mapper fills in a short search, for guesses that come before it.

The figures are fitted to its results, and `benchmarks/suites.py` measures a change to one.
"""

from cgra.models.fabric import Fabric

# Of 16 PEs it fills this share of the slots. Routes grow longer with the array, and the share less.
_FILL_OF_16 = 0.85
_FILL_EXPONENT = -0.25
# The ops of a graph that maps within a second or two: some, and more for each PE.
_MOST_OPS = 80
_MOST_OPS_PER_PE = 2
_LARGEST_OPS = 300


def usable_slots(fabric: Fabric) -> float:
    """The ops that it gets into one context."""
    pes = len(fabric.units)
    return pes * float(_FILL_OF_16 * max(pes / 16, 1) ** _FILL_EXPONENT)


def most_ops(fabric: Fabric) -> int:
    return min(_MOST_OPS + _MOST_OPS_PER_PE * len(fabric.units), _LARGEST_OPS)
