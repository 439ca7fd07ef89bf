"""Finds the point of the nest at which each load and store runs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from cgra.codegen.words.positions import Facts, NestPoint, Positions
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import Counter, Dfg, Node, Order
from cgra.dfg.ops.opcode import Const


@dataclass(frozen=True)
class Homes:
    """The point of each store, and of each load that may meet one. Other loads can run anywhere.

    `orders` also has those that the graph only implies through an access outside the innermost
    loop.
    """

    points: Mapping[str, NestPoint]
    orders: tuple[Order, ...]


def find_homes(dfg: Dfg, positions: Positions) -> Homes:
    body = NestPoint(positions.levels)
    ordered = {name for order in dfg.orders for name in (order.before, order.after)}
    points = {
        node.name: _by_predicate(node, positions)
        for node in filter(is_access, dfg.nodes)
        if node.opcode.name == "store" or node.name in ordered
    }
    while wrong := list(_out_of_order(dfg.orders, points, positions.levels)):
        points |= dict.fromkeys(wrong, body)
    orders = _closed(dfg.orders, [name for name, point in points.items() if point != body])
    for name, point in points.items():
        if point == body:
            points[name] = _sunk(dfg, dfg.by_name[name], points, orders) or body
    return Homes(points, orders)


def _by_predicate(node: Node, positions: Positions) -> NestPoint:
    """Outside each loop of which it needs only the first iteration, or only the last."""
    levels = positions.levels
    anywhere = Facts.at(NestPoint(levels), levels)
    for after, elsewhere in ((False, anywhere.not_first), (True, anywhere.not_last)):
        depth = levels
        while node.predicate and depth:
            if positions.known(node.predicate, elsewhere(depth - 1)) is not False:
                break
            depth -= 1
        if depth < levels:
            return NestPoint(depth, after)
    return NestPoint(levels)


def _out_of_order(
    orders: Iterable[Order], points: Mapping[str, NestPoint], levels: int
) -> Iterator[str]:
    def position(name: str) -> int:
        depth, after = points[name]
        return 2 * levels - depth if after else depth

    for order in orders:
        if not order.distance and position(order.before) > position(order.after):
            yield from (order.before, order.after)


def _closed(orders: Iterable[Order], moved: Iterable[str]) -> tuple[Order, ...]:
    distances: dict[tuple[str, str], int] = {}

    def add(before: str, after: str, distance: int) -> None:
        distances[before, after] = min(distance, distances.get((before, after), distance))

    for order in orders:
        add(order.before, order.after, order.distance)
    for name in moved:
        into = [(before, far) for (before, after), far in distances.items() if after == name]
        onward = [(after, far) for (before, after), far in distances.items() if before == name]
        for before, first in into:
            for after, second in onward:
                add(before, after, first + second)
    return tuple(Order(*pair, distance) for pair, distance in distances.items())


def _sunk(
    dfg: Dfg, node: Node, points: Mapping[str, NestPoint], orders: Iterable[Order]
) -> NestPoint | None:
    """Of the stores to one place that nothing reads meanwhile, only the last matters."""
    address = node.operands[0]
    is_certain = node.opcode.name == "store" and not node.predicate and not address.distance
    if not is_certain or not isinstance(address.source, Counter):
        return None
    steps = address.source.steps
    depth = len(steps)
    while depth and steps[depth - 1] == Const(steps[depth - 1].type, 0):
        depth -= 1
    names = list(dfg.by_name)
    pairs = [(order.before, order.after) for order in orders]
    for other in {name for pair in pairs if node.name in pair for name in pair} - {node.name}:
        is_later = names.index(other) > names.index(node.name)
        if points[other].depth > depth or points[other].after != is_later:
            return None
    return NestPoint(depth, after=True) if depth < len(steps) else None
