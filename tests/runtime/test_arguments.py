import numpy as np
import pytest

from cgra.errors import InputError
from cgra.runtime.data.arguments import build_inputs, saved_inputs
from cgra.runtime.data.examples import ExampleArgs, Guess
from cgra.runtime.data.inputs import View
from tests.runtime.harness import kernel_of, on_cpu, trial_of

PLAIN = """
int table[2][3]; float gain; const int fixed[2] = {1, 2};
long k(int *x, float m[4][2], void *raw, unsigned char *text, int n) {
  return x[n] + m[0][0] * gain + table[1][2] + fixed[n & 1] + *text;
}"""
GOOD = {"x": {"size": 8}, "m": {}, "raw": None, "text": "ab", "n": 3}

POINTERS = """
struct node { struct node *next; short weights[2]; float *data; };
int *lookup;
double k(struct node *list, int **rows, char flag) {
  double sum = rows[1][2] + lookup[1] + flag;
  for (; list; list = list->next) sum += list->weights[1] + list->data[1];
  return sum;
}"""
LINKED = {
    "list": {
        "size": 3,
        "fields": {
            "next": {"into": "list", "values": [2, 0, -1]},
            "weights": [1, 10],
            "data": {"type": "f32", "values": [[0, 0.5], [0, 64], [0, 0.25]]},
        },
    },
    "rows": np.array([[0, 0, 0], [0, 0, 100]], np.int32),
    "flag": -1,
}
LOOKUP = {"lookup": {"type": "i32", "values": [0, 1000]}}


def inputs(globals=None, seed=0, trial=0, **args):
    return build_inputs(kernel_of(PLAIN), GOOD | args, globals, seed=seed, trial=trial)


def x_of(entry, **fields):
    return inputs(x=entry, **fields).buffers["x"]


def test_types_and_extents_come_from_the_source():
    buffers = inputs().buffers
    assert (buffers["x"].dtype, buffers["x"].shape) == (np.int32, (8,))
    assert (buffers["m"].dtype, buffers["m"].shape) == (np.float32, (4, 2))
    assert buffers["text"].tolist() == [97, 98, 0]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"size": 3, "fill": "zeros"}, [0, 0, 0]),
        ({"size": 2, "fill": "ones"}, [1, 1]),
        ({"size": [2, 2], "fill": "index"}, [[0, 1], [2, 3]]),
        ({"size": 2, "values": 7}, [7, 7]),
        ({"size": [2, 1], "values": [7, 8]}, [[7], [8]]),
        ([1, 2.0, True], [1, 2, 1]),
        ({"type": "u32", "values": [2**32 - 1]}, [2**32 - 1]),
        (np.arange(6)[::2], [0, 2, 4]),
        (np.array([[1, 2], [3, 4]], ">i4").T, [[1, 3], [2, 4]]),
        ({"size": 0}, []),
    ],
)
def test_values(entry, expected):
    assert x_of(entry).tolist() == expected


def test_range_includes_both_ends():
    assert set(x_of({"size": 200, "range": [-1, 2]}).tolist()) == {-1, 0, 1, 2}


def test_large_integers_keep_every_digit():
    values = [2**64 - 1, 2**53 + 1]
    assert inputs(raw={"type": "u64", "values": values}).buffers["raw"].tolist() == values


def test_data_depends_on_the_seed_and_its_own_entry_only():
    first = inputs().buffers["m"]
    assert np.array_equal(first, inputs(x={"size": 99}).buffers["m"])
    assert not np.array_equal(first, inputs(seed=1).buffers["m"])


def test_trials_have_edge_values_but_keep_to_a_given_range():
    assert {-(2**31), 2**31 - 1, 0} <= set(x_of({"size": 500}, trial=1).tolist())
    floats = inputs(m={"size": [500, 2]}, trial=1).buffers["m"]
    assert np.isnan(floats).any() and np.isinf(floats).any()
    ranged = x_of({"size": 500, "range": [5, 10**9]}, trial=1)
    assert (ranged.min(), ranged.max()) == (5, 10**9)
    assert inputs(trial=1).arguments["n"] == 3


def test_a_list_gives_the_arguments_in_order():
    assert build_inputs(kernel_of(PLAIN), list(GOOD.values())).arguments == inputs().arguments


