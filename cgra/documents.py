"""YAML and JSON documents that remember their lines, and their validation."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from cgra.errors import InputError
from cgra.files import read_text
from cgra.limits import MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_VALUES
from cgra.wording import suggestion

T = TypeVar("T")
Keys = tuple[str | int, ...]
# Gives the `file:line` or the option at which a key was written.
Locator = Callable[[Keys], str]

_TAG = "tag:yaml.org,2002:"
_INTEGER = r"[-+]?(0[xX][0-9a-fA-F][0-9a-fA-F_]*|0[bB][01][01_]*|0o[0-7][0-7_]*|[0-9][0-9_]*)$"
_EXPONENT = r"[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?$"
_WITH_UNIT = re.compile(r"[0-9][0-9,._]* ?[A-Za-z]+")


@dataclass(frozen=True)
class Document:
    """The data of a YAML or JSON file, with the syntax tree that knows its lines."""

    name: str
    data: Any
    root: yaml.Node | None = field(default=None, repr=False, compare=False)

    def where(self, keys: Keys = ()) -> str:
        """`file:line` of the key, or of the nearest key above it that is written."""
        node = self.root
        place = self.name
        for key in keys:
            if (child := _child(node, key)) is not None:
                place = f"{self.name}:{child[0].start_mark.line + 1}"
                node = child[1]
        return place


def child_node(node: yaml.Node | None, key: str | int) -> yaml.Node | None:
    """What is written under a key of a mapping, or at a position of a list."""
    child = _child(node, key)
    return child[1] if child else None


def _child(node: yaml.Node | None, key: str | int) -> tuple[yaml.Node, yaml.Node] | None:
    if isinstance(node, yaml.MappingNode):
        return next((pair for pair in reversed(node.value) if pair[0].value == key), None)
    if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
        return node.value[key], node.value[key]
    return None


class _Loader(yaml.CSafeLoader):
    """Numbers as people mean them (1e-3, 010), and no dates, base 60 or keys that turn Boolean."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        if re.match(_INTEGER, value):
            return _TAG + "int"
        if re.match(_EXPONENT, value):
            return _TAG + "float"
        plain = tag in (_TAG + "timestamp", _TAG + "value", _TAG + "int") or ":" in value
        return _TAG + "str" if plain else tag

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        digits = node.value.replace("_", "")
        return int(digits, 10 if digits.lstrip("+-").isdigit() else 0)


_Loader.add_constructor(_TAG + "int", _Loader.construct_integer)


def read_yaml(path: str | Path) -> Document:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))


def parse_yaml(text: str, name: str) -> Document:
    # Text pasted from a web page or a word processor has no-break spaces.
    text = text.replace("\xa0", " ")
    try:
        _check_size(text, name)
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return Document(name, None)
        _check_keys(root, name)
        return Document(name, loader.construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, name) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}", "save it as UTF-8 text") from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, name: str) -> InputError:
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    tabbed = "\t" in line[: len(line) - len(line.lstrip())]
    hint = "indent with spaces, not tabs" if tabbed else line.strip()[:100]
    problem = ", ".join(filter(None, (error.context, error.problem)))
    return InputError(f"{name}:{number + 1}: this is not valid YAML: {problem}", hint)


def _check_size(text: str, name: str) -> None:
    """Measure the document with its aliases expanded, before any of it is built.

    A few nested aliases can stand for billions of values. So each anchor notes how many values
    and levels it holds, and an alias adds those. An anchor that is still open counts as too large,
    which refuses a document that contains itself.
    """
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    deepest = [0]
    values = 0
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if tag := getattr(event, "tag", None):
            raise InputError(f"{name}:{line}: remove the tag {tag}")
        if isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = MAX_YAML_VALUES, 0
            opened.append((event.anchor, values))
            deepest.append(len(opened))
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start) = opened.pop()
            depth = deepest.pop()
            anchors[anchor] = values - start, depth - len(opened)
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchors.get(event.anchor, (1, 0))
            values = values + size
            deepest[-1] = max(deepest[-1], len(opened) + height)
        values += 1
        if values > MAX_YAML_VALUES or deepest[-1] > MAX_YAML_DEPTH:
            raise InputError(
                f"{name}:{line}: with its aliases expanded, this is past the "
                f"limit of {MAX_YAML_VALUES:,} values or {MAX_YAML_DEPTH} levels"
            )


