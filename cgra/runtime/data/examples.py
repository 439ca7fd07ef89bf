"""Writes `args:` for a kernel from its signature and a guess at its counts and sizes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from math import prod

from cgra.frontend.kernel import Kernel, Parameter
from cgra.runtime.data.arrays import pointee_name
from cgra.runtime.data.elements import (
    Dtype,
    constants_of,
    declared,
    dtype_of,
    is_char,
    is_integer,
    is_pointer,
    is_real,
    pointee_of,
    shape_given,
)
from cgra.runtime.data.entries import Entries

# The first guess at an integer, and the least size of an array: small, so that a run is quick.
COUNT = 16
# The name of a pointer that ends the range which the one before it starts.
_END = re.compile(r"(^|_)(end|last)\d?$|[a-z]End$")
_TEXT = "The 2 quick brown foxes jump over 13 lazy dogs, and then they sleep till dawn."
# Integers that are no counts, by the end of their names. A stride with no axis is a row's length.
_ROLES = (
    (re.compile(r"(stride|dilation)s?[._]?(w|h|x|y|width|height)$|shift$", re.I), 1),
    (re.compile(r"(^|[._])pad(ding)?([._]?(w|h|x|y|width|height))?$", re.I), 0),
    (re.compile(r"activation[._]?min$", re.I), 0),
    (re.compile(r"activation[._]?max$", re.I), 127),
)


@dataclass(frozen=True)
class Guess:
    """The numbers in a kernel's arguments that its signature leaves open.

    An integer that `integers` does not name, as `n` or `dims.rows`, is `count`. `sizes` has the
    open extents of each array, by the name of its data.
    """

    count: int = COUNT
    integers: Mapping[str, int] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)


class ExampleArgs:
    """The `args` for a guess, and the whole of that guess as it was `used`."""

    def __init__(self, kernel: Kernel, guess: Guess | None = None) -> None:
        self._guess = guess or Guess()
        self._integers: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        parameters = declared(kernel)
        counts = {name: self._integer(name) for name, p in parameters.items() if is_integer(p)}
        self.args: Entries = {
            name: self._argument(name, parameter, counts) for name, parameter in parameters.items()
        }
        for (first, start), (second, end) in pairwise(parameters.items()):
            is_pair = start.element == end.element and start.ir_type == end.ir_type == "ptr"
            if is_pair and start.element and _END.search(second):
                self.args[second] = {"view": first, "offset": COUNT}
        self.used = Guess(self._guess.count, self._integers, self._sizes)

    def _integer(self, name: str, count: int | None = None) -> int:
        usual = count or self._guess.count
        by_role = next((value for role, value in _ROLES if role.search(name)), usual)
        return self._integers.setdefault(name, self._guess.integers.get(name, by_role))

    def _extent(self, data: str, dtype: Dtype | None = None) -> int:
        """Most pointers to a struct lead to just one."""
        least = COUNT
        if dtype is not None and _is_struct(dtype):
            least = 1
        elif dtype is not None and is_char(dtype):
            least = len(_TEXT) + 1
        return self._sizes.setdefault(data, self._guess.sizes.get(data, least))

    def _argument(self, name: str, parameter: Parameter, counts: dict[str, int]) -> object:
        if parameter.default:
            return dict(parameter.default)
        element = parameter.element
        if element is None:
            return {"type": "i32", "size": self._extent(name)} | _small()
        if element.type == "handle":
            return None
        dtype = dtype_of(element)
        if parameter.ir_type != "ptr" and dtype.names is None:
            other = (
                1.5 if is_real(dtype) else counts.get(name, True if dtype.kind == "b" else COUNT)
            )
            return next(iter(constants_of(dtype)), other)
        shape = shape_given(parameter, counts)
        of_elements = dtype if len(shape) == 1 else None
        size = [self._extent(name, of_elements) if each is None else each for each in shape]
        if is_pointer(dtype):
            return self._pointers(dtype, size, name, ())
        entry = {"size": _written(size)} if None in shape else {}
        if is_char(dtype) and len(size) == 1:
            return entry | {"values": _TEXT[: max(size[0] - 1, 0)]}
        return entry | (self._values(dtype, size, name, ()) or {"fill": "random"})

    def _values(self, dtype: Dtype, shape: list[int], data: str, path: tuple[str, ...]) -> Entries:
        """What an array of this shape needs besides random values of the usual range."""
        if is_pointer(dtype):
            return self._pointers(dtype, shape, data, path)
        if _is_struct(dtype):
            return self._members(dtype, shape, data, path)
        return _small() if _is_number(dtype) else {}

    def _members(self, dtype: Dtype, shape: list[int], data: str, path: tuple[str, ...]) -> Entries:
        members = {name: dtype[name] for name in dtype.names or ()}
        # Beside an array, an integer may well be an index into it.
        has_array = any(member.shape for member in members.values())
        count = max(self._guess.count // 2, 1) if has_array else None
        fields: Entries = {}
        for name, member in members.items():
            inner = [*shape, *member.shape]
            if prod(inner) == 1 and _is_number(member.base):
                fields[name] = self._integer(".".join((data, *path, name)), count)
            else:
                fields[name] = self._values(member.base, inner, data, (*path, name))
        if all(entry == _small() for entry in fields.values()):
            return _small()
        fields = {name: entry for name, entry in fields.items() if entry != {}}
        return {"fields": fields} if fields else {}

    def _pointers(
        self, dtype: Dtype, shape: list[int], holder: str, path: tuple[str, ...]
    ) -> Entries:
        pointee = pointee_of(dtype)
        data = pointee_name(holder, path)
        if pointee is None:
            # A lone one is most often a buffer. Among many structs it is a link, and stays null.
            if path and (prod(shape) > 1 or _is_link(path[-1])):
                return {}
            rows = [] if path else shape
            return {"type": "i32", "size": _written([*rows, self._extent(data)])}
        words = _TEXT.split()[: shape[0] if shape else 1]
        if is_char(pointee) and len(words) == prod(shape):
            return {"values": words}
        if path and prod(shape) > COUNT**2:
            return {}
        rows = [] if path and prod(shape) == 1 else shape
        size = [*rows, self._extent(data, pointee)]
        return {"size": _written(size)} | self._values(pointee, size, data, ())


def _is_struct(dtype: Dtype) -> bool:
    return dtype.names is not None and dtype.names != ("bytes",)


def _is_number(dtype: Dtype) -> bool:
    return dtype.kind in "iu" and not is_pointer(dtype) and not constants_of(dtype)


def _is_link(member: str) -> bool:
    """A pointer to the struct's own type has no pointee either, and only its name tells it."""
    return not re.search("buf|data|scratch|mem|work|state|t[e]?mp", member, re.I)


def _written(size: list[int]) -> int | list[int]:
    return size if len(size) > 1 else size[0]


def _small() -> Entries:
    """Integers that serve as indices and as divisors too."""
    return {"range": [1, COUNT - 1]}
