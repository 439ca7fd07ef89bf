"""The host's cost, from the emulated RISC-V code alone. Nothing here maps or simulates."""

import random

import pytest
import yaml

from cgra.cost.host import costing
from cgra.cost.host.costing import HostCosting
from cgra.cost.host.emulate import emulator
from cgra.cost.host.estimate import launch_cycles
from cgra.cost.host.record import NotCostedError, Offload
from cgra.dfg.manifest import manifest_of
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.data import cpu_request, inputs_of
from cgra.flow.store.cache import Cache
from cgra.frontend.extract.loops import find_loops
from cgra.models.hosts.load import HostSource, load_host
from cgra.runtime.rehearsal import RehearsalEnd
from tests.support.random_c import random_c

SAME = RehearsalEnd.SAME_BYTES


class Case:
    def __init__(self, path):
        self.job = load_job(path)
        self.kernel = compile_job(self.job, Cache())
        self.loops = {loop.name: loop for loop in find_loops(self.kernel)}
        self.request = cpu_request(self.job, self.kernel, inputs_of(self.job, self.kernel))

    def offload(self, name, depth=1):
        loop = self.loops[name]
        return Offload(loop, depth, (), manifest_of(loop.graph(depth)))

    def cost(self, *offloads, store=None, **changes):
        table = HostSource({"extends": "cv32e40p", **changes}, lambda keys: "host", self.job.base)
        self.host = load_host([table], 32)
        return HostCosting(self.kernel, self.loops, self.host, store).cost(self.request, offloads)


@pytest.fixture
def case(write):
    def case(source, file="k.c", **config):
        write(file, source)
        return Case(write("k.yaml", yaml.safe_dump({"kernel": file, **config})))

    return case


@pytest.fixture
def ends(monkeypatch):
    """Whether each emulated run left the bytes that the native kernel did."""
    seen = []
    emulate = costing.emulate

    def noting(*arguments):
        counts = emulate(*arguments)
        seen.extend(each.end for each in counts)
        return counts

    monkeypatch.setattr(costing, "emulate", noting)
    return seen


SUM = "int f(const int *x, {0} n) {{ int s = 0; for ({0} i = 0; i < n; i++) s += x[i]; return s; }}"
SUM_ARGS = {"x": {"size": 100}, "n": 100}


def test_a_sum_costs_what_its_four_instructions_do(case):
    """lw, addi, add and a branch, which takes three cycles in all iterations but the last."""
    summing = case(SUM.format("int"), args=SUM_ARGS)
    cost = summing.cost()
    assert 100 * 6 - 2 <= cost.cpu.cycles <= 100 * 6 + 10
    assert cost.cpu.accesses == 100
    assert cost.host == cost.cpu
    assert summing.cost(cycles={"load": 4}).cpu.cycles == cost.cpu.cycles + 300
    assert summing.cost(penalties={"taken_branch": 3}).cpu.cycles == cost.cpu.cycles + 99


@pytest.mark.parametrize("type", ["long", "unsigned long"])
def test_a_32_bit_core_pays_for_no_64_bit_index(case, type):
    plain = case(SUM.format("int"), args=SUM_ARGS).cost().cpu.cycles
    assert abs(case(SUM.format(type), args=SUM_ARGS).cost().cpu.cycles - plain) <= 2


def test_a_counter_that_needs_its_64_bits_keeps_them(case, ends):
    source = """int f(long long from, long long to) {
      int odd = 0;
      for (long long i = from; i < to; i++) odd += i * i >> 7 & 1;
      return odd;
    }"""
    cost = case(source, args={"from": 2**31 - 50, "to": 2**31 + 50}).cost()
    assert ends == [RehearsalEnd.OTHER_BYTES, SAME, SAME]
    assert cost.cpu.cycles > 100 * 6


