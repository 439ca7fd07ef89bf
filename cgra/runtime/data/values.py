"""Numbers of a given type: made up from a seed, or converted from the user's with nothing lost."""

import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import isfinite, prod

import numpy as np

from cgra.errors import InputError
from cgra.limits import MAX_ARRAY_BYTES
from cgra.runtime.data.elements import (
    Dtype,
    constants_of,
    has_pointers,
    is_real,
    real_limits,
    type_name,
)
from cgra.runtime.data.inputs import Data
from cgra.runtime.data.specs import Spec
from cgra.wording import suggestion

Shape = tuple[int, ...]

# Small, so that sums and products do not overflow, which C leaves undefined.
_DEFAULT_RANGES = {"i": (-100, 100), "u": (0, 255), "f": (-1.0, 1.0), "b": (0, 1)}
# The share of edge values from trial 1 on, as docs/configs.md states.
_EDGE_SHARE = 0.25
_CHUNK = 1 << 20


def filled(key: str, spec: Spec, dtype: Dtype, shape: Shape, seed: int, trial: int) -> Data:
    """Each key has a random stream of its own, so one entry's change leaves the others' data."""
    if spec.fill in ("zeros", "ones"):
        return np.full(shape, spec.fill == "ones", dtype)
    random = np.random.default_rng([seed % 2**64, trial, zlib.crc32(key.encode())])
    if spec.fill != "index" and spec.range is None and (constants := constants_of(dtype)):
        return np.array(random.choice(np.array(list(constants.values()), dtype), shape), dtype)
    data = np.empty(prod(shape), dtype)
    low, high = _range(key, spec, dtype)
    # Every other trial stays in the range, since a NaN or an overflow soon swamps a reduction.
    edges = _edges(dtype, low, high, extremes=spec.range is None and trial % 2 == 1)
    for start in range(0, data.size, _CHUNK):
        part = data[start : start + _CHUNK]
        if spec.fill == "index":
            part[...] = np.arange(start, start + part.size).astype(dtype)
            continue
        if is_real(dtype):
            share = random.random(part.size)
            part[...] = np.clip(low * (1 - share) + high * share, low, high)
        else:
            part[...] = random.integers(int(low), int(high), part.size, dtype, endpoint=True)
        if trial:
            chosen = random.random(part.size) < _EDGE_SHARE
            part[chosen] = random.choice(edges, np.count_nonzero(chosen))
    return data.reshape(shape)


def _range(key: str, spec: Spec, dtype: Dtype) -> tuple[float, float]:
    if spec.range is None:
        return _DEFAULT_RANGES["f" if is_real(dtype) else dtype.kind]
    low, high = converted(f"{key}.range", spec.range, dtype).tolist()
    if not isfinite(low) or not isfinite(high):
        raise InputError(f"{key}.range: {list(spec.range)} has an end that is not finite")
    return low, high