def test_views_count_elements_and_may_chain():
    arguments = inputs(raw={"view": "x", "offset": 2}, text={"view": "raw", "offset": 1}).arguments
    assert arguments["raw"] == View("x", 8, np.dtype("i4"), (6,))
    assert arguments["text"] == View("x", 12, np.dtype("u1"), (20,))


def test_globals_and_views_of_them_reach_the_kernel():
    args = GOOD | {"x": {"view": "table", "offset": 1}, "m": 2}
    trial = trial_of(on_cpu(PLAIN, args, {"table": {"fill": "index"}, "gain": 50}))
    assert trial.returned == 4 + 100 + 5 + 2 + 97


def test_the_callers_array_is_not_changed():
    x = np.zeros(2, np.int32)
    trial = trial_of(on_cpu("void k(int *x) { x[1] = 5; }", {"x": x}))
    assert (x.tolist(), trial.outputs["x"].tolist()) == ([0, 0], [0, 5])


def test_stored_pointers():
    trial = trial_of(on_cpu(POINTERS, LINKED, LOOKUP))
    assert trial.returned == 100 + 1000 - 1 + 10.5 + 10.25
    assert trial.outputs["rows"].tolist() == LINKED["rows"].tolist()


@pytest.mark.parametrize(
    ("members", "shown"),
    [
        ("char x, y, z;", "{x = 12, y = 2, z = 3}"),
        ("float x, y, z;", "{x = 12.0, y = 2.0, z = 3.0}"),
        ("double x; char y, z;", "{x = 12.0, y = 2, z = 3}"),
    ],
)
def test_structs_in_registers(members, shown):
    text = f"typedef struct {{ {members} }} s; s k(s in, int n) {{ in.x += in.z * n; return in; }}"
    request = on_cpu(text, {"in": {"fields": {"x": 0, "y": 2, "z": 3}}, "n": 4})
    assert trial_of(request).returned == shown


def test_structs_by_value_and_as_results():
    text = "typedef struct { long a[3]; } s; s k(s in) { in.a[0] += in.a[2]; return in; }"
    trial = trial_of(on_cpu(text, {"in": {"fields": {"a": [1, 2, 3]}}}))
    assert trial.returned == "{a = {4, 2, 3}}"


@pytest.mark.parametrize(
    ("text", "args", "globals"),
    [
        (POINTERS, LINKED, LOOKUP),
        (PLAIN, GOOD | {"raw": {"view": "x", "offset": 3}, "n": {"range": [1, 7]}}, {"gain": {}}),
    ],
)
def test_saved_inputs_load_again(text, args, globals, tmp_path):
    kernel = kernel_of(text)
    first = build_inputs(kernel, args, globals, trial=1)
    args, globals, files = saved_inputs(first)
    for name, data in files.items():
        np.save(tmp_path / name, data)
    second = build_inputs(kernel, args, globals, base=tmp_path)
    assert (first.arguments, set(first.links)) == (second.arguments, set(second.links))
    before, after = ({**each.buffers, **each.globals} for each in (first, second))
    assert {n: d.tobytes() for n, d in before.items()} == {n: d.tobytes() for n, d in after.items()}


