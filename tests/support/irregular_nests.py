"""Random C programs of nests whose levels cannot be counted before they start.

They have triangles, sparse rows, searches, loops that run zero times, siblings, code between the
loops, and exits from several levels. Stores meet loads at fixed, affine and computed places.
"""

from random import Random

SIZE = 64
INDICES = "ijk"


def random_irregular_nest(rng: Random) -> str:
    """A whole program, whose `main` calls `kernel` with several sizes."""
    type = rng.choice(["unsigned", "unsigned", "unsigned char", "float"])
    body = _Maker(rng, type, deepest=rng.choice([2, 2, 3])).loop(0)
    second = rng.choice(["y", "y", "x + 3"])
    return f"""
typedef {type} T;
T x[2 * {SIZE}], y[2 * {SIZE}], results[8];
int table[{SIZE}];
T kernel(T *a, T *b, const int *p, int n) {{
  T s = 1, t = 2;
  int i = 0, j = 0, k = 0;
{body}
done:
  return s + t + (T){rng.choice(["0", "i", "j"])};
}}
int main(void) {{
  unsigned seed = {rng.randrange(1 << 30)};
  for (int n = 0; n < 8; n++) {{
    for (int at = 0; at < {SIZE}; at++) {{
      seed = seed * 1664525 + 1013904223;
      x[at] = (seed >> 8) % 9, y[at] = (seed >> 14) % 7, table[at] = (seed >> 20) % 6;
    }}
    results[n] = kernel(x, {second}, table, n);
  }}
}}
"""


class _Maker:
    def __init__(self, rng: Random, type: str, deepest: int) -> None:
        self._rng = rng
        self._is_float = type == "float"
        self._deepest = deepest
        self._loops_left = 4

    def loop(self, level: int) -> str:
        rng = self._rng
        self._loops_left -= 1
        lines = [self._statement(level) for _ in range(rng.randint(0, 1))]
        if level + 1 < self._deepest:
            for number in range(rng.choice([1, 1, 2])):
                if number == 0 or self._loops_left > 0:
                    guard = f"if ({self._test(level)}) " if rng.random() < 0.25 else ""
                    lines.append(guard + self.loop(level + 1))
                    lines += [self._statement(level) for _ in range(rng.randint(0, 1))]
        else:
            lines.append(self._effect(level))
        return f"{self._head(level)} {{\n" + "\n".join(lines) + "\n}"

    def _head(self, level: int) -> str:
        index = INDICES[level]
        if level == 0:
            return self._rng.choice(["for (i = 0; i < n; i++)", "for (i = n; i > 0; i /= 2)"])
        outer = INDICES[level - 1]
        start, goes_on = self._rng.choice(
            [
                ("0", f"{index} < {outer}"),
                (f"{outer} + 1", f"{index} < n"),
                (f"p[{outer}]", f"{index} < p[{outer} + 1]"),
                ("0", f"{index} < 9 && a[{outer} + {index}] > 2"),
                ("0", f"{index} < (n & 3)"),
                ("0", f"{index} < 3"),
                (f"{index} & 3", f"{index} < 1 << ({outer} & 3)"),
            ]
        )
        return f"for ({index} = {start}; {goes_on}; {index}++)"

    def _statement(self, level: int) -> str:
        rng = self._rng
        if rng.random() < 0.3:
            jump = rng.choice(["break", "continue", "goto done", "return s"])
            return f"if ({self._test(level)}) {jump};"
        return self._effect(level)

    def _effect(self, level: int) -> str:
        rng = self._rng
        target = rng.choice(["s", "t", self._element(level), self._element(level)])
        assignment = f"{target} {rng.choice(['=', '+=', '+='])} {self._value(level)};"
        return f"if ({self._test(level)}) {assignment}" if rng.random() < 0.2 else assignment

    def _value(self, level: int) -> str:
        rng = self._rng
        other = rng.choice(["s", "t", INDICES[rng.randint(0, level)], self._element(level)])
        if not self._is_float and rng.random() < 0.1:
            return f"{other} / ({self._element(level)} | 1)"
        return f"{self._element(level)} {rng.choice('+-' if self._is_float else '+-*^')} {other}"

    def _test(self, level: int) -> str:
        rng = self._rng
        return rng.choice([f"{self._element(level)} == 3", f"p[{INDICES[level]}] > 3", "n == 5"])

    def _element(self, level: int) -> str:
        rng = self._rng
        index = INDICES[level]
        any_index = INDICES[rng.randint(0, level)]
        places = [index, f"{index} + 1", f"{index} + 2", any_index, f"p[{index}]", "4"]
        return f"{rng.choice('ab')}[{rng.choice([*places, f'4 * {any_index} + {index}'])}]"
