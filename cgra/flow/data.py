"""The inputs that a job gives its kernel, and the request to run it on them."""

from collections.abc import Iterable, Sequence

from cgra.cost.transfers import set_up_cycles
from cgra.flow.config.job import Job
from cgra.flow.config.schema import RunConfig
from cgra.frontend.kernel import Kernel
from cgra.runtime.data.arguments import build_inputs
from cgra.runtime.data.elements import declared
from cgra.runtime.data.inputs import Inputs
from cgra.runtime.request import Invocation, Request, Tolerance


def inputs_of(job: Job, kernel: Kernel, trials: Iterable[int] | None = None) -> list[Inputs]:
    """By default, the first trial's alone."""
    config = job.config
    with job.blamed():
        return [
            build_inputs(
                kernel, config.args, config.globals, seed=config.seed, base=job.base, trial=trial
            )
            for trial in trials or [config.first_trial]
        ]


def views_of(config: RunConfig, kernel: Kernel) -> list[tuple[str, str]]:
    """The pairs of arrays that the config makes one object. A launch finds any others."""
    names = list(declared(kernel))
    args = (
        config.args
        if isinstance(config.args, dict)
        else dict(zip(names, config.args, strict=False))
    )
    return [(name, spec.view) for name, spec in args.items() if spec.view]


def cpu_request(job: Job, kernel: Kernel, inputs: Sequence[Inputs]) -> Request:
    """The request to run the kernel with no loop offloaded yet."""
    config = job.config
    stdin = job.base / config.stdin if config.stdin else None
    return Request(
        kernel,
        inputs,
        host=kernel.ir,
        loops=(),
        engine=config.engine,
        program=Invocation(tuple(map(str, config.argv)), job.base, stdin),
        tolerance=Tolerance(**config.tolerance.model_dump()) if config.tolerance else None,
        seed=config.seed,
        time_limit=config.cpu_time_limit,
        set_up=set_up_cycles(job.model.host),
    )
