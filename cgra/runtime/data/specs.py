"""The entries of `args:` and `globals:` in a run config."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_validator,
)

from cgra.sections import AnyCase

TypeName = Literal[
    "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64", "bool"
]
Extent = Annotated[StrictInt, Field(ge=0)]

# Each of these says what the data is, and leaves no room for the keys after it.
_EXCLUDES = {
    "bits": ("view", "file", "values", "fill", "range", "fields", "into", "size"),
    "view": ("file", "values", "fill", "range", "fields", "into"),
    "file": ("values", "fill", "range", "fields"),
    "values": ("fill", "range", "fields"),
}

_FILE_KEYS = (
    *("format", "column", "member", "stored_as", "byte_order"),
    *("header", "delimiter", "decimal", "thousands"),
)
# They have names since a bare comma is not valid YAML.
MARKS = {"point": ".", "comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}

_C_TYPES = {"short": "i16", "int": "i32", "unsigned": "u32", "float": "f32", "double": "f64"}
_C_TYPES |= {"half": "f16", "_float16": "f16", "bfloat16": "bf16", "__bf16": "bf16"}


def _type_name(value: object) -> object:
    """C's and numpy's names for the types mean the same."""
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        value = np.dtype(value).name
    if not isinstance(value, str):
        return value
    sized = re.fullmatch(r"(int|uint|float)(8|16|32|64)(_t)?", name := value.lower())
    return sized[1][0] + sized[2] if sized else _C_TYPES.get(name, name)


def _mark_name(value: object) -> object:
    names = {mark: name for name, mark in MARKS.items()}
    return names.get(value, value.lower()) if isinstance(value, str) else value


def _checked_column(value: object) -> object:
    """One message, where pydantic would give one for each kind of value that is allowed."""
    columns = value if isinstance(value, list | tuple) and value else [value]
    is_valid = all(isinstance(c, str) or (type(c) is int and c >= 0) for c in columns)
    if value is not None and not is_valid:
        raise ValueError("a column is a name, a number from 0, or a list of those")
    return value


def _as_list(value: object) -> object:
    return value if value is None or isinstance(value, list | tuple) else [value]


def _as_mapping(value: object) -> object:
    return value if isinstance(value, Mapping | Spec) else {"values": value}


class Spec(BaseModel):
    """One argument, global or struct field. A bare number or list is short for `values`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    type: Annotated[TypeName | None, BeforeValidator(_type_name)] = Field(
        default=None, description="The element type, if the source has none."
    )
    size: Annotated[
        list[Extent] | None, BeforeValidator(_as_list, json_schema_input_type=int | list[int])
    ] = Field(default=None, description="The number of elements, or one number per dimension.")
    fill: Annotated[Literal["random", "zeros", "ones", "index"] | None, AnyCase] = Field(
        default=None, description="How the elements are made; random by default."
    )
    range: tuple[StrictInt | StrictFloat, StrictInt | StrictFloat] | None = Field(
        default=None, description="The lowest and the highest random value."
    )
    values: Any = Field(
        default=None, description="A number for every element, or a list of them all."
    )
    bits: Annotated[StrictInt, Field(ge=0, lt=2**64)] | None = Field(
        default=None, description="A scalar argument as its exact bit pattern."
    )
    file: str | None = Field(default=None, description="A text, .npy, .npz, WAV or raw file.")
    format: Annotated[Literal["text", "npy", "npz", "wav", "raw"] | None, AnyCase] = Field(
        default=None, description="The kind of file, if its name does not say."
    )
    column: Annotated[
        Extent | StrictStr | list[Extent | StrictStr] | None, BeforeValidator(_checked_column)
    ] = Field(default=None, description="The file's column or columns, by name or number from 0.")
    member: str | None = Field(default=None, description="The array to take from a .npz file.")
    stored_as: Annotated[TypeName | None, BeforeValidator(_type_name)] = Field(
        default=None, description="The type of a raw file's numbers, if it is not the array's."
    )
    byte_order: Annotated[Literal["little", "big"] | None, AnyCase] = Field(
        default=None, description="That of a raw file; little by default."
    )
    header: StrictBool | None = Field(
        default=None, description="Whether a table's first full row names its columns."
    )
    delimiter: Annotated[
        Literal["comma", "semicolon", "tab", "space", "bar"] | None, BeforeValidator(_mark_name)
    ] = Field(default=None, description="What stands between a table's values.")
    decimal: Annotated[Literal["point", "comma"] | None, BeforeValidator(_mark_name)] = Field(
        default=None, description="A table's decimal mark."
    )
    thousands: Annotated[Literal["comma", "point", "space"] | None, BeforeValidator(_mark_name)] = (
        Field(default=None, description="What stands between thousands in a table's numbers.")
    )
    view: str | None = Field(default=None, description="The array that this pointer points into.")
    offset: Extent = Field(default=0, description="Where a view starts, in elements.")
    fields: "dict[str, Argument] | None" = Field(
        default=None, description="The members of a struct."
    )
    into: str | None = Field(
        default=None,
        description="For stored pointers: the array that they index, with -1 for null.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, others in _EXCLUDES.items():
            for other in others:
                if getattr(self, key) is not None and getattr(self, other) is not None:
                    raise ValueError(f"'{key}' and '{other}' cannot both be given; drop one")
        for key in _FILE_KEYS:
            if self.file is None and getattr(self, key) is not None:
                raise ValueError(f"'{key}' needs 'file', the file to read")
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError(f"'decimal' and 'thousands' cannot both be {self.decimal}")
        if self.offset and self.view is None:
            raise ValueError("'offset' needs 'view', the array to point into")
        if self.range is not None and self.fill not in (None, "random"):
            raise ValueError(f"'range' is for random values, but 'fill' is {self.fill}")
        if self.range is not None and not self.range[0] <= self.range[1]:
            raise ValueError(f"range {list(self.range)} is empty; put the lowest value first")
        return self

    @property
    def null(self) -> bool:
        return self.model_fields_set == {"values"} and self.values is None


Argument = Annotated[
    Spec,
    BeforeValidator(_as_mapping, json_schema_input_type=Spec | float | bool | str | list | None),
]
Spec.model_rebuild()
