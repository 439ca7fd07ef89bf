"""The source lines that a loop came from."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cgra.errors import InputError
from cgra.files import read_bytes
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.report.markup import Markup, join, tag
from cgra.report.pictures.drawing import clipped

# Chosen by eye. A file of up to `_WHOLE_FILE` lines is shown whole, and a longer one as the lines
# `_AROUND` the loop's own, or as its `_OPENING` where the loop has none.
_AROUND = 6
_WHOLE_FILE = 40
_OPENING = 200
_LONGEST_LINE = 400


class Sources:
    """The text of a kernel's files by base name, which is how ops name them."""

    def __init__(self, result: JobResult) -> None:
        main = Path(result.kernel.path) if result.kernel else result.job.kernel_path
        others = map(Path, result.kernel.files if result.kernel else ())
        self._main = main.name
        self._paths = {path.name: path for path in (*others, main) if path.suffix.lower() != ".bc"}
        self._lines: dict[str, list[str]] = {}
        if result.kernel and result.kernel.network:
            self._lines[main.name] = result.kernel.network.text.splitlines()
        if code := result.job.config.code:
            self._lines[main.name] = code.split("\n")

    def listing(self, loop: LoopResult) -> Markup:
        """A graph or IR whose ops have no lines is shown from its start."""
        marked: dict[str, set[int]] = defaultdict(set)
        nodes = loop.graph.nodes if loop.graph else ()
        for place in (loop.name, *(node.place for node in nodes)):
            name, _, line = place.rpartition(":")
            if line.isdecimal() and name in self._paths:
                marked[name].add(int(line))
        parts = [
            part
            for name in marked or [self._main]
            for part in self._file(name, marked[name], loop.name)
        ]
        return join(parts or [tag("p", "The source is not at hand.", class_="note")])

    def _file(self, name: str, marked: set[int], loop: str) -> Iterator[Markup]:
        lines = self._read(name)
        last = 0
        near = {line + step for line in marked for step in range(-_AROUND, _AROUND + 1)}
        if not marked or len(lines) <= _WHOLE_FILE:
            near = set(range(_OPENING + 1))
        if lines:
            yield tag("div", name, class_="file")
        for number in sorted(n for n in near if 1 <= n <= len(lines)):
            if number > last + 1:
                yield tag("div", "⋮", class_="gap")
            text = tag("code", clipped(lines[number - 1], _LONGEST_LINE))
            place = f"{name}:{number}" if number in marked else None
            start = "loop-start" if place == loop else None
            yield tag("div", tag("span", number), text, data_line=place, class_=start)
            last = number
        if last < len(lines):
            yield tag("div", "⋮", class_="gap")

    def _read(self, name: str) -> list[str]:
        if name not in self._lines:
            try:
                data = read_bytes(self._paths[name])
            except (KeyError, InputError):
                # A saved mapping outlives its source.
                data = b""
            self._lines[name] = [line.decode("utf-8-sig", "replace") for line in data.splitlines()]
        return self._lines[name]
