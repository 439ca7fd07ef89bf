"""Kernels in other languages, which become C or LLVM IR before they are compiled.

A translator is a module with the two functions of `Translator`, and a row in `_TRANSLATORS`. All
that follows, the reference too, sees only the text that it gives.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from cgra.frontend.kernel import Kernel, Source, StandIn

# By name, since a translator may need an extra that is not installed.
_TRANSLATORS = {".mlir": "cgra.frontend.mlir.translate", ".onnx": "cgra.frontend.onnx.translate"}
TRANSLATED_SUFFIXES = tuple(_TRANSLATORS)


@dataclass(frozen=True)
class Translation:
    """The C or IR that stands in for a user's file, and what it cannot say itself.

    `function` is the kernel in that text. `parameters` has, by a parameter's name there, the fields
    of its `Parameter` to replace, such as the user's name for it. `facts` has those of `Kernel`.
    `files` are those that were read besides the source, such as a network's weights.
    """

    stand_in: StandIn
    function: str
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    files: tuple[str, ...] = ()

    def source(self, given: Source) -> Source:
        return replace(given, stand_in=self.stand_in, function=self.function)

    def described(self, kernel: Kernel) -> Kernel:
        """`kernel` is what the stand-in compiles to."""
        parameters = tuple(
            replace(each, **self.parameters.get(each.name, {})) for each in kernel.parameters
        )
        files = (*kernel.files, *self.files)
        return replace(kernel, parameters=parameters, files=files, **self.facts)


class Translator(Protocol):
    """A module that reads kernels of one language."""

    def fingerprint(self, source: Source) -> list[str]:
        """What a translation depends on besides `source` and its file: tools and further files."""

    def translate(self, source: Source) -> Translation: ...


def is_translated(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _TRANSLATORS


def translator_of(path: Path) -> Translator | None:
    module = _TRANSLATORS.get(path.suffix.lower())
    return cast(Translator, import_module(module)) if module else None
