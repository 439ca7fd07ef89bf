"""The whole kernel's time and energy, with the array and on the CPU alone.

The host's and the array's cycles add, but for those in which the host sets transfers up while the
array runs. Every figure is a sum of parts: one for each innermost loop, and one for all the code
outside them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

ENERGY_PARTS = ("host_working", "host_waiting", "array", "configuration", "dma", "main_memory")


@dataclass(frozen=True)
class KernelCost:
    """What a kernel, or one part of it, costs on the CPU alone and with the array.

    `overlapped_cycles` count both as the host's and as the array's.
    `offloaded_cycles` are those of `cpu_cycles` whose work the array did. `energy_pj` is the
    energy with the array, by each of ENERGY_PARTS.
    """

    cpu_cycles: int = 0
    host_cycles: int = 0
    array_cycles: int = 0
    overlapped_cycles: int = 0
    offloaded_cycles: int = 0
    cpu_energy_pj: float = 0.0
    energy_pj: Mapping[str, float] = field(default_factory=dict)

    @property
    def host_alone_cycles(self) -> int:
        """The host's share of `total_cycles`: those of its own in which the array stands still."""
        return self.host_cycles - self.overlapped_cycles

    @property
    def total_cycles(self) -> int:
        return self.host_alone_cycles + self.array_cycles

    @property
    def total_energy_pj(self) -> float:
        return sum(self.energy_pj.values())

    @property
    def speedup(self) -> float | None:
        return self.cpu_cycles / self.total_cycles if self.total_cycles else None

    @property
    def energy_ratio(self) -> float | None:
        """Like the speed-up, it is above 1 where the array gains."""
        return self.cpu_energy_pj / self.total_energy_pj if self.total_energy_pj else None

    @property
    def offloaded(self) -> float:
        return self.offloaded_cycles / self.cpu_cycles if self.cpu_cycles else 0.0


def summed(parts: Iterable[KernelCost]) -> KernelCost:
    parts = list(parts)
    return KernelCost(
        cpu_cycles=sum(part.cpu_cycles for part in parts),
        host_cycles=sum(part.host_cycles for part in parts),
        array_cycles=sum(part.array_cycles for part in parts),
        overlapped_cycles=sum(part.overlapped_cycles for part in parts),
        offloaded_cycles=sum(part.offloaded_cycles for part in parts),
        cpu_energy_pj=sum(part.cpu_energy_pj for part in parts),
        energy_pj={
            name: sum(part.energy_pj.get(name, 0.0) for part in parts) for name in ENERGY_PARTS
        },
    )
