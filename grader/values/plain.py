"""Converts results to plain values, so that the type of container does not matter when they are compared.

A plain value is None, a bool, number or string, a numeric array, a function, an `Opaque`, or a list,
tuple, dict, `Unordered` or `PandasColumns` of plain values.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Set
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import islice
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from grader.values.tables import PandasColumns, columns_of

Value: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
Function: TypeAlias = Callable[..., Any]

MAX_DEPTH = 20
MAX_ITEMS = 1_000_000
MAX_ARRAYS = 64 * 2**20
_LONG_LIST = 64
_WIDEST = {"b": np.bool_, "i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}


@dataclass(frozen=True)
class Opaque:
    """A stand-in for an object that is not data. It matches nothing, but a probe can use its public attributes."""

    _type: str
    _fetch: Callable[[str], Value] | None = field(default=None, compare=False)

    def __getattr__(self, name: str) -> Value:
        if name.startswith("_") or self._fetch is None:
            raise AttributeError(name, name=name, obj=self)
        return self._fetch(name)


class Unordered(list[Value]):
    """A set as a plain value: its members, sorted."""


def in_order(members: Iterable[Value]) -> list[Value]:
    """Sorts members of mixed types: numbers, then text, then sequences."""

    def key(member: Value) -> tuple[int, Value]:
        if isinstance(member, list | tuple):
            return 2, [*map(key, member)]
        if isinstance(member, int | float | complex):
            return 0, (member.real, member.imag)
        return 1, member if isinstance(member, str) else repr(member)

    return sorted(members, key=key)


class Oversized(ValueError):
    """The value is too large or too deep to be an answer."""


def plain(value: object, wrap: Callable[[Function], Function] = lambda function: function) -> Value:
    """Converts any object to a plain value, in bounded time and memory. `wrap` is applied to each function in it."""
    items_left = MAX_ITEMS

    def members(items: Any, depth: int) -> list[Value]:
        nonlocal items_left
        taken = list(islice(items, items_left + 1))
        items_left -= len(taken)
        if items_left < 0:
            raise Oversized(f"it has more than {MAX_ITEMS:,} items")
        if depth == MAX_DEPTH:
            raise Oversized(f"it contains itself, or is nested more than {MAX_DEPTH} deep")
        return [convert(item, depth + 1) for item in taken]

    def convert(value: Any, depth: int) -> Value:
        if value is None or type(value) in (bool, float, str):
            return value
        if isinstance(value, int):
            return int(value) if abs(value) < 2**63 else _number(value)
        if isinstance(value, str):
            return str.__str__(value)
        if type(value) in (np.ndarray, np.float64):
            return from_array(np.asarray(value), depth)
        if type(value) is Opaque:
            return value
        if isinstance(value, date):
            return str(np.datetime64(value, "us"))
        if columns := columns_of(value):
            value = PandasColumns(columns)
        if hasattr(value, "toarray") and not callable(value):
            # A probe can still multiply by a sparse matrix that is too large to make dense.
            if math.prod(value.shape) * 8 > MAX_ARRAYS:
                return opaque(value)
            value = value.toarray()
        if hasattr(value, "__array__") and not callable(value):
            array = np.asarray(np.where(value.mask, np.nan, value.data) if _is_masked(value) else value)
            return from_array(array, depth)
        if isinstance(value, Mapping):
            return (PandasColumns if isinstance(value, PandasColumns) else dict)(
                zip(map(_key, members(value, depth)), members(value.values(), depth), strict=True)
            )
        if isinstance(value, tuple | list | range | Iterator | MappingView | Set):
            items = members(value, depth)
            if isinstance(value, set | frozenset | Unordered):
                return Unordered(in_order(items))
            if len(items) > _LONG_LIST and all(isinstance(item, int | float) for item in items):
                return np.array(items)
            return tuple(items) if isinstance(value, tuple) else items
        if isinstance(value, Number):
            return _number(value)
        return wrap(value) if callable(value) else opaque(value)

    def from_array(array: Array, depth: int) -> Value:
        if array.dtype.kind in "Mm":
            array = array.astype(f"{array.dtype.kind}8[us]").astype(str)
        if (widest := _WIDEST.get(array.dtype.kind)) is None:
            return members(array, depth) if array.ndim else members([array.item()], depth)[0]
        if array.size * 8 > MAX_ARRAYS:
            raise Oversized(f"it holds more than {MAX_ARRAYS >> 20} MB of numbers")
        array = array.astype(widest)
        return array if array.ndim else array.item()

    def opaque(value: object) -> Opaque:
        return Opaque(type(value).__name__, wrap(partial(getattr, value)))

    return convert(value, 0)


def as_array(value: Value) -> Array | None:
    """The plain value as a rectangular array of numbers, if it is one."""
    if isinstance(value, (np.ndarray, int, float, complex)):
        return np.asarray(value)
    if isinstance(value, PandasColumns):
        columns = as_array(list(value.data.values()))
        return None if columns is None else columns[0] if value.is_series else columns.T
    if not isinstance(value, list | tuple):
        return None
    rows = [as_array(item) for item in value]
    shapes = {None if row is None else row.shape for row in rows}
    return np.array(rows) if len(shapes) <= 1 and None not in shapes else None


def weight(value: Value) -> int:
    """The rough size of a plain value, counted in numbers."""
    match value:
        case dict():
            return weight(list(value.items()))
        case list() | tuple():
            return 1 + sum(map(weight, value))
        case str(text) | Opaque(text):
            return 1 + len(text) // 8
    return 1 + getattr(value, "size", 0)


def describe(value: Value) -> str:
    """The form of a plain value in a few words, such as "a 3 × 4 array"."""
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if isinstance(value, float) and np.isnan(value):
        return "NaN"
    if not isinstance(value, dict) and (array := as_array(value)) is not None:
        return describe_shape(array.shape)
    match value:
        case None:
            return "None"
        case str():
            return "text"
        case list():
            return f"a list of {len(value)}"
        case PandasColumns():
            return f"a table with the columns {', '.join(repr(key)[:30] for key in islice(value, 8))}"
        case dict():
            return f"a dict with the keys {', '.join(repr(key)[:30] for key in islice(value, 8))}"
        case Opaque():
            return f"an object of type {value._type[:60]}"
    return "a function"


def describe_shape(shape: tuple[int, ...]) -> str:
    if len(shape) > 1:
        return f"a {' × '.join(map(str, shape))} array"
    return "a number" if not shape else "1 value" if shape == (1,) else f"{shape[0]} values"


def _is_masked(value: object) -> bool:
    return isinstance(value, np.ndarray) and hasattr(value, "mask")


def _number(value: Any) -> float | complex:
    try:
        number = complex(value)
    except OverflowError:
        raise Oversized("it holds a number beyond the range of a float") from None
    return number if number.imag else number.real


def _key(key: Value) -> Value:
    if isinstance(key, tuple):
        return tuple(map(_key, key))
    return key if isinstance(key, str | int | float | None) else repr(key)
