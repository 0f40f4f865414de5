"""Hints from an answer's results and signature. A hint is given only when every case supports it."""

import ast
import math
from collections.abc import Callable
from contextlib import suppress

from grader.autograde.hints.numeric_relations import Sample, describe_layout, find_relation
from grader.autograde.trial import Trial
from grader.sandbox.protocol.messages import Definition
from grader.sheet.outline import Exercise
from grader.values.compare import difference, member_name, paired
from grader.values.plain import Value, as_array

_MAX_KINDS = 3


def from_values(trial: Trial) -> str | None:
    """A hint from the results: a known mistake, a missing `return`, or a relation to the expected values."""
    if not trial.has_values:
        return None
    if mistake := trial.known_mistake():
        return mistake.hint
    if trial.check.probe:
        return None
    if all(outcome.value is None for outcome in trial.outcomes):
        if any(outcome.printed for outcome in trial.outcomes):
            return "It prints its result but returns nothing. Use `return`."
        return "It returns nothing. Is the `return` missing?"
    if all(outcome.value is None for outcome in trial.failures):
        return "On some cases it returns nothing: one branch has no `return`."
    if not _may_quote_numbers(trial):
        return None
    if trial.tuple_order():
        return "The values are right, but the tuple holds them in another order than the statement gives."
    if isinstance(trial.outcomes[0].case.expected, tuple | dict):
        return _in_members(trial)
    return _in_numbers(trial, [(outcome.value, outcome.case.expected) for outcome in trial.outcomes])


def from_signature(exercise: Exercise, definition: Definition) -> str | None:
    """A hint if the function has the right parameters in another order."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        match ast.parse(definition.code).body:
            case [ast.FunctionDef(args=args)] if exercise.parameters:
                names = tuple(parameter.arg for parameter in args.args)
                if names != exercise.parameters and sorted(names) == sorted(exercise.parameters):
                    call = f"{exercise.name}({', '.join(exercise.parameters)})"
                    return f"Its parameters are in another order. It is called by position, as `{call}`."
    return None


def from_failing_kinds(trial: Trial) -> str | None:
    """The last resort: how the shape differs, or which kinds of case fail, if no kind both passes and fails."""
    if not trial.has_values or trial.exercise.is_secret:
        return None
    pairs = [(outcome.value, outcome.case.expected) for outcome in trial.outcomes]
    if _may_quote_numbers(trial) and (found := _in_numbers(trial, pairs, describe_layout)):
        return found
    failing = list(dict.fromkeys(outcome.case.label for outcome in trial.failures))
    # Agreeing on an infinity or on zero is no sign of being right.
    informative = [
        o for o in trial.outcomes if o.passed and not (type(o.value) is float and abs(o.value) in (0, math.inf))
    ]
    passing = list(dict.fromkeys(outcome.case.label for outcome in informative))
    if not passing or set(failing) & set(passing):
        return None
    if len(failing) == 1:
        return f"It fails on one kind of case only: {_listed(failing)}."
    return f"It is right on {_listed(passing)}, but not on {_listed(failing)}. What sets those apart?"


def _may_quote_numbers(trial: Trial) -> bool:
    """Whether a hint may use the results: they are the function's own, and a public case shows them anyway."""
    check = trial.check
    return not (check.probe or check.accept or trial.exercise.is_secret) and trial.outcomes[0].case.public


def _listed(labels: list[str]) -> str:
    *most, last = [f"“{label}”" for label in labels[:_MAX_KINDS]] + ["others"] * (len(labels) > _MAX_KINDS)
    return f"{', '.join(most)} and {last}" if most else last


def _in_numbers(
    trial: Trial, pairs: list[tuple[Value, Value]], find: Callable[[list[Sample]], str | None] = find_relation
) -> str | None:
    """Applies `find` to each case's (actual, expected), if they are all real numbers."""
    samples = []
    for outcome, pair in zip(trial.outcomes, pairs, strict=True):
        actual, expected = map(as_array, pair)
        if actual is None or expected is None or "c" in (actual.dtype.kind, expected.dtype.kind):
            return None
        samples.append(
            Sample(outcome.case.inputs, actual.astype(float), expected.astype(float), actual.dtype.kind == "i")
        )
    return find(samples)


def _in_members(trial: Trial) -> str | None:
    """A hint for each wrong value of a tuple or dict."""
    cases = [paired(outcome.value, outcome.case.expected) or [] for outcome in trial.outcomes]
    if len({tuple(name for name, _, _ in members) for members in cases}) != 1:
        return None
    expected = trial.outcomes[0].case.expected
    by_hint: dict[str, list[str]] = {}
    for member in zip(*cases, strict=True):
        pairs = [(actual, wanted) for _, actual, wanted in member]
        if any(difference(*pair, trial.exercise.tolerance) for pair in pairs) and (found := _in_numbers(trial, pairs)):
            by_hint.setdefault(found[0].lower() + found[1:], []).append(member_name(member[0][0], expected))
    hints = [f"In the {' and the '.join(names)} that it returns, {words}" for words, names in by_hint.items()]
    return " ".join(hints) or None
