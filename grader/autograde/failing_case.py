"""Prepares a failing public case for the student: its inputs, and the expected result beside theirs."""

import hashlib
import re
from itertools import islice
from pathlib import Path

import numpy as np

from grader.autograde.result import Curve, Evidence, ValuePreview
from grader.autograde.trial import CaseResult, Trial
from grader.sheet.answer_key import KeyCase
from grader.text import clip, printable
from grader.values.compare import Tolerance, by_members, choice, difference, differing, fit, paired
from grader.values.plain import Array, Value, as_array, describe, plain, weight
from grader.values.wire import take_apart

_ROWS, _COLUMNS, _MEMBERS = 12, 8, 8
_CURVES, _POINTS, _GRAPH_POINTS = 12, 120, 5


def evidence(trial: Trial, outcome: CaseResult) -> Evidence:
    case = outcome.case
    assert case.public
    # The arguments that the function got. The case's inputs may hold more, which a probe keeps from it.
    inputs = dict(zip(trial.exercise.parameters or (), outcome.arguments, strict=False))
    compared = outcome.has_value and not trial.exercise.is_secret and case.expected is not None
    tolerance = None if trial.check.accept else trial.exercise.tolerance
    expected, actual = _side_by_side("", outcome.value, case.expected, tolerance) if compared else ([], [])
    return Evidence(
        case.label,
        tuple(preview for name, value in inputs.items() for preview in _input_previews(name, plain(value))),
        tuple(expected or ([] if trial.check.probe or trial.exercise.is_secret else _expected_previews(case.expected))),
        tuple(actual),
        printable(outcome.printed),
        outcome.reply.error if outcome.reply else None,
        _snippet(trial.exercise.name, {} if trial.check.probe else inputs),
        _graph(inputs, outcome) if compared and not trial.check.probe else (),
    )


def measurements(trial: Trial) -> tuple[ValuePreview, ...]:
    """What a probe measured on the first public case, if it returns a dict for `accept` to judge."""
    match trial.outcomes:
        case [CaseResult(KeyCase(public=True), value=dict(measured)), *_] if trial.check.accept:
            return tuple(_preview(printable(clip(str(name), 40)), measured[name]) for name in [*measured][:_MEMBERS])
    return ()


def fingerprint(trial: Trial) -> str:
    """A hash of an answer's wrong results, to five digits. Answers that are wrong in the same way share it."""

    def rounded(value: Value) -> object:
        if isinstance(value, tuple) or (array := as_array(value)) is None:
            return [*map(rounded, value)] if isinstance(value, tuple | list) else _brief(value)
        return [_format(number, 5) for number in (array * 1.0).ravel()[:_POINTS].tolist()]

    public = [outcome for outcome in trial.outcomes if outcome.case.public]
    if trial.exercise.is_secret or all(outcome.passed for outcome in public):
        seen: object = [choice(o.value) if isinstance(o.value, str) else rounded(o.value) for o in trial.outcomes]
    else:
        seen = [rounded(o.value) if o.has_value else o.complaint for o in public]
    is_comparable = all(outcome.has_value or outcome.complaint for outcome in trial.outcomes)
    return hashlib.sha256(repr(seen).encode()).hexdigest()[:10] if is_comparable else ""


def thin_curves(curves: list[tuple[str, Array]]) -> tuple[Curve, ...]:
    """A plot cut down to few enough curves and points to store."""
    kept = []
    for label, points in curves[:_CURVES]:
        picked = points[np.unique(np.linspace(0, len(points) - 1, min(len(points), _POINTS)).astype(int))]
        label = "" if label.startswith("_") else printable(clip(label, 40))
        kept.append(Curve(label, tuple(map(tuple, picked.tolist()))))
    return tuple(kept)


def _snippet(name: str, inputs: dict[str, Value]) -> str:
    """Code that a student can run in the handout's folder to repeat the call."""

    def code(value: Value) -> str:
        if isinstance(value, list | tuple):
            inner = ", ".join(map(code, value))
            return f"[{inner}]" if isinstance(value, list) else f"({inner},)"
        if isinstance(value, np.ndarray | np.generic):
            return (
                re.sub(r"\b(nan|inf)\b", r"np.\1", f"np.array({value.tolist()})") if value.ndim else code(value.item())
            )
        return getattr(value, "__name__", None) or repr(value)

    functions = [value for value in inputs.values() if callable(value)]
    is_simple = inputs and weight(inputs) <= _POINTS and not any(map(take_apart, inputs.values()))
    if not is_simple or not all(hasattr(function, "__code__") for function in functions):
        return f'from grader import check\ncheck("{name}")'
    lines = [f"from checks.{Path(f.__code__.co_filename).stem} import {f.__name__}" for f in functions]
    lines += [f"{parameter} = {code(value)}" for parameter, value in inputs.items()]
    return "\n".join([*lines, f"{name}({', '.join(inputs)})"])


