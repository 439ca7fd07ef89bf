"""Finds the body of a model's custom op in a graph, by structure alone.

The search goes from the body's last step towards its inputs, and backtracks. A step or input that
the body uses twice must be the same value of the graph both times. LLVM writes one computation in
several ways, so each value of the graph is tried in all its `_forms`, which are exact identities.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from cgra.dfg.graph import Node, Operand
from cgra.dfg.ops.lookup import LOOKUP, entries_in, entries_of, inputs_of, is_lookup
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.ops.table import evaluate, opcode, traits
from cgra.dfg.scalars import Derived, const
from cgra.dfg.types import PTR, Type, bits, mask, signed_value
from cgra.passes.context import PassContext

# Real bodies match or fail within a few tries a step. Sums of equal terms could take exponential
# time, so the search gives up, and the ops stay as they are.
_TRIES_PER_STEP = 200
_EXTENSIONS = ("sext", "zext")
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_NEGATED = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


class BodyMatch(NamedTuple):
    """The operands for a body's inputs, and the nodes whose work the custom op does."""

    operands: tuple[Operand, ...]
    nodes: frozenset[str]


class _Form(NamedTuple):
    """One way to write a value: an op on operands. It stands for `nodes` of the graph.

    An operand that is a form itself is a value that the graph does not have.
    """

    opcode: Opcode
    operands: tuple["Operand | _Form", ...]
    nodes: tuple[str, ...] = ()
    entries: tuple[Const, ...] = ()


class _Partial(NamedTuple):
    """A match under way: pairs of the body's and the graph's values to compare, and those done."""

    pending: tuple[tuple[int | Const, Operand | _Form], ...]
    bound: dict[int, Operand | _Form]
    nodes: frozenset[str]


def match_body(body: Body, root: Node, context: PassContext) -> BodyMatch | None:
    first = len(body.parameters)
    last = first + len(body.steps) - 1
    waiting = [_Partial(((last, Operand(root.name)),), {}, frozenset())]
    for _ in range(_TRIES_PER_STEP * len(body.steps)):
        if not waiting:
            break
        partial = waiting.pop()
        if partial.pending:
            waiting += reversed(list(_continuations(body, partial, context)))
        elif _saves_work(partial.nodes, root, context):
            operands = (_input(partial, *each) for each in enumerate(body.parameters))
            return BodyMatch(tuple(operands), partial.nodes)
    return None


def _input(match: _Partial, number: int, type: Type) -> Operand:
    value = match.bound.get(number)
    return value if isinstance(value, Operand) else Operand(Const(type, 0))


def _continuations(body: Body, partial: _Partial, context: PassContext) -> Iterator[_Partial]:
    (wanted, use), *others = partial.pending
    rest = partial._replace(pending=tuple(others))
    if isinstance(wanted, Const) or wanted in partial.bound:
        if use == (Operand(wanted) if isinstance(wanted, Const) else partial.bound[wanted]):
            yield rest
        return
    bound = partial.bound | {wanted: use}
    if wanted < len(body.parameters):
        if isinstance(use, Operand):
            yield rest._replace(bound=bound)
        return
    step = body.steps[wanted - len(body.parameters)]
    entries = entries_of(step) if is_lookup(step) else ()
    for form in _forms(use, step, context):
        if form.opcode == step.opcode and form.entries == entries:
            for operands in traits(form.opcode).operand_orders(form.operands):
                pairs = zip(inputs_of(step), operands, strict=True)
                yield _Partial((*pairs, *others), bound, partial.nodes | {*form.nodes})


def _saves_work(names: frozenset[str], root: Node, context: PassContext) -> bool:
    """An inner node that others use would be computed twice. Only an extension is that cheap."""
    for node in (context.dfg.by_name[name] for name in names - {root.name}):
        if node.predicate not in (None, root.predicate):
            return False
        users = {user.name for user in context.users[node.name]}
        is_shared = context.is_result(node.name) or not users <= names
        if is_shared and node.opcode.name not in _EXTENSIONS:
            return False
    return True


def _forms(use: Operand | _Form, step: BodyStep, context: PassContext) -> Iterator[_Form]:
    """The ways to write a value. `step` only says which are worth making."""
    if isinstance(use, _Form):
        yield use
        yield from _identities(use, ())
        return
    if isinstance(use.source, Const) and not use.distance:
        yield from _extended_constant(use.source, step.opcode)
        return
    written = _written(use, context)
    if written is None:
        return
    form, flags = written
    yield form
    yield from _identities(form, flags)
    match form.opcode.name:
        case "load" if is_lookup(step):
            yield from _table_reads(form, step.opcode.on, context)
        case "select":
            yield from _with_test_negated(form, context)
        case "trunc":
            yield from _with_other_shift(form, context)


