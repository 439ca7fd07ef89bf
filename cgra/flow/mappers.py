"""The mapper that a job asks for: ours behind the cache, a user's, or a file of answers."""

from collections.abc import Callable
from dataclasses import replace

from cgra.dfg.graph import Dfg
from cgra.errors import CheckError, InputError
from cgra.files import load_function
from cgra.flow.config.job import Job
from cgra.flow.formats.serial import digest, to_plain
from cgra.flow.options import RunOptions
from cgra.flow.store.cache import code_digest
from cgra.mapper.answer import MapAnswer, MapOptions
from cgra.mapper.checker import check
from cgra.models.fabric import Fabric, Pe
from cgra.models.op_names import require_named
from cgra.wording import suggestion


class JobMapper:
    """The mapper of one job: call it with a lowered graph. Its mappings have passed the checker."""

    def __init__(self, job: Job, fabric: Fabric, options: RunOptions) -> None:
        self._job = job
        self._fabric = fabric
        self._options = options
        self._own = _users_mapper(job)
        self._from_cache: list[MapAnswer] = []
        # The rounds of a search share many of their graphs.
        self._answers: dict[tuple[Dfg, str], MapAnswer] = {}

    @property
    def map_options(self) -> MapOptions:
        """The config's options, but for the pins, which go by loop."""
        given = self._job.config.mapper
        return MapOptions(
            given.time_limit, given.seed, given.ii, shorten=given.shorten, method=given.method
        )

    def pins_for(self, loop: str) -> dict[str, Pe]:
        """All the pins that may be meant for the loop. A bare op name may be another loop's."""
        given = self._job.config.mapper.pins
        prefix = f"{loop}/"
        bare = {key: pe for key, pe in given.items() if "/" not in key}
        own = {key.removeprefix(prefix): pe for key, pe in given.items() if key.startswith(prefix)}
        return bare | own

    def __call__(self, graph: Dfg, asked: MapOptions) -> MapAnswer:
        require_named(self._job.model, graph)
        pins = self.pins_for(graph.name)
        asked = replace(asked, pins={op: pins[op] for op in graph.by_name if op in pins})
        log = self._options.log
        if log:
            log.call(graph, asked, self._job.config.mapper.use)
        call = graph, repr(_without_clock(asked))
        answer = self._answers.get(call) or self._answer(graph, asked)
        if not answer.cut_short:
            self._answers[call] = answer
        if log:
            log.answer(answer)
        return answer

    def was_cached(self, answer: MapAnswer | None) -> bool:
        return answer is not None and any(
            each.mapping == answer.mapping for each in self._from_cache
        )

    def require_pins_used(self, graphs: list[Dfg]) -> None:
        known = [key for graph in graphs for key in _pin_keys(graph)]
        for key in self._job.config.mapper.pins:
            if known and key not in known:
                raise InputError(
                    f"{self._job.name}: mapper.pins: no loop has an op '{key}'",
                    f"{suggestion(key, known)} `cgra dfg` prints the ops' names",
                )

    def _answer(self, graph: Dfg, asked: MapOptions) -> MapAnswer:
        if self._own:
            from cgra.mapper.plugin import map_with

            return map_with(self._own, graph, self._fabric, asked)
        key = self._key(graph, asked) if self._options.cache.folder else ""
        if answer := self._cached(key, graph):
            self._from_cache.append(answer)
            return answer
        from cgra.mapper.search import map_dfg

        answer = map_dfg(
            graph, self._fabric, asked, lambda text: self._options.say(f"{graph.name}: {text}")
        )
        if not answer.cut_short:
            self._options.cache.put(key, answer)
        return answer

    def _key(self, graph: Dfg, asked: MapOptions) -> str:
        asked = _without_clock(asked)
        code = [code_digest("cgra.mapper", "ortools"), code_digest("cgra.models")]
        return digest(["mapping", repr(graph), to_plain(self._job.model), to_plain(asked), code])

    def _cached(self, key: str, graph: Dfg) -> MapAnswer | None:
        answer = self._options.cache.get(MapAnswer, key)
        try:
            if answer and answer.mapping:
                check(graph, self._fabric, answer.mapping)
        except CheckError:
            return None
        return answer


def _without_clock(asked: MapOptions) -> MapOptions:
    """Where the work is given, the clock only decides whether an answer is kept at all."""
    return asked if asked.work is None else replace(asked, time_limit=0)


def _pin_keys(graph: Dfg) -> list[str]:
    """The keys of `mapper.pins` that would name an op of the graph."""
    return [prefix + op for prefix in ("", f"{graph.name}/") for op in graph.by_name]


def _users_mapper(job: Job) -> Callable[[Dfg, Fabric], object] | None:
    use = job.config.mapper.use
    if use is None:
        return None
    if use.lower().endswith(".json"):
        from cgra.flow.formats.mapper_exchange import answers_in

        return answers_in(job.base / use)
    return load_function(use, job.base)
