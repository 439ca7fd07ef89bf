"""Seeded C kernels with branches, exits, nests, mixed widths and dependences.

They have no undefined behaviour: integers wrap in unsigned types, shifts are masked, divisions
and conversions are guarded, and every index is masked or stays in range by the loops' bounds.
"""

import random
from dataclasses import dataclass

SIZE = 64
# No loop's index reaches this.
TRIPS = 9

INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float", "double"]
CONSTANTS = [0, 1, 2, 3, 5, 7, 8, 31, 100, 127, 128, 255, 32767, 65535, 2**31 - 1, 2**31, 2**32 - 1]

PRELUDE = """\
#include <math.h>
#include <stdint.h>
#include <string.h>
struct record { int32_t key; uint8_t tag; int16_t pair[2]; };
struct view { uint8_t *data; int length; };
static const uint8_t table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
uint32_t counter = 7;
static uint32_t clamp(int32_t x, int32_t low, int32_t high) {
  if (x < low) return low;
  return x > high ? high : x;
}
static uint32_t saturate(uint32_t x, uint32_t y) {
  uint32_t sum;
  return __builtin_add_overflow(x, y, &sum) ? UINT32_MAX : sum;
}
"""


@dataclass(frozen=True)
class RandomProgram:
    """`source` defines the function `kernel`, and `args` are as in a run config."""

    source: str
    args: dict


def random_c(rng: random.Random, integers: bool = False) -> RandomProgram:
    """With `integers`, it has no floats, and has the idioms of fixed-point code too."""
    return _Writer(rng, integers).program()


