"""Arguments take what the source says of them: enums, extents, pointees and strings."""

import io

import numpy as np
import pytest

from cgra.errors import InputError, KernelError
from cgra.runtime.data.arguments import build_inputs, saved_inputs
from cgra.runtime.data.examples import ExampleArgs
from tests.runtime.harness import kernel_of, on_cpu, trial_of

KERNEL = """
enum mode { ON, OFF = -3, AUTO = 7, MODES = 2 };
struct edge { int to; float weight; };
struct vertex { struct vertex *next; struct edge *out; char name[4]; enum mode mode; };
struct pixel { unsigned short r : 5, g : 6, b : 5; };
int k(struct vertex v[MODES], enum mode mode, float **rows, const char **words, const char *text,
      signed char n, short grid[n][n + 1], struct pixel *p, int (*f)(int)) {
  int sum = mode + !v->next + (f ? f(1) : 0) + p->g + grid[n - 1][n] + words[1][0] + rows[1][1];
  while (*text) sum += *text++;
  return v->out ? sum + v[v->out->to & 1].name[0] : sum;
}"""
ARGS = {
    "v": {"fill": "zeros"},
    "mode": "ON",
    "rows": [[0, 0], [0, 10]],
    "words": ["long", "!"],
    "text": "",
    "n": 2,
    "grid": 0,
    "p": {"size": 1, "fill": "zeros"},
    "f": None,
}


def buffers(**args):
    return build_inputs(kernel_of(KERNEL), ARGS | args).buffers


def test_a_stored_pointer_is_null_unless_it_is_given():
    assert trial_of(on_cpu(KERNEL, ARGS)).returned == 1 + ord("!") + 10


def test_enums_go_by_name_and_are_drawn_from_their_constants():
    assert trial_of(on_cpu(KERNEL, ARGS | {"mode": "mode::OFF"})).returned == -3 + 44
    assert buffers(v={"fields": {"mode": ["AUTO", 5]}})["v"]["mode"].tolist() == [7, 5]
    assert set(buffers(v={"size": 99})["v"]["mode"].tolist()) == {0, -3, 7, 2}


def test_extents_follow_the_arguments_unless_a_size_is_given():
    assert buffers(n=5)["grid"].shape == (5, 6)
    assert buffers(n=5, grid={"size": 99})["grid"].shape == (99,)
    assert buffers()["v"].shape == (2,)


def test_stored_pointers_have_the_sources_type():
    made = buffers(rows={"size": [3, 5]}, v={"fields": {"out": {"size": [2, 4]}}})
    assert (made["(*rows)"].dtype, made["(*rows)"].shape) == (np.float32, (3, 5))
    assert made["(*v.out)"].dtype.names == ("to", "weight")


@pytest.mark.parametrize(("name", "rows"), [("ab", [b"ab", b"ab"]), (["a", "bcd"], [b"a", b"bcd"])])
def test_each_struct_gets_a_whole_string(name, rows):
    names = buffers(v={"fields": {"name": name}})["v"]["name"]
    assert [row.tobytes() for row in names] == [row.ljust(4, b"\0") for row in rows]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"mode": "AUTOS"}, "args.mode: 'AUTOS' is not a constant of its enum\n  did you mean"),
        ({"mode": True}, "put the name in quotes"),
        ({"rows": {"type": "i32", "size": [2, 2]}}, "'type' is i32, but the source has f32"),
        ({"text": ["a", "b"]}, "'a' is not a number"),
        ({"v": {"fields": {"name": "four"}}}, "has 5 values, but the source declares 2 × 4"),
        ({"n": -1}, "args.grid is a pointer, and the source does not say to how many"),
        ({"p": {"size": 1, "fields": {"g": 1}}}, "'g' is a bit-field"),
        ({"f": {"type": "i32", "size": 1}}, "args.f points to a function"),
    ],
)
def test_mistakes_are_named(args, words):
    with pytest.raises(InputError) as caught:
        buffers(**args)
    assert words in str(caught.value)


@pytest.mark.filterwarnings("error")
def test_the_example_runs_and_is_saved(tmp_path):
    kernel = kernel_of(KERNEL)
    args = ExampleArgs(kernel).args
    assert (args["mode"], args["f"]) == ("ON", None) and "size" not in args["grid"]
    trial = trial_of(on_cpu(KERNEL, args))
    np.savez(io.BytesIO(), **trial.outputs)
    saved, _, files = saved_inputs(first := build_inputs(kernel, args))
    for name, data in files.items():
        np.save(tmp_path / name, data)
    second = build_inputs(kernel, saved, base=tmp_path)
    assert first.buffers.keys() == second.buffers.keys()
    assert trial_of(on_cpu(KERNEL, args), inputs=[second]).returned == trial.returned


def test_a_wild_pointer_is_not_called_null():
    with pytest.raises(KernelError, match="invalid address"):
        trial_of(on_cpu("int k(long p) { return *(int *)p; }", [2**62]))


def test_a_class_has_its_own_members_and_those_of_its_base():
    text = "struct r { int a; }; struct s : r { s(); float b; }; int k(s &x) { return x.a + x.b; }"
    made = build_inputs(kernel_of(text, name="k.cpp"), [{"fields": {"a": 2, "b": 0.5}}])
    assert made.buffers["x"].tolist() == [(2, 0.5)]


@pytest.mark.parametrize("z", [np.array([1, 3 + 4j], np.complex64), [1, 3 + 4j], [[1, 0], [3, 4]]])
def test_complex_numbers_reach_a_variadic_kernel(z):
    text = "float k(float _Complex *z, ...) { return __real__ z[0] + 10 * __imag__ z[1]; }"
    assert trial_of(on_cpu(text, {"z": z})).returned == 41


def test_statics_of_one_name_are_told_apart():
    text = (
        "int f(void) { static int n; return n++; } int k(void) { static int n; return f() - n--; }"
    )
    trial = trial_of(on_cpu(text, {}, {"f::n": 10, "k::n": 3}))
    assert (trial.returned, trial.outputs["f::n"], trial.outputs["k::n"]) == (7, 11, 2)


def test_a_vector_is_not_taken_for_one_number():
    text = "float k(float __attribute__((vector_size(16))) v) { return v[3]; }"
    with pytest.raises(InputError, match=r"args\.v is of type <4 x float>"):
        build_inputs(kernel_of(text), [1.5])


@pytest.mark.parametrize("end", ["end", "last", "in_end", "inEnd"])
def test_the_example_for_a_range_has_both_ends_in_one_array(end):
    source = (
        f"int k(int *p, int *{end}) {{ int n = 0; while (p != {end}) n += *p++ > 0; return n; }}"
    )
    assert trial_of(on_cpu(source, ExampleArgs(kernel_of(source)).args)).returned == 16
