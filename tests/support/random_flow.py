"""Takes a random graph on a random model through every stage, and holds it to the interpreter."""

import random
from dataclasses import dataclass

from cgra.dfg.graph import Dfg
from cgra.dfg.manifest import manifest_of
from cgra.dfg.scalars import scalar_value
from cgra.dfg.supplied import with_defaults
from cgra.dfg.types import mask, signed_value
from cgra.errors import UnsupportedError
from cgra.lower.lowering import lower
from cgra.mapper.answer import MapOptions
from cgra.mapper.checker import check
from cgra.mapper.configure import configure
from cgra.mapper.search import map_dfg
from cgra.models.configuration import Configuration
from cgra.models.expand import expand
from cgra.models.fabric import Fabric
from cgra.models.load import load_model
from cgra.passes.pipeline import pass_settings
from cgra.sim.launch import Launch, copy_of
from cgra.sim.native_engine.engine import NativeEngine
from cgra.sim.numpy_engine.engine import NumpyEngine
from cgra.tune.builder import GivenGraph
from cgra.tune.plan import Plan
from cgra.tune.tuner import Tuner
from tests.support.agreement import check_agreement
from tests.support.random_dfg import Case, random_case
from tests.support.random_models import random_model

OPTIONS = MapOptions(time_limit=60, work=0.5, shorten=0)


@dataclass(frozen=True)
class Placed:
    case: Case
    fabric: Fabric
    lowered: Dfg
    configuration: Configuration
    launch: Launch


def draw(seed, size=None):
    """The model's data, its fabric, a graph, and the unroll factor; with None, no pass runs."""
    rng = random.Random(seed)
    model = random_model(rng)
    if size:
        model["memory"] = model.get("memory", {}) | {"size": size}
    fabric = expand(load_model(model))
    plain = fabric.stream_depth > 0 and rng.random() < 0.8
    case = random_case(rng, ops=rng.choice([2, 4, 6]), width=fabric.width, plain=plain)
    return model, fabric, case, rng.choice([None, None, None, 1, 1, 2, 3])


def place(seed, size=None):
    """The graph made ready to launch, or why it is not. With a `size`, it can run in pieces."""
    _, fabric, case, unroll = draw(seed, size)
    try:
        if unroll is None:
            lowered = lower(case.dfg, fabric)
        else:
            tuner = Tuner({"loop": GivenGraph(case.dfg)}, fabric, OPTIONS)
            lowered = tuner.build("loop", {"loop": Plan(pass_settings(None, unroll))}).dfg
    except UnsupportedError:
        return "unsupported"
    if not all(scalar_value(each.holds, case.live_ins) for each in lowered.assumptions):
        return "refused at launch"
    assert case.outcome(lowered) == case.outcome(), "the lowered graph means something else"
    answer = map_dfg(lowered, fabric, OPTIONS)
    if answer.mapping is None:
        return answer.status
    check(lowered, fabric, answer.mapping)
    assert answer.mapping.ii >= answer.bounds.lower, "the II is below its bound"
    configuration = configure(lowered, fabric, answer.mapping)
    return Placed(case, fabric, lowered, configuration, launch_of(case, lowered))


def launch_of(case, lowered):
    live_ins = with_defaults(lowered, case.live_ins)

    def words(scalars):
        return tuple(scalar_value(scalar, live_ins) for scalar in scalars)

    segments, parameters = case.segments(), words(manifest_of(lowered).parameters)
    by_name = {array.name: array.pointer for array in lowered.arrays}
    packed = (by_name[region.array] for region in lowered.regions if region.base)
    pointers = words((*by_name.values(), *packed))
    arrays = tuple(pointer // segments[0].base - 1 for pointer in pointers)
    return Launch(words(lowered.counts), parameters, segments, arrays, 100_000)


def check_simulation(placed, seed):
    fabric, configuration = placed.fabric, placed.configuration
    engine = NumpyEngine(fabric, configuration, seed)
    (outcome,) = engine.run([ran := copy_of(placed.launch)])
    manifest = manifest_of(placed.lowered)
    results = zip(outcome.live_outs, manifest.live_outs, strict=True)
    live_outs = tuple(
        (signed_value(word, out.tapped) if out.signed else word) & mask(out.type)
        for word, out in results
        if out in manifest.results
    )
    memory = [segment.data.tobytes() for segment in ran.segments]
    assert (outcome.fault, live_outs, memory) == placed.case.outcome(), "the array differs"
    cycles = (outcome.iterations - 1) * configuration.ii + configuration.length
    assert outcome.cycles - outcome.stalls == cycles
    assert check_agreement(engine, NativeEngine(fabric, configuration, seed), [placed.launch])
