"""What the files that instrument a program share: inserting code, and what touches memory."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.instruction import IrInstruction, Value, read_value
from cgra.llvmir.module import Module
from cgra.llvmir.syntax import NAME, split, unquote

# Library functions by what they do with their pointers. Any other may write through all of them.
_TOUCHES_NOTHING = re.compile(
    r"free|_Zd[la]Pv.*|__cxa_(thread_)?atexit|cgra\.loop\.\d+|cgra_(?!copy).*"
    r"|llvm\.(?!mem|masked|x86|aarch64).*"
)
_READS = re.compile(
    r"v?[fd]?printf|f?puts|fwrite|p?write(64)?|perror|fopen(64)?|open(64)?|getenv|realloc|ato[fil]+"
    r"|(mem|b|strn?(case)?)cmp|strn?len|(mem|str)r?chr|strstr|strc?spn|strpbrk|strn?dup"
    r"|__assert_fail|llvm\.masked\.(expand)?load.*"
)
_WRITES_THE_FIRST = re.compile(
    r"(llvm\.)?mem(cpy|move|set).*|st[rp]n?(cpy|cat)|v?sn?printf|fgets|cgra_copy"
)
_READS_THE_FIRST = re.compile(r"(__isoc\d+_)?(v?sscanf|strto(d|f|ld|u?ll?))")
_SIZED = re.compile(r"(llvm\.)?mem(cpy|move|set)(\..*)?|cgra_copy")
# Those of C++ but for `new` and `delete`, and those that take lists or tables of pointers.
_GOES_FURTHER = re.compile(
    r"_Z(?!n[wa]|d[la]Pv).*|(__isoc\d+_)?v\w*(print|scan)f|p?(read|write)v.*|(send|recv)msg|ioctl"
    r"|strtok(_r)?|strsep|getline|_*getdelim|get(sub)?opt.*|iconv|exec\w*|[th](search|find)"
)
_ASSEMBLY = re.compile(r'\basm [\w ]*"[^"]*", "[^"]*"\((.*)\)')


class PointerUse(NamedTuple):
    """A pointer through which an instruction touches memory.

    One that `writes` may read as well. `size` is an `i64` with the bytes from the pointer on, or
    "0" where it may be any of the object's.
    """

    pointer: str
    writes: bool
    size: str = "0"


def insert_before(module: Module, lines_for: Callable[[IrInstruction], Iterable[str]]) -> None:
    for function in module.functions.values():
        for block in function.blocks:
            block.instructions = [
                new
                for old in block.instructions
                for new in (*map(IrInstruction, lines_for(old)), old)
            ]


def is_call(instruction: IrInstruction) -> bool:
    return instruction.opcode in ("call", "invoke")


def callee(instruction: IrInstruction) -> str:
    """The symbol of the function that it calls by name, if it does."""
    if is_call(instruction) and instruction.detail.startswith("@"):
        return unquote(instruction.detail[1:])
    return ""


def library_functions(module: Module) -> set[str]:
    return {symbol for symbol, function in module.functions.items() if not function.blocks}


class PointerUses:
    """What each instruction touches, itself or through code that is not in the module."""

    def __init__(self, module: Module) -> None:
        self._defined = {symbol for symbol, each in module.functions.items() if each.blocks}
        self._layout = DataLayout(module.types)
        self._points_to_library = _points_to_library(module)

    def of(self, instruction: IrInstruction) -> Iterator[PointerUse]:
        if instruction.opcode in ("load", "store"):
            writes = instruction.opcode == "store"
            size = self._layout.size(instruction.operands[0].type if writes else instruction.type)
            yield PointerUse(instruction.operands[-1].text, writes, str(size))
        elif instruction.opcode in ("atomicrmw", "cmpxchg"):
            yield PointerUse(split(instruction.text)[0].partition(" ptr ")[2], True)
        elif is_call(instruction) and self._leaves_module(instruction):
            yield from _of_call(callee(instruction), list(_arguments(instruction)))
        elif is_call(instruction):
            # The call itself copies an argument that is passed by value.
            for argument in instruction.operands:
                if any(each.startswith("byval") for each in argument.attributes):
                    yield PointerUse(argument.text, False)

    def may_go_further(self, instruction: IrInstruction) -> bool:
        """Whether it may also follow pointers that it finds in memory, or has kept."""
        if not is_call(instruction) or not self._leaves_module(instruction):
            return False
        return bool(_GOES_FURTHER.fullmatch(callee(instruction)))

    def _leaves_module(self, call: IrInstruction) -> bool:
        if call.detail.startswith("%"):
            return self._points_to_library
        return callee(call) not in self._defined


def _arguments(call: IrInstruction) -> Iterable[Value]:
    if not call.detail and (assembly := _ASSEMBLY.search(call.text)):
        return map(read_value, split(assembly[1]))
    return call.operands


def _of_call(name: str, arguments: Sequence[Value]) -> Iterator[PointerUse]:
    if _TOUCHES_NOTHING.fullmatch(name):
        return
    has_size = _SIZED.fullmatch(name) and len(arguments) > 2 and arguments[2].type == "i64"
    size = arguments[2].text if has_size else "0"
    for position, argument in enumerate(arguments):
        if argument.type == "ptr" and argument.text != "null":
            yield PointerUse(argument.text, _writes(name, position), size)


def _writes(name: str, position: int) -> bool:
    if _WRITES_THE_FIRST.fullmatch(name):
        return position == 0
    if _READS_THE_FIRST.fullmatch(name):
        return position > 0
    return not _READS.fullmatch(name)


def _points_to_library(module: Module) -> bool:
    """Whether a call through a pointer may be one of a library function."""
    library = library_functions(module)
    # The classes of the C++ library have virtual functions.
    if any(symbol.startswith(("_ZNS", "_ZNKS", "dlsym")) for symbol in library):
        return True
    texts = [variable.initial for variable in module.variables.values()]
    texts += [each.text for f in module.functions.values() for each in f.instructions()]
    mentions = re.findall(rf"@({NAME})(\(?)", "\n".join(texts))
    return any(unquote(name) in library for name, is_called in mentions if not is_called)