def test_a_load_stalls_the_next_instruction_that_needs_it(case):
    source = "int f(const int *x) { return x[0] + 1; }"
    loading = case(source, args={"x": [5]})
    assert loading.cost().cpu.cycles == 1 + 1 + 1 + 2
    assert loading.cost(penalties={"load_use": 0}).cpu.cycles == 1 + 1 + 2


@pytest.mark.parametrize(("divisor", "zeros"), [(7, 29), (-7, 29), (2**20, 11)])
def test_a_division_takes_a_cycle_for_each_leading_zero(case, divisor, zeros):
    cost = case("int f(int a, int b) { return a / b; }", args={"a": 1000, "b": divisor}).cost()
    assert cost.cpu.cycles == 3 + zeros + 2


def test_a_branch_costs_by_the_way_that_the_data_sends_it(case):
    source = "void f(int *x) { for (int i = 0; i < 200; i++) if (x[i] > 0) x[i] = 0; }"
    never, always = (case(source, args={"x": [value] * 200}).cost().cpu for value in (-1, 1))
    assert (never.accesses, always.accesses) == (200, 400)
    assert never.cycles < always.cycles


def test_a_short_loop_is_unrolled_and_a_static_table_is_folded(case):
    source = """{} int w[3] = {{1, 2, 1}};
    void f(const int *x, int *y) {{
      for (int i = 0; i < 100; i++) {{
        int s = 0;
        for (int k = 0; k < 3; k++) s += w[k] * x[i + k];
        y[i] = s;
      }}
    }}"""
    args = {"x": {"size": 102}, "y": {"size": 100}}
    constant = case(source.format("const"), args=args).cost().cpu
    assert constant.cycles < 100 * 15
    assert case(source.format("static"), args=args).cost().cpu == constant
    given = case(source.format("static"), args=args, globals={"w": [3, 5, 7]}).cost().cpu
    assert given.cycles > constant.cycles


AXPY = "void f({0} *y, {0} a) {{ for (int i = 0; i < 100; i++) y[i] = a * y[i] + a; }}"
AXPY_ARGS = {"y": {"size": 100}, "a": 0.5}


def test_multiply_adds_fuse_if_the_host_allows(case):
    floats = case(AXPY.format("float"), args=AXPY_ARGS)
    assert floats.cost(fused_multiply_add=False).cpu.cycles == floats.cost().cpu.cycles + 100


def test_emulated_floats_are_priced_as_calls_and_named(case):
    doubles = case(AXPY.format("double"), args=AXPY_ARGS)
    cheap, dear = (doubles.cost(calls={"__muldf3": price}).cpu for price in (10, 30))
    assert dear.cycles - cheap.cycles == 100 * 20
    assert cheap.emulated == {"double"}
    assert doubles.cost(isa="rv64imfd").cpu.emulated == set()
    floats = case(AXPY.format("float"), args=AXPY_ARGS)
    assert floats.cost(isa="rv32im").cpu.emulated == {"float"}


def test_a_copy_is_priced_by_its_bytes(case):
    source = "void f(char *to, const char *from, int n) { __builtin_memcpy(to, from, n); }"
    copying = case(source, args={"to": {"size": 400}, "from": {"size": 400}, "n": 400})
    slow, slower = (copying.cost(calls_per_byte={"memcpy": price}).cpu for price in (1, 3))
    assert slower.cycles - slow.cycles == 800
    assert slow.accesses == 200


TEXTS = """#include <string.h>
int f(char *a, char *b, int n) {{
  a[9] = b[9] = 0;
  b[4] = '{}';
  return {};
}}"""
TEXT_ARGS = {name: {"size": 400, "range": [ord("x"), ord("x")]} for name in "ab"} | {"n": 400}


