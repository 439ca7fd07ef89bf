"""The energy of the whole system: host, array, configuration, transfers and main memory."""

from cgra.cost.host.record import HostWork
from cgra.cost.memories import SMALL_SRAM_WORD_PJ, WordPrices
from cgra.cost.statistics import PRICED_BITS
from cgra.cost.totals import LoopTotals
from cgra.models.fabric import Fabric
from cgra.models.hosts.schema import Host
from cgra.models.schema import Model

# A switch writes six words of loop control, and `energy.configure` is the price of two.
_SWITCH_SIZE = 3


def host_energy(host: Host, work: HostWork, words: WordPrices) -> dict[str, float]:
    """By part. Each load and store touches one word of main memory, as wide as the host.

    A working core's energy already covers its accesses to a small memory, so only the rest counts.
    """
    extra_pj = max(words.main_memory - SMALL_SRAM_WORD_PJ, 0)
    return {
        "host_working": work.cycles * host.energy.working,
        "main_memory": work.accesses * extra_pj * host.width / PRICED_BITS,
    }


def launch_energy(
    model: Model, fabric: Fabric, totals: LoopTotals, ii: int, array_pj: float, words: WordPrices
) -> dict[str, float]:
    """By part, without the host program's work.

    The host sets transfers up and writes programs, and else waits.
    """
    prices = model.energy
    moved_words = totals.dma_bytes * 8 / PRICED_BITS
    words_within = totals.transfers.moved_bytes * 8 / PRICED_BITS
    waiting = totals.total_cycles - totals.transfers.hidden_cycles - totals.writing_cycles
    working = totals.transfers.host_cycles + totals.writing_cycles
    written = totals.loads * ii * len(fabric.units) + totals.resident_switches * _SWITCH_SIZE
    return {
        "host_waiting": waiting * model.host.energy.waiting,
        "host_working": working * model.host.energy.working,
        "array": array_pj,
        "configuration": written * prices.configure,
        "dma": moved_words * (prices.dma + words.scratchpad)
        + words_within * (prices.dma + 2 * words.scratchpad),
        "main_memory": moved_words * words.main_memory,
    }
