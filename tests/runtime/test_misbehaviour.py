"""A kernel that fails ends in a message. This process survives, and no child is left."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from cgra.errors import KernelError
from cgra.runtime.execute import execute
from tests.runtime.harness import mapped, on_cpu

KERNEL = """/*libc*/
static const int table[2] = {1, 2};
int *volatile escaped; volatile int zero, sink;
int deep(int n) { int below = n < 0 ? 0 : deep(n + 1); sink = below; return below; }
void leak(void) { int local[2] = {0}; if (zero) leak(), leak(); escaped = local; }
int k(int *x, int *y, int which, int n) {
  switch (which) {
  case 0: return x[n];
  case 1: x[n] = 1; break;
  case 2: return *escaped;
  case 3: return n / zero;
  case 4: return n % (zero - 1);
  case 5: for (;;) sink++;
  case 6: puts("giving up"); exit(n);
  case 7: assert(n > 0); break;
  case 8: return deep(0);
  case 9: escaped = malloc(8); free(escaped); return *escaped;
  case 10: escaped = malloc(8); free(escaped); free(escaped); break;
  case 11: escaped = malloc(8); escaped[n] = 1; break;
  case 12: leak(); return escaped[1];
  case 13: escaped = (int *)table; *escaped = 1; break;
  case 14: memset(x, 0, n); break;
  case 15: sprintf((char *)x, "%020d", n); break;
  case 16: escaped = malloc(1ul << n); break;
  case 17: if (!fork()) for (;;) pause(); __builtin_trap();
  case 18: _exit(n);
  case 19: puts("on"); __builtin_unreachable();
  }
  return 0;
}"""


def descendants():
    """Processes that were forked from this one, even if they have lost their parent."""
    # A library's address is drawn anew in each process that starts; Python's own may be fixed.
    own = next(
        line for line in Path("/proc/self/maps").read_text().splitlines() if "/libc." in line
    )
    found = []
    for path in Path("/proc").glob("[0-9]*/maps"):
        try:
            with path.open() as maps:
                same = maps.read()
        except OSError:
            continue
        if own in same and "memfd:cgra" in same and path.parent.name != str(os.getpid()):
            found.append(path.parent.name)
    return found


@pytest.mark.parametrize(
    ("which", "n", "message"),
    [
        (0, 4, "k.c:8: the kernel reads x[4], but x has 4 elements\n  give it a larger 'size'"),
        (0, -1, "reads x[-1]"),
        (1, 48, "k.c:9: the kernel writes x[48]"),
        (1, 10**9, "writes x[1000000000]"),
        (2, 0, "k.c:10: the kernel has a segmentation fault: it uses a null pointer"),
        (3, 1, "k.c:11: the kernel divides by zero"),
        (4, -(2**31), "divides the lowest integer by -1"),
        (5, 0, "k.c:13: the kernel is still running after 0.2 s"),
        (
            6,
            3,
            "k.c:14: the kernel exits with status 3 before the kernel returns\n  it printed: giv",
        ),
        (6, 0, "exits with status 0"),
        (7, 0, "Assertion `n > 0' failed"),
        (8, 0, "overflows its stack"),
        (9, 0, "reads (the block allocated at k.c:17)[0], whose lifetime has ended"),
        (10, 0, "which is not a live heap block"),
        (11, 2, "writes (the block allocated at k.c:19)[8]"),
        (12, 0, "reads local[1], whose lifetime has ended"),
        (13, 0, "writes to table, which is constant"),
        (14, 17, "k.c:22: the kernel writes x[4]"),
        (15, 0, "has a library call that writes x[4]"),
        (16, 40, "runs out of memory when it asks for 1,099,511,627,776 bytes"),
        (17, 0, "crashes"),
        (18, 1, "exits with status 1"),
        (19, 0, "k.c:27: the kernel reaches code that the compiler has removed"),
    ],
)
def test_message(which, n, message):
    args = {"x": {"size": 4}, "y": {"size": 4}, "which": which, "n": n}
    request = on_cpu(KERNEL, args, time_limit=0.2 if which == 5 else 10)
    files = len(os.listdir("/proc/self/fd"))
    with pytest.raises(KernelError) as caught:
        execute(request)
    assert message in str(caught.value)
    assert caught.value.exit_code == 2
    assert not descendants() and len(os.listdir("/proc/self/fd")) <= files


def test_an_interrupt_leaves_no_child():
    def interrupt(_):
        assert descendants()
        raise KeyboardInterrupt

    request = mapped("void k(int *x) { for (int i = 0; i < 4; i++) x[i] += i; }", [{"size": 4}])
    with pytest.raises(KeyboardInterrupt):
        execute(replace(request, inputs=request.inputs * 3, engine="numpy", watch=interrupt))
    assert not descendants()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("for (int i = 0; i < 4; i++) s += x[i] / 0;", "divides by zero"),
        ("for (int i = 0; i < 4;) s += x[i];", "is still running"),
        ("int t[4] = {0}; s = t[7];", r"reads t\[7\]"),
    ],
)
def test_a_fault_that_the_optimiser_deletes_is_still_reported(body, message):
    request = on_cpu(f"int k(int *x) {{ int s = 0; {body} return s; }}", [[1, 2, 3, 4]])
    with pytest.raises(KernelError, match=f"k.c:1: the kernel {message}"):
        execute(replace(request, time_limit=0.1))


def test_a_deleted_division_is_reported_though_its_loop_maps():
    text = "void k(int *x, int *y) { for (int i = 0, z = 0; i < 2; i++) x[i]++, y[i] %= z; }"
    with pytest.raises(KernelError, match="divides by zero"):
        execute(mapped(text, [[1, 2], [3, 4]]))