@pytest.mark.parametrize(
    ("name", "call", "fifth", "size"),
    [
        ("memcmp", "memcmp(a, b, n) < 0", "y", 5),
        ("memcmp", "memcmp(a, b, n) < 0", "x", 400),
        ("strncmp", "strncmp(a, b, n) < 0", "x", 10),
        ("strncmp", "strncmp(a, b, n - 397) < 0", "y", 3),
        ("strcmp", "strcmp(a, b) < 0", "y", 5),
        ("strcpy", "*strcpy(a, b)", "y", 9),
        ("strncpy", "*strncpy(a, b, n)", "y", 400),
    ],
)
def test_a_call_is_priced_by_the_bytes_that_it_reaches(case, ends, name, call, fifth, size):
    texts = case(TEXTS.format(fifth, call), args=TEXT_ARGS)
    assert round(texts.cost(calls_per_byte={name: 10_000}).cpu.cycles / 10_000) == size
    assert ends == [SAME]


def test_rounding_to_a_long_has_a_price(case, ends):
    source = """#include <math.h>
    void f(int *y, float *z) {
      for (int i = 0; i < 8; i++) y[i] = lround(i - 3.5) + 9 * lrint(i - 3.5) + lroundf(z[i]);
    }"""
    rounding = case(source, args={"y": {"size": 8}, "z": {"size": 8}})
    assert rounding.cost(isa="rv32im").cpu.emulated == {"float", "double"}
    assert ends == [SAME]


NESTS = """static void scale(int *v, int n, int by) {
  for (int i = 0; i < n; i++) v[i] *= by;
}
void f(int n, int a[n][n], int *x, int *y) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[i] += a[i][j] * x[j];
  scale(x, n, 3);
  scale(y, n / 2, 5);
}"""
NESTS_ARGS = {"n": 20, "a": {"size": 400}, "x": {"size": 20}, "y": {"size": 20}}


def test_each_loop_has_its_own_share(case):
    cost = case(NESTS, function="f", args=NESTS_ARGS).cost()
    accesses = {name: share.cpu.accesses for name, share in cost.loops.items()}
    assert accesses == {"k.c:6": pytest.approx(1200, abs=20), "k.c:2": 40, "k.c:2.2": 20}
    inner, both = cost.nests["k.c:6"]
    assert inner == cost.loops["k.c:6"].cpu
    assert inner.cycles < both.cycles < inner.cycles + cost.rest.cpu.cycles


def test_the_host_pays_for_each_launch_and_for_the_loops_that_it_keeps(case, ends):
    nests = case(NESTS, function="f", args=NESTS_ARGS)
    alone = nests.cost()
    rows, whole = (nests.cost(nests.offload("k.c:6", depth)) for depth in (1, 2))
    assert set(ends) == {SAME}
    assert rows.cpu == whole.cpu == alone.cpu
    assert rows.loops["k.c:2"] == whole.loops["k.c:2"] == alone.loops["k.c:2"]
    assert whole.loops["k.c:6"].cpu == alone.nests["k.c:6"][1]
    # Each launch loads and stores y[i], and writes at least a count and the start.
    assert rows.loops["k.c:6"].host.accesses >= 20 * 4
    assert 0 < whole.loops["k.c:6"].host.cycles < rows.loops["k.c:6"].host.cycles / 4
    estimate = 20 * launch_cycles(nests.offload("k.c:6").manifest, nests.host)
    assert 0.3 < estimate / rows.loops["k.c:6"].host.cycles < 3


def test_a_loop_left_on_the_host_costs_what_it_does_in_the_baseline(case):
    """The front end's x86 optimiser widens this product, which would cost RV32 a `mulh`."""
    source = """long long f(const short *x, short *y, int n) {
      long long sum = 0;
      for (int i = 0; i < n; i++) sum += x[i] * y[i];
      for (int i = 0; i < n; i++) y[i] ^= 1;
      return sum;
    }"""
    two = case(source, args={"x": {"size": 99}, "y": {"size": 99}, "n": 99})
    share = two.cost(two.offload("k.c:4")).loops["k.c:3"]
    assert share.host == share.cpu


