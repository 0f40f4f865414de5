"""Follow-through: one bug costs points only once.

A failing answer is run again with the reference's version of each failing function that it `builds_on`.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from grader.autograde.result import ExerciseResult
from grader.autograde.trial import Trial, points, run_once
from grader.sandbox.host.runner import Runner
from grader.sheet.answer_key import AnswerKey
from grader.sheet.outline import Exercise
from grader.sheet.probing import Trusted
from grader.values.plain import Function, Value

_MIN_SIZE_LIMIT = 100


def follow_through(
    result: ExerciseResult, key: AnswerKey, trials: list[Trial], failed: set[str], runner: Runner
) -> ExerciseResult:
    """The result after follow-through, which can only raise it. `failed` names the exercises that may be replaced.

    The submission has seen marked cases by now, so only the points of this run are used.
    """
    replaced = [name for name in _dependencies(trials[0].exercise, key) if name in failed and name in key.solutions]
    if not replaced:
        return result
    earned = _points_with(replaced, key, trials, runner)
    if earned <= result.score:
        return result
    names = " and ".join(f"`{name}`" for name in replaced)
    if earned < result.max_score:
        notes = (*result.notes, f"It earns some of its points when it is run with a correct {names}.")
        return replace(result, status="partial", score=earned, notes=notes, follows=tuple(replaced))
    return ExerciseResult(
        "passed",
        earned,
        result.max_score,
        f"It passes when it is run with a correct {names}, so it earns its points: one mistake costs points only once.",
        notes=result.notes,
        definition=result.definition,
        curves=result.curves,
        follows=tuple(replaced),
    )


def _points_with(replaced: list[str], key: AnswerKey, trials: list[Trial], runner: Runner) -> float:
    """Runs the trials again with these functions replaced. Each group of cases keeps the better of its two runs."""
    exercise = trials[0].exercise
    inputs = [case.inputs for name in (exercise.name, *replaced) for check in key.checks[name] for case in check.cases]
    largest = 2 * max(_MIN_SIZE_LIMIT, *_sizes(inputs, numbers=True))
    lent = {name: _size_limited(key.solutions[name], largest) for name in replaced}
    again: list[Trial] = []
    for trial in trials:
        if exercise.name in runner.loaded.stateful:
            runner.renew()
        fresh = Trial(exercise, trial.check)
        for public in (True, False):
            if fresh.share and not any(o.timed_out for earlier in again[:1] for o in earlier.outcomes):
                fresh = run_once(fresh, runner, key.sheet.limits, public, lent)
        again.append(fresh)
    return sum(max(points([before]), points([after])) for before, after in zip(trials, again, strict=True))


def _dependencies(exercise: Exercise, key: AnswerKey) -> list[str]:
    """The exercises that it builds on, directly or not."""
    builds_on = {other.name: other.builds_on for other in key.sheet.exercises}
    found = list(exercise.builds_on)
    for name in found:
        found += [earlier for earlier in builds_on.get(name, ()) if earlier not in (*found, exercise.name)]
    return found


def _size_limited(solution: Function, largest: int) -> Function:
    """Wraps a solution so that it refuses inputs larger than `largest`, since it runs outside the sandbox."""

    def checked(value: Value) -> Value:
        if isinstance(value, np.ndarray | list | tuple | dict) and max(_sizes(value, numbers=False)) > largest:
            raise ValueError("these arguments are far larger than any case of the sheet")
        if isinstance(value, list | tuple):
            return type(value)(map(checked, value))
        if isinstance(value, dict):
            return {name: checked(member) for name, member in value.items()}
        # A large integer becomes a float, which still works as a penalty but not as the size of an array.
        return value * 1.0 if max(_sizes(value, numbers=True), default=0) > largest else value

    return lambda *args, **kwargs: Trusted(solution)(*checked(args), **checked(kwargs))


def _sizes(value: Value, numbers: bool) -> Iterator[int]:
    """Every length in a value and, with `numbers`, every integer too."""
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
