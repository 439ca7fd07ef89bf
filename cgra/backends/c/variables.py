"""A global variable as C: an array of its bytes."""

import textwrap

from cgra.backends.c.functions import ALIGNMENT
from cgra.backends.c.values import NotInCError, linked_name
from cgra.llvmir.constants import value_bytes
from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.module import Variable

_LINE = 100


def variable_text(variable: Variable, name: str, is_shared: bool, layout: DataLayout) -> str:
    """One that other files may share is weak, so that the user's own definition wins."""
    const = "const " * variable.constant
    label = f' __asm__("{linked_name(variable.symbol)}")' if is_shared else ""
    if not variable.initial:
        return f"extern {const}uint8_t {name}[]{label};"
    try:
        content = value_bytes(variable.type, variable.initial, layout)
    except ValueError:
        raise NotInCError("has a table of addresses, or of values that C has no type for") from None
    storage = "__attribute__((weak))" if is_shared else "static"
    head = f"{storage} {const}uint8_t {name}[{max(len(content), 1)}]{label}"
    head += f" __attribute__((aligned({ALIGNMENT})))"
    listed = ", ".join(map(str, content.rstrip(b"\0") or b"\0"))
    lines = textwrap.wrap(listed, _LINE, initial_indent="  ", subsequent_indent="  ")
    return "\n".join([f"{head} = {{", *lines, "};"])
