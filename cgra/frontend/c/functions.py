"""Finds the functions that a config or an annotation names, and who calls whom."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cgra.digraph import Digraph
from cgra.errors import InputError
from cgra.frontend.c.clang import language_of
from cgra.frontend.c.symbols import source_name
from cgra.frontend.kernel import Mark, Source
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.module import Function, Module
from cgra.llvmir.syntax import NAME, unquote
from cgra.wording import suggestion

_CALLED = re.compile(rf"@({NAME})\(")
_ANNOTATION = re.compile(rf"{{ ptr @({NAME}), ptr @({NAME}),")
# About two lines of a terminal.
_NAMES_SHOWN = 12


class MissingFunctionError(InputError):
    """No function has the name that was asked for."""


class Functions:
    """The functions that a module defines. `users` are those of the user's own `files`."""

    def __init__(self, module: Module, source: Source, files: Iterable[str]) -> None:
        self._module = module
        self._source = source
        self._debug = DebugInfo(module)
        defined = [function for function in module.functions.values() if function.blocks]
        names = {Path(file).name for file in files}
        self.users = [function for function in defined if self._is_users(function, names)]
        symbols = dict.fromkeys(function.symbol for function in defined)
        calls = (
            (function.symbol, callee)
            for function in defined
            for callee in callees(function)
            if callee in symbols
        )
        self.calls = Digraph(symbols, calls)

    def name(self, function: Function) -> str:
        return source_name(self._debug, function)

    def named(self, name: str, key: str) -> Function:
        """By symbol, or by source name with or without namespaces and template arguments."""
        found = [f for f in self.users if name in self._spellings(f)]
        exact = [f for f in found if name in (f.symbol, self.name(f))]
        if len(found := [f for f in exact if f.symbol == name] or exact or found) == 1:
            return found[0]
        if found:
            listed = ", ".join(f"{f.symbol} (line {self._line(f)})" for f in found)
            raise InputError(
                f"{self._source.path}: {len(found)} functions are called '{name}'",
                f"set '{key}' to one of their symbols: {listed}",
            )
        names = [self.name(function) for function in self.users]
        raise MissingFunctionError(
            f"{self._source.path} defines no function '{name}'",
            suggestion(name, names),
        )

    def only(self, marks: Sequence[Mark]) -> Function:
        """The kernel, where the config names none: the one function that can be meant."""
        here = [f for f in self.users if self._file(f) in ("", self._source.path.name)]
        others = [function for function in here or self.users if function.symbol != "main"]
        symbols = {function.symbol for function in others}
        uncalled = [f for f in others if not symbols & {*self.calls.pred[f.symbol]} - {f.symbol}]
        with_regions = [function for function in self.users if self._has_region(function, marks)]
        for candidates in (self.users, with_regions, uncalled):
            if len(candidates) == 1:
                return candidates[0]
        if not self.users:
            raise MissingFunctionError(f"{self._source.path} defines no function")
        raise InputError(
            f"{self._source.path} defines {len(self.users)} functions: "
            + _listed([self.name(function) for function in self.users]),
            "say which is the kernel, with 'function' in the config or with --function",
        )

    def reached_from(self, symbol: str, without: Iterable[str]) -> set[str]:
        """The function and all that it calls by name, but not by way of those in `without`."""
        calls = self.calls.subgraph(set(self.calls).difference(without))
        return set(calls.reached_from(symbol))

    def custom_ops(self) -> dict[str, str]:
        """The op's name for the symbol of each annotated function that the model lists."""
        variables = self._module.variables
        table = variables.get("llvm.global.annotations")
        annotated = [
            self._module.functions[unquote(symbol)]
            for symbol, text in _ANNOTATION.findall(table.initial if table else "")
            if unquote(symbol) in self.calls
            and variables[unquote(text)].initial == r'c"cgra_custom_inst\00"'
        ]
        return {
            function.symbol: name
            for function in annotated
            for name in self._source.custom_ops
            if {name, self._source.written_names.get(name)} & self._spellings(function)
        }

    def _is_users(self, function: Function, names: set[str]) -> bool:
        if function.symbol.startswith(("__cxx_global_", "_GLOBAL__", "__clang_")):
            return False
        source = self._source
        if any(language_of(path, source) is None for path in (source.path, *source.sources)):
            return "available_externally" not in function.prefix
        return self._file(function) in ("", *names)

    def _spellings(self, function: Function) -> set[str]:
        name = self.name(function)
        plain = name.partition("<")[0]
        return {function.symbol, name, plain, plain.rpartition("::")[2]} | {
            self._debug.subprogram(function).text("name")
        }

    def _file(self, function: Function) -> str:
        return self._debug.file_name(self._debug.subprogram(function))

    def _line(self, function: Function) -> int:
        return self._debug.subprogram(function).number("line")

    def _has_region(self, function: Function, marks: Sequence[Mark]) -> bool:
        regions = [mark for mark in marks if not mark.label]
        return bool(regions) and any(
            region.covers(*place)
            for instruction in function.instructions()
            for place in self._debug.loop_frames(instruction)
            for region in regions
        )


def callees(function: Function) -> list[str]:
    """The symbol that each direct call names."""
    calls = (each for each in function.instructions() if each.opcode in ("call", "invoke"))
    return [unquote(match[1]) for call in calls if (match := _CALLED.search(call.text))]


def _listed(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
