"""The value of an array's extent as the source writes it, such as the `n + 1` of `a[n + 1]`."""

import ast
import operator
import re
from collections.abc import Callable, Mapping

_QUALIFIERS = re.compile(r"\b(static|const|volatile|restrict|__restrict(__)?)\b")
_SUFFIX = re.compile(r"\b(\d\w*?)[uUlL]+\b")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.RShift: operator.rshift,
    ast.LShift: lambda value, count: value << min(count, 64),
}


def as_identifier(name: str) -> str:
    """How an extent spells a name of another language than C."""
    return re.sub(r"\W", lambda sign: f"_{ord(sign[0])}_", name)


def evaluate_extent(text: str, names: Mapping[str, int]) -> int | None:
    """None if it is left open, is negative, or needs more than `names` and plain arithmetic."""
    values = {as_identifier(name): value for name, value in names.items()}
    text = _SUFFIX.sub(r"\1", _QUALIFIERS.sub("", text))
    text = _NAME.sub(lambda name: str(values.get(name[0], "?")), text)
    try:
        extent = _number(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError):
        return None
    return extent if extent >= 0 else None


def _number(node: ast.expr) -> int:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        return _ARITHMETIC[type(node.op)](_number(node.left), _number(node.right))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_number(node.operand)
    raise ValueError(node)
