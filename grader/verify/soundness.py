"""Tests that an exercise's cases tell right answers from wrong ones, whichever seed they are drawn with."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from msgspec import structs

from grader.autograde.trial import CaseResult, Trial, extend, judge
from grader.sheet.answer_key import Check, KeyCase, build_checks
from grader.sheet.loading import blame_author, location
from grader.sheet.outline import Exercise
from grader.sheet.probing import Trusted, Wrong
from grader.sheet.reference import Reference
from grader.values.compare import Tolerance, difference
from grader.values.plain import Function, Value
from grader.values.wire import pack

# A right answer must pass with this share of the tolerance, so that one with other rounding errors passes too.
MARGIN = 0.1
_LAST_DIGIT = 4e-16
_NOISE = 1e-7


def soundness_faults(reference: Reference, exercise: Exercise, secret_seed: str, seeds: int) -> Iterator[str]:
    """The faults on the first seed that has any.

    Only the main group is drawn with every seed. Further groups test speed or memory and are slow, so they are tried on
    the course's own seed only.
    """
    checks = build_checks(reference, exercise, secret_seed)
    again = build_checks(reference, exercise, secret_seed)
    if any(one.is_random or _differ(exercise, one, other) for one, other in zip(checks, again, strict=True)):
        yield "It is not deterministic. Draw all randomness from the `rng` that its cases are given."
        return
    yield from _builds_on_faults(reference, exercise, checks[0])
    packages = {
        type(value).__module__.partition(".")[0] for c in checks for case in c.cases for value in case.inputs.values()
    }
    if "pandas" in packages and "pandas" not in reference.sheet.packages:
        yield "Its inputs are pandas objects, so list pandas under `packages` in sheet.toml."
    solution = reference.solutions[exercise.name]
    main = replace(solution, groups=solution.groups[:1])
    main_group_only = replace(reference, solutions={exercise.name: replace(main, mistakes=[])})
    with blame_author(reference.folder, solution.function):
        only_others_catch = [m for m in solution.mistakes if not _first_failure(exercise, checks[:1], m.function)]
    for n in range(seeds):
        drawn = build_checks(main_group_only, exercise, f"trial {n}", f"public trial {n}") if n else checks
        mistakes = [m.function for m in solution.mistakes if not n or m not in only_others_catch]
        with blame_author(reference.folder, solution.function):
            found = [
                *_right_answer_faults(exercise, drawn, [solution.function, *solution.alternatives]),
                *(f"The mistake at {location(m)} passes." for m in mistakes if not _first_failure(exercise, drawn, m)),
                *_constant_faults(exercise, drawn),
                *_rounding_faults(exercise, drawn[0], solution.function),
            ]
        if found:
            yield from (
                f"{problem} (With trial seed {n}, not the course's own.)" if n else problem for problem in found
            )
            return


class _AsStudentCode(Trusted):
    """A solution whose exceptions count as failures, as a student's would. A NameError is the author's typo."""

    def call(self, args: tuple[Value, ...], kwargs: dict[str, Value], instrument: str = "") -> Value:
        try:
            return super().call(args, kwargs, instrument)
        except (Wrong, NameError):
            raise
        except Exception as error:
            raise Wrong(f"it raises {type(error).__name__}: {error}") from None


def _first_failure(exercise: Exercise, checks: tuple[Check, ...], function: Function) -> CaseResult | None:
    outcomes = (judge(exercise, check, case, _AsStudentCode(function)) for check in checks for case in check.cases)
    return next((outcome for outcome in outcomes if not outcome.passed), None)


def _share(exercise: Exercise, check: Check, function: Function) -> float:
    """The share of the check's points that the function earns."""
    trial = Trial(exercise, check)
    for public in (True, False):
        trial = extend(trial, lambda case: judge(exercise, check, case, _AsStudentCode(function)), public)
        if not trial.share:
            break
    return trial.share


def _right_answer_faults(exercise: Exercise, checks: tuple[Check, ...], functions: list[Function]) -> Iterator[str]:
    """Each right solution must pass with room to spare."""
    strict = structs.replace(exercise, tolerance=exercise.tolerance.scaled(MARGIN))
    for function in functions:
        if narrow := _first_failure(strict, checks, function):
            failure = _first_failure(exercise, checks, function)
            how = "fails" if failure else "passes with too little margin"
            failure = failure or narrow
            yield f"The right solution at {location(function)} {how} on “{failure.case.label}”: {failure.complaint}"


def _constant_faults(exercise: Exercise, checks: tuple[Check, ...]) -> Iterator[str]:
    """Neither a constant nor memorised public outputs may earn points."""
    for check in checks:
        is_zero = exercise.tolerance.atol and all(_is_zero(case.expected, exercise.tolerance) for case in check.cases)
        constants: list[Value] = [None, math.nan] + [0] * (not exercise.is_short_answer and not is_zero)
        varies = exercise.parameters and not check.probe and not is_zero
        for constant in constants + [check.cases[0].expected] * bool(varies):
            if _share(exercise, check, lambda *inputs, constant=constant: constant):
                yield f"An answer that always returns {constant!r:.60} earns points. Add cases with other outputs."
                return
        if varies and all(case.public for case in check.cases):
            yield "Its marked cases are its public ones, so memorised outputs pass. Draw the inputs from `rng`."


def _rounding_faults(exercise: Exercise, check: Check, solution: Function) -> Iterator[str]:
    """Finds a result that needs an `atol`: it is zero in exact arithmetic, so it moves with the inputs' last digit."""
    rng = np.random.default_rng(0)

    def nudged(value: Value) -> Value:
        is_float = isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype == float)
        return value * (1 + _LAST_DIGIT * rng.integers(-3, 4, np.shape(value))) if is_float else value

    for case in [] if check.probe else 2 * check.cases:
        with suppress(Wrong):
            moved = _AsStudentCode(solution)(*map(nudged, case.inputs.values()))
            is_small = not difference(moved, case.expected, Tolerance(exercise.tolerance.rtol, _NOISE))
            if is_small and difference(moved, case.expected, exercise.tolerance.scaled(MARGIN)):
                yield f"Its result on “{case.label}” is zero but for rounding. Give it an `atol=`, such as 1e-9."
                return


def _builds_on_faults(reference: Reference, exercise: Exercise, check: Check) -> Iterator[str]:
    """An exercise must not be passed by the solution of one that it builds on."""
    for name in exercise.builds_on:
        if name not in reference.solutions:
            yield f"It builds on `{name}`, which is not an exercise of this sheet."
        elif not _first_failure(exercise, (check,), reference.solutions[name].function):
            yield f"It must not build on `{name}`: just calling that would earn its points by follow-through."


def _differ(exercise: Exercise, one: Check, other: Check) -> bool:
    def inputs(case: KeyCase) -> object:
        return pack(case.inputs, lambda function: 0)

    return list(map(inputs, one.cases)) != list(map(inputs, other.cases)) or any(
        difference(a.expected, b.expected, exercise.tolerance.scaled(MARGIN))
        for a, b in zip(one.cases, other.cases, strict=True)
    )


def _is_zero(value: Value, tolerance: Tolerance) -> bool:
    return isinstance(value, int | float | np.ndarray) and bool(np.all(np.abs(value) <= tolerance.atol))
