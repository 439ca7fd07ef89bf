"""Each kind of loop gives a graph that, in the loop's place, leaves the kernel's own results."""

import pytest

from tests.support.c_kernels import assert_exact, compiled

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("ctype", "math", "stdint", "stdlib", "string")
)
HELPERS = """typedef struct { float x, y; } v2;
static v2 times(v2 p, v2 q) { return (v2){p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x}; }
static v2 larger(v2 p, v2 q) { return p.x < q.x ? q : p; }
"""
LOOP = "for (int i = 0; i < n; i++)"

# Each is the body of `long f(int *a, int *b, float *x, int n)`.
BODIES = {
    "widths": f"""long s = 0; {LOOP} s += (int8_t)a[i] * (uint8_t)b[i] + (int16_t)(a[i] * 9999)
        + (uint16_t)b[i] + (uint32_t)a[i] + ((uint64_t)b[i] >> 40); return s;""",
    "floats": f"double s = 0.1; {LOOP} {{ s += x[i] * 0.3; x[i] = s / 3 - a[i]; }} return s;",
    "strides": "for (int i = n - 1; i >= 0; i -= 2) a[3 * i] = b[40 - i]; return 0;",
    "matrix": f"int (*m)[5] = (void *)a; {LOOP} m[i][2] += m[i + 1][n % 5]; return 0;",
    "carried": f"int p = 1, q = 2, r = 3; {LOOP} {{ b[i] = p; p = q; q = r; r = a[i]; }} return p;",
    "swap": f"int p = 1, q = n; {LOOP} {{ int t = p; p = q; q = t; a[i] = p; }} return q;",
    "histogram": f"{LOOP} a[b[i] & 3] += i; return 0;",
    "branches": f"""{LOOP} if (a[i] > 0) {{ if (b[i] > 2 || x[i] < 0) a[i] = 1; else b[i] = 2; }}
        else if (a[i] && b[i]) b[i] = a[i] < -4 ? 7 : a[i + 1]; return 0;""",
    "switch": f"""int s = 0; {LOOP} switch (a[i]) {{ case 1: s += b[i]; case 2: b[i] = s; break;
        case 3: case 4: case 5: continue; case -1: s *= 3; default: s--; }} return s;""",
    "goto": f"""{LOOP} {{ if (a[i] < 0) {{ b[i]++; if (b[i]) goto end; }}
        a[i] = 5; end:; }} return 0;""",
    "guarded division": f"{LOOP} if (b[i] & 1) a[i] /= b[i] & 1; else a[i] %= 7; return 0;",
    "guarded load": f"long s = 0; {LOOP} if (a[i] > 50) s += b[a[i] << 20]; else s++; return s;",
    "while": "int i = 0; while (i < n && a[i] != 3) { if (a[i++] < 0) continue; b[i]++; }"
        "return i;",
    "do": "int i = 0; do b[i] = i; while (a[i++] < 6 && i < n); return i;",
    "several exits": f"""int s = 0; {LOOP} {{ if (a[i] == 7) break; b[i] += s;
        if (b[i] > 12) return -i; s += a[i]; if (s < -9) goto out; }} s *= 2; out: return s;""",
    "pointer chase": """struct node { struct node *next; int value; } nodes[16], *head = 0;
        for (int i = 0; i < n; i++) { nodes[i] = (struct node){head, a[i]}; head = &nodes[i]; }
        long s = 0; for (; head; head = head->next) s = 3 * s + head->value; return s;""",
    "pointer walk": "int *p = a; for (int *q = b; q != b + n; q++) if (*q > 0) *p++ = *q;"
        "return p - a;",
    "chosen pointer": f"{LOOP} (x[i] > 0 ? a : b)[i] = i; return 0;",
    "extremes": f"""{LOOP} {{ a[i] = abs(a[i] < b[i] ? a[i] : b[i]);
        x[i] = fmaxf(fminf(x[i], 0.0f), -fabsf(x[i + 1])); }} return 0;""",
    "bits": f"""unsigned s = 1; {LOOP} s = __builtin_rotateleft32(s, a[i])
        + __builtin_popcount(b[i]) + __builtin_bswap32(s) + __builtin_clz(a[i] | 1)
        + __builtin_ctz(b[i] | 256) + __builtin_bitreverse32(a[i])
        + (s << 3 | (unsigned)b[i] >> 29); return s;""",
    "overflow": f"""int s = 0; {LOOP} {{ int t; unsigned u = a[i], v = b[i];
        s += __builtin_mul_overflow(a[i] * 100000000, b[i], &t) ? 1 : t & 7;
        a[i] = u > v ? u - v : 0; b[i] = u + v < u ? -1 : u + v; }} return s;""",
    "three-way compare": f"{LOOP} a[i] = (a[i] > b[i]) - (a[i] < b[i]); return 0;",
    "rounding": f"""{LOOP} {{ a[i] = lroundf(x[i]) + lrintf(x[i]); x[i] = floorf(x[i]) + ceil(x[i])
        + truncf(x[i]) + roundf(x[i]) + fmaf(x[i], 0.1f, sqrtf(fabsf(x[i]))); }} return 0;""",
    "libm": f"""{LOOP} x[i] = sinf(x[i]) * cosf(x[i]) + exp(x[i]) + atan2f(x[i], 2)
        + powf(2.5f, x[i]) + fmodf(x[i], 3) + pow(2, a[i]) + tanh(x[i]); return 0;""",
    "float classes": f"""{LOOP} {{ float v = x[i] / (a[i] & 1);
        b[i] = !!isnan(v) + 2 * !!isfinite(v) + 4 * !!isnormal(v)
        + 8 * !!signbit(x[i]); }} return 0;""",
    "short copies": f"""{LOOP} {{ memcpy(a + i, b + 2 * i, 7); memset(b + i, i, 6);
        memmove(a + i + 1, a + i, 12); }} return 0;""",
    "long copies": f"""{LOOP} {{ memcpy(a + i, b + 2 * i, i * sizeof(int));
        if (a[i] > 0) memset(b + 1, i, n + i); }} return 0;""",
    "structs": f"""struct point {{ int x; short y[2]; char z; }} *p = (void *)a;
        {LOOP} {{ p[i + 1] = p[i]; p[i].y[i & 1] += p[i].z; }} return 0;""",
    "structs of floats": f"""v2 *p = (void *)x, s = {{0, 1}}, k = {{x[0], n}};
        {LOOP} {{ s = larger(s, times(p[i], k)); p[i + 1] = times(s, p[i]); }}
        return s.x > s.y;""",
    "vector types": f"""typedef int v4 __attribute__((vector_size(16), aligned(4)));
        typedef short s4 __attribute__((vector_size(8), aligned(4)));
        v4 *p = (void *)a, s = {{1, 2, 3, n}}; long *q = (void *)b;
        {LOOP} {{ s += __builtin_shufflevector(p[i], s, 3, 0, 5, 6) & (p[i] > 2);
        p[i] = __builtin_elementwise_max(s, -p[i]); q[i] = (long)((s4)q[i] >> 1); }}
        return s[n & 3];""",
    "complex": f"""_Pragma("STDC CX_LIMITED_RANGE ON") float _Complex *z = (void *)x;
        {LOOP} z[i] *= z[i + 1]; return 0;""",
    "digits": f"{LOOP} b[i] = !!isdigit(a[i] + 55); return 0;",
    "local array": f"""static const int table[4] = {{9, 2, 7, 4}}; int count[8] = {{0}};
        {LOOP} count[a[i] & 7] += table[b[i] & 3]; return count[n & 7];""",
    "table of strings": f"""{LOOP} {{ const char *s = "z"; switch (a[i]) {{ case 0: s = "a"; break;
        case 1: s = "b"; break; case 2: s = "c"; break; case 3: s = "d"; }} b[i] = *s + s[i & 1]; }}
        return 0;""",
    "array in the body": f"""{LOOP} {{ int t[3] = {{a[i], b[i], i}};
        a[i] = t[(unsigned)b[i] % 3]; }} return 0;""",
    "globals": f"""static int total, last[4];
        {LOOP} {{ total += a[i]; b[i] = last[i & 3]++; }} return total;""",
    "two loops": f"int s = 0; {LOOP} s += a[i]; {LOOP} b[i] -= s; return s;",
    "unset variable": f"int last; {LOOP} {{ b[i] = last; last = a[i]; }} return 0;",
}  # fmt: skip


