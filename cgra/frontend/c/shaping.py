"""Edits round the optimiser, so that it keeps the kernel whole and leaves no result open."""

import re
from collections.abc import Collection

from cgra.frontend.c.ctype import define_ctype
from cgra.frontend.c.functions import Functions, callees
from cgra.frontend.c.open_results import clear_local_arrays, drop_fast_math, pin_results
from cgra.limits import MAX_INLINED_INSTRUCTIONS
from cgra.llvmir.float_parts import define_float_parts
from cgra.llvmir.module import Function, Module, Variable

_LINKAGES = {
    *("private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak"),
    *("weak_odr", "common", "external", "hidden", "protected", "dso_local"),
}
_UNWANTED_ATTRIBUTES = re.compile(
    r' (optnone|noinline|alwaysinline|optsize|minsize|cold|ssp|sspstrong|sspreq)(?= )| "'
    r'(tune-cpu|[-\w]*fp-math[-\w]*|less-precise-fpmad|reciprocal-estimates)"="[^"]*"'
)
_TARGET_ATTRIBUTES = re.compile(r' "target-(cpu|features)"="[^"]*"')
_INFERRED = re.compile(r"captures|readonly|readnone|writeonly|returned|initializes|nofree")
_LOOP_HINT = re.compile(r'^!{!"llvm\.loop\.(?=unroll|vectorize|interleave|distribute)')


def before_optimising(
    module: Module, functions: Functions, kernel: str, entry: str | None, custom: Collection[str]
) -> None:
    """Keep the kernel, the entry and the user's globals, and inline all that the kernel calls."""
    _drop_settings(module)
    define_ctype(module)
    define_float_parts(module)
    users = {function.symbol for function in functions.users}
    for symbol in functions.calls:
        function = module.functions[symbol]
        if symbol in users or "available_externally" not in function.prefix:
            # The optimiser assumes nothing of a weak function, so every call of the kernel stays.
            linkage = "weak" if symbol == kernel else "internal"
            _link_as(function, "" if symbol != kernel and symbol in (entry, *custom) else linkage)
        drop_fast_math(function)
    clear_local_arrays(module, module.functions[kernel])
    _forget_inferences(module, module.functions[kernel])
    for symbol in (kernel, *custom):
        _add_attribute(module.functions[symbol], "noinline")
    for symbol in _helpers(module, functions, kernel) - set(custom):
        _add_attribute(module.functions[symbol], "alwaysinline")
    for symbol in custom:
        _unroll_loops(module, module.functions[symbol])
        # Otherwise a switch over constants would become a table in memory.
        _add_attribute(module.functions[symbol], '"no-jump-tables"="true"')
    for variable in module.variables.values():
        if variable.initial and {"internal", "common"} & set(variable.prefix):
            _link_as(variable, "")


def after_optimising(module: Module, kernel: str) -> None:
    _link_as(module.functions[kernel], "")
    pin_results(module)


def _drop_settings(module: Module) -> None:
    """Those of the source and of the compiler that made imported IR."""
    for symbol in ("llvm.global.annotations", "llvm.used", "llvm.compiler.used"):
        module.variables.pop(symbol, None)
    needs_features = any(symbol.startswith("llvm.x86.") for symbol in module.functions)
    for at, line in enumerate(module.lines):
        if line.startswith("attributes "):
            line = _UNWANTED_ATTRIBUTES.sub("", line).replace("{", '{ "cgra"', 1)
            module.lines[at] = line if needs_features else _TARGET_ATTRIBUTES.sub("", line)
    for name, node in module.metadata.items():
        module.metadata[name] = _LOOP_HINT.sub('!{!"ignored.', node)


def _forget_inferences(module: Module, kernel: Function) -> None:
    """What imported IR says of the kernel's effects is not true of the host program."""
    kernel.parameters = [
        value._replace(attributes=tuple(a for a in value.attributes if not _INFERRED.match(a)))
        for value in kernel.parameters
    ]
    for at, word in enumerate(kernel.suffix):
        for line in module.lines:
            if line.startswith(f"attributes {word} = "):
                kernel.suffix[at] = " ".join(
                    re.findall(r'"[^"]*"="[^"]*"|null_pointer_is_valid', line)
                )


def _link_as(item: Function | Variable, linkage: str) -> None:
    item.prefix = [*filter(None, [linkage]), *(w for w in item.prefix if w not in _LINKAGES)]
    item.suffix = [word for word in item.suffix if not word.startswith("comdat")]


def _add_attribute(function: Function, attribute: str) -> None:
    at = sum(word.endswith("unnamed_addr") for word in function.suffix[:1])
    function.suffix.insert(at, attribute)


def _helpers(module: Module, functions: Functions, kernel: str) -> set[str]:
    """What the kernel calls, short of recursion and of growth past the limit."""
    calls = functions.calls.subgraph(set(functions.calls.reached_from(kernel)) - {kernel})
    sizes: dict[str, int] = {}
    for symbol, *others in reversed(calls.strong_components()):
        function = module.functions[symbol]
        size = sum(len(block.instructions) for block in function.blocks)
        size += sum(sizes.get(callee, 0) for callee in callees(function))
        if not others and not calls.has_edge(symbol, symbol) and size <= MAX_INLINED_INSTRUCTIONS:
            sizes[symbol] = size
    return set(sizes)


def _unroll_loops(module: Module, function: Function) -> None:
    """A custom op is one step, so its loops must go."""
    for block in function.blocks:
        if loop := block.terminator.attachments.get("llvm.loop"):
            module.metadata[loop] = f'distinct !{{{loop}, !{{!"llvm.loop.unroll.full"}}}}'
