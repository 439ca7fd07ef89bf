"""Seeded random C loops on 8- and 16-bit data, in the shapes that packing has rules for."""

import random

TYPES = {"b": "int8_t", "u": "uint8_t", "h": "int16_t", "w": "uint16_t"}
RANGES = {"b": (-128, 127), "u": (0, 255), "h": (-32768, 32767), "w": (0, 65535)}
# Enough for a stride of two, and some neighbours.
ELEMENTS = 128
MOST_TRIPS = 56
OFFSETS = (128, -127, 3, 100, 70000)
_NUMBERS = (1, 2, 3, 7, 8, 64, 127, 128, 255, 256, -1, -128, 1000, 32767, -32768)


class _Loop:
    """One loop. No expression overflows an `int`, so C defines every result."""

    def __init__(self, rng):
        self.rng = rng
        self.kinds = rng.sample(list(TYPES), rng.choice([1, 1, 1, 2]))

    def element(self):
        index = self.rng.choice(["i"] * 8 + ["i + 1", "i + 3", "2 * i", "2 * i + 1", "60 - i"])
        return f"{self.rng.choice(self.kinds)}{self.rng.randrange(2)}[{index}]"

    def narrow(self, depth):
        if depth <= 0 or self.rng.random() < 0.6:
            return self.element()
        return f"({TYPES[self.rng.choice(self.kinds)]}){self.value(depth - 1)}"

    def leaf(self):
        number = f"({self.rng.choice(_NUMBERS)})"
        return self.rng.choice([self.element()] * 5 + [number, "p", "(int8_t)p"])

    def product(self, depth):
        a, b = self.narrow(depth), self.narrow(depth)
        return f"(int)((unsigned){a} * {b})" if "w" in self.kinds else f"({a} * {b})"

    def clamped(self, value):
        low, high = self.rng.choice([RANGES[self.kinds[0]]] * 4 + [(0, 100), (-128, 127)])
        return f"clamp({value}, {low}, {high})"

    def value(self, depth):
        rng = self.rng
        if depth <= 0:
            return self.leaf()
        a, b = self.value(depth - 1), self.value(depth - rng.randint(1, 2))
        x, y = self.narrow(depth - 1), self.narrow(depth - 1)
        shift = rng.choice([1, 4, 7, 8, 15, 16])
        half = rng.choice([0, 1 << shift - 1])
        scaled = f"((int)((unsigned){self.product(depth - 1)} + {half}) >> {shift})"
        relation = rng.choice(["<", "<=", ">", "==", "!="])
        forms = [
            f"(int)((unsigned){a} {rng.choice('+-*&|^')} {b})",
            f"({x} {rng.choice('+-&|^')} {y})",
            f"({a} >> {shift})",
            f"(int)((unsigned){a} {rng.choice(['<<', '>>'])} {shift})",
            f"({x} >> ({y} & 7))",
            f"{rng.choice(['least', 'most'])}({a}, {b})",
            f"({x} {relation} {rng.choice([y, b])} ? {a} : {b})",
            f"({a} {relation} {b})",
            f"(({x} > 3) & ({y} {relation} {x}) ? {y} : 5)",
            f"abs({x} - {y})",
            f"abs({x})",
            self.clamped(f"{x} {rng.choice('+-')} {y}"),
            self.clamped(a),
            self.clamped(scaled),
            scaled,
        ]
        return rng.choice(forms)

    def term(self):
        x, y = self.narrow(1), self.narrow(1)
        offsets = [f"(unsigned)({x} + p) * {y}", f"(unsigned)({x} - 77) * ({y} + p)"]
        weighted = f"{x} * ({self.rng.choice(_NUMBERS[:-2])})"
        return self.rng.choice([self.product(1)] * 3 + [x, weighted, self.value(1), *offsets])

    def text(self, number):
        rng = self.rng
        head = "for (int i = 0; i < n; i++)"
        shape = rng.choice(["map"] * 4 + ["in place", "sum", "sum", "sum", "extreme"])
        if shape in ("map", "in place"):
            kind = rng.choice([*self.kinds * 3, *TYPES])
            target = f"{kind}_out[{number * ELEMENTS} + i]"
            value = self.value(rng.randint(1, 3))
            return f"{head} {target} {'=' if shape == 'map' else '^='} {value};"
        if shape == "sum":
            type = rng.choice(["uint32_t"] * 4 + ["uint64_t"] * 2 + ["uint16_t", "uint8_t"])
            tests = ["", "", "", "if (p > 50) ", f"if ({self.element()} > 3) ", "if (i & 2) "]
            terms = [
                f"{rng.choice(tests)}s {rng.choice('++-')}= {self.term()};"
                for _ in range(rng.choice([1, 1, 2]))
            ]
            body = " ".join(terms)
        else:
            type = rng.choice(["int", TYPES[self.kinds[0]]])
            body = f"s = {rng.choice(['least', 'most'])}(s, {self.narrow(2)});"
        return f"{{ {type} s = p; {head} {{ {body} }} results[{number}] = s; }}"


def random_kernel(seed, loops):
    rng = random.Random(seed)
    inputs = [f"const {type} *restrict {kind}{k}" for kind, type in TYPES.items() for k in (0, 1)]
    outputs = [f"{type} *restrict {kind}_out" for kind, type in TYPES.items()]
    parameters = ", ".join([*inputs, *outputs, "uint64_t *restrict results", "int p", "int n"])
    return "\n".join(
        [
            "#include <stdint.h>",
            "#include <stdlib.h>",
            "static int least(int a, int b) { return a < b ? a : b; }",
            "static int most(int a, int b) { return a > b ? a : b; }",
            "static int clamp(int x, int low, int high) { return least(most(x, low), high); }",
            f"void kernel({parameters}) {{",
            *(_Loop(rng).text(number) for number in range(loops)),
            "}\n",
        ]
    )


def random_arguments(seed, loops, trips):
    """Half of the elements are the ends of their range, or next to them or to zero."""
    rng = random.Random(seed)

    def elements(low, high):
        edges = [low, low, low + 1, high, high - 1, 0, 1]
        return [rng.choice([rng.choice(edges), rng.randint(low, high)]) for _ in range(ELEMENTS)]

    arguments = {f"{kind}{k}": elements(*RANGES[kind]) for kind in TYPES for k in (0, 1)}
    arguments |= {f"{kind}_out": {"size": loops * ELEMENTS} for kind in TYPES}
    return arguments | {"results": {"size": loops}, "p": rng.choice(OFFSETS), "n": trips}
