"""Names the likely mistake behind a failure. A cause is claimed only when every case supports it."""

import ast
import math
from collections.abc import Callable
from contextlib import suppress

from grader.autograde.hints.numeric_relations import Sample, pattern, vague_pattern
from grader.autograde.trial import Trial
from grader.sandbox.protocol.messages import Definition
from grader.sheet.outline import Exercise
from grader.values.compare import difference, paired
from grader.values.plain import Value, as_array

_MAX_KINDS = 3


def from_values(trial: Trial) -> str | None:
    """What the values themselves show."""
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
    if not _is_open(trial):
        return None
    if trial.tuple_order():
        return "The values are right, but the tuple holds them in another order than the statement gives."
    if isinstance(trial.outcomes[0].case.expected, tuple | dict):
        return _in_members(trial)
    return _in_numbers(trial, [(outcome.value, outcome.case.expected) for outcome in trial.outcomes])


def from_signature(exercise: Exercise, definition: Definition) -> str | None:
    """The right parameters in another order."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        match ast.parse(definition.code).body:
            case [ast.FunctionDef(args=args)] if exercise.parameters:
                names = tuple(parameter.arg for parameter in args.args)
                if names != exercise.parameters and sorted(names) == sorted(exercise.parameters):
                    call = f"{exercise.name}({', '.join(exercise.parameters)})"
                    return f"Its parameters stand in another order. It is called by position, as `{call}`."
    return None


def from_kinds(trial: Trial) -> str | None:
    """What is left to say: how the layout differs, or which kinds of case fail if each kind is consistent."""
    if not trial.has_values or trial.exercise.is_secret:
        return None
    pairs = [(outcome.value, outcome.case.expected) for outcome in trial.outcomes]
    if _is_open(trial) and (found := _in_numbers(trial, pairs, vague_pattern)):
        return found
    failing = list(dict.fromkeys(outcome.case.label for outcome in trial.failures))
    # Agreeing on an infinity or on zero is no sign of being right.
    telling = [o for o in trial.outcomes if o.passed and not (type(o.value) is float and abs(o.value) in (0, math.inf))]
    passing = list(dict.fromkeys(outcome.case.label for outcome in telling))
    if not passing or set(failing) & set(passing):
        return None
    if len(failing) == 1:
        return f"It fails on one kind of case only: {_listed(failing)}."
    return f"It is right on {_listed(passing)}, but not on {_listed(failing)}. What sets those apart?"


def _is_open(trial: Trial) -> bool:
    """Whether words may hold its numbers: they are the function's own, and a public case has shown them."""
    check = trial.check
    return not (check.probe or check.accept or trial.exercise.is_secret) and trial.outcomes[0].case.public


def _listed(labels: list[str]) -> str:
    *most, last = [f"“{label}”" for label in labels[:_MAX_KINDS]] + ["others"] * (len(labels) > _MAX_KINDS)
    return f"{', '.join(most)} and {last}" if most else last


def _in_numbers(
    trial: Trial, pairs: list[tuple[Value, Value]], find: Callable[[list[Sample]], str | None] = pattern
) -> str | None:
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
    cases = [paired(outcome.value, outcome.case.expected) or [] for outcome in trial.outcomes]
    if len({tuple(name for name, _, _ in members) for members in cases}) != 1:
        return None
    said: dict[str, list[str]] = {}
    for member in zip(*cases, strict=True):
        pairs = [(actual, expected) for _, actual, expected in member]
        if any(difference(*pair, trial.exercise.tolerance) for pair in pairs) and (found := _in_numbers(trial, pairs)):
            said.setdefault(found[0].lower() + found[1:], []).append(member[0][0])
    return " ".join(f"In member {' and '.join(names)}, {words}" for words, names in said.items()) or None
