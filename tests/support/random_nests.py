"""Random C programs of loop nests, and random schedules for them.

Subscripts are drawn so that many nests have dependences that forbid a transformation. Sizes are
odd, zero or negative, and some calls pass one array twice, rows that are too short, or a struct
that lies in an array which the nest writes. No program has undefined behaviour.

One file may hold several programs, each with data of its own, so that they share a compile.
"""

from collections.abc import Sequence
from random import Random

SIDE = 32
# No index passes this, and subscripts add at most two of them to the middle of a row.
LARGEST = 6
INDICES = "ijk"
CALLS = 5
_WORDS = SIDE * (SIDE + 4)
# How far a pointer can walk: two steps in the innermost of three loops, each with a sibling.
_WALK = 6000


def random_schedule(rng: Random) -> str:
    def step():
        level = rng.choice([2, 2, 3])
        return rng.choice(
            [
                f"unroll-and-jam({rng.randint(2, 4)},level={level})",
                f"unroll-and-jam({rng.randint(2, 3)})",
                f"unroll-and-jam({rng.randint(2, 3)},lag={rng.randint(0, 2)})",
                f"interleave({rng.randint(2, 3)})",
                f"interchange(level={level})",
                "interchange",
                f"skew({rng.randint(1, 2)},level={level})",
                f"unroll-fully(level={rng.randint(1, 2)})",
                f"distribute(level={rng.randint(1, 3)})",
                f"fuse-loops(level={rng.randint(1, 2)})",
                f"tile({rng.randint(0, 3)},{rng.randint(1, 3)},level={level})",
            ]
        )

    return ",".join(step() for _ in range(rng.randint(2, 5)))


class RandomProgram:
    """One nest in a function, with its data and the arguments of its calls."""

    def __init__(self, seed: int) -> None:
        rng = Random(seed)
        self.seed = seed
        maker = _NestMaker(rng, f"table{seed}")
        self.body = maker.nest()
        self._words = _WORDS + (_WALK if maker.walks else 0)
        self._calls = [self._call(rng, number) for number in range(CALLS)]

    @property
    def function(self) -> str:
        """It is inlined into the kernel, whose loops its loops then are."""
        return f"""\
unsigned data{self.seed}[{CALLS}][3][{self._words}], table{self.seed}[{SIDE}][{SIDE}];
static unsigned program{self.seed}(struct call *s) {{
unsigned (*a)[{SIDE}] = (void *)s->a, *b = s->b, *c = s->c, sum = 1;
int n = s->n, m = s->m, pitch = s->pitch;
{self.body}
return sum;
}}
"""

    def setup(self, position: int) -> str:
        data = f"data{self.seed}"
        calls = (f"calls[{n}][{position}] = {each};" for n, each in enumerate(self._calls))
        return f"fill({data}[0][0], sizeof {data} / 4); {' '.join(calls)}"

    def _call(self, rng, number):
        arrays = [f"data{self.seed}[{number}][{at}]" for at in range(3)]
        if number >= 3:
            arrays[rng.randrange(3)] = f"{rng.choice(arrays)} + {rng.choice([0, 1, SIDE])}"
        # The first call gives a search something to gain.
        choices = [0, 1, 2, 3, 4, 5, 5, LARGEST, LARGEST] if number else [5, LARGEST]
        sizes = [rng.choice(choices) for _ in range(2)]
        pitch = rng.choice([SIDE, SIDE, SIDE, 1, 3]) if number else SIDE
        return f"(struct call){{{', '.join(map(str, (*arrays, *sizes, pitch)))}}}"


def random_nests(rng: Random, count: int = 4) -> str:
    return source_of([RandomProgram(rng.getrandbits(32)) for _ in range(count)])


