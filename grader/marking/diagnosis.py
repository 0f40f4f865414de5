"""Names the likely mistake behind a failure. A cause is claimed only when every case supports it."""

import ast
from contextlib import suppress

from grader.compare import difference, paired
from grader.marking.patterns import Sample, pattern
from grader.marking.trial import Trial
from grader.messages import Definition
from grader.sheet.outline import Exercise
from grader.values import Value, as_array

_MAX_KINDS = 3


def from_values(trial: Trial) -> str | None:
    """What the values themselves show."""
    if not trial.has_values or trial.exercise.is_answer:
        return None
    if mistake := trial.known_mistake():
        return mistake.hint
    # The words hold numbers, which a public case must have shown already.
    if trial.check.probe or trial.check.accept or not trial.outcomes[0].case.public:
        return None
    if trial.tuple_order():
        return "The values are right, but the tuple holds them in another order than the statement gives."
    if all(outcome.value is None for outcome in trial.outcomes):
        if any(outcome.printed for outcome in trial.outcomes):
            return "It prints its result but returns nothing. Use `return`."
        return "It returns nothing. Is the `return` missing?"
    if all(outcome.value is None for outcome in trial.failures):
        return "On some cases it returns nothing: one branch has no `return`."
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
    """Which kinds of case fail, if each kind either always passes or always fails."""
    failing = list(dict.fromkeys(outcome.case.label for outcome in trial.failures))
    passing = list(dict.fromkeys(outcome.case.label for outcome in trial.outcomes if outcome.passed))
    if not trial.has_values or not passing or set(failing) & set(passing) or trial.exercise.is_answer:
        return None
    if len(failing) <= len(passing):
        return f"It is right on every kind of case except {_listed(failing)}."
    return f"It is right only on {_listed(passing)}. What is special there?"


def _listed(labels: list[str]) -> str:
    return " and ".join(f"“{label}”" for label in labels[:_MAX_KINDS]) + " and others" * (len(labels) > _MAX_KINDS)


def _in_numbers(trial: Trial, pairs: list[tuple[Value, Value]]) -> str | None:
    samples = []
    for outcome, pair in zip(trial.outcomes, pairs, strict=True):
        actual, expected = map(as_array, pair)
        if actual is None or expected is None or "c" in (actual.dtype.kind, expected.dtype.kind):
            return None
        samples.append(
            Sample(outcome.case.inputs, actual.astype(float), expected.astype(float), actual.dtype.kind == "i")
        )
    return pattern(samples)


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