def test_a_loop_on_the_array_follows_pointers_that_a_32_bit_host_stored(case):
    source = """struct node { struct node *next; int value; };
    int f(const int *x, int n) {
      struct node nodes[50], *head = 0;
      int sum = 0;
      for (int i = 0; i < n; i++) {
        nodes[i] = (struct node){head, x[i]};
        head = &nodes[i];
        for (struct node *at = head; at; at = at->next) sum ^= at->value;
      }
      return sum;
    }"""
    lists = case(source, args={"x": {"size": 50}, "n": 50})
    share = lists.cost(lists.offload("k.c:8")).loops["k.c:8"]
    assert share.cpu.accesses >= 49 * 50
    assert 50 < share.host.cycles < 50 * 20


def test_a_rehearsal_leaves_large_data_as_it_was(case, ends):
    source = "void f(int *x) { for (int i = 0; i < 100000; i++) x[i] += 3; }"
    assert case(source, args={"x": {"size": 100000}}).cost().cpu.accesses == 200000
    assert ends == [SAME]


def test_the_test_that_skips_a_loop_is_not_offloaded(case):
    source = """void f(int *a, int limit) {
      for (int i = 0; i < 500; i++)
        while (a[i] > limit) a[i] >>= 1;
    }"""
    halving = case(source, args={"a": [1] * 499 + [1000], "limit": 9})
    cost = halving.cost(halving.offload("k.c:3"))
    assert 7 * 2 <= cost.loops["k.c:3"].cpu.cycles < 7 * 6
    assert cost.rest.cpu.accesses == cost.rest.host.accesses == 500


def test_loops_in_one_macro_are_told_apart(case):
    source = """#define BOTH for (int i = 0; i < n; i++) x[i]++; for (int i = 0; i < m; i++) y[i]--;
    void f(int *x, int n, int *y, int m) { BOTH }"""
    both = case(source, args={"x": {"size": 90}, "n": 90, "y": {"size": 30}, "m": 30})
    assert sorted(share.cpu.accesses for share in both.cost().loops.values()) == [60, 180]


def test_ir_with_no_debug_information_is_costed_like_its_source(configs, case):
    imported = Case(configs / "axpy.yaml")
    [name] = imported.loops
    cost = imported.cost(imported.offload(name))
    assert cost.loops[name].cpu.cycles > 0.99 * cost.cpu.cycles
    assert cost.cpu.accesses == 3 * 1024
    assert cost.host.cycles < 50


def test_a_whole_program_is_costed_for_the_kernels_calls_alone(case, ends):
    source = """#include <stdlib.h>
    int f(const int *x, int n) { int s = rand(); while (n--) s ^= x[n]; return s; }
    int main(void) {
      int x[50], s = 0;
      for (int i = 0; i < 50; i++) x[i] = rand();
      for (int n = 1; n <= 50; n++) s ^= f(x, n);
      return s == 1;
    }"""
    program = case(source, function="f", entry="main")
    [name] = program.loops
    assert program.cost().loops[name].cpu.accesses == 50 * 51 // 2
    assert ends == [SAME]


