"""Runs a kernel's transformed nests on the CPU against its reference, which needs no mapping."""

from dataclasses import replace

from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.data import cpu_request, inputs_of
from cgra.flow.entered import entered_loops
from cgra.flow.store.cache import Cache
from cgra.frontend.extract.loops import find_loops
from cgra.nest.schedule import scheduled
from cgra.passes.pipeline import schedule_in
from cgra.runtime.execute import execute


def _job(path):
    return load_job({"kernel": str(path), "function": "kernel", "entry": "main", "passes": "none"})


def on_cpu(path, passes):
    """The scheduled kernel of a whole program, and how it differs from the reference, if at all."""
    job = _job(path)
    kernel = scheduled(compile_job(job, Cache()), schedule_in(passes))
    if not kernel.scheduled_ir:
        return kernel, None
    # With no `plain_ir`, the run does not also look for faults in the unoptimised kernel.
    request = cpu_request(job, replace(kernel, plain_ir=""), inputs_of(job, kernel))
    return kernel, execute(replace(request, host=kernel.scheduled_ir)).trials[0].difference


def loops_run(path, kernel):
    """Which of the two versions of its nests the program enters."""
    loops = {loop.name: loop for loop in find_loops(kernel)}
    entered = entered_loops(_job(path), kernel, loops)
    ran = [each for name, each in kernel.scheduled_loops.items() if entered.get(name)]
    versions = ("transformed" if each.pipeline else "as written" * each.is_fallback for each in ran)
    return set(filter(None, versions))


def notes_of(kernel):
    return [note for loop in kernel.scheduled_loops.values() for note in loop.notes]


def program(body, calls=("kernel(x, y, 7, 5)",)):
    """A whole program whose kernel has the `body`, from line 3 on."""
    return f"""\
int x[16][16], y[16][16], g[16][16], total; int puts(const char *);
int kernel(int a[][16], int b[][16], int n, int m) {{ int t = 1;
{body}
return t; }}
int main(void) {{
  for (int i = 0; i < 256; i++) x[i / 16][i % 16] = i * 37 % 101, y[i / 16][i % 16] = i * 59 % 97;
  {" ".join(f"total += {call};" for call in calls)}
}}
"""
