"""Tables that a whole program never names are dropped before anything is compiled."""

import cgra
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.kernel import Source
from cgra.llvmir.unused_constants import without_unused_constants

PROGRAM = """
const int used[4] = {1, 2, 3, 4}, unused[4] = {5, 6, 7, 8};
const struct { char name[3]; const int *table; char tag[2]; } plan = {"a@", used, "b"};
const int *const unused_pointer = unused;
const int *chosen;
int out[4], idle[4];
void kernel(const int *table) { for (int i = 0; i < 4; i++) out[i] = 3 * table[i]; }
int main(void) { kernel(chosen ? chosen : plan.table); return out[0]; }
"""


def test_only_constants_that_nothing_leads_to_are_dropped(tmp_path):
    (tmp_path / "p.c").write_text(PROGRAM)
    kernel = compile_kernel(Source(tmp_path / "p.c", "kernel", entry="main", is_closed=True))
    assert {each.name for each in kernel.globals} == {"used", "plan", "chosen", "out", "idle"}


def test_a_config_may_still_point_into_one(tmp_path):
    (tmp_path / "p.c").write_text(PROGRAM.replace("return out[0]", "return out[0] != 15"))
    config = tmp_path / "p.yaml"
    config.write_text(
        "kernel: p.c\nfunction: kernel\nentry: main\nglobals: {chosen: {view: unused}}\n"
    )
    result = cgra.run(config)
    assert result.status == "match"
    assert list(result.outputs["out"]) == [15, 18, 21, 24]


def test_a_name_after_a_string_counts():
    ir = '@a = constant i8 1\n@b = global { [2 x i8], ptr, [1 x i8] } { c"x@", ptr @a, c"y" }'
    assert without_unused_constants(ir) == ir
