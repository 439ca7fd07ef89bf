"""A network's layers as rows of a table, for the console and the report alike."""

from cgra.cost.whole import KernelCost
from cgra.flow.networks.results import LayerResult
from cgra.flow.result import JobResult
from cgra.report.gain import shown_cost, spare_copies
from cgra.report.markup import Markup, table
from cgra.report.numbers import percent, times
from cgra.wording import counted

_BETWEEN = "between the layers"
_HEADER = ("layer", "op", "shape", "multiply-adds")
_COST_HEADER = ("CPU alone", "total", "share", "speed-up", "offloaded")


def layer_rows(result: JobResult) -> list[list[str]]:
    """With a header, and the loops last. The cycles add up to the last row's."""
    whole = shown_cost(result)
    layers = _with_code(result)
    spare = spare_copies(result)
    rows = [[*_HEADER, *(_COST_HEADER if whole else ()), "loops"]]
    for layer in layers:
        costs = _costs(layer.cost, whole) if whole and layer.cost else []
        lines = (name.rpartition(":")[2] for name in layer.loops if name not in spare)
        rows.append([*_described(layer), *costs, ", ".join(lines)])
    if whole:
        products = f"{sum(each.multiply_adds for each in layers):,}"
        rows.append([_BETWEEN, "", "", "", *_costs(_between(layers, whole), whole), ""])
        rows.append(["whole network", "", "", products, *_costs(whole, whole), ""])
    return rows


def layer_costs(result: JobResult) -> list[tuple[str, KernelCost]]:
    """By name, and last the code between the layers. They add up to the whole network."""
    layers = _with_code(result)
    costs = [(_printable(each.name), each.cost) for each in layers if each.cost]
    return [*costs, (_BETWEEN, _between(layers, result.cost or KernelCost()))]


def layer_table(result: JobResult) -> Markup:
    header, *rows = layer_rows(result)
    return table(header, rows, id="layers")


def agreement_words(result: JobResult) -> str:
    """How the CPU's results compare with ONNX Runtime's, if they agree."""
    if not (result.layers and result.shown_trial) or result.status == "mismatch":
        return ""
    compared = [each for each in result.layers if each.deviation]
    words = f"{counted(len(compared), 'layer')} within the tolerance of ONNX Runtime's results"
    words += " (1 step for bytes, 0.01% of a layer's largest result for floats)"
    if left := len(result.layers) - len(compared):
        words += f"; {left} not compared, whose inputs are huge or not finite"
    return words


def _with_code(result: JobResult) -> list[LayerResult]:
    """A layer that only gives an output its name has none."""
    return [each for each in result.layers if each.loops or each.op != "output"]


def _between(layers: list[LayerResult], whole: KernelCost) -> KernelCost:
    cpu = whole.cpu_cycles - sum(each.cpu_cycles or 0 for each in layers)
    total = whole.total_cycles - sum(each.total_cycles or 0 for each in layers)
    return KernelCost(cpu_cycles=cpu, host_cycles=total)


def _printable(name: str) -> str:
    """A line break or a terminal's escape in a name would break the table."""
    return name if name.isprintable() else ascii(name)


def _described(layer: LayerResult) -> list[str]:
    name = _printable(layer.name)
    products = f"{layer.multiply_adds:,}" if layer.multiply_adds else "-"
    return [name, layer.op, "×".join(map(str, layer.shape)) or "1", products]


def _costs(cost: KernelCost, whole: KernelCost) -> list[str]:
    share = percent(cost.total_cycles / (whole.total_cycles or 1))
    speedup = times(cost.speedup) if cost.array_cycles and cost.speedup else "-"
    return [
        f"{cost.cpu_cycles:,}",
        f"{cost.total_cycles:,}",
        share,
        speedup,
        percent(cost.offloaded),
    ]
