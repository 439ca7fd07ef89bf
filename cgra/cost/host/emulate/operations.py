"""What the emulator can do, each as one line of C, and which of these each RISC-V mnemonic is.

All registers hold 64 bits. In the C, `a` and `c` are source registers, and `b` is a source register
plus the immediate, so `add` serves for `addi` too. RV32 code runs as RV64's word instructions.
"""

import re
from typing import NamedTuple

_LOADS = {"b": "int8_t", "h": "int16_t", "w": "int32_t", "d": "int64_t"}
_LOADS |= {f"{size}u": f"u{type}" for size, type in _LOADS.items() if size != "d"}
_CONDITIONS = {
    "beq": "a == b",
    "bne": "a != b",
    "blt": "(int64_t)a < (int64_t)b",
    "bge": "(int64_t)a >= (int64_t)b",
    "bltu": "a < b",
    "bgeu": "a >= b",
}
_INTEGER = {
    "add": "a + b",
    "sub": "a - b",
    "and": "a & b",
    "or": "a | b",
    "xor": "a ^ b",
    "slt": "(int64_t)a < (int64_t)b",
    "sltu": "a < b",
    "sll": "a << (b & 63)",
    "srl": "a >> (b & 63)",
    "sra": "(int64_t)a >> (b & 63)",
    "addw": "(int32_t)(a + b)",
    "subw": "(int32_t)(a - b)",
    "sllw": "(int32_t)(a << (b & 31))",
    "srlw": "(int32_t)((uint32_t)a >> (b & 31))",
    "sraw": "(int32_t)a >> (b & 31)",
}
_MULTIPLIES = {"mul": "a * b", "mulw": "(int32_t)(a * b)"}
_HIGH_MULTIPLIES = {
    "mulh": "(__int128)(int64_t)a * (int64_t)b >> 64",
    "mulhu": "(unsigned __int128)a * b >> 64",
    "mulhsu": "(__int128)(int64_t)a * (__int128)b >> 64",
    "mulhw": "(int64_t)a * (int64_t)b >> 32",
    "mulhuw": "(int64_t)((word)(uint32_t)a * (uint32_t)b) >> 32",
    "mulhsuw": "(int64_t)a * (int64_t)(uint32_t)b >> 32",
}
_DIVISIONS = {
    "div": "SIGNED(int64_t, /, -1, -a)",
    "rem": "SIGNED(int64_t, %, a, 0)",
    "divu": "UNSIGNED(uint64_t, /, -1)",
    "remu": "UNSIGNED(uint64_t, %, a)",
    "divw": "(int32_t)SIGNED(int32_t, /, -1, -a)",
    "remw": "(int32_t)SIGNED(int32_t, %, a, 0)",
    "divuw": "(int32_t)UNSIGNED(uint32_t, /, -1)",
    "remuw": "(int32_t)UNSIGNED(uint32_t, %, a)",
}
# `A`, `B` and `C` are the registers' floats, and `PACK` gives a float's bits. A multiply-add
# rounds twice, like the reference, so that the emulated run takes the same branches.
_FLOATS = {
    "fadd": ("float_add", "PACK(A + B)"),
    "fsub": ("float_add", "PACK(A - B)"),
    "fmul": ("float_mul", "PACK(A * B)"),
    "fmadd": ("float_mul", "PACK(A * B + C)"),
    "fmsub": ("float_mul", "PACK(A * B - C)"),
    "fnmsub": ("float_mul", "PACK(C - A * B)"),
    "fnmadd": ("float_mul", "PACK(-(A * B) - C)"),
    "fdiv": ("TYPE_div", "PACK(A / B)"),
    "fsqrt": ("TYPE_sqrt", "PACK(sqrt(A))"),
    "fmin": ("float_other", "PACK(B < A || A != A ? B : A)"),
    "fmax": ("float_other", "PACK(B > A || A != A ? B : A)"),
    "feq": ("float_other", "A == B"),
    "flt": ("float_other", "A < B"),
    "fle": ("float_other", "A <= B"),
    "fsgnj": ("float_other", "(a & ~SIGN) | (b & SIGN)"),
    "fsgnjn": ("float_other", "(a & ~SIGN) | (~b & SIGN)"),
    "fsgnjx": ("float_other", "a ^ (b & SIGN)"),
    "fclass": ("float_other", "float_class(fpclassify(A), a & SIGN)"),
}
_SUFFIXES = {"float": "s", "double": "d"}
_INTEGER_TYPES = {"w": "int32_t", "wu": "uint32_t", "l": "int64_t", "lu": "uint64_t"}
# The steps of which a call of a library function is made.
_LIBRARY_FLOATS = {
    "call": "PACK(((TYPE (*)(TYPE, TYPE, TYPE))at->immediate)(A, B, C))",
    "scale": "PACK(ldexp(A, (int32_t)b))",
    "power": "PACK(sizeof(TYPE) == 4 ? __builtin_powif(A, b) : __builtin_powi(A, b))",
    "order_or_above": "A < B ? -1 : A == B ? 0 : 1",
    "order_or_below": "A > B ? 1 : A == B ? 0 : -1",
    "unordered": "A != A || B != B",
}
_OWN = {
    "pair": "(uint32_t)a | b << 32",
    "pointer": "host_pointer(a)",
    "call": "((word (*)(word, word, word))at->immediate)(a, registers[at->b], c)",
    "note": "at->amount += a",
    "bytes.given": "c",
    "bytes.first_string": "strlen((char *)a)",
    "bytes.second_string": "strlen((char *)b)",
    "bytes.equal": "compared_bytes((char *)a, (char *)b, c, 0)",
    "bytes.equal_text": "compared_bytes((char *)a, (char *)b, -1, 1)",
    "bytes.equal_text_up_to": "compared_bytes((char *)a, (char *)b, c, 1)",
    "allocate": "allocate(at, a, b)",
    "release": "release(a)",
    "give.low": "live_ins[at->immediate] = (uint32_t)a",
    "give.high": "live_ins[at->immediate] |= a << 32",
    "give.signed": "live_ins[at->immediate] = a",
    "give.pointer": "live_ins[at->immediate] = host_pointer(a)",
    "complete": "MEMORY(word) = host_pointer(MEMORY(uint32_t))",
    "launch": "(((void (*)(word *, word *))at->immediate)(live_ins, live_outs), 0)",
    "read": "live_outs[at->immediate]",
    "read.low": "(int32_t)live_outs[at->immediate]",
    "read.high": "(int64_t)live_outs[at->immediate] >> 32",
}
_CONTROL = {
    "jal": "registers[at->result] = at->immediate; TAKE(at->target)",
    "jalr": "INDIRECT(registers[at->result], at->immediate)",
    "stop": "at->taken++; return",
    "refuse": "refuse(at)",
}


