"""Lays out a public case for the student: its inputs, and expected beside actual."""

import numpy as np

from grader.compare import Tolerance, difference, differing, fit, paired
from grader.marking.trial import Outcome, Trial
from grader.result import Curve, Evidence, Shown
from grader.text import clip, printable
from grader.values import Array, Value, as_array, describe

_ROWS, _COLUMNS, _MEMBERS = 12, 8, 8
_CURVES, _POINTS = 12, 120


def evidence(trial: Trial, outcome: Outcome) -> Evidence:
    case = outcome.case
    assert case.public
    # A probe's inputs are not the function's, and may hold what the probe keeps from it.
    inputs = {} if trial.check.probe else case.inputs
    compared = outcome.has_value and not trial.exercise.is_answer and case.expected is not None
    tolerance = None if trial.check.accept else trial.exercise.tolerance
    expected, actual = _side_by_side("", outcome.value, case.expected, tolerance) if compared else ([], [])
    return Evidence(
        case.label,
        tuple(_shown(name, value) for name, value in inputs.items()),
        tuple(expected or ([] if trial.check.probe or trial.exercise.is_answer else _members(case.expected))),
        tuple(actual),
        printable(outcome.printed),
        outcome.reply.error if outcome.reply else None,
    )


def thinned(curves: list[tuple[str, Array]]) -> tuple[Curve, ...]:
    """Enough of a plot to draw it again."""
    kept = []
    for label, points in curves[:_CURVES]:
        picked = points[np.unique(np.linspace(0, len(points) - 1, min(len(points), _POINTS)).astype(int))]
        label = "" if label.startswith("_") else printable(clip(label, 40))
        kept.append(Curve(label, tuple(map(tuple, picked.tolist()))))
    return tuple(kept)


def _members(value: Value) -> list[Shown]:
    return _side_by_side("", value, value, None)[0]


def _side_by_side(
    name: str, actual: Value, expected: Value, tolerance: Tolerance | None
) -> tuple[list[Shown], list[Shown]]:
    wanted = None if isinstance(expected, tuple) else as_array(expected)
    if wanted is not None and (got := fit(actual, wanted.shape)) is not None:
        wrong = differing(got, wanted, tolerance) if tolerance else np.zeros(wanted.shape, bool)
        digits = 5
        while digits < 17 and any(_text(a, digits) == _text(e, digits) for a, e in _first(got, wanted, wrong)):
            digits += 2
        return [_shown(name, wanted, wrong, digits)], [_shown(name, got, wrong, digits)]
    if isinstance(expected, tuple | dict | list) and wanted is None:
        if pairs := paired(actual, expected):
            sides = [_side_by_side(name + key, a, e, tolerance) for key, a, e in pairs[:_MEMBERS]]
            return [shown for side in sides for shown in side[0]], [shown for side in sides for shown in side[1]]
        return _members(expected) if expected else [], [_shown(name, actual)]
    is_wrong = isinstance(actual, str) and tolerance is not None and difference(actual, expected, tolerance)
    return [_shown(name, expected)], [_shown(name, actual, np.array(bool(is_wrong)))]


def _first(got: Array, wanted: Array, wrong: Array) -> list[tuple[Value, Value]]:
    return list(zip(got[wrong][:_ROWS], wanted[wrong][:_ROWS], strict=True))


def _shown(name: str, value: Value, wrong: Array | None = None, digits: int = 5) -> Shown:
    array = None if isinstance(value, tuple) else as_array(value.item() if isinstance(value, np.generic) else value)
    if array is None or array.size == 0:
        marked = ((0, 0),) if wrong is not None and wrong.any() else ()
        return Shown(name, "", ((printable(clip(_brief(value), 200)),),), marked)
    grid = array.reshape(-1, array.shape[-1] if array.ndim else 1)
    flags = np.zeros(grid.shape, bool) if wrong is None or wrong.size != grid.size else wrong.reshape(grid.shape)
    columns = _COLUMNS if array.ndim > 1 else _ROWS
    rows = [[_text(x, digits) for x in row[:columns]] + ["…"] * (len(row) > columns) for row in grid[:_ROWS]]
    rows += [["⋮"] * len(rows[0])] * (len(grid) > _ROWS)
    places = tuple((int(i), int(j)) for i, j in np.argwhere(flags[:_ROWS, :columns]))
    return Shown(name, describe(array) if array.ndim else "", tuple(map(tuple, rows)), places)


def _brief(value: Value) -> str:
    if isinstance(value, tuple | list):
        inner = ", ".join(map(_brief, value[:_MEMBERS])) + ", …" * (len(value) > _MEMBERS)
        return f"({inner})" if isinstance(value, tuple) else f"[{inner}]"
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return _brief(value[: _MEMBERS + 1].tolist())
    if isinstance(value, int | float | complex | np.number):
        return _text(value, 5)
    if callable(value) and hasattr(value, "__name__"):
        return f"the function {value.__name__}"
    return repr(value[:200]) if isinstance(value, str) else describe(value)


def _text(number: Value, digits: int) -> str:
    return str(number) if isinstance(number, int | np.integer | np.bool_) else f"{number + 0:.{digits}g}"
