"""One bug costs marks once: an answer is tried again on top of the reference's version of what it builds on."""

from collections.abc import Iterator

import numpy as np

from grader.autograde.trial import Trial, points, run_once
from grader.sandbox.host.runner import Runner
from grader.sheet.answer_key import AnswerKey
from grader.sheet.outline import Exercise
from grader.sheet.probing import Trusted
from grader.values.plain import Function, Value

_SMALL = 100


def follow_through(key: AnswerKey, trials: list[Trial], failed: set[str], runner: Runner) -> tuple[float, list[str]]:
    """The points that the exercise earns that way, and which functions were replaced.

    Marked cases have been through the submission by now, so nothing else of this run may be shown.
    """
    exercise = trials[0].exercise
    replaced = [name for name in _foundations(exercise, key) if name in failed and name in key.solutions]
    if not replaced:
        return 0, []
    inputs = [case.inputs for name in (exercise.name, *replaced) for check in key.checks[name] for case in check.cases]
    largest = 2 * max(_SMALL, *_sizes(inputs, numbers=True))
    lent = {name: _bounded(key.solutions[name], largest) for name in replaced}
    again: list[Trial] = []
    for trial in trials:
        if exercise.name in runner.loaded.stateful:
            runner.renew()
        fresh = Trial(exercise, trial.check)
        for public in (True, False):
            if fresh.share and not any(o.timed_out for earlier in again[:1] for o in earlier.outcomes):
                fresh = run_once(fresh, runner, key.sheet.limits, public, lent)
        again.append(fresh)
    return sum(max(points([before]), points([after])) for before, after in zip(trials, again, strict=True)), replaced


def _foundations(exercise: Exercise, key: AnswerKey) -> list[str]:
    builds_on = {other.name: other.builds_on for other in key.sheet.exercises}
    found = list(exercise.builds_on)
    for name in found:
        found += [earlier for earlier in builds_on.get(name, ()) if earlier not in (*found, exercise.name)]
    return found


def _bounded(solution: Function, largest: int) -> Function:
    """The reference runs in the harness, so it is not handed problems much larger than the sheet's own."""

    def tamed(value: Value) -> Value:
        if isinstance(value, np.ndarray | list | tuple | dict) and max(_sizes(value, numbers=False)) > largest:
            raise ValueError("these arguments are far larger than any case of the sheet")
        if isinstance(value, list | tuple):
            return type(value)(map(tamed, value))
        if isinstance(value, dict):
            return {name: tamed(member) for name, member in value.items()}
        # As a float, a large whole number still serves as a penalty, but no longer as a length.
        return value * 1.0 if max(_sizes(value, numbers=True), default=0) > largest else value

    return lambda *args, **kwargs: Trusted(solution)(*tamed(args), **tamed(kwargs))


def _sizes(value: Value, numbers: bool) -> Iterator[int]:
    """Every length in a value and, if asked, every whole number."""
    match value:
        case np.ndarray():
            yield from (0, *value.shape)
            yield from [int(np.abs(value * 1.0).max(initial=0))] if numbers and value.dtype.kind in "iu" else []
        case int() if numbers:
            yield abs(value)
        case list() | tuple() | dict():
            yield len(value)
            for member in value.values() if isinstance(value, dict) else value:
                yield from _sizes(member, numbers)
