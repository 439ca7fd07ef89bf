"""The code that starts a program, and tells the runtime when the kernel is called and returns."""

import re
from collections.abc import Iterator, Sequence

from cgra.dfg.ops.llvm_text import Emitter
from cgra.errors import InputError
from cgra.frontend.kernel import Parameter
from cgra.llvmir.floats import short_name
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Function, Module
from cgra.llvmir.syntax import NAME, quote
from cgra.runtime.data.elements import is_result
from cgra.runtime.native.layout import ARGUMENTS, PARAMETER_BYTES, PARAMETERS, constant_pointer

PREPARE = "cgra.prepare"
RUN = "cgra.run"
DECLARATIONS = (
    "declare void @cgra_kernel_called()",
    "declare void @cgra_kernel_returned()",
    "declare void @cgra_exit(i32)",
    "declare i32 @cgra_atexit(ptr)",
)
_DESTROY = "cgra.destroy"
_ABI = ("signext", "zeroext", "inreg", "byval(", "sret(", "align")


def preparation(module: Module, first_values: Sequence[str]) -> str:
    """A function that sets the globals, leaves the destructors to `exit`, and runs constructors."""
    constructors = _take_calls(module, "llvm.global_ctors")
    destructors = _take_calls(module, "llvm.global_dtors")[::-1]
    steps = [*first_values, f"call i32 @cgra_atexit(ptr @{_DESTROY})", *constructors]
    return "\n".join([*_procedure(PREPARE, steps), *_procedure(_DESTROY, destructors)])


def _take_calls(module: Module, symbol: str) -> list[str]:
    """By rising priority. Left in the module, the list would be run in the user's own process."""
    listed = module.variables.pop(symbol, None)
    entries = re.findall(rf"i32 (\d+), ptr (@{NAME})", listed.initial if listed else "")
    return [f"call void {name}()" for _, name in sorted(entries, key=lambda entry: int(entry[0]))]


def _procedure(symbol: str, lines: Sequence[str]) -> list[str]:
    return [f"define void @{symbol}() {{", *lines, "ret void", "}"]


def kernel_call(kernel: Function, described: Sequence[Parameter], result: int) -> str:
    """A function that calls the kernel, and stores what it returns at address `result`."""
    out = Emitter()
    arguments = _arguments(out, kernel, list(_places(out, described, result)))
    for line in _called(arguments):
        out.do(line)
    for line in _returned(_call(out, kernel, arguments), result):
        out.do(line)
    return _runner(out)


def program_call(entry: Function) -> str:
    out = Emitter()
    if len(entry.parameters) > 3 or any(p.type != "ptr" for p in entry.named_parameters[1:]):
        raise InputError(
            f"entry: '{entry.symbol}' does not take the parameters of a main function",
            "leave 'entry' out and give 'args' to call it as the kernel",
        )
    status = _call(out, entry, _arguments(out, entry, [_word(out, k) for k in range(3)]))
    out.do(f"call void @cgra_exit({status if status and status.type == 'i32' else 'i32 0'})")
    return _runner(out)


def watch_kernel(kernel: Function, result: int) -> None:
    """In a whole program, the kernel reports its own calls, with its pointers, and its returns."""
    for block in kernel.blocks:
        if (last := block.terminator).opcode == "ret":
            lines = _returned(last.operands[0] if last.operands else None, result)
            block.instructions[-1:-1] = map(IrInstruction, lines)
    opening = [
        f"store volatile {parameter}, {constant_pointer(ARGUMENTS + 8 * index)}"
        for index, parameter in enumerate(kernel.parameters)
        if parameter.type == "ptr"
    ]
    opening += _called(kernel.named_parameters)
    kernel.blocks[0].instructions[:0] = map(IrInstruction, opening)


def function_table(symbol: str, functions: Sequence[str], module: Module) -> str:
    """The addresses of functions, which differ between programs, so that they can be told apart."""
    entries = [f"ptr @{quote(f)}" if f in module.functions else "ptr null" for f in functions]
    return f"@{symbol} = constant [{len(entries)} x ptr] [{', '.join(entries)}]"


def _places(out: Emitter, parameters: Sequence[Parameter], result: int) -> Iterator[str]:
    """Where each parameter's value lies. The word of a struct in registers points to the struct."""
    words: dict[str, int] = {}
    for parameter in parameters:
        if is_result(parameter.attributes):
            yield out.value(f"inttoptr i64 {result} to ptr")
        elif part := parameter.part:
            struct = out.value(
                f"load ptr, ptr {_word(out, words.setdefault(part.name, len(words)))}"
            )
            yield out.value(f"getelementptr i8, ptr {struct}, i64 {part.offset}")
        else:
            yield _word(out, words.setdefault(parameter.name, len(words)))


def _word(out: Emitter, index: int) -> str:
    return out.word_at("%arguments", index)


def _arguments(out: Emitter, function: Function, places: Sequence[str]) -> list[Value]:
    arguments = []
    for parameter, place in zip(function.named_parameters, places, strict=False):
        if is_result(parameter.attributes):
            value = place
        elif re.fullmatch(r"i\d+", parameter.type):
            value = out.from_word(out.value(f"load i64, ptr {place}"), short_name(parameter.type))
        else:
            value = out.value(f"load {parameter.type}, ptr {place}, align 8")
        arguments.append(parameter._replace(text=value))
    return arguments


def call_of(function: Function, arguments: Sequence[Value]) -> str:
    """The instruction that calls it, with the attributes that say how arguments are passed."""

    def passed(argument: Value) -> str:
        attributes = [a for a in argument.attributes if a.startswith(_ABI) or a.isdigit()]
        return " ".join([argument.type, *attributes, argument.text])

    convention = [word for word in function.prefix if word.endswith("cc")]
    target = f"@{quote(function.symbol)}({', '.join(map(passed, arguments))})"
    type = f"{function.return_type} ({', '.join(each.type for each in function.parameters)})"
    return " ".join(["call", *convention, type, target])


def _call(out: Emitter, function: Function, arguments: Sequence[Value]) -> Value | None:
    call = call_of(function, arguments)
    if function.return_type != "void":
        return Value(function.return_type, out.value(call))
    out.do(call)
    return None


def _called(arguments: Sequence[Value]) -> list[str]:
    places = (constant_pointer(PARAMETERS + PARAMETER_BYTES * k) for k in range(len(arguments)))
    pairs = zip(arguments, places, strict=True)
    stores = [f"store volatile {value}, {place}, align 8" for value, place in pairs]
    return [*stores, "call void @cgra_kernel_called()"]


def _returned(value: Value | None, result: int) -> list[str]:
    stores = [f"store volatile {value}, {constant_pointer(result)}"] if value else []
    return [*stores, "call void @cgra_kernel_returned()"]


def _runner(out: Emitter) -> str:
    return "\n".join([f"define void @{RUN}(ptr %arguments) {{", *out.lines, "  ret void", "}"])
