"""Finds a mistake by experiment: if an answer is right on every case once its inputs are changed, that names it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from grader.marking.patterns import quantities
from grader.marking.trial import Outcome, Trial, attempts
from grader.sandbox.runner import Runner
from grader.sheet.outline import Limits
from grader.values import Value

Inputs = dict[str, Value]
Repair = tuple[str, list[Inputs]]

_MAX_REPAIRS = 80
_SHARE_OF_LIMIT = 0.1
# What the answer uses in place of a number p, and the input that makes up for it.
_MISREADINGS: dict[str, Callable[[Value], Value]] = {
    "2 * {p}": lambda p: p / 2,
    "{p} / 2": lambda p: p * 2,
    "{p} ** 2": np.sqrt,
    "{p} ** 0.5": np.square,
    "-{p}": lambda p: -p,
    "1 / {p}": lambda p: np.divide(1, p),
    "1 - {p}": lambda p: 1 - p,
    "{p} - 1": lambda p: p + 1,
    "{p} + 1": lambda p: p - 1,
}


def find_repair(trial: Trial, runner: Runner, limits: Limits) -> str | None:
    """Only whether an experiment passes is used, so it may run after the marked cases."""
    exercise, cases = trial.exercise, trial.check.cases
    failure = trial.failures[0]
    if trial.check.probe or len(cases) < 3 or failure.stop or not _is_about_values(failure):
        return None
    order = sorted(range(len(cases)), key=lambda n: cases[n] is not failure.case)
    attempt = attempts(trial, runner, limits, seconds=_SHARE_OF_LIMIT * (exercise.seconds or limits.seconds))
    with np.errstate(all="ignore"):
        for _, (words, changed) in zip(range(_MAX_REPAIRS), _repairs([case.inputs for case in cases]), strict=False):
            outcomes = (attempt(replace(cases[n], inputs=changed[n], public=False)) for n in order)
            if next((outcome for outcome in outcomes if not outcome.passed), None) is None:
                return words
            if runner.is_fresh:
                break  # The experiment cost the process.
    return None


def _is_about_values(failure: Outcome) -> bool:
    error = failure.reply and failure.reply.error
    return failure.has_value or bool(error and error.builtin_type in ("ValueError", "IndexError", "LinAlgError"))


def _repairs(cases: list[Inputs]) -> Iterator[Repair]:
    def changed(change: Callable[[Value], Value], *names: str) -> list[Inputs]:
        return [case | {name: change(case[name]) for name in names} for case in cases]

    def having(test: Callable[[Value], bool]) -> list[str]:
        return [name for name in cases[0] if all(test(case[name]) for case in cases)]

    matrices = having(lambda value: isinstance(value, np.ndarray) and value.ndim == 2)
    numbers = having(lambda value: isinstance(value, int | float))
    vectors = having(lambda value: isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == float)
    for name in matrices:
        words = f"It is right for the transpose of `{name}`: rows and columns are mixed up. See this sheet's layout."
        yield words, changed(np.transpose, name)
    for one, other in [pair for names in (numbers, vectors, matrices) for pair in combinations(names, 2)]:
        swapped = [case | {one: case[other], other: case[one]} for case in cases]
        yield f"It is right once `{one}` and `{other}` change places, so it has them mixed up.", swapped
    sizes = {code: values for code, values in quantities(cases).items() if code not in numbers}
    for name in numbers:
        for code, undo in _MISREADINGS.items():
            yield _misreads(name, code.format(p=name)), changed(undo, name)
        for code, values in sizes.items():
            for words, power in [(f"{code} * {name}", -1), (f"{name} / {code}", 1)]:
                scaled = [case | {name: case[name] * size**power} for case, size in zip(cases, values, strict=True)]
                yield _misreads(name, words), scaled
    for name in vectors:
        yield f"It is right for `-{name}`, so a sign beside `{name}` is wrong.", changed(np.negative, name)
    if vectors:
        words = f"It is only right if `{vectors[0]}` is a column. Vectors come as one-dimensional arrays."
        yield words, changed(lambda vector: vector[:, None], *vectors)


def _misreads(name: str, code: str) -> str:
    return f"It computes the right result for `{code}` in place of `{name}`."
