"""Where the scratchpad lies among the array's addresses, and how fast DMA can fill it."""

from math import lcm

from cgra.models.fabric import Fabric, Memory

# No pointer into the scratchpad, nor one a little before it, may pass for null.
_LOWEST_ADDRESS = 64


def scratchpad_origin(memory: Memory) -> int:
    """The address of its first byte, which is in bank 0."""
    return lcm((memory.banks or 1) * memory.bank_bytes, _LOWEST_ADDRESS)


def beat_bytes(fabric: Fabric) -> int:
    """What DMA moves in a cycle, which is no more than the banks take. 0 if transfers are free."""
    memory = fabric.memory
    rate = fabric.costs.dma_bytes_per_cycle or 0
    return min(rate, memory.banks * memory.bank_bytes) if memory.banks else rate