def _check_keys(node: yaml.Node, name: str) -> None:
    """Refuse a repeated key, and make every key text."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(item, name)
    if not isinstance(node, yaml.MappingNode):
        return
    lines: dict[str, int] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{name}:{line}: a key must be a name, not a list or a mapping")
        if key.value in lines:
            raise InputError(
                f"{name}:{line}: the key '{key.value}' is repeated from line {lines[key.value]}",
                "keep one of the two",
            )
        lines[key.value] = line
        if key.tag != _TAG + "merge":
            key.tag = _TAG + "str"
        _check_keys(value, name)


def validate(schema: type[T], data: object, where: Locator) -> T:
    """Build `schema` from `data`, or raise an InputError with the place, key, value and fix."""
    adapter = TypeAdapter(schema)
    try:
        return adapter.validate_python(data)
    except ValidationError as failure:
        errors = [(_written(error, data), error) for error in failure.errors()]
    # A misspelt key also leaves one missing, and the deepest error is the union's best branch.
    keys, error = max(errors, key=lambda e: (e[1]["type"] == "extra_forbidden", len(e[0])))
    place = where(keys)
    key = dotted(keys)
    if error["type"] == "extra_forbidden":
        known = _keys_at(adapter.json_schema(), keys[:-1])
        raise InputError(f"{place}: unknown key '{key}'", suggestion(str(keys[-1]), known))
    if error["type"] == "missing":
        raise InputError(f"{place}: the key '{key}' is missing")
    subject = f"{place}: {key}" if key else place
    if error["type"] == "value_error":
        raise InputError(f"{subject}: {error['msg'].removeprefix('Value error, ')}")
    wanted = dict.fromkeys(_expectation(e) for at, e in errors if at == keys)
    value = "empty" if error["input"] is None else f"{error['input']!r:.80}"
    hint = f"it should {' or '.join(wanted)}"
    if re.search("number|integer", hint) and _WITH_UNIT.fullmatch(str(error["input"])):
        hint += ", written in full and with no unit, as in 32768 or 600_000"
    raise InputError(f"{subject} is {value}", hint)


def dotted(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


def _expectation(error: ErrorDetails) -> str:
    if error["type"] in ("model_type", "dict_type", "dataclass_type"):
        return "be a mapping of `key: value` lines"
    text = re.sub(r"^\w+ should |, unable to parse.*| after validation", "", error["msg"])
    return text.replace("a valid tuple", "a list")


def _written(error: ErrorDetails, data: object) -> Keys:
    """The error's path without the names of union branches, which are not in the data."""
    keys: list[str | int] = []
    for key in error["loc"]:
        listed = isinstance(data, list | tuple) and isinstance(key, int) and key < len(data)
        if listed or (isinstance(data, Mapping) and key in data):
            keys.append(key)
            data = data[key]  # type: ignore[index]
    return (*keys, error["loc"][-1]) if error["type"] == "missing" else tuple(keys)


def _keys_at(schema: dict[str, Any], keys: Sequence[str | int]) -> list[str]:
    def branches(part: Any) -> Iterator[dict[str, Any]]:
        if isinstance(part, dict):
            yield part
            if "$ref" in part:
                yield from branches(schema["$defs"][part["$ref"].rpartition("/")[2]])
            for branch in part.get("anyOf", []) + part.get("oneOf", []):
                yield from branches(branch)

    parts = list(branches(schema))
    for key in keys:
        rest = "items" if isinstance(key, int) else "additionalProperties"
        inner = [part.get("properties", {}).get(key, part.get(rest)) for part in parts]
        parts = [branch for part in inner for branch in branches(part)]
    return list(dict.fromkeys(name for part in parts for name in part.get("properties", ())))
