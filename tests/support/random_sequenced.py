"""Seeded loops that are small enough for a sequenced array: as graphs, and as C."""

from random import Random

from cgra.codegen.search import GraphOffer, generate
from cgra.dfg.scalars import scalar_value
from cgra.dfg.types import mask, signed_value
from cgra.dfg.upper_words import words_of_result
from cgra.dfg.verify import type_of
from cgra.errors import UnsupportedError
from cgra.sim.launch import Launch
from cgra.sim.sequenced.engine import SequencedEngine
from tests.support.random_dfg import random_case

TYPES = ("int32_t", "int32_t", "uint32_t", "uint32_t", "int16_t", "uint16_t", "int8_t", "uint8_t")
CONSTANTS = (0, 1, 2, 3, 7, 255, 4095, 4096, 32767, 2**31 - 1, 2**31, 2**32 - 4096, 2**32 - 1)
SIDE = 12
# Either side of each pipeline's depth, and one long run.
TRIPS = (0, 1, 2, 3, 4, 5, 6, 11)
# Enough for a first program. The search for better ones only repeats the same code.
_WORK = 2_000_000


def check_random_graph(seed, fabric):
    """Returns the program, or the reason why there is none."""
    rng = Random(seed)
    case = random_case(rng, ops=rng.randint(2, 7), width=32, floats=False)
    try:
        generated = generate([GraphOffer(case.dfg)], fabric, seed, work=_WORK)
    except UnsupportedError as error:
        return error.message
    dfg, program = generated.dfg, generated.program
    if not all(scalar_value(each.holds, case.live_ins) for each in dfg.assumptions):
        return "an assumption does not hold"
    parameters = tuple(scalar_value(each, case.live_ins) for each in program.parameters)
    launch = Launch((), parameters, case.segments(), (), 10_000)
    (outcome,) = SequencedEngine(fabric, program, seed).run([launch])
    memory = [segment.data.tobytes() for segment in launch.segments]
    found = outcome.fault, tuple(_results(dfg, outcome.live_outs)), memory
    assert found == case.outcome(), "\n".join([f"seed {seed} differs", *program.listing()])
    return program


def _results(dfg, words):
    names = [out.name for out in dfg.live_outs]
    for position, result in enumerate(dfg.results):
        joined = 0
        for at, lowest_bit in words_of_result(names, position):
            out = dfg.live_outs[at]
            type = type_of(dfg, out.value)
            word = words[at] & mask(type)
            joined |= (signed_value(word, type) if out.signed else word) << lowest_bit
        yield joined & mask(result.type)


def random_program(seed, loops=4):
    """A whole program, whose `main` calls `kernel` with every trip count of TRIPS."""
    rng = Random(seed)
    types = {name: rng.choice(TYPES) for name in "abcd"}
    nests = "\n".join(_NestWriter(rng, types).nest() for _ in range(loops))
    parameters = ", ".join(f"{type} *restrict {name}" for name, type in types.items())
    data = "\n".join(f"{type} {name}[{4 * SIDE * SIDE + 1}];" for name, type in types.items())
    fills = "\n".join(f"    {name}[i] = noise();" for name in types)
    calls = "\n".join(
        f"  fill(); total = total * 3 + kernel(a, b, c, d, {n}, {rng.choice(TRIPS[1:5])}, noise());"
        for n in TRIPS
    )
    return f"""\
#include <stdint.h>
{data}
uint32_t total, state = {seed};
uint32_t kernel({parameters}, int n, int m, uint32_t x) {{
uint32_t s = 1, t = x;
{nests}
return s ^ t;
}}
static uint32_t noise(void) {{
  static const uint32_t edges[] = {{0, 1, -1, 0x7fffffff, 0x80000000, 0x80000001, 128, -32768}};
  state = state * 1664525 + 1013904223;
  return state >> 30 ? state ^ state >> 13 : edges[state >> 20 & 7];
}}
static void fill(void) {{
  for (int i = 0; i <= {4 * SIDE * SIDE}; i++) {{
{fills}
  }}
}}
int main(void) {{
{calls}
}}
"""