class _Writer:
    def __init__(self, rng, integers=False):
        self.rng = rng
        self.integers = integers
        types = INTEGERS + FLOATS * (rng.random() < 0.3 and not integers) * 2
        self.arrays = {name: rng.choice(types) for name in "abc"}
        self.arrays["c"] = self.arrays["a"] if rng.random() < 0.4 else self.arrays["c"]
        self.scalars = {name: rng.choice(types) for name in "xyz"}
        self.indices = []
        self.pointers = []
        self.labels = 0

    def program(self):
        rng = self.rng
        pointers = ", ".join(f"{type} *{name}" for name, type in self.arrays.items())
        lines = [
            f"{type} {name} = {rng.choice(['0', '1', 'n', 'a[3] > 0'])};"
            for name, type in self.scalars.items()
        ]
        lines += ["uint32_t local[8] = {1, 2};"]
        lines += [
            self.loop(rng.choice([1, 1, 1, 2, 2, 3])) for _ in range(rng.choice([1, 1, 1, 2]))
        ]
        lines += [
            f"{self.element(array, '0')} = {self.value(type, 0)};"
            for array, type in self.arrays.items()
            if rng.random() < 0.2
        ]
        result = " + 31 * ".join(
            self.as_integer(name, type, 64) for name, type in self.scalars.items()
        )
        head = f"uint64_t kernel({pointers}, struct record *r, int n, unsigned m,"
        head += " const struct view *v, uint8_t *viewed)"
        body = "\n".join([*lines, f"return {result} + local[n & 7];"])
        return RandomProgram(f"{PRELUDE}{head} {{\n{body}\n}}\n", self.args())

    def args(self):
        rng, args = self.rng, {}
        for name, type in self.arrays.items():
            small = type in FLOATS or rng.random() < 0.5
            args[name] = {"size": SIZE + 4} | (
                {"range": [0 if type[0] == "u" else -9, 9]} if small else {}
            )
        if self.arrays["c"] == self.arrays["a"] and rng.random() < 0.5:
            args["c"] = {"view": "a", "offset": rng.randrange(4)}
        bounds = [0, 1, 2, 3, *range(4, TRIPS), *range(4, TRIPS)]
        fields = {"data": {"into": "viewed", "values": [0]}, "length": rng.choice(bounds)}
        args |= {"v": {"size": 1, "fields": fields}, "viewed": {"size": SIZE}}
        return args | {"r": {"size": SIZE}, "n": rng.choice(bounds), "m": rng.choice(bounds)}

    def loop(self, depth):
        rng, index = self.rng, "ijk"[len(self.indices)]
        bound = rng.choice(["n", "n", "m", "3", "8", "v->length", *self.indices[-1:]])
        type = rng.choice(["int", "int", "int", "long", "unsigned", "uint8_t", "short"])
        array = rng.choice(list(self.arrays))
        walker, declared = f"p{index}", f"{self.arrays[array]} *p{index} = {array}"
        test = self.condition(0)
        head, tail, walks = rng.choice(
            [
                *[(f"for ({type} {index} = 0; {index} < {bound}; {index}++) {{", "}", False)] * 6,
                (f"for ({type} {index} = 1; {index} <= {bound}; {index} += 2) {{", "}", False),
                (f"for (int {index} = (int){bound} - 1; {index} >= 0; {index}--) {{", "}", False),
                (f"for ({type} {index} = {bound}; {index}-- > 0;) {{", "}", False),
                (f"{{ int {index} = 0; do {{", f"}} while (++{index} < (int){bound}); }}", False),
                (f"{{ int {index} = -1; while (++{index} < 8 && {test}) {{", "} }", False),
                (
                    f"for (int {index} = 8; {index}; {index} = table[{index} & 7] % {index}) {{",
                    "}",
                    False,
                ),
                (
                    f"{{ {declared}; for (int {index} = 0; {walker} != {array} + {bound}; "
                    f"{walker}++, {index}++) {{",
                    "} }",
                    True,
                ),
            ]
        )
        self.indices.append(index)
        self.pointers += [(walker, self.arrays[array])] * walks
        if depth == 1:
            body = self.block(rng.randint(1, 3), nesting=2)
        else:
            before, after = (
                self.block(rng.randint(0, 2), nesting=rng.random() < 0.2) for _ in "ba"
            )
            body = "\n".join([before, self.loop(depth - 1), after])
        self.indices.pop()
        del self.pointers[len(self.pointers) - walks :]
        return f"{head}\n{body}\n{tail}"

    def block(self, length, nesting):
        return "\n".join(self.statement(nesting) for _ in range(length))

    def statement(self, nesting):
        rng = self.rng
        if not nesting or rng.random() < 0.6:
            return self.simple()
        test, inner = self.condition(1), lambda: self.block(rng.randint(1, 2), nesting - 1)
        match rng.choice(["if", "if", "else", "else", "jump", "jump", "jump", "switch", "goto"]):
            case "if":
                return f"if ({test}) {{\n{inner()}\n}}"
            case "else":
                return f"if ({test}) {{\n{inner()}\n}} else {{\n{inner()}\n}}"
            case "jump":
                jump = rng.choice(["break", "continue", f"return {self.integer(64, 0)}"])
                return f"if ({test}) {{ {self.simple() * rng.randint(0, 1)} {jump}; }}"
            case "switch":
                cases = [f"case {number}:" for number in rng.sample(range(6), rng.randint(2, 4))]
                arms = (
                    f"{case} {rng.choice([self.simple(), ';'])} {rng.choice(['break;', ''])}"
                    for case in cases + ["default:"] * rng.randint(0, 1)
                )
                return "\n".join([f"switch ({self.integer(32, 0)} & 7) {{", *arms, "}"])
        self.labels += 1
        label = f"skip{self.labels}"
        jump = f"if ({test}) {{ {self.simple()} if ({self.condition(0)}) goto {label}; }}"
        return f"{jump}\n{inner()}\n{label}:;"

    def simple(self):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.03:
            return f"r[{self.index()}] = r[{self.index()}];"
        if roll < 0.05 and not {self.arrays["a"], self.arrays["b"]} & {*FLOATS}:
            return rng.choice(
                [
                    f"memmove(a + {self.index()}, b, 3);",
                    "memset(r + 1, n, 3);",
                    f"memcpy(a + ({self.index()}) / 2, b, m);",
                ]
            )
        if roll < 0.09:
            first, second = rng.sample(list(self.scalars), 2)
            if self.scalars[first] == self.scalars[second] or not {*FLOATS} & {
                *self.scalars.values()
            }:
                return f"{{ {self.scalars[first]} t = {first}; {first} = {second}; {second} = t; }}"
        place, type = rng.choice([self.variable, self.memory])()
        value = self.value(type, rng.choice([0, 1, 1, 2]))
        if rng.random() < 0.4:
            old = (
                place
                if type in FLOATS
                else self.as_integer(place, type, 64 if "64" in type else 32)
            )
            value = f"{old} + {value}"
        return f"{place} = {value};"

    def variable(self):
        return self.rng.choice(list(self.scalars.items()))

    def memory(self):
        rng, roll = self.rng, self.rng.random()
        if self.pointers and roll < 0.4:
            pointer, type = rng.choice(self.pointers)
            return f"{pointer}[{rng.randrange(3)}]", type
        if roll < 0.85:
            array = rng.choice(list(self.arrays))
            return self.element(array, self.index()), self.arrays[array]
        return rng.choice(
            [
                (f"r[{self.index()}].key", "int32_t"),
                (f"r[{self.index()}].pair[{rng.choice(['1', 'n & 1'])}]", "int16_t"),
                (f"local[({self.index()}) & 7]", "uint32_t"),
                ("counter", "uint32_t"),
                (f"v->data[{self.index()}]", "uint8_t"),
            ]
        )

    def element(self, array, index):
        if self.arrays["a"] == self.arrays["c"] and array == "c" and self.rng.random() < 0.2:
            return f"({self.rng.choice([*self.indices, 'n'])} & 1 ? a : c)[{index}]"
        return f"{array}[{index}]"

    def index(self):
        rng = self.rng
        if rng.random() < 0.15 or not self.indices:
            name, type = self.variable()
            source = rng.choice(
                [self.as_integer(name, type, 32), f"r[{rng.choice([*self.indices, '0'])}].tag"]
            )
            return f"({source} & {SIZE - 1})"
        first, second, offset = self.indices[-1], rng.choice(self.indices), rng.randrange(4)
        return rng.choice(
            [
                first,
                second,
                f"{first} + {offset}",
                f"{first} + {offset}",
                f"2 * {first} + {offset}",
                f"{TRIPS + offset} - {first}",
                f"{second} * 5 + {first}",
                f"{first} + n",
                str(offset),
                "n",
            ]
        )

    def value(self, type, depth):
        if type in FLOATS:
            return self.real(type, depth)
        return self.integer(64 if "64" in type else 32, depth)

    def leaf(self):
        rng = self.rng
        index = (rng.choice([*self.indices, "n"]), "int32_t")
        return rng.choice([self.variable(), self.memory(), self.memory(), self.memory(), index])

    def as_integer(self, text, type, bits):
        if type in FLOATS:
            return f"(uint{bits}_t)(fabs({text}) < 1e9 ? (int32_t){text} : 0)"
        return f"(uint{bits}_t){text}"

    def integer(self, bits, depth):
        """An expression of type uint32_t or uint64_t."""
        rng, unsigned, signed = self.rng, f"(uint{bits}_t)", f"(int{bits}_t)"
        if depth == 0:
            return self.as_integer(*self.leaf(), bits)
        a, b = self.integer(bits, depth - 1), self.integer(bits, rng.randrange(depth))
        b = f"{unsigned}{rng.choice(CONSTANTS)}u" if rng.random() < 0.3 else b
        count, divide = f"({b} & {bits - 1})", rng.choice("/%")
        common = [f"({a} {operator} {b})" for operator in "++--**&|^"]
        rare = [
            f"({a} << {count})",
            f"({a} >> {count})",
            f"{unsigned}({signed}{a} >> {count})",
            f"({b} ? {a} {divide} {b} : 1)",
            f"{unsigned}({signed}{b} > 0 ? {signed}{a} {divide} {signed}{b} : -1)",
            f"({self.condition(depth - 1)} ? {a} : {b})",
            f"{unsigned}({self.condition(depth - 1)})",
            f"({signed}{a} < {signed}{b} ? {a} : {b})",
            f"({a} > {b} ? {a} - {b} : 0)",
            f"{unsigned}({rng.choice(INTEGERS)}){a}",
            f"{unsigned}{self.integer(96 - bits, depth - 1)}",
            f"{unsigned}table[{a} & 7]",
            f"{unsigned}clamp({a}, -5, 100)",
            f"{unsigned}saturate({a}, {b})",
            f"__builtin_rotateleft{bits}({a}, {b})",
            f"__builtin_bswap{bits}({a})",
            f"{unsigned}__builtin_popcountll({a})",
            f"{unsigned}__builtin_{rng.choice(['clz', 'ctz'])}ll({a} | 16)",
        ]
        if self.integers:
            rare += self.fixed_point(bits, a, b)
        return rng.choice(rng.choice([common, rare]))

    def fixed_point(self, bits, a, b):
        rng, unsigned, signed = self.rng, f"(uint{bits}_t)", f"(int{bits}_t)"
        double = "(int64_t)" if bits == 32 else "(__int128)"
        test = f"__builtin_{rng.choice(['add', 'sub', 'mul'])}_overflow"
        return [
            f"{unsigned}({double}{signed}{a} * {signed}{b} >> {rng.choice([15, bits - 1, bits])})",
            f"{unsigned}((int64_t)(int32_t){a} * (int32_t){b} + (1 << 30) >> 31)",
            f"{unsigned}{test}({signed}{a}, {b}, &(int{bits}_t){{0}})",
            f"{unsigned}({a} * {rng.getrandbits(64)}u >> {rng.randrange(64)})",
            f"({a} {rng.choice('/%')} {rng.choice([3, 10, 1000, 1000003])})",
        ]

    def real(self, type, depth):
        rng, suffix = self.rng, "f" * (type == "float")
        if depth == 0:
            return f"({type}){self.leaf()[0]}"
        a = self.real(type, depth - 1)
        b = rng.choice(
            [
                self.real(type, rng.randrange(depth)),
                f"{rng.choice(['0.0', '0.1', '2.0', '-1.5'])}{suffix}",
            ]
        )
        return rng.choice(
            [
                *(f"({a} {operator} {b})" for operator in "++--**/"),
                *(f"{function}{suffix}({a}, {b})" for function in ("fmin", "fmax")),
                f"{rng.choice(['fabs', 'sqrt', 'floor', 'round', 'sin', 'exp'])}{suffix}({a})",
                f"({self.condition(depth - 1)} ? {a} : -{b.lstrip('-')})",
            ]
        )

    def condition(self, depth):
        rng = self.rng
        if depth and rng.random() < 0.4:
            return f"({self.condition(depth - 1)} {rng.choice(['&&', '||'])} {self.condition(0)})"
        (a, type), (b, _) = self.leaf(), self.leaf()
        if rng.random() < 0.3:
            return f"({self.as_integer(a, type, 32)} & {rng.choice([1, 3, 6])})"
        return f"({a} {rng.choice(['<', '>', '<=', '>=', '==', '!='])} {rng.choice([b, '0', '3'])})"
