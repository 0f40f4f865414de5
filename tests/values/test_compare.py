from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.values.compare import Tolerance, difference
from grader.values.plain import plain

moderate = st.floats(-1e150, 1e150).filter(lambda x: x == 0 or abs(x) > 1e-150)
shapes = arrays.array_shapes(min_dims=0, max_dims=3, max_side=4)
numbers = arrays.arrays(float, shapes, elements=moderate)


def matches(actual, expected, **tolerance):
    return difference(plain(actual), plain(expected), Tolerance(**tolerance)) is None


@given(arrays.arrays(float, shapes))
def test_every_array_matches_itself_and_its_lists(expected):
    assert matches(expected, expected)
    assert matches(expected.tolist(), expected)


@given(numbers, st.data(), st.sampled_from([0, 1e-3]), st.sampled_from([-1, 1]))
def test_one_entry_passes_just_inside_the_rule_and_fails_just_outside(expected, data, atol, sign):
    place = data.draw(st.integers(0, expected.size - 1))
    allowed = 1e-6 * max(abs(expected.flat[place]), 0.001 * np.abs(expected).max()) + atol
    inside, outside = expected.copy(), expected.copy()
    inside.flat[place] += sign * 0.99 * allowed
    outside.flat[place] += sign * (1.01 * allowed or 5e-324)
    assert matches(inside, expected, atol=atol)
    assert not matches(outside, expected, atol=atol)


@given(numbers, st.data(), st.sampled_from([np.nan, np.inf, -np.inf, None, "1"]))
def test_no_tolerance_lets_a_non_number_pass(expected, data, junk):
    actual = expected.astype(object)
    actual.flat[data.draw(st.integers(0, expected.size - 1))] = junk
    assert not matches(actual, expected, rtol=1e9, atol=1e9)


@given(shapes, shapes)
def test_shapes_agree_only_if_equal_or_both_the_same_vector(one, other):
    def is_vector(shape):
        return sum(n != 1 for n in shape) <= 1

    same_vector = is_vector(one) and is_vector(other) and np.prod(one) == np.prod(other) and len(one) <= 2
    assert matches(np.ones(one), np.ones(other)) == (one == other or same_vector)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([1, 2, 3], np.array([1.0, 2, 3])),
        ((1, 2, 3), np.array([1.0, 2, 3])),
        (range(1, 4), np.array([1.0, 2, 3])),
        (np.array([[1], [2], [3]]).view(np.matrix), np.array([1.0, 2, 3])),
        (np.array([[1, 2, 3]]), np.array([1.0, 2, 3])),
        (pd.Series([1, 2, 3], index=list("abc")), np.array([1.0, 2, 3])),
        (pd.DataFrame([[1, 2], [3, 4]]), np.array([[1, 2], [3, 4]])),
        (scipy.sparse.csr_matrix(np.eye(2)), np.eye(2)),
        (np.array([Fraction(1, 3), Fraction(2, 3)]), np.array([1, 2]) / 3),
        (list(range(100)), np.arange(100.0)),
        (Fraction(4, 7), 4 / 7),
        (Decimal("0.25"), 0.25),
        (np.array(2.0), 2.0),
        (np.array([[2.0]]), 2.0),
        (2 + 0j, 2.0),
        (10**30, 1e30),
        (np.True_, True),
        (np.array([True, False]), np.array([1, 0])),
        (" Ridge\n", "ridge"),
        (np.str_("ridge"), "ridge"),
        (np.array([0.25, 0.5]), (0.25, 0.5)),
        ([[1, 2], 3], (np.array([1, 2]), 3)),
        ({"b": [2], "a": 1}, {"a": 1, "b": 2}),
        (-np.inf, -np.inf),
        ([1e-20, 1], np.array([0.0, 1])),
    ],
)
def test_the_container_does_not_matter(actual, expected):
    assert matches(actual, expected)


class EqualsAll:
    def __eq__(self, other):
        return True


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (0, 1e-30),
        (None, 0),
        ("0", 0),
        (np.inf, -np.inf),
        (-1e308, -np.inf),
        ([1e5, np.inf], [1, np.inf]),
        (1, np.ones(3)),
        (np.ones(3), 1),
        (np.arange(6).reshape(2, 3).T, np.arange(6).reshape(2, 3)),
        (np.arange(4), np.arange(4).reshape(2, 2)),
        ([], 0),
        ([[1, 2], [3]], np.array([1, 2, 3])),
        (2 + 1j, 2),
        ((1e6, 0), (1e6, 1e-9)),
        ((1, 2, 3), (1, 2)),
        ({"a": 1}, {"a": 1, "b": 2}),
        (np.ma.array([1, 2], mask=[0, 1]), np.array([1, 2])),
        (EqualsAll(), 1.0),
        (EqualsAll(), "ridge"),
        ("ab", ("a", "b")),
    ],
)
def test_what_is_not_the_same(actual, expected):
    assert not matches(actual, expected)


TRIPS = pd.DataFrame({"town": list("baba"), "year": [2021, 2020, 2020, 2021], "km": [1.0, 2, 4, np.nan]})
BY_TOWN = TRIPS.groupby("town").km.sum()
BY_BOTH = TRIPS.groupby(["town", "year"]).km.sum()


@pytest.mark.parametrize(
    ("actual", "expected", "is_same"),
    [
        (TRIPS[["km", "year", "town"]].convert_dtypes(), TRIPS, True),
        (TRIPS[TRIPS.km > 1].reset_index(drop=True), TRIPS[TRIPS.km > 1], True),
        (BY_BOTH.reset_index(), BY_BOTH, True),
        (BY_TOWN.to_frame("total"), BY_TOWN, True),
        (pd.Series({"a": 2, "b": 5}), BY_TOWN, True),
        ({"b": 5, "a": 2}, BY_TOWN, True),
        (BY_TOWN, {"b": 5, "a": 2}, True),
        ([2, 5], BY_TOWN, True),
        (BY_TOWN, (2, 5), True),
        (BY_TOWN.sort_values(), BY_TOWN.sort_values(ascending=False), False),
        (BY_BOTH.rename(index={2020: 1, 2021: 2}), BY_BOTH, False),
        (BY_TOWN.set_axis(pd.date_range("2020", periods=2)), BY_TOWN.set_axis(pd.date_range("2021", periods=2)), False),
        (TRIPS.assign(town=TRIPS.town.str.upper()), TRIPS, False),
        (TRIPS.rename(columns={"km": "miles"}), TRIPS, False),
        (TRIPS[["town", "km"]], TRIPS, False),
    ],
)
def test_pandas_objects_agree_in_labels_and_order(actual, expected, is_same):
    assert matches(actual, expected) == is_same


def test_a_difference_gives_count_place_and_size():
    found = difference(np.array([1.0, 5, 7]), np.array([1.0, 2, 3]), Tolerance())
    assert found == "wrong values in 2 of 3 entries: entry [1] is 5; expected 2"