def arguments(n):
    data = {"size": 64, "range": [-9, 9]}
    return {"a": data, "b": data, "x": data, "n": n}


@pytest.mark.parametrize("name", BODIES)
def test_the_graph_means_what_the_loop_means(name, tmp_path):
    source = f"{HEADERS}{HELPERS}long f(int *a, int *b, float *x, int n) {{ {BODIES[name]} }}"
    assert_exact(compiled(tmp_path, source, function="f"), *map(arguments, (0, 1, 2, 12, 12, 12)))


def test_overlapping_gotos_take_a_few_ops_each(tmp_path):
    steps = "".join(
        f"if (v >> {k} & 1) s += b[{k}]; else if (s > {k}) {{ v ^= b[{k} + i];"
        f"if (v > 2) goto at{k + 1}; }} at{k}:;"
        for k in range(24)
    )
    body = f"int s = 0; {LOOP} {{ int v = a[i]; {steps} at24: a[i] = v; }} return s;"
    kernel = compiled(tmp_path, f"long f(int *a, int *b, float *x, int n) {{ {body} }}")
    (loop,) = assert_exact(kernel, *map(arguments, (12, 20, 30)))
    assert len(loop.graph().nodes) < 24 * 40


NESTS = {
    "perfect": (2, f"{LOOP} for (int j = 0; j < 3; j++) a[4 * i + j] += b[j] * i; return 0;"),
    "sum of all": (2, f"long s = 1; {LOOP} for (int j = 0; j < n; j++) s += a[i + j]; return s;"),
    "row sums": (2, f"""{LOOP} {{ int s = b[i]; for (int j = 0; j < 5; j++) s += a[i + j];
        b[i + 1] = s; }} return 0;"""),
    "three levels": (3, f"""{LOOP} for (int j = 4; j > 0; j--) for (int k = 0; k < n; k += 3)
        a[i + j] ^= b[j + k] + i; return 0;"""),
    "pointers": (2, f"{LOOP} for (int *p = a + i; p != a + i + 4; p++) *p += *b++; return 0;"),
    "triangle": (1, f"{LOOP} for (int j = 0; j <= i; j++) a[j] += b[i]; return 0;"),
    "inner exit": (1, f"{LOOP} for (int j = 0; j < 9 && a[j] != i; j++) b[j]++; return 0;"),
    "counts from memory": (1, f"{LOOP} for (int j = 0; j < b[i]; j++) a[j] += i; return 0;"),
}  # fmt: skip


@pytest.mark.parametrize("name", NESTS)
def test_a_nest_runs_as_one_loop_where_its_counts_are_fixed(name, tmp_path):
    depth, body = NESTS[name]
    kernel = compiled(tmp_path, f"long f(int *a, int *b, float *x, int n) {{ {body} }}")
    (loop,) = assert_exact(kernel, *map(arguments, (0, 1, 2, 12)), deepest=True)
    assert (loop.deepest_counted(), loop.deepest()) == (depth, max(depth, 2))
    assert len(loop.graph(depth).counts) == (depth if depth > 1 else 0)


def test_helpers_are_inlined_however_they_are_marked(tmp_path):
    source = f"""
    __attribute__((noinline)) static int twice(int v) {{ return 2 * v; }}
    __attribute__((optnone)) void bump(int *p) {{ if (*p > 0) *p = twice(*p); }}
    static void f(int *a, int *b, float *x, int n) {{ {LOOP} bump(a + i); }}"""
    assert_exact(compiled(tmp_path, source, function="f"), arguments(12))
