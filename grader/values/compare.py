"""Compares a plain value with the expected one, and says in words how it differs."""

from dataclasses import dataclass

import numpy as np

from grader.values.plain import Array, Unordered, Value, as_array, describe, in_order
from grader.values.tables import PandasColumns, line_up

# Rounding errors scale with an array's largest entry, so no entry counts as smaller than this share of it.
_FLOOR = 1e-3
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


@dataclass(frozen=True)
class Tolerance:
    """The relative and the absolute error that an entry may have."""

    rtol: float = 1e-6
    atol: float = 0.0

    def scaled(self, share: float) -> "Tolerance":
        return Tolerance(self.rtol * share, self.atol * share)


def difference(actual: Value, expected: Value, tolerance: Tolerance, is_data: bool = False) -> str | None:
    """None for a match; otherwise words that complete "The function returned ...".

    Text is a choice, whose letter case does not matter, unless it `is_data` in a list or a table.
    """
    if isinstance(expected, str):
        if not isinstance(actual, str):
            return _wrong_form(actual, expected)
        is_same = actual == expected if is_data else choice(actual) == choice(expected)
        return None if is_same else f"{actual[:60]!r}; expected {expected!r}"
    if expected is None:
        return None if actual is None else _wrong_form(actual, expected)
    if isinstance(expected, Unordered) or isinstance(actual, Unordered):
        actual = _ordered_like(actual, expected)
    if by_members(actual, expected) or (wanted := as_array(expected)) is None:
        return _member_difference(actual, expected, tolerance, is_data)
    if (got := fit(actual, wanted.shape)) is None:
        return _wrong_form(actual, expected)
    is_identical = got.dtype == wanted.dtype and got.tobytes() == wanted.tobytes()
    if is_identical or not (count := np.count_nonzero(wrong := differing(got, wanted, tolerance))):
        return None
    first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    pair = f"{got[first]:.9g}; expected {wanted[first]:.9g}"
    if wanted.size == 1:
        return pair
    return f"wrong values in {count} of {wrong.size} entries: entry {list(first)} is {pair}"


def choice(text: str) -> str:
    """Text in the form in which it is compared with a list of options."""
    return text.strip().casefold()


def fit(value: Value, shape: tuple[int, ...]) -> Array | None:
    """The value as an array of this shape, or None. A row or a column counts as a vector; nothing is broadcast."""
    array = as_array(value)
    if array is None or array.shape == shape:
        return array
    lengths = [n for n in shape if n != 1]
    if len(lengths) <= 1 and array.ndim <= 2 and [n for n in array.shape if n != 1] == lengths:
        return array.reshape(shape)
    return None


def differing(actual: Array, expected: Array, tolerance: Tolerance) -> Array:
    """A mask of the entries that are outside the tolerance. The arrays have the same shape."""
    with np.errstate(all="ignore"):
        size = abs(inexact := expected * 1.0)
        gap, largest = abs(actual - inexact), size.max(initial=0)
        if largest < np.inf:
            return np.asarray(~(gap <= tolerance.rtol * np.maximum(size, _FLOOR * largest) + tolerance.atol))
    finite = np.isfinite(size)
    is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    return np.where(finite, differing(actual, np.where(finite, expected, 0), tolerance), ~is_same)


def by_members(actual: Value, expected: Value) -> bool:
    """Whether the two are compared member by member, as tuples and dicts are, even if they could be arrays."""
    return isinstance(actual, dict) if isinstance(expected, PandasColumns) else isinstance(expected, tuple | dict)


def paired(actual: Value, expected: Value) -> list[tuple[str, Value, Value]] | None:
    """The members of two tuples, lists, dicts or tables as (index, actual, expected), or None if they do not pair.

    The index is written as in code: `[0]` or `['price']`.
    """
    if isinstance(actual, PandasColumns):
        if isinstance(expected, PandasColumns):
            return line_up(actual, expected)
        if isinstance(expected, dict):
            actual = actual.as_dict()
        elif actual.is_series:
            [actual] = actual.data.values()
    if isinstance(expected, dict):
        expected = expected.as_dict() if isinstance(expected, PandasColumns) else expected
        if not isinstance(actual, dict) or actual.keys() != expected.keys():
            return None
        return [(f"[{key!r}]", actual[key], member) for key, member in expected.items()]
    if isinstance(actual, np.ndarray) and actual.shape == (1, len(expected)):
        actual = actual[0]
    if not isinstance(actual, list | tuple | np.ndarray) or len(actual) != len(expected):
        return None
    members = [item.item() if isinstance(item, np.generic) else item for item in actual]
    return [(f"[{i}]", *pair) for i, pair in enumerate(zip(members, expected, strict=True))]


def member_name(index: str, container: Value) -> str:
    """An index from `paired` in words: "first value" for `[0]`, or "value for 'price'" for a key."""
    if isinstance(container, dict) or not index[1:-1].isdigit():
        return f"value for {index[1:-1]}"
    position = int(index[1:-1])
    return f"{_ORDINALS[position]} value" if position < len(_ORDINALS) else f"value at index {position}"


def _ordered_like(actual: Value, expected: Value) -> Value:
    """Sorts `actual` if either side is a set, so that the two can be compared in order.

    A set also matches a list that is sorted, by value or, as older handouts have it, as text.
    """
    actual, members = (value.tolist() if isinstance(value, np.ndarray) else value for value in (actual, expected))
    if not isinstance(actual, list | tuple) or not isinstance(members, list):
        return actual
    if not isinstance(expected, Unordered):
        return sorted(actual, key=repr) if (texts := [*map(repr, members)]) == sorted(texts) else actual
    inner = next((member for member in members if isinstance(member, Unordered)), None)
    return in_order(actual if inner is None else [_ordered_like(member, inner) for member in actual])


def _member_difference(actual: Value, expected: Value, tolerance: Tolerance, is_data: bool) -> str | None:
    if isinstance(expected, PandasColumns) and expected.is_series and not isinstance(actual, dict):
        [expected] = expected.data.values()
    if (pairs := paired(actual, expected)) is None:
        return _wrong_form(actual, expected)
    for index, got, wanted in pairs:
        if found := difference(got, wanted, tolerance, is_data or isinstance(expected, list | PandasColumns)):
            order = " (the order of the rows counts)" * (
                isinstance(actual, PandasColumns) and isinstance(expected, PandasColumns)
            )
            return f"a wrong {member_name(index, expected)}: {found}{order}"
    return None


def _wrong_form(actual: Value, expected: Value) -> str:
    return f"{describe(actual)}; expected {describe(expected)}"
