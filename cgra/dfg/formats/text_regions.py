"""The `region` statement of a graph's text form. docs/graphs.md has the grammar."""

from typing import Any

from cgra.dfg.formats.text_scanner import Scanner
from cgra.dfg.formats.text_values import Printer, name_text
from cgra.dfg.formulas import FALSE
from cgra.dfg.regions import Dimension, Extent, MemoryRegion


def region_text(region: MemoryRegion, printer: Printer) -> str:
    parts = [f"region {name_text(region.array)} {region.use} aligned {region.alignment}"]
    if extent := region.extent:
        parts.append(f"from {printer.scalar(extent.start, 'i64')}")
        parts.append(f"bytes {printer.scalar(extent.bytes, 'i64')}")
        for each in extent.dimensions:
            parts.append(f"times {printer.scalar(each.count, 'i64')}")
            parts.append(f"stride {printer.scalar(each.stride, 'i64')}")
            parts.append(f"pitch {printer.scalar(each.pitch)}")
    if region.base:
        parts.append(f"base {printer.scalar(region.base)}")
    if region.filled != FALSE:
        parts.append(f"filled {printer.scalar(region.filled, 'i1')}")
    return " ".join(parts)


def read_region(line: Scanner) -> MemoryRegion:
    array = line.name()
    use: Any = line.need("reads|writes", "reads or writes")
    line.need(r"aligned\b", "'aligned'")
    alignment = int(line.need(r"[1248]\b", "1, 2, 4 or 8"))
    extent = _extent(line) if line.take(r"from\b") else None
    base = line.live_in() if line.take(r"base\b") else None
    filled = line.scalar("i1") if line.take(r"filled\b") else FALSE
    return MemoryRegion(array, use, extent, base, filled, alignment)


def _extent(line: Scanner) -> Extent:
    start = line.scalar("i64")
    line.need(r"bytes\b", "'bytes'")
    bytes = line.scalar("i64")
    dimensions = []
    while line.take(r"times\b"):
        count = line.scalar("i64")
        line.need(r"stride\b", "'stride'")
        stride = line.scalar("i64")
        line.need(r"pitch\b", "'pitch'")
        dimensions.append(Dimension(count, stride, line.live_in()))
    return Extent(start, bytes, tuple(dimensions))