def _edges(dtype: Dtype, low: float, high: float, extremes: bool) -> Data:
    near = [low, high, low + 1, high - 1, 0, 1, -1, *([-0.0] if is_real(dtype) else [])]
    edges = [value for value in near if low <= value <= high]
    if extremes and is_real(dtype):
        real = real_limits(dtype)
        sizes = [float(real.max), float(real.tiny), float(real.smallest_subnormal), np.inf]
        edges += [*sizes, *(-size for size in sizes), np.nan]
    elif extremes and dtype.kind != "b":
        whole = np.iinfo(dtype)
        edges += [whole.min, whole.min + 1, whole.max // 2, whole.max // 2 + 1, whole.max]
    return np.array(edges, dtype)


def typed(key: str, given: object, dtype: Dtype, expected: Sequence[int | None]) -> Data:
    """Numbers, structs or text. Strings are padded to the rows of the `expected` shape."""
    if expected and dtype.itemsize == 1 and not constants_of(dtype):
        if isinstance(given, bytes | bytearray):
            return np.frombuffer(given, dtype).copy()
        if (text := _text(given, expected)) is not None:
            return text.view(dtype)
    if is_real(dtype) and _is_raw(given, dtype):
        return np.array(given).view(dtype)
    if not dtype.names:
        return converted(key, given, dtype)
    given = _by_column(given, dtype.names)
    if set(given.dtype.names or ()) != set(dtype.names):
        raise InputError(
            f"{key}: the elements are structs of {', '.join(dtype.names)}",
            "give the members under 'fields', as a column each, or as a numpy array's fields",
        )
    if has_pointers(dtype):
        raise InputError(f"{key}: these structs hold pointers", "give their members under 'fields'")
    data = np.zeros(given.shape, dtype)
    for name in dtype.names:
        if given[name].shape != data[name].shape:
            raise InputError(f"{key}.{name} should have {extents(dtype[name].shape)} values")
        data[name] = typed(f"{key}.{name}", given[name], dtype[name].base, ())
    return data


def _is_raw(given: object, dtype: Dtype) -> bool:
    """Whether it has each element as its bytes, as files of version 1 have small floats."""
    raw = np.dtype([("bytes", np.uint8, (dtype.itemsize,))])
    return isinstance(given, np.ndarray) and given.dtype == raw


def _text(given: object, expected: Sequence[int | None]) -> Data | None:
    """A string with its terminator, or a row for each of a list of strings."""
    texts = given if isinstance(given, list | tuple) and len(expected) > 1 else [given]
    if not texts or not all(isinstance(text, str) for text in texts):
        return None
    encoded = [str(text).encode() + b"\0" for text in texts]
    width = max(min(expected[-1] or 0, MAX_ARRAY_BYTES // len(texts)), *map(len, encoded))
    rows = np.array(encoded, f"S{width}")[:, None].view(np.uint8)
    return rows[0] if isinstance(given, str) else rows


def _by_column(given: object, names: tuple[str, ...]) -> Data:
    """A table with a column for each name gets those names. Complex numbers are two columns."""
    table = given if isinstance(given, np.ndarray) else np.array(given, object)
    if table.dtype == object and any(isinstance(each, complex) for each in table.flat):
        with suppress(TypeError, ValueError):
            table = table.astype(complex)
    if table.dtype.kind == "c":
        table = np.stack([table.real, table.imag], axis=-1)
    if table.dtype.names or table.shape[-1:] != (len(names),):
        return table
    named = np.empty(table.shape[:-1], [(name, table.dtype) for name in names])
    for column, name in enumerate(names):
        named[name] = table[..., column]
    return named


def converted(key: str, values: object, dtype: Dtype) -> Data:
    """A new array. Reals round to a floating-point type; nothing else may change its value."""
    given = values if isinstance(values, np.ndarray) else np.array(values, object)
    if given.dtype != dtype and is_real(given.dtype):
        given = given.astype(np.promote_types(np.float32, given.dtype))
    if given.dtype.kind not in "biu" and not is_real(given.dtype):
        constants = constants_of(dtype)
        numbers = [_number(key, each, constants) for each in given.reshape(-1).tolist()]
        given = np.array(numbers, object).reshape(given.shape)
    if given.dtype == dtype:
        return np.array(given, dtype, order="C")
    with np.errstate(all="ignore"):
        if is_real(dtype):
            highest = float(real_limits(dtype).max)
            sizes = np.abs(given)
            wrong = (sizes > highest * (1 + float(real_limits(dtype).eps) / 4)) & (sizes != np.inf)
            hint = f"{type_name(dtype)} goes up to {highest:.3g}"
        else:
            low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            given = given.astype(np.uint8) if given.dtype.kind == "b" else given
            wrong = (given < low) | (given >= high + 1) | (given % 1 != 0)
            hint = f"{type_name(dtype)} holds the whole numbers from {low} to {high}"
        if np.any(wrong):
            index = np.argwhere(np.asarray(wrong))[0].tolist()
            place = "".join(f"[{each}]" for each in index)
            value = f"{given[tuple(index)]!s:.40}"
            raise InputError(
                f"{key}{place} is {value}, which does not fit {type_name(dtype)}", hint
            )
        return np.array(given, dtype, order="C")


def _number(key: str, value: object, constants: Mapping[str, int]) -> int | float:
    value = value.item() if isinstance(value, np.generic) else value
    if constants and isinstance(value, str | bool):
        return _constant(key, value, constants)
    if isinstance(value, int | float):
        return value
    if isinstance(value, str) and value.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        return float(value)
    if isinstance(value, list | tuple | np.ndarray):
        raise InputError(f"{key}: the rows differ in length")
    is_file = isinstance(value, str) and "." in value
    hint = f"to read a file, write {{file: {value}}}" if is_file else ""
    shown = "an empty value" if value is None else f"{value!r:.60}"
    raise InputError(f"{key}: {shown} is not a number", hint)


def _constant(key: str, value: str | bool, constants: Mapping[str, int]) -> int:
    name = str(value).rpartition("::")[2]
    if isinstance(value, str) and name in constants:
        return constants[name]
    hint = suggestion(name, constants)
    if isinstance(value, bool):
        hint = "put the name in quotes, since YAML reads ON, OFF, YES and NO as true and false"
    raise InputError(f"{key}: {value!r:.60} is not a constant of its enum", hint)


def extents(shape: Shape) -> str:
    return " × ".join(map(str, shape)) or "1"
