"""A graph as readable text that parses back. docs/graphs.md has the grammar."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from cgra.dfg.control import ControlFlow, Jump, Separation
from cgra.dfg.formats.text_regions import read_region, region_text
from cgra.dfg.formats.text_scanner import OPERAND_START, Scanner
from cgra.dfg.formats.text_values import Printer, expected_types, name_text, names_text, opcode_text
from cgra.dfg.graph import Assumption, Dfg, LiveOut, MemoryObject, Node, Order, Promise
from cgra.errors import InputError
from cgra.wording import suggestion

FORMAT = 1


def to_text(dfg: Dfg) -> str:
    printer = Printer(dfg.live_ins)
    lines = (
        *declarations(dfg, printer),
        *(node_text(node, printer, typed=not dfg.structural) for node in dfg.nodes),
        *(_order_text(order) for order in dfg.orders),
        *results(dfg, printer),
    )
    return "".join((f"graph {name_text(dfg.name)} format {FORMAT}\n", *(f"  {x}\n" for x in lines)))


def from_text(text: str, file: str = "<text>") -> Dfg:
    """Parse a graph without verifying it."""
    numbered = enumerate(text.split("\n"), 1)
    return from_statements((line, f"{file}:{number}") for number, line in numbered)


def from_statements(statements: Iterable[tuple[str, str]]) -> Dfg:
    """Each statement comes with its place."""
    reader = _Reader()
    for statement, place in statements:
        reader.read(Scanner(statement, place, reader.declared))
    return reader.graph()


def declarations(dfg: Dfg, printer: Printer) -> Iterator[str]:
    if dfg.structural:
        yield "structural"
    if dfg.speculative:
        yield "hopeful"  # the format's word for it
    if dfg.promise:
        safelen = f" safelen {dfg.promise.safelen}" if dfg.promise.safelen else ""
        yield f"promise {name_text(dfg.promise.text)}{safelen}"
    if dfg.host_addresses:
        yield "host-addresses"
    if dfg.live_ins:
        yield "live-in " + ", ".join(f"${name_text(v.name)}:{v.type}" for v in dfg.live_ins)
    for array in dfg.arrays:
        group = "" if array.group == array.name else f" group {name_text(array.group)}"
        held = array.held and f" host {array.held}"
        yield f"array {name_text(array.name)} = {printer.scalar(array.pointer)}{group}{held}"
    if dfg.counts:
        yield f"counts {printer.scalars(dfg.counts, 'i64')}"
    if dfg.source_trips is not None:
        yield f"source-trips {printer.scalar(dfg.source_trips, 'i64')}"
    for region in dfg.regions:
        yield region_text(region, printer)
    for assumption in dfg.assumptions:
        holds = printer.scalar(assumption.holds, "i1")
        guess = assumption.guess and f" guess {assumption.guess}"
        yield f"assume {holds} means {name_text(assumption.text)}{guess}"


def results(dfg: Dfg, printer: Printer) -> Iterator[str]:
    if dfg.control:
        yield from _control_text(dfg.control)
    if dfg.exit is not None:
        yield f"exit %{name_text(dfg.exit)}"
    for out in dfg.live_outs:
        value = printer.operand(out.value, out.type)
        yield f"live-out {name_text(out.name)}:{out.type} = {value}{' signed' * out.signed}"


def node_text(node: Node, printer: Printer, typed: bool = True) -> str:
    types = expected_types(node.opcode)
    parts = (
        f"%{name_text(node.name)} = {opcode_text(node.opcode, node.flags, typed)}",
        ", ".join(printer.operand(o, t) for o, t in zip(node.operands, types, strict=False)),
        node.predicate and f"if {printer.operand(node.predicate, 'i1')}",
        node.arrays and f"in {names_text(node.arrays)}",
        node.place and f"at {name_text(node.place)}",
    )
    return " ".join(part for part in parts if part)


def _order_text(order: Order) -> str:
    distance = f"@{order.distance}" if order.distance else ""
    return f"order %{name_text(order.before)}{distance} before %{name_text(order.after)}"


def _control_text(control: ControlFlow) -> Iterator[str]:
    def nodes(names: Iterable[str]) -> str:
        return ", ".join(f"%{name_text(name)}" for name in names)

    for accesses in control.stretches:
        yield f"stretch {nodes(accesses)}".rstrip()
    for jump in control.jumps:
        wait = f" wait {jump.wait}" if jump.wait else ""
        carriers = f" by {nodes(jump.carriers)}" if jump.carriers else ""
        yield f"jump {jump.source} to {jump.target}{wait}{carriers}"
    for before, after, distance in control.separations:
        yield f"apart {nodes([before])}@{distance} from {nodes([after])}"


def check_format(number: str, place: str) -> None:
    if number != str(FORMAT):
        raise InputError(
            f"{place}: this graph has format {number}, and this version reads format {FORMAT}",
            "upgrade cgra, or write the graph again",
        )


class _Reader:
    def __init__(self) -> None:
        self.dfg = Dfg("loop", ())
        self.declared: dict[str, str] = {}
        self.lists: dict[str, list[Any]] = {}
        self.control: dict[str, list[Any]] = {"stretches": [], "jumps": [], "separations": []}
        self.statements: dict[str, Callable[[Scanner], None]] = {
            "graph": self.header,
            "structural": lambda line: self.set(structural=True),
            "hopeful": lambda line: self.set(speculative=True),
            "host-addresses": lambda line: self.set(host_addresses=True),
            "promise": self.promise,
            "live-in": self.live_in,
            "array": self.array,
            "counts": lambda line: self.set(counts=line.several(lambda: line.scalar("i64"))),
            "source-trips": lambda line: self.set(source_trips=line.scalar("i64")),
            "region": lambda line: self.add("regions", read_region(line)),
            "assume": self.assume,
            "order": self.order,
            "stretch": self.stretch,
            "jump": self.jump,
            "apart": self.apart,
            "exit": lambda line: self.set(exit=line.node_name()),
            "live-out": self.live_out,
        }

    def graph(self) -> Dfg:
        self.set(**{field: tuple(items) for field, items in self.lists.items()})
        if any(self.control.values()):
            self.set(
                control=ControlFlow(**{key: tuple(items) for key, items in self.control.items()})
            )
        return self.dfg

    def read(self, line: Scanner) -> None:
        if line.take("(?=%)") is not None:
            self.node(line)
        elif word := line.take(r"[\w-]+"):
            if word not in self.statements:
                line.fail(f"unknown statement '{word}'", suggestion(word, self.statements))
            self.statements[word](line)
        line.end()

    def set(self, **fields: Any) -> None:
        self.dfg = replace(self.dfg, **fields)

    def add(self, field: str, item: object) -> None:
        self.lists.setdefault(field, []).append(item)

    def header(self, line: Scanner) -> None:
        self.set(name=line.name())
        if line.take(r"format\b"):
            check_format(line.need(r"\S+", "a version"), line.place)

    def promise(self, line: Scanner) -> None:
        text = line.name()
        safelen = None
        if line.take(r"safelen\b"):
            safelen = int(line.need(r"[1-9][0-9]{0,8}\b", "a number of iterations"))
        self.set(promise=Promise(text, safelen))

    def live_in(self, line: Scanner) -> None:
        for value in line.several(line.live_in):
            self.declared[value.name] = value.type
            self.add("live_ins", value)

    def array(self, line: Scanner) -> None:
        name = line.name()
        line.need("=", "'='")
        pointer = line.live_in()
        group = line.name() if line.take(r"group\b") else name
        held: Any = line.need("reads|writes", "reads or writes") if line.take(r"host\b") else ""
        self.add("arrays", MemoryObject(name, pointer, group, held))

    def assume(self, line: Scanner) -> None:
        holds = line.scalar("i1")
        line.need(r"means\b", "'means'")
        text = line.name()
        guess: Any = line.need(r"(?:fit|rows)\b", "fit or rows") if line.take(r"guess\b") else ""
        self.add("assumptions", Assumption(holds, text, guess))

    def order(self, line: Scanner) -> None:
        before = line.node_name()
        distance = line.distance()
        line.need(r"before\b", "'before'")
        self.add("orders", Order(before, line.node_name(), distance))

    def stretch(self, line: Scanner) -> None:
        is_empty = line.take("(?=%)") is None
        self.control["stretches"].append(() if is_empty else line.several(line.node_name))

    def jump(self, line: Scanner) -> None:
        def number(what: str) -> int:
            return int(line.need(r"[0-9]{1,6}\b", what))

        source = number("a stretch's number")
        line.need(r"to\b", "'to'")
        target = number("a stretch's number")
        wait = number("a number of iterations") if line.take(r"wait\b") else 0
        carriers = line.several(line.node_name) if line.take(r"by\b") else ()
        self.control["jumps"].append(Jump(source, target, wait, carriers))

    def apart(self, line: Scanner) -> None:
        before = line.node_name()
        distance = line.distance()
        line.need(r"from\b", "'from'")
        self.control["separations"].append(Separation(before, line.node_name(), distance))

    def live_out(self, line: Scanner) -> None:
        name = line.name()
        line.need(":", "':' and a type")
        type = line.type()
        line.need("=", "'='")
        self.add("live_outs", LiveOut(name, type, line.operand(type), bool(line.take("signed"))))

    def node(self, line: Scanner) -> None:
        name = line.node_name()
        line.need("=", "'='")
        code = line.opcode(any_name=self.dfg.structural)
        flags = line.flags()
        operands = () if line.take(OPERAND_START) is None else line.operands(code, line.operand)
        predicate = line.operand("i1") if line.take(r"if\b") else None
        arrays = line.several(line.name) if line.take(r"in\b") else ()
        place = line.name() if line.take(r"at\b") else ""
        self.add("nodes", Node(name, code, operands, predicate, arrays, flags, place))