def source_of(programs: Sequence[RandomProgram]) -> str:
    """A whole program, whose `main` calls `kernel`, which runs each of the programs."""
    count = len(programs)
    runs = (f"sums[{at}] = program{each.seed}(s + {at});" for at, each in enumerate(programs))
    return f"""\
struct call {{ unsigned *a, *b, *c; int n, m, pitch; }} calls[{CALLS}][{count}];
unsigned sums[{count}];
{"".join(each.function for each in programs)}
void kernel(struct call *s) {{ {" ".join(runs)} }}
__attribute__((noinline)) static void fill(unsigned *all, unsigned count) {{
  for (unsigned i = 0; i < count; i++) all[i] = i * 2654435761u >> 7;
}}
int main(void) {{
{chr(10).join(each.setup(at) for at, each in enumerate(programs))}
for (int call = 0; call < {CALLS}; call++) kernel(calls[call]);
}}
"""


class _NestMaker:
    def __init__(self, rng, table):
        self.rng = rng
        self.depth = rng.choice([1, 2, 2, 2, 2, 2, 2, 3])
        self.type = rng.choice(["int", "int", "int", "long", "unsigned", "short", "unsigned char"])
        self.arrays = rng.sample(["a", "b", "c", table, "local", "s->c"], rng.randint(2, 4))
        self.grids = ("a", table, "local")
        self.sizes = rng.choice([["n", "m"], ["n", "m"], ["s->n", "s->m"], ["n", "s->m"]])
        self.walks = rng.random() < 0.25
        self.triangles = rng.choice([0, 0, 0.3, 0.8])
        # A nest that only reads most of its arrays has few dependences, and so is transformed.
        self.written = self.arrays[: rng.choice([1, 1, 1, 2, 4])]
        self.read = self.arrays[1:] if rng.random() < 0.4 else self.arrays
        self.names = 0

    def nest(self):
        before = [f"{self.type} i = 0, j = 0, k = 0;"]
        after = []
        if self.walks:
            before.append(f"unsigned *p = b + {SIDE}, *q = c + {SIDE};")
            after.append("sum += (p - b) * 7 + (q - c);")
        if "local" in self.arrays:
            before.append(f"unsigned local[{SIDE}][{SIDE}];")
            before.append("__builtin_memcpy(local, c, sizeof local);")
            after.append("sum += local[8 + n][9] + local[9][8 + m] * 3 + local[10][10] * 5;")
        return "\n".join([*before, self.loops(0, "sum"), *after])

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def loops(self, level, scalar):
        """One loop, or siblings that often count alike."""
        rng = self.rng
        counting = rng.getrandbits(32)
        loops = []
        while not loops or (len(loops) < 2 and rng.random() < (0.6 if self.depth == 1 else 0.12)):
            counting = counting if rng.random() < 0.8 else rng.getrandbits(32)
            opening, closing = self.header(level, Random(counting))
            loops.append("\n".join([opening, *self.body(level, scalar, closing), closing]))
            if rng.random() < 0.08:
                loops[-1] += f" {scalar} += {INDICES[level]};"
        return "\n".join(loops)

    def header(self, level, rng):
        """The text before the body and after it. The index stays within 0 and LARGEST in it."""
        index = INDICES[level]
        outer = list(INDICES[:level]) * 3 if rng.random() < self.triangles else []
        first = rng.choice(["0", "0", "1", *outer[: rng.choice([0, 9])]])
        bound = rng.choice([*self.sizes, *self.sizes, "3", "4", "5", "n / 2", *outer])
        plain = [
            f"{index} = {first}; {index} < {bound}; {index}++",
            f"{index} = {first}; {index} < {bound}; {index}++",
            f"{index} = {first}; {index} <= {bound}; {index} += {rng.randint(1, 2)}",
            f"{index} = {first}; {index} + 1 < {bound}; {index}++",
            f"{index} = {bound}; {index} > {first}; {index}--",
            f"{index} = 0; {index} != {bound}; {index}++",
            f"{index} = {bound}; {index}--;",
        ]
        if not self.type.startswith("unsigned"):
            plain.append(f"{index} = {bound} - 1; {index} >= 0; {index} -= {rng.randint(1, 2)}")
        if rng.random() < 0.75:
            return f"for ({rng.choice(plain)}) {{", "}"
        left = self.name("left")
        test = rng.choice(["<", "!="])
        counted = f"{{ unsigned {left} = {bound}; {index} = 0;"
        walked = f"{{ unsigned *{left} = c, *end = c + {bound}; {index} = 0;"
        return rng.choice(
            [
                (f"{counted} while ({left}--) {{", f"{index}++; }} }}"),
                (f"{counted} while ({left} > 0U) {{", f"{index}++; {left}--; }} }}"),
                (f"{counted} if ({left}) do {{", f"{index}++; }} while (--{left}); }}"),
                (f"{{ {index} = {first}; do {{", f"}} while (++{index} < {bound}); }}"),
                (
                    f"{walked} for (; {left} {test} end; {left}++, {index}++) {{",
                    "} }",
                ),
            ]
        )

    def body(self, level, scalar, closing):
        rng = self.rng
        if level + 1 == self.depth:
            lines = [self.statement(level, scalar) for _ in range(rng.choice([1, 1, 1, 2]))]
            if closing == "}" and rng.random() < 0.12:
                own = self.name("t")
                skip = f"unsigned {own} = {self.element(level)}; if ({own} & 2) continue;"
                lines.insert(rng.randrange(len(lines)), skip)
            return lines
        if rng.random() < 0.35:
            own = self.name("s")
            first = f"unsigned {own} = {rng.choice(['1', self.element(level)])};"
            last = f"{self.element(level, self.written)} {rng.choice(['=', '+='])} {own};"
            return [first, self.loops(level + 1, own), last]
        before = [self.statement(level, scalar)] if rng.random() < 0.2 else []
        after = [self.statement(level, scalar)] if rng.random() < 0.2 else []
        if self.walks and rng.random() < 0.4:
            before.append(f"q = c + {SIDE} + {rng.choice(['0', INDICES[level]])};")
        return [*before, self.loops(level + 1, scalar), *after]

    def statement(self, level, scalar):
        rng = self.rng
        walked = ["*q++"] * 3 if self.walks else []
        addend = rng.choice([self.element(level), *INDICES[: level + 1], *walked])
        value = f"{self.element(level)} * 3 + {addend}"
        if rng.random() < (0.1 if scalar == "sum" else 0.7):
            return f"{scalar} = {scalar} * 5 + {value};"
        target = "*p++" if self.walks and rng.random() < 0.5 else self.element(level, self.written)
        assignment = f"{target} {rng.choice(['=', '=', '+='])} {value};"
        other = f"{self.element(level, self.written)} ^= 9;"
        if rng.random() < 0.12:
            return (
                f"if ({self.element(level)} & 1 && {INDICES[level]} != 2) {assignment} else {other}"
            )
        if rng.random() < 0.04:
            cases = f"case 0: case 3: {other} case 1: {assignment} break; default: {other}"
            return f"switch ({self.element(level)} & 7) {{ {cases} }}"
        return assignment

    def element(self, level, arrays=None):
        rng = self.rng
        indices = list(INDICES[: level + 1])
        row, column = indices[-2:] if level else (indices[0], "0")
        if rng.random() < 0.3:
            row, column = rng.choice(indices), rng.choice([*indices, "0", " + ".join(indices[:2])])
        if rng.random() < 0.05:
            column = rng.choice(["(c[{} + 2] & 3)", "(c[{} + 2] >> 30)"]).format(column)
        row, column = (f"{each} + {rng.choice([8, 8, 8, 7, 9])}" for each in (row, column))
        array = rng.choice(arrays or self.read)
        if array in self.grids:
            return f"{array}[{row}][{column}]"
        return f"{array}[({row}) * {'pitch' if array == 'b' else SIDE} + {column}]"