def test_example_args_run():
    assert trial_of(on_cpu(PLAIN, ExampleArgs(kernel_of(PLAIN), Guess(8)).args)).verdict == "match"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (
            {"txt": 1},
            "args.txt: k(x, m, raw, text, n) has no such parameter\n  did you mean 'text'",
        ),
        ({"gain": 1}, "move it to 'globals'"),
        ({"x": {}}, "args.x is a pointer, and the source does not say to how many"),
        ({"x": 5}, "args.x is a pointer"),
        ({"x": {"sizes": 3}}, "did you mean 'size'?"),
        ({"x": {"type": "f32", "size": 1}}, "'type' is f32, but the source has i32"),
        ({"x": {"type": "i64", "size": 1}}, "'type' is i64, but the source has i32"),
        ({"raw": {"size": 1}}, "does not give the type"),
        ({"x": [1, 2**31]}, "args.x[1] is 2147483648, which does not fit i32"),
        ({"x": np.array([0.5])}, "args.x[0] is 0.5, which does not fit i32"),
        ({"x": np.array([np.nan])}, "is nan"),
        ({"x": np.array([1j])}, "is not a number"),
        ({"x": [[1, 2], [3]]}, "rows differ in length"),
        ({"x": [1, None]}, "an empty value is not a number"),
        ({"x": "x.csv"}, "write {file: x.csv}"),
        ({"x": {"size": 3, "values": [1, 2]}}, "has 2 values, but 'size' is 3"),
        ({"x": {"size": [3, 2], "values": np.zeros((2, 3))}}, "2 × 3 values, but 'size' is 3 × 2"),
        ({"x": {"size": 10**12}}, "needs 4,000,000,000,000 bytes"),
        ({"x": {"size": [0, 10**30]}}, "the limit is"),
        ({"x": {"size": 1, "range": [0, 2**40]}}, "args.x.range[1] is 1099511627776"),
        ({"x": {"size": 1, "fields": {}}}, "is not a struct"),
        ({"m": {"size": [2, 4]}}, "args.m is 2 × 4, but the source declares [4][2]"),
        ({"m": 1e39}, "does not fit f32"),
        ({"m": 10**400}, "does not fit f32"),
        ({"m": {"range": [0, float("inf")]}}, "not finite"),
        ({"n": [1, 2]}, "args.n has 2 values, but the source declares 1"),
        ({"n": {"size": 4}}, "the source declares a single value"),
        ({"n": None}, "args.n is empty"),
        ({"n": 1.5}, "args.n is 1.5, which does not fit i32"),
        ({"n": {"view": "x"}}, "'view' is for pointers"),
        ({"raw": {"view": "n"}}, "'n' is not an array"),
        ({"raw": {"view": "y"}}, "there is no array 'y'"),
        ({"raw": {"view": "x", "offset": 9}}, "past the end of 'x', which has 8 elements"),
        ({"raw": {"view": "x"}, "x": {"view": "raw"}}, "circle: x -> raw -> x"),
        ({"globals": {"tabel": 1}}, "did you mean 'table'?"),
        ({"globals": {"fixed": 1}}, "is constant"),
        ({"globals": {"table": [1, 2]}}, "has 2 values, but the source declares 2 × 3"),
    ],
)
def test_mistakes_are_named(args, words):
    with pytest.raises(InputError) as caught:
        inputs(**args)
    assert words in str(caught.value)


def test_missing_arguments_are_named():
    with pytest.raises(InputError, match=r"needs 'm', 'n'\n.*`m: \{fill: random\}`"):
        build_inputs(kernel_of(PLAIN), {"x": [1], "raw": None, "text": "a"})
    with pytest.raises(InputError, match=r"args has 1 entries, but k\(.*\) takes 5"):
        build_inputs(kernel_of(PLAIN), [1])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"nxt": 0}, "has no field 'nxt'"),
        ({"next": {"into": "list", "values": 4}}, "the index 4 is outside 'list'"),
        ({"next": {"into": "list"}}, "'into' needs indices"),
        ({"data": {"type": "f32", "size": [2, 5]}}, "has 3 pointers, but its data is 2 × 5"),
        ({"data": 3}, "holds pointers"),
    ],
)
def test_mistakes_in_structs(fields, words):
    with pytest.raises(InputError, match=words):
        build_inputs(kernel_of(POINTERS), LINKED | {"list": {"size": 3, "fields": fields}})


@pytest.mark.parametrize("name", ["I16", "int16", "int16_t", "short", np.int16, np.dtype("i2")])
def test_types_go_by_the_names_of_c_and_numpy_too(name):
    assert inputs(raw={"type": name, "size": 2}).buffers["raw"].dtype == np.int16


def test_bytes_fill_a_char_array():
    assert inputs(text=b"a\xff").buffers["text"].tolist() == [97, 255]


def test_structs_come_from_a_table_with_a_column_for_each_member(tmp_path):
    kernel = kernel_of("struct t { int i; float w; }; int k(struct t *p, struct t q) {return q.i;}")
    (tmp_path / "p.csv").write_text("i,w\n2,0.5\n3,-1\n")
    for table in ({"file": "p.csv"}, [[2, 0.5], [3, -1]], np.array([[2, 0.5], [3, -1]])):
        made = build_inputs(kernel, [table, [7, 1.5]], base=tmp_path).buffers
        assert made["p"].tolist() == [(2, 0.5), (3, -1)] and made["q"].tolist() == (7, 1.5)
    with pytest.raises(InputError, match=r"args.p.i\[0\] is 0.5, which does not fit i32"):
        build_inputs(kernel, [[[0.5, 2]], [7, 1.5]])
