"""The run config: every key, its type and its default."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    StrictFloat,
    StrictInt,
    model_validator,
)

from cgra.limits import MAX_CONTEXTS, MAX_TRIALS, MAX_UNROLL
from cgra.runtime.data.specs import Argument
from cgra.sections import AnyCase, Section

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**31)]
Index = Annotated[StrictInt, Field(ge=0)]
Word = StrictInt | StrictFloat | str

DEFAULT_LEVEL = 2
_WRITTEN_IN_PLACE = (".c", ".cpp", ".mlir")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _defines(value: object) -> object:
    """A list of `NAME` or `NAME=VALUE`, as on a compiler's command line, is a mapping too."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        parts = (item.partition("=") for item in value)
        return {name: text if equals else None for name, equals, text in parts}
    if isinstance(value, dict):
        return {name: int(text) if isinstance(text, bool) else text for name, text in value.items()}
    return value


def _pipeline(value: object) -> object:
    is_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return ",".join(value) if isinstance(value, list) and is_list else value


Paths = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Words = Annotated[list[Word], BeforeValidator(_listed, json_schema_input_type=Word | list[Word])]
Defines = dict[str, Word | None]


class MapperSettings(Section):
    """How long the mapper searches, and what it must keep to."""

    time_limit: Seconds = 30.0
    """Seconds per loop."""
    seed: Seed = 0
    """The same seed gives the same mapping, unless the time limit ends the search."""
    method: Annotated[Literal["auto", "exact"], AnyCase] = "auto"
    """With exact, CP-SAT alone maps, which is slower and suits only small graphs."""
    ii: Annotated[StrictInt, Field(ge=1, le=MAX_CONTEXTS)] | None = None
    """Map at exactly this II."""
    pins: dict[str, tuple[Index, Index]] = {}
    """The [row, col] of ops, by the op's name or by loop/op."""
    shorten: Amount | None = None
    """Seconds to spend on a shorter schedule once the II is settled."""
    use: str | None = None
    """Your own mapper as file.py:function, or its answer as file.json."""


class ToleranceSettings(Section):
    """Floating-point values agree if |array - cpu| <= absolute + relative * |cpu|."""

    relative: Amount = 0.0
    absolute: Amount = 0.0


class RunConfig(Section):
    """A kernel, its data, and the array that it runs on. Paths are relative to the config."""

    kernel: str
    """A .c, .cpp, .ll, .bc, .mlir or .onnx file, or a .dot or Morpher .xml graph to map only."""
    code: str | None = None
    """The kernel's C, C++ or MLIR in place. `kernel` then only names it, and its language."""
    function: str | None = None
    """The function whose loops are offloaded, if the file has several."""
    loops: Words = []
    """The loops to offload, by line, C label or name. By default, all."""
    defines: Annotated[
        Defines, BeforeValidator(_defines, json_schema_input_type=Defines | list[str])
    ] = {}
    """Preprocessor macros."""
    dimensions: dict[str, Annotated[StrictInt, Field(ge=1)]] = {}
    """The extents of a network's dynamic dimensions, by name."""
    include_dirs: Paths = []
    """Where headers are looked for."""
    sources: Paths = []
    """Further files to link with the kernel."""
    clang: str | None = None
    """A compiler to use in place of the bundled one."""
    entry: str | None = None
    """Run a whole program from this function, usually main."""
    argv: Words = []
    """A whole program's arguments, without its name."""
    stdin: str | None = None
    """A file for the program's standard input."""
    model: str | dict[str, Any] = "mesh4x4"
    """A bundled model's name, a file, or a model written in place."""
    seed: Seed = 0
    """Seeds the random data."""
    args: dict[str, Argument] | list[Argument] = {}
    """The function's arguments, by name or in order."""
    globals: dict[str, Argument] = {}
    """Values for global arrays and scalars."""
    mapper: MapperSettings = MapperSettings()
    optimise: Annotated[StrictInt, Field(ge=1, le=3)] | None = None
    """1 maps loops as written, 2 searches for a few seconds, and 3 until the time limit."""
    passes: Annotated[
        str | None, BeforeValidator(_pipeline, json_schema_input_type=str | list[str] | None)
    ] = None
    """A pipeline such as cse,unroll(factor=2), or auto."""
    unroll: Annotated[
        Annotated[StrictInt, Field(ge=1, le=MAX_UNROLL)] | Literal["auto"] | None, AnyCase
    ] = None
    """The unroll factor, or auto."""
    objective: Annotated[Literal["cycles", "energy"], AnyCase] = "cycles"
    """What the search lowers, host included."""
    offload: Annotated[Literal["all", "profitable"], AnyCase] = "all"
    """With profitable, a loop that gains nothing on the array stays on the host."""
    reorder_floats: bool = False
    """Let passes change the order of floating-point ops. It needs a tolerance."""
    tolerance: ToleranceSettings | None = None
    require: Annotated[Literal["any", "all"], AnyCase] = "any"
    """With all, a loop left on the host is exit 3."""
    engine: Annotated[Literal["auto", "numpy", "native"], AnyCase] = "auto"
    """The simulator's engine."""
    trials: Annotated[StrictInt, Field(ge=1, le=MAX_TRIALS)] = 1
    """How many sets of inputs are checked. Set 0 is plain, and the rest have edge values."""
    first_trial: Seed = 0
    """The number of the first set of inputs."""
    cpu_time_limit: Seconds = 10.0
    """The CPU seconds after which the kernel itself counts as endless."""

    @property
    def keys_against_search(self) -> tuple[str, ...]:
        """The keys that turn the search off. Beside `optimise` they only constrain it."""
        if self.optimise is not None:
            return ()
        given = {
            "passes": self.passes is not None,
            "unroll": self.unroll is not None,
            "mapper.ii": self.mapper.ii is not None,
            "mapper.pins": bool(self.mapper.pins),
            "mapper.use": self.mapper.use is not None,
        }
        return tuple(key for key, is_given in given.items() if is_given)

    @property
    def optimisation_level(self) -> int:
        return self.optimise or (1 if self.keys_against_search else DEFAULT_LEVEL)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.entry and self.args:
            raise ValueError("'entry' runs a program that makes its own data, so drop 'args'")
        if self.code is not None and not self.kernel.lower().endswith(_WRITTEN_IN_PLACE):
            raise ValueError("'code' is C, C++ or MLIR, so 'kernel' must end in .c, .cpp or .mlir")
        if self.argv and not self.entry:
            raise ValueError("'argv' is for a whole program; add `entry: main`")
        if self.reorder_floats and self.tolerance is None:
            raise ValueError(
                "'reorder_floats' changes rounding, so say how much may differ, "
                "for example `tolerance: {relative: 1e-5}`"
            )
        return self


# These leave a mapping valid, so they may change when a saved one is simulated.
DATA_KEYS = (
    *("args", "globals", "seed", "argv", "stdin", "trials", "first_trial"),
    *("engine", "tolerance", "require", "cpu_time_limit"),
)