def _graph(inputs: dict[str, Value], outcome: CaseResult) -> tuple[Curve, ...]:
    """For an elementwise function of one vector, the expected and the student's result plotted against it."""
    match [value for value in inputs.values() if isinstance(value, np.ndarray)]:
        case [z] if z.ndim == 1 and len(z) >= _GRAPH_POINTS and np.isrealobj(z):
            sides = {"expected": fit(outcome.case.expected, z.shape), "yours": fit(outcome.value, z.shape)}
            found = [(name, np.c_[z, y.real][np.argsort(z)]) for name, y in sides.items() if y is not None]
            return thin_curves([(name, xy[np.isfinite(xy).all(axis=1)]) for name, xy in found]) if found[1:] else ()
    return ()


def _input_previews(name: str, value: Value) -> list[ValuePreview]:
    if isinstance(value, dict) and value:
        return [_preview(f"{name}[{key!r}]", member) for key, member in islice(value.items(), _MEMBERS)]
    return [_preview(name, value)]


def _expected_previews(value: Value) -> list[ValuePreview]:
    return _side_by_side("", value, value, None)[0]


def _side_by_side(
    name: str, actual: Value, expected: Value, tolerance: Tolerance | None
) -> tuple[list[ValuePreview], list[ValuePreview]]:
    """Previews of the expected and the actual value, with enough digits to show where they differ."""
    wanted = None if by_members(actual, expected) else as_array(expected)
    if wanted is not None and (got := fit(actual, wanted.shape)) is not None:
        wrong = differing(got, wanted, tolerance) if tolerance else np.zeros(wanted.shape, bool)
        digits, mismatches = 5, list(zip(got[wrong][:_ROWS], wanted[wrong][:_ROWS], strict=True))
        while digits < 17 and any(_format(a, digits) == _format(e, digits) for a, e in mismatches):
            digits += 2
        return [_preview(name, wanted, wrong, digits)], [_preview(name, got, wrong, digits)]
    if isinstance(expected, tuple | dict | list) and wanted is None:
        if pairs := paired(actual, expected):
            sides = [_side_by_side(name + key, a, e, tolerance) for key, a, e in pairs[:_MEMBERS]]
            return [one for left, _ in sides for one in left], [one for _, right in sides for one in right]
        return _expected_previews(expected) if expected else [], [_preview(name, actual)]
    is_wrong = isinstance(actual, str) and tolerance is not None and difference(actual, expected, tolerance)
    return [_preview(name, expected)], [_preview(name, actual, np.array(bool(is_wrong)))]


def _preview(name: str, value: Value, wrong: Array | None = None, digits: int = 5) -> ValuePreview:
    array = None if isinstance(value, tuple) else as_array(value.item() if isinstance(value, np.generic) else value)
    if array is None or array.size == 0:
        marked = ((0, 0),) if wrong is not None and wrong.any() else ()
        return ValuePreview(name, "", ((printable(clip(_brief(value), 200)),),), marked)
    grid = array.reshape(-1, array.shape[-1] if array.ndim else 1)
    is_wrong_at = np.zeros(grid.shape, bool) if wrong is None or wrong.size != grid.size else wrong.reshape(grid.shape)
    columns = _COLUMNS if array.ndim > 1 else _ROWS
    rows = [[_format(x, digits) for x in row[:columns]] + ["…"] * (len(row) > columns) for row in grid[:_ROWS]]
    rows += [["⋮"] * len(rows[0])] * (len(grid) > _ROWS)
    places = tuple((int(i), int(j)) for i, j in np.argwhere(is_wrong_at[:_ROWS, :columns]))
    return ValuePreview(name, describe(array) if array.ndim else "", tuple(map(tuple, rows)), places)


def _brief(value: Value) -> str:
    """Any value on one short line."""
    if isinstance(value, tuple | list):
        inner = ", ".join(map(_brief, value[:_MEMBERS])) + ", …" * (len(value) > _MEMBERS)
        return f"({inner})" if isinstance(value, tuple) else f"[{inner}]"
    if isinstance(value, dict):
        inner = ", ".join(f"{key!r}: {_brief(member)}" for key, member in islice(value.items(), _MEMBERS))
        return f"{{{inner}{', …' * (len(value) > _MEMBERS)}}}"
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return _brief(value[: _MEMBERS + 1].tolist())
    if isinstance(value, int | float | complex | np.number):
        return _format(value, 5)
    if callable(value) and hasattr(value, "__name__"):
        return f"the function {value.__name__}"
    return repr(value[:200]) if isinstance(value, str) else describe(value)


def _format(number: Value, digits: int) -> str:
    return str(number) if isinstance(number, int | np.integer | np.bool_) else f"{number + 0:.{digits}g}"