POINTERS = """#include <stdlib.h>
#include <string.h>
struct node { char tag; struct node *next; int value; };
struct step { const char *name; int (*apply)(int); };
static int twice(int x) { return 2 * x; }
static int fib(int x) { return x < 2 ? x : fib(x - 1) + fib(x - 2); }
static const struct step steps[] = {{"a\\n\\"#\\\\", twice}, {"three", fib}};
int f(const struct node *list, int (*last)(int)) {
  int sum = 0, *seen = calloc(16, sizeof *seen);
  for (; list; list = list->next) {
    const struct step *step = &steps[list->value & 1];
    sum += step->apply(list->value) + strlen(step->name) + step->name[3] + seen[list->value]++;
    switch (list->value) {
      case 1: sum *= 3; break;
      case 2: sum -= list->tag; break;
      case 3: sum ^= 77; break;
      case 4: sum <<= 2; break;
      case 5: sum /= 5; break;
      case 6: sum %= 1000; break;
    }
  }
  free(seen);
  return last(sum);
}
int main(void) {
  struct node nodes[9];
  for (int i = 0; i < 9; i++) nodes[i] = (struct node){i, i < 8 ? &nodes[i + 1] : 0, i};
  return f(nodes, twice) == 1;
}"""
MATHS = """#include <math.h>
void f(const float *x, const double *d, long long *whole, double *real) {
  for (int i = 0; i < 40; i++) {
    whole[i] = whole[i] / (i - 50) + (unsigned long long)whole[i] % (i + 7) + (long long)d[i];
    whole[i] += (int)x[i] + (unsigned)fabsf(x[i]) + (x[i] < d[i]) + isinf(x[i]);
    real[i] = floorf(x[i]) + sqrtf(fabsf(x[i])) + expf(x[i] / 99) + fmin(d[i], 3) + round(d[i]);
    real[i] += (float)d[i] * x[i] - (double)whole[i] / 3 + (unsigned)i + ldexp(d[i], i);
  }
}"""
CLASSES = """#include <algorithm>
#include <array>
struct Filter {
  std::array<int, 8> taps;
  int at(const int *x, std::size_t i) const { return taps[i % taps.size()] * x[i]; }
};
int f(int *x, std::size_t n) {
  Filter filter{{1, 2, 3, 4, 5, 6, 7, 8}};
  for (std::size_t i = 0; i < n; i++) x[i] = filter.at(x, i);
  std::reverse(x, x + n);
  return *std::max_element(x, x + n);
}"""


@pytest.mark.parametrize("isa", ["rv32imf", "rv64imfd"])
def test_the_emulator_follows_pointers_tables_and_calls(case, ends, isa):
    case(POINTERS, function="f", entry="main").cost(isa=isa)
    assert ends == [SAME]


@pytest.mark.parametrize("isa", ["rv32im", "rv32imf", "rv32imfd", "rv64im", "rv64imf", "rv64imfd"])
def test_the_emulator_computes_as_the_cpu_does(case, ends, isa):
    reals = {"size": 40, "range": [-900, 900]}
    args = {"x": reals, "d": reals, "whole": {"size": 40}, "real": {"size": 40}}
    case(MATHS, args=args).cost(isa=isa)
    assert ends == [SAME]


WHOLE_PROGRAMS = {
    "pair.c": """struct range { int *from, *to; };
        __attribute__((noinline)) struct range all(int *x) { return (struct range){x, x + 9}; }
        int f(int *x) { struct range r = all(x); return r.to[-1] + *r.from; }
        int main(void) { int x[9] = {3, [8] = 4}; return f(x) != 7; }""",
    "letters.c": """#include <ctype.h>
        int f(const char *s) { int n = 0; while (*s) n += toupper(*s++); return n; }
        int main(void) { return f("ab1 c") == 1; }""",
    "virtual.cpp": """struct Base { virtual int g(int) const = 0; };
        struct Triple : Base { int g(int x) const override { return 3 * x; } };
        int f(const Base &base) { return base.g(5); }
        int main() { return f(Triple()) != 15; }""",
    "größe.c": """int größe[9]; static const char *names[] = {"é", "b"};
        void f(int *x) { for (int i = 0; i < 9; i++) größe[i] += names[x[i] & 1][0]; }
        int main(void) { int x[9] = {1}; f(x); }""",
}


@pytest.mark.parametrize("file", WHOLE_PROGRAMS)
def test_a_32_bit_host_runs_what_was_laid_out_for_64_bits(case, ends, file):
    program = case(WHOLE_PROGRAMS[file], file, function="f", entry="main")
    offloads = [program.offload(name) for name in program.loops if name.startswith("größe")]
    assert program.cost(*offloads).cpu.cycles > 0
    assert set(ends) == {SAME}


