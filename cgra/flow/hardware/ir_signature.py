"""A signature in C for a kernel that has none: one from MLIR, a network, or IR with no types."""

from cgra.backends.c.signature import CSignature
from cgra.backends.c.values import NotInCError, identifier, linked_name
from cgra.frontend.kernel import Element, Kernel, Parameter
from cgra.frontend.translation import is_translated
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.reader import read_module

_C_TYPES = {"bool": "bool", "f32": "float", "f64": "double"}
_C_TYPES |= {
    f"{sign}{n}": f"{c}{n}_t" for sign, c in (("i", "int"), ("u", "uint")) for n in (8, 16, 32, 64)
}


def has_c_types(kernel: Kernel) -> bool:
    """Whether its debug information has a signature that the user wrote."""
    module = read_module(kernel.written_ir)
    debug = DebugInfo(module)
    type = debug.follow(debug.subprogram(module.functions[kernel.symbol]), "type")
    return bool(debug.follow(type, "types").items) and not is_translated(kernel.path)


def ir_signature(kernel: Kernel) -> tuple[CSignature, list[str]]:
    """With its parameters' names. These are numbered, as a user's may be keywords of C."""
    names = [f"arg{at}_{identifier(each.name)}" for at, each in enumerate(kernel.parameters)]
    listed = [_declared(*each) for each in zip(kernel.parameters, names, strict=True)]
    function = identifier(kernel.name)
    # The firmware has its own `main`.
    if function == "main" or function[0].isdigit():
        function = f"kernel_{function}"
    returns = _scalar(kernel.return_type, kernel.returns)
    return CSignature(f"{returns}{linked_name(function)}({', '.join(listed) or 'void'})", ()), names


def _declared(parameter: Parameter, name: str) -> str:
    if any(each.startswith(("byval(", "sret(")) for each in parameter.attributes):
        raise NotInCError("takes or returns a struct by value")
    if parameter.ir_type != "ptr":
        return _scalar(parameter.ir_type, parameter.element) + name
    element = _C_TYPES.get(parameter.element.type, "void") if parameter.element else "void"
    return f"{element} *{'restrict ' * parameter.is_exact}{name}"


def _scalar(ir_type: str, element: Element | None) -> str:
    if ir_type in ("void", "ptr"):
        return "void " if ir_type == "void" else "void *"
    if element is None or element.type not in _C_TYPES:
        raise NotInCError(f"takes or returns a {ir_type}")
    return f"{_C_TYPES[element.type]} "