def _written(use: Operand | _Form, context: PassContext) -> tuple[_Form, tuple[str, ...]] | None:
    """A value as the graph has it, with its flags. The host's values have structure too."""
    if isinstance(use, _Form) or use.distance:
        return None
    source = use.source
    if isinstance(source, Derived):
        return _Form(source.opcode, tuple(map(Operand, source.operands))), source.flags
    if isinstance(source, str):
        node = context.dfg.by_name[source]
        return _Form(node.opcode, node.operands, (source,)), node.flags
    return None


def _extended_constant(value: Const, code: Opcode) -> Iterator[_Form]:
    if code.name in _EXTENSIONS and code.type == value.type:
        narrow = Const(code.on, value.bits & mask(code.on))
        if evaluate(code, [narrow.bits]) == value.bits:
            yield _Form(code, (Operand(narrow),))


def _identities(form: _Form, flags: tuple[str, ...]) -> Iterator[_Form]:
    code = form.opcode
    number = _constant(form.operands[-1])

    def named(name: str, operand: Const) -> _Form:
        operands = (form.operands[0], Operand(operand))
        return form._replace(opcode=replace(code, name=name), operands=operands)

    if code.name in ("icmp", "fcmp"):
        swapped = _with_relation(code, _SWAPPED)
        yield form._replace(opcode=swapped, operands=form.operands[::-1])
    elif code.name == "zext" and "nneg" in flags:
        yield form._replace(opcode=replace(code, name="sext"))
    elif code.name == "or" and "disjoint" in flags:
        yield form._replace(opcode=replace(code, name="add"))
    elif code.name == "add" and number:
        yield named("sub", const(code.type, -number.bits))
    elif code.name == "shl" and number and number.bits < bits(code.type):
        yield named("mul", const(code.type, 1 << number.bits))


def _with_relation(compare: Opcode, changes: dict[str, str]) -> Opcode:
    kind, relation = compare.condition[:-2], compare.condition[-2:]
    return replace(compare, condition=kind + changes.get(relation, relation))


def _constant(use: Operand | _Form) -> Const | None:
    if isinstance(use, Operand) and isinstance(use.source, Const) and not use.distance:
        return use.source
    return None


def _form_of(use: Operand | _Form, context: PassContext, *names: str) -> _Form | None:
    """The value as written, if that is one of these ops."""
    written = _written(use, context)
    return written[0] if written and written[0].opcode.name in names else None


def _with_test_negated(select: _Form, context: PassContext) -> Iterator[_Form]:
    test, chosen, otherwise = select.operands
    if compare := _form_of(test, context, "icmp"):
        negated = compare._replace(opcode=_with_relation(compare.opcode, _NEGATED))
        yield select._replace(operands=(negated, otherwise, chosen))


def _with_other_shift(trunc: _Form, context: PassContext) -> Iterator[_Form]:
    """Where the bits that are shifted in are cut off again, both right shifts are the same."""
    if shift := _form_of(trunc.operands[0], context, "lshr", "ashr"):
        count = _constant(shift.operands[1])
        if count and count.bits + bits(trunc.opcode.type) <= bits(trunc.opcode.on):
            used = count.bits + bits(trunc.opcode.type)
            values = (shift.operands[0], *_with_signed_factor(shift.operands[0], used, context))
            for name, value in product(("lshr", "ashr"), values):
                code = replace(shift.opcode, name=name)
                changed = shift._replace(opcode=code, operands=(value, shift.operands[1]))
                yield trunc._replace(operands=(changed,))


def _with_signed_factor(use: Operand | _Form, used: int, context: PassContext) -> Iterator[_Form]:
    """If only the low `used` bits of a product count, LLVM clears a negative factor's others."""
    form = _form_of(use, context, "mul")
    if form and (factor := _constant(form.operands[1])):
        number = signed_value(factor.bits & mask(f"i{used}"), f"i{used}")
        yield form._replace(operands=(form.operands[0], Operand(const(factor.type, number))))


def _table_reads(load: _Form, index_type: Type, context: PassContext) -> Iterator[_Form]:
    """A load of an element of a constant array. C leaves any other index undefined."""
    address = _form_of(load.operands[0], context, "getelementptr")
    if address is None:
        return
    base, index, scale = address.operands
    type = load.opcode.type
    arrays = [array for array in context.dfg.arrays if base == Operand(array.pointer)]
    if not arrays or _constant(scale) != Const(PTR, (bits(type) + 7) // 8):
        return
    entries = entries_in(arrays[0].contents, type)
    read = _Form(opcode(LOOKUP, type, index_type), (index,), load.nodes + address.nodes, entries)
    if address.opcode.on == index_type:
        yield read
    extension = _form_of(index, context, *_EXTENSIONS)
    if extension and extension.opcode.on == index_type:
        yield read._replace(operands=extension.operands, nodes=read.nodes + extension.nodes)