def test_imported_ir_with_a_numbered_64_bit_counter_is_narrowed(case):
    ir = """define i32 @f(ptr %0, i64 %1) {
      br label %3
    3:
      %4 = phi i64 [0, %2], [%9, %3]
      %5 = phi i32 [0, %2], [%8, %3]
      %6 = getelementptr inbounds i32, ptr %0, i64 %4
      %7 = load i32, ptr %6
      %8 = add i32 %7, %5
      %9 = add nuw nsw i64 %4, 1
      %10 = icmp eq i64 %9, %1
      br i1 %10, label %11, label %3
    11:
      ret i32 %8
    }"""
    imported = case(ir, "k.ll", args=[{"type": "i32", "size": 100}, 100])
    assert imported.cost().cpu.cycles <= 100 * 6 + 10


@pytest.mark.parametrize("isa", ["rv32imf", "rv64imfd"])
def test_a_translated_run_counts_what_an_interpreted_one_does(case, ends, monkeypatch, isa):
    reals = {"size": 40, "range": [-900, 900]}
    args = {"x": reals, "d": reals, "whole": {"size": 40}, "real": {"size": 40}}
    maths = case(MATHS, args=args)
    calls = case(POINTERS.replace("switch (list->value)", "switch (0)"), function="f", entry="main")
    interpreted = [each.cost(isa=isa) for each in (maths, calls)]
    translations = []
    translate = emulator._translation
    monkeypatch.setattr(emulator, "_translation", lambda c: translations.append(c) or translate(c))
    monkeypatch.setattr(emulator, "_jumps_to_interpret", lambda steps: 2)
    assert [each.cost(isa=isa) for each in (maths, calls)] == interpreted
    assert len(translations) == 2
    assert set(ends) == {SAME}


def test_the_emulator_runs_templates(case, ends):
    cost = case(CLASSES, "k.cpp", function="f", args={"x": {"size": 64}, "n": 64}).cost()
    assert ends == [SAME]
    assert cost.cpu.cycles < 64 * 40


@pytest.mark.parametrize("seed", range(6))
def test_the_emulator_agrees_with_the_cpu_on_random_programs(case, ends, seed):
    program = random_c(random.Random(seed))
    isa = ("rv32imf", "rv64imfd")[seed % 2]
    case(program.source, function="kernel", args=program.args).cost(isa=isa)
    assert ends == [SAME]


def test_a_custom_op_does_not_change_the_baseline(configs, case):
    with_op = Case(configs / "custom_op.yaml")
    assert with_op.kernel.custom_ops
    source = (configs / "kernels" / "custom_op.c").read_text().replace("cgra_custom_inst", "other")
    args = yaml.safe_load((configs / "custom_op.yaml").read_text())["args"]
    plain = case(source, function=with_op.kernel.name, args=args)
    assert with_op.cost().cpu == plain.cost().cpu


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('return getenv(x ? "A" : "B") != 0;', "it calls 'getenv', which the emulator cannot"),
        ("return x / 3.0L;", "it computes with `long double`"),
        ('__asm__("nop"); return x;', "it has inline assembly"),
    ],
)
def test_what_cannot_be_costed_gives_its_reason(case, body, reason):
    with pytest.raises(NotCostedError, match=reason):
        case(f"#include <stdlib.h>\nint f(int x) {{ {body} }}", args={"x": 4}).cost()


def test_a_call_that_never_runs_needs_no_price(case):
    source = '#include <stdlib.h>\nint f(int x) { return x ? x : system("true"); }'
    assert case(source, args={"x": 4}).cost().cpu.cycles < 10


def test_compiled_code_is_kept(case, tmp_path, monkeypatch):
    summing = case(SUM.format("int"), args=SUM_ARGS)
    first = summing.cost(store=Cache(tmp_path))
    monkeypatch.delattr(costing, "assembly_of")
    assert summing.cost(store=Cache(tmp_path)) == first


