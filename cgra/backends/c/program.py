"""A function and all that it reaches, as the declarations and definitions of one C file."""

from collections.abc import Collection, Iterator, Mapping

from cgra.backends.c.functions import CFunction
from cgra.backends.c.signature import CSignature, signature
from cgra.backends.c.values import CNames, NotInCError, c_type, linked_name
from cgra.backends.c.variables import variable_text
from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.module import Function, Module

PRELUDE = """\
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#ifdef __clang__
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif

/* Memory, whatever type it was declared with. */
#define CGRA_AT(type, address) \\
  (((struct __attribute__((may_alias)) { type value; } *)(address))->value)
#define CGRA_UNALIGNED(type, address) \\
  (((struct __attribute__((may_alias, packed)) { type value; } *)(address))->value)

__attribute__((unused)) static uint64_t cgra_reversed(uint64_t bits) {
  uint64_t reversed = 0;
  for (int at = 0; at < 64; at++) reversed = reversed << 1 | (bits >> at & 1);
  return reversed;
}
"""


class CProgram:
    """The translation of a module, from `roots` on.

    Other files may define the `shared` variables. The caller defines the functions that are
    `provided`, under these C names.
    """

    def __init__(
        self,
        module: Module,
        roots: Collection[str],
        shared: Collection[str],
        provided: Mapping[str, str],
    ) -> None:
        self._module = module
        self._shared = shared
        self._provided = provided
        self._layout = DataLayout(module.types)
        self._names = CNames("cgra_ir_")
        self._reached = list(roots)
        self._declarations: list[str] = []
        self._definitions: list[str] = []
        # Translating one symbol appends those that it names.
        for symbol in self._reached:
            self._translate(symbol)

    @property
    def declarations(self) -> str:
        return "\n".join(self._declarations)

    @property
    def definitions(self) -> str:
        return "\n\n".join(self._definitions)

    def name(self, symbol: str) -> str:
        if symbol in self._provided:
            return self._provided[symbol]
        if symbol not in self._reached:
            self._reached.append(symbol)
        return self._names[symbol]

    def entry(self, function: Function, debug: DebugInfo, names: list[str]) -> Iterator[str]:
        """A function of the source's name and signature, which calls the translated one."""
        return self.entry_as(signature(function, names, debug), function, names)

    def entry_as(self, declared: CSignature, function: Function, names: list[str]) -> Iterator[str]:
        given = (
            f"({c_type(each.type)}){name}"
            for each, name in zip(function.parameters, names, strict=True)
        )
        call = f"{self.name(function.symbol)}({', '.join(given)})"
        prefixes = {"void": "", "ptr": "return (void *)"}
        yield from (f"{tag};" for tag in declared.tags)
        yield f"{declared.text} {{"
        yield f"  {prefixes.get(function.return_type, 'return ')}{call};"
        yield "}"

    def _translate(self, symbol: str) -> None:
        if variable := self._module.variables.get(symbol):
            if any(word.startswith("thread_local") for word in variable.prefix):
                raise NotInCError("uses a thread-local variable")
            is_shared = symbol in self._shared or not variable.initial
            text = variable_text(variable, self.name(symbol), is_shared, self._layout)
            self._declarations.append(text)
            return
        if symbol not in self._module.functions:
            raise NotInCError(f"uses the alias '{symbol}'")
        function = self._module.functions[symbol]
        translated = CFunction(function, self._layout, self.name)
        if function.blocks:
            self._declarations.append(f"static {translated.head()};")
            lines = [f"static {translated.head()} {{", *translated.body(), "}"]
            self._definitions.append("\n".join(lines))
        else:
            _require_plain_call(function)
            self._declarations.append(f'{translated.head()} __asm__("{linked_name(symbol)}");')


def _require_plain_call(function: Function) -> None:
    """Elsewhere an `i64` may be a `size_t`, and a narrow integer is passed by its sign."""
    types = [function.return_type, *(each.type for each in function.parameters)]
    if not set(types) <= {"void", "i32", "ptr", "float", "double"}:
        raise NotInCError(f"calls '{function.symbol}', whose arguments may be passed otherwise")