class _NestWriter:
    """All arithmetic is unsigned, so that no program has undefined behaviour."""

    def __init__(self, rng, types):
        self.rng = rng
        self.types = types
        self.indices = []
        self.sums = ["s", "t"]

    def nest(self):
        if self.rng.random() < 0.2:
            return self.matrices()
        return self.loop(self.rng.choice([1, 1, 1, 2, 2, 3]))

    def matrices(self):
        """A nest of fixed bounds, whose outer loops can often be jammed, and sometimes just not."""
        rng = self.rng
        self.indices = list("ijk")
        self.sums = ["sum"]
        heads = [f"for (int {i} = 0; {i} < {rng.choice([4, 6, 8, 12])}; {i}++)" for i in "ijk"]
        indices = [f"i * {SIDE} + j"] * 4 + [f"j * {SIDE} + i", "i + j", "i", f"i * {SIDE} + j + 1"]
        target = f"c[{rng.choice(indices)}]"
        first = rng.choice(["0", "0", "x", "t", f"c[{rng.choice(indices)}]", "i - j"])
        product = f"(uint32_t)a[i * {SIDE} + k] * b[k * {SIDE} + j]"
        step = rng.choice([f"sum += {product};"] * 3 + [f"sum = sum * 3 ^ {self.value(1)};"])
        last = rng.choice([f"{target} = sum;", f"{target} += sum;", f"{target} = t = sum;"])
        body = f"uint32_t sum = {first};\n{heads[2]} {step}\n{last}"
        return f"{heads[0]}\n{heads[1]} {{\n{body}\n}}"

    def loop(self, depth):
        rng = self.rng
        index = "ijk"[len(self.indices)]
        is_fixed = rng.random() < (0.6 if depth > 1 else 0.25)
        bound = rng.choice([2, 4, 6, 9, 12]) if is_fixed else rng.choice("nnm")
        self.indices.append(index)
        if depth == 1:
            lines = [self.statement() for _ in range(rng.choice([1, 1, 2]))]
            if len(self.indices) == 1 and rng.random() < 0.2:
                lines.insert(rng.randint(0, 1), f"if ({self.test()}) break;")
        else:
            lines = self.around(depth, f"sum_{index}")
        self.indices.pop()
        body = "\n".join(lines)
        return f"for (int {index} = 0; {index} < {bound}; {index}++) {{\n{body}\n}}"

    def around(self, depth, name):
        rng = self.rng
        if rng.random() < 0.3:
            return [self.loop(depth - 1)]
        before = [f"uint32_t {name} = {rng.choice(['0', self.leaf()])};"]
        before += [self.statement()] * (rng.random() < 0.2)
        outer = self.sums
        self.sums = [name] if rng.random() < 0.7 else [*outer, name]
        inner = self.loop(depth - 1)
        self.sums = outer
        return [*before, inner, f"{rng.choice([self.element('cd'), *outer])} += {name};"]

    def statement(self):
        rng = self.rng
        target = self.element("ccd") if rng.random() < 0.5 else rng.choice(self.sums)
        guard = f"if ({self.test()}) " if rng.random() < 0.2 else ""
        return f"{guard}{target} {rng.choice(['=', '+=', '+=', '^='])} {self.value(2)};"

    def element(self, arrays):
        rng = self.rng
        chosen = rng.sample(self.indices, rng.randint(1, min(len(self.indices), 2)))
        index = f" * {SIDE} + ".join(chosen)
        forms = [index] * 5 + [f"{index} + {rng.randint(1, 3)}", f"2 * ({index})"]
        forms += [f"{2 * SIDE * SIDE} - ({index})", f"b[{index}] & 7"]
        return f"{rng.choice(arrays)}[{rng.choice(forms)}]"

    def leaf(self):
        rng = self.rng
        names = [rng.choice(self.sums), rng.choice(self.indices), "x", f"{rng.choice(CONSTANTS)}u"]
        return f"(uint32_t){self.element('aabbc') if rng.random() < 0.6 else rng.choice(names)}"

    def test(self):
        rng = self.rng
        type = rng.choice(TYPES)
        relation = rng.choice(["<", "<=", ">", ">=", "==", "!="])
        test = f"({type}){self.leaf()} {relation} ({type}){self.leaf()}"
        return f"{test} {rng.choice(['&&', '||'])} {self.test()}" if rng.random() < 0.15 else test

    def value(self, depth):
        rng = self.rng
        kind = rng.random()
        if depth == 0 or kind < 0.25:
            return self.leaf()
        left = self.value(depth - 1)
        if kind < 0.35:
            return f"({self.test()} ? {left} : {self.leaf()})"
        if kind < 0.45:
            return f"(uint32_t)(({rng.choice(TYPES)}){left} >> {rng.randint(0, 9)})"
        if kind < 0.5:
            return f"({left} {rng.choice(['<<', '>>'])} ({self.leaf()} & 31))"
        return f"({left} {rng.choice('++-**&|^')} {self.value(depth - 1)})"