LIST = """struct node {{ struct node *next; int value, other[3]; }} nodes[40];
int f(struct node *p) {{
  int sum = 0; struct node *before = 0, *next;
  for (; p; p = next) {{ next = p->next; {body} }}
  return sum;
}}
int main(void) {{
  for (int i = 0; i < 39; i++) nodes[i].next = &nodes[i + 1];
  return f(nodes) == 1;
}}"""


def test_a_difference_of_pointers_has_the_hosts_width(case, ends):
    def cycles(body):
        return case(LIST.format(body=body), function="f", entry="main").cost().cpu.cycles

    # A subtraction, a shift and a product by the inverse of 3. A 64-bit division takes over 100.
    assert cycles("sum += p - nodes;") <= cycles("sum += p->value;") + 40 * 4
    assert ends == [SAME, SAME]


def test_a_length_has_the_hosts_width(case, ends):
    source = """#include <string.h>
char text[60], key[] = "seven";
void f(void) {{ {} n = strlen(key); for (unsigned i = 0; i < 60; i++) text[i] ^= key[i % n]; }}
int main(void) {{ f(); }}"""
    size, word = (
        case(source.format(type), function="f", entry="main").cost().cpu.cycles
        for type in ("size_t", "unsigned")
    )
    assert size == word and ends == [SAME, SAME]


@pytest.mark.parametrize("index", ["i % r->size", "(r->head + i) % r->size", "i / r->size"])
def test_a_stored_size_divides_in_the_hosts_width(case, ends, index):
    source = """#include <stddef.h>
struct ring {{ {0} head, size; int data[60]; }} ring = {{3, 7}};
void f(struct ring *r) {{ for ({0} i = 0; i < 60; i++) r->data[{1}] += i; }}
int main(void) {{ f(&ring); }}"""
    size, word = (
        case(source.format(type, index), function="f", entry="main").cost().cpu.cycles
        for type in ("size_t", "unsigned")
    )
    assert size <= 1.1 * word and ends == [SAME, SAME]


@pytest.mark.parametrize(
    "use",
    [
        "for (int i = 0; i < 4; i++) counts[keys[i] % n]++;",
        "counts[key % n]++;",
        "for (uint64_t time = key; time < key + n; time++) sum ^= time * time;",
    ],
)
def test_a_value_that_needs_64_bits_leaves_the_other_indices_narrow(case, ends, use):
    source = """#include <stdint.h>
#include <stddef.h>
uint64_t keys[4] = {{1, 5ull << 40, 3ull << 60, 9}}, sum;
int counts[60], a[60 * 60];
void f(uint64_t key, size_t n) {{
  {}
  for (size_t i = 0; i < n; i++) for (size_t j = 0; j < n; j++) a[i * n + j] += j;
}}
int main(void) {{ f(keys[1] + 1, 60); }}"""

    def cycles(use):
        return case(source.format(use), function="f", entry="main").cost().cpu.cycles

    # The use itself takes at most 60 short iterations, or four divisions.
    assert cycles(use) <= cycles("") + 2000
    assert ends == [RehearsalEnd.OTHER_BYTES, SAME, SAME, SAME]


def test_a_narrow_host_may_store_null_over_a_pointer_and_back(case, ends):
    reversal = LIST.format(body="p->next = before; before = p;")
    assert case(reversal, function="f", entry="main").cost().cpu.accesses == 2 * 40
    assert ends == [SAME]


def test_code_that_gives_other_results_is_not_priced(case, monkeypatch):
    assembly_of = costing.assembly_of

    def subtracting(*arguments):
        return assembly_of(*arguments).replace("\txor\t", "\tsub\t")

    source = "int f(int x, int y) { return x ^ y; }"
    assert case(source, args={"x": 5, "y": 3}).cost().cpu.cycles > 0
    monkeypatch.setattr(costing, "assembly_of", subtracting)
    with pytest.raises(NotCostedError, match="gives other results"):
        case(source, args={"x": 5, "y": 3}).cost()
