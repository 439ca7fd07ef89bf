"""How the comparison with the CPU is told, on costs that the tests state."""

from dataclasses import replace
from pathlib import Path

import pytest

import cgra
from cgra.cli.table import show as print_result
from cgra.report.numbers import joules, percent, times
from cgra.report.page import run_report
from cgra.report.pictures.breakdown import time_drawing
from cgra.runtime.request import Difference
from tests.support.costs import uncosted, with_costs

SOURCE = """void k(int *a, int *b, int *c) {
    for (int i = 0; i < 200; i++) a[i] += 1;
    for (int i = 0; i < 40; i++) b[i] ^= 5;
    for (int i = 0; i < 40; i++) c[i] *= c[i];
}
"""
FREE = "transfers are free"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("gain") / "k.c"
    path.write_text(SOURCE)
    args = {"a": {"size": 200}, "b": {"size": 40}, "c": {"size": 40, "range": [0, 9]}}
    model = {"extends": "mesh4x4", "clock_mhz": 100, "contexts": 4, "ops": {"mul": "none"}}
    return cgra.run({"kernel": str(path), "optimise": 1, "args": args, "model": model})


@pytest.fixture(scope="module")
def result(run):
    """The first loop gains, the second loses and the third is on the host: 1,000 cycles in all."""
    first, second, _ = (loop.array_cycles for loop in run.loops)
    loops = [(3330, 250 - first), (50, 100 - second), (570, 600)]
    return with_costs(run, loops, outside=50, caveats=(FREE,))


@pytest.fixture
def page_of(show, tmp_path):
    def page_of(result):
        (tmp_path / "r.html").write_text(run_report(result), "utf-8")
        return show(tmp_path / "r.html")

    return page_of


def printed(result, capsys):
    print_result(result)
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_the_console_leads_with_the_gain_and_then_each_loop(result, capsys):
    lines = printed(result, capsys)
    assert lines[0] == (
        "k on custom: match (1,120 bytes equal to the CPU's), speed-up 4.00× over rv64 "
        f"({FREE}), {result.energy_ratio:.2f}× less energy, 84% offloaded; 1 of 3 loops on the host"
    )
    assert [line.split()[:5] for line in lines[2:5]] == [
        ["k.c:4", "host", "570", "600", "60%"],
        ["k.c:2", "cgra", "3,330", "250", "25%"],
        ["k.c:3", "cgra", "50", "100", "10%"],
    ]
    assert [line.endswith("slower on the array") for line in lines[2:5]] == [False, False, True]
    assert lines[5].startswith("outside the loops host 50 50 5%")
    assert lines[6].startswith("whole kernel 4,000 1,000 100%")
    assert "time: 10 µs in place of 40 µs, or 100k runs a second" in lines


def test_a_loss_is_called_one(run, capsys):
    first = printed(with_costs(run, [(10, 300), (10, 300), (10, 10)]), capsys)[0]
    assert "(slower than the CPU)" in first and "× more energy" in first


@pytest.mark.usefixtures("project")
def test_following_the_advice_on_a_slower_loop_gives_the_cpus_speed(cli, show):
    costly = ("run", "scale.yaml", "--set", "model.costs.launch=5000")
    assert "`--offload profitable` leaves it" in cli(*costly).out
    done = cli(*costly, "--offload", "profitable", "--out", "o")
    assert (done.code, "warning" in done.err) == (0, False)
    assert "speed-up 1.00× over rv64, 1.00× the CPU's energy, 0% offloaded" in done.out
    assert show(Path("o/report.html")).one("#verdict").text.startswith("! On the host")


def test_a_missing_figure_gives_its_reason(run, page_of, capsys):
    result = uncosted(run, "k.c:9 has <inline> assembly")
    lines = printed(result, capsys)
    page = page_of(result)
    assert "no speed-up is known: k.c:9 has <inline> assembly" in lines[0]
    assert page.one("#small-print").text.endswith("k.c:9 has <inline> assembly")
    assert "×" not in " ".join([*lines, *page.each(".tiles, #loops")])
    assert page.all(".time") == [] and "&lt;inline&gt; assembly" in result._repr_html_()


def test_a_wrong_answer_has_no_speed_up(result, capsys):
    trial = replace(result.shown_trial, verdict="mismatch", difference=Difference("a[3] is 1"))
    wrong = result.with_trials((trial,), 0)
    texts = [*printed(wrong, capsys), run_report(wrong), repr(cgra.results_table([wrong]))]
    assert not any("4.00×" in text for text in texts)


def test_the_first_screen_has_the_gain_its_caveat_and_both_pictures(result, page_of):
    page = page_of(result)
    figures = ["4.00×", f"{result.energy_ratio:.2f}×", "84%", "1,000", "10 µs"]
    assert page.each(".tiles b")[:5] == figures
    assert FREE in page.one("#small-print").text
    assert all(page.in_view(".tiles b, #small-print, :is(.time, .energy) [data-row='0']"))
    limit = page.one("#limit").text
    assert "k.c:3 is slower on the array" in limit and "k.c:4, which is not on the array" in limit
    assert page.each("#loops td:last-child")[2].startswith("slower on the array")


def test_the_bars_are_to_scale(result, page_of):
    page = page_of(result)

    def widths(row):
        _, alone, *parts = page.each(f".time [data-row='{row}'] rect", "e.width.baseVal.value")
        return alone, sum(parts)

    scale = 4000 / widths(0)[0]
    drawn = [width * scale for row in range(5) for width in widths(row)]
    assert drawn == pytest.approx([4000, 1000, 570, 600, 3330, 250, 50, 100, 50, 50], abs=4)


def test_a_row_tells_its_parts_and_leads_to_its_loop_by_keyboard(result, page_of):
    page = page_of(result)
    page.tab_to(".time [data-row]")
    page.press("DOWN", "DOWN", "DOWN")
    assert page.one(".focused").text.startswith("k.c:3: 50 on the CPU alone, against")
    page.press("ENTER")
    page.wait_for("#loop-3[open]")
    assert page.focused("e.textContent").startswith("k.c:3") and not page.one(".focused").text
    page.click(".energy [data-rank='0']")
    page.wait_for("#loop-1[open]")


def test_figures_and_notebooks_carry_the_speed_up_with_its_caveat(result):
    text = " ".join(each.get_text() for each in result.figures()["time"].axes[0].texts)
    assert text.startswith(f"speed-up 4.00× over rv64 ({FREE})")
    shown = result._repr_html_()
    assert shown.index("4.00×") < shown.index(FREE) < shown.index("Where the time goes")


def test_many_loops_share_a_row_and_none_is_lost(result):
    many = replace(result, loops=result.loops * 10)
    tips = [shape.tip for shape in time_drawing(many).shapes if shape.tip]
    assert len(tips) == 9 and tips[-2].startswith("24 more loops: 36.1k on the CPU alone")


def test_numbers():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == [
        *("0%", "<1%", "50%", ">99%", "100%")
    ]
    assert [times(ratio) for ratio in (0.004, 0.5, 42, 4200)] == [
        "0.004×",
        "0.50×",
        "42.0×",
        "4,200×",
    ]
    assert [joules(pj) for pj in (0, 999.9, 71234, 5e9)] == ["0 pJ", "1 nJ", "71.2 nJ", "5 mJ"]