class Operation(NamedTuple):
    """One thing that the emulator does. `kind` is a key of a host's `cycles`, or "" for none."""

    kind: str
    statement: str


def _giving(kind: str, expression: str) -> Operation:
    return Operation(kind, f"registers[at->result] = {expression}")


def _floating(type: str) -> dict[str, Operation]:
    suffix = _SUFFIXES[type]
    words = {name: f"as_{type}({name.lower()})" for name in "AC"}
    words |= {"B": f"as_{type}(registers[at->b])", "PACK": f"{type}_bits", "TYPE": type}
    words["SIGN"] = "(1ull << 31)" if type == "float" else "(1ull << 63)"
    rows = {f"{name}.{suffix}": row for name, row in _FLOATS.items()}
    rows |= {f"{name}.{suffix}": ("", text) for name, text in _LIBRARY_FLOATS.items()}
    for letter, integer in _INTEGER_TYPES.items():
        rows[f"fcvt.{suffix}.{letter}"] = ("float_other", f"PACK(({integer})a)")
        rows[f"fcvt.{letter}.{suffix}"] = ("float_other", f"to_{integer}(A, at->immediate)")
    other = "double" if type == "float" else "float"
    rows[f"fcvt.{_SUFFIXES[other]}.{suffix}"] = ("float_other", f"{other}_bits(A)")
    return {
        name: _giving(
            kind.replace("TYPE", type), re.sub(r"\w+", lambda w: words.get(w[0], w[0]), text)
        )
        for name, (kind, text) in rows.items()
    }


OPERATIONS = {
    **{name: _giving("int", text) for name, text in _INTEGER.items()},
    **{name: _giving("mul", text) for name, text in _MULTIPLIES.items()},
    **{name: _giving("mul_high", text) for name, text in _HIGH_MULTIPLIES.items()},
    **{name: _giving("div", text) for name, text in _DIVISIONS.items()},
    **{f"l{size}": _giving("load", f"MEMORY({type})") for size, type in _LOADS.items()},
    **{f"s{size}": Operation("store", f"MEMORY({_LOADS[size]}) = c") for size in "bhwd"},
    **{name: Operation("branch", f"if ({t}) TAKE(at->target)") for name, t in _CONDITIONS.items()},
    **_floating("float"),
    **_floating("double"),
    **{name: _giving("", text) for name, text in _OWN.items()},
    **{name: Operation("jump", text) for name, text in _CONTROL.items()},
}
NUMBERS = {name: number for number, name in enumerate(OPERATIONS)}

# Mnemonics that differ from an operation only in where their operands come from.
_SAME_AS = {
    **{f"{name}i": name for name in ("add", "and", "or", "xor", "slt", "sll", "srl", "sra")},
    **{f"{name}iw": f"{name}w" for name in ("add", "sll", "srl", "sra")},
    "sltiu": "sltu",
    "flw": "lw",
    "fld": "ld",
    "fsw": "sw",
    "fsd": "sd",
    "fmv.x.w": "addw",
    "fmv.w.x": "addw",
    "fmv.x.d": "add",
    "fmv.d.x": "add",
}


def operation_of(mnemonic: str, width: int) -> tuple[str, str] | None:
    """The operation that a mnemonic is on a core of that width, and its class."""
    name = _SAME_AS.get(mnemonic, mnemonic)
    if name not in OPERATIONS or not OPERATIONS[name].kind:
        return None
    kind = "float_other" if mnemonic.startswith("fmv.") else OPERATIONS[name].kind
    if width == 32 and kind in ("int", "mul", "mul_high", "div") and f"{name}w" in OPERATIONS:
        name += "w"
    return name, kind


def c_macro() -> str:
    """`OPERATIONS(X)` is `X(number, statement)` for each."""
    rows = (f"X({k}, {each.statement})" for k, each in enumerate(OPERATIONS.values()))
    return "#define OPERATIONS(X) " + " \\\n".join(rows)
