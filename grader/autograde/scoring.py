"""Turns an exercise's trials into its result: the points, the status and the message."""

import builtins
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from grader.autograde.causes import Cause, describe_problem, environment_cause, outside_cause, why_missing, why_raised
from grader.autograde.failing_case import evidence, fingerprint, measurements, thin_curves
from grader.autograde.result import ExerciseResult, ExerciseStatus
from grader.autograde.trial import CaseResult, Trial, points
from grader.notebook.program import Program, stem
from grader.notebook.work import Work
from grader.sandbox.protocol.messages import Dependencies, Error, Loaded
from grader.sheet.outline import Exercise, Sheet
from grader.text import clip, printable
from grader.values.compare import Tolerance, difference, member_name, paired

_UNCHECKED = "The form is right. The value is only checked when your work is marked."
_NEAR_TOLERANCE = (
    "It passes, but with more than a rounding error, so it may miss the tolerance on the marked cases. "
    "Look for float32, rounding, or a small number that you add."
)
_DRAWS_AT_RANDOM = "The reference draws random numbers, so a right answer fails if it draws them in another order."
_NOT_NAMED = "A forbidden module ran, but its code does not name it: a library may have used it."
_SAFE_SHARE_OF_TOLERANCE, _THREE_DIGITS = 0.01, 1e-3


@dataclass(frozen=True)
class LoadedWork:
    """A submission once one of its programs is loaded. No marked case has reached it yet, so it is safe to quote."""

    sheet: Sheet
    work: Work
    program: Program
    loaded: Loaded

    @cached_property
    def line_counts(self) -> dict[str, int]:
        """The number of lines of each cell and file."""
        sources = [other.sources(is_main=False) for other in self.work.programs] + [self.work.sources(self.program)]
        helpers = {name: data.count(b"\n") + 1 for name, data in self.work.files.items() if stem(name)}
        return helpers | {source: text.count("\n") + 1 for found in sources for source, text in found.items()}


def score_missing(exercise: Exercise, submission: LoadedWork) -> ExerciseResult:
    """The result of an exercise that has no definition to run."""
    definition = submission.loaded.definitions.get(exercise.name)
    others = {other.name for other in submission.sheet.exercises}
    message, cause = why_missing(exercise, submission.loaded, submission.program, others)
    # A cause that adds to the message means that the answer is there, under another name or in the wrong place.
    hint = printable(cause.text) if cause and cause.text != message else None
    result = ExerciseResult(
        "missing",
        0,
        exercise.points,
        printable(message),
        hint,
        similar_name=cause.similar_name if cause else "",
        is_untouched=cause is None and (definition is None or definition.kind == "stub"),
        may_depend_on_state=exercise.name in submission.loaded.stateful
        or any(exercise.name in problem.binds and problem.kind != "syntax" for problem in submission.loaded.problems),
        fails_in_public=True,
        doubt=hint or "",
    )
    return _with_outside_cause(result, exercise, [], submission)


def score(trials: list[Trial], submission: LoadedWork) -> ExerciseResult:
    """The result of an exercise that was run. It reports on the first group of cases that fails."""
    exercise = trials[0].exercise
    public = [outcome for trial in trials for outcome in trial.outcomes if outcome.case.public]
    result = ExerciseResult(
        "passed",
        points(trials),
        exercise.points,
        ("Right." if exercise.is_short_answer else "Right on every case.") if _is_checked(trials) else _UNCHECKED,
        is_unchecked=not _is_checked(trials),
        notes=tuple(_notes(exercise, public, submission)),
        definition=submission.loaded.definitions[exercise.name],
        curves=thin_curves(next((outcome.curves for outcome in public if outcome.curves), [])),
        measurements=measurements(trials[0]),
        rests_on_clock=any(outcome.rests_on_clock for trial in trials for outcome in trial.outcomes),
    )
    named = submission.loaded.contexts.get(exercise.name, Dependencies()).forbidden
    if (trial := next((trial for trial in trials if trial.failures), None)) is None:
        if module := next((module for module in exercise.forbid if module in named), None):
            return replace(result, doubt=f"Its code names the forbidden `{module}`, which was not seen running.")
        return replace(result, notes=(*result.notes, _NEAR_TOLERANCE)) if any(map(_is_narrow_pass, trials)) else result
    failure = _clearest_failure(trial)
    status, message, cause = (_public_failure if failure.case.public else _marked_failure)(trial, failure, submission)
    earned = 0 if status == "forbidden" else result.score
    if trial.check.name:
        message = f"On the cases “{trial.check.name}”: {message}"
    result = replace(
        result,
        is_unchecked=False,
        status="partial" if earned else status,
        score=earned,
        message=printable(clip(message, 900)),
        diagnosis=printable(cause.text) if cause else None,
        evidence=evidence(trial, failure) if failure.case.public else None,
        may_depend_on_state=any(each.may_depend_on_state(submission.loaded) for each in trials),
        fingerprint=fingerprint(trial),
        looks_memorised=_looks_memorised(trial),
        is_near_miss=_is_near_miss(trial),
        fails_in_public=failure.case.public,
        doubt=_DRAWS_AT_RANDOM * (trial.check.is_random and trial.has_values),
    )
    if status == "forbidden":
        return result if named else replace(result, doubt=_NOT_NAMED)
    raised = [
        (o.case.public, o.reply.error) for t in trials for o in t.failures if o.reply and o.reply.error and not o.stop
    ]
    result = _with_outside_cause(result, exercise, [error for is_public, error in raised if is_public], submission)
    # The message of an error on a marked case could hold that case, so only a TA may read it.
    cause_on_marked = environment_cause([error for is_public, error in raised if not is_public], submission.loaded)
    return replace(result, doubt=printable(cause_on_marked.text)) if cause_on_marked and not result.doubt else result


def _with_outside_cause(
    result: ExerciseResult, exercise: Exercise, public: list[Error], submission: LoadedWork
) -> ExerciseResult:
    """Adds a doubt for the TA if anything other than the student's logic may have cost the points.

    `public` holds the errors on public cases. The student is told too if the cause is likely.
    """
    if not (cause := outside_cause(exercise, public, submission.loaded, submission.program)):
        return result
    was_stopped = any(problem.kind == "stopped" for problem in submission.loaded.problems)
    is_likely = result.status in ("error", "missing") or not cause.is_guess
    tell_student = result.fails_in_public and is_likely and not (result.diagnosis or cause.package)
    return replace(
        _with_doubt(result, cause),
        diagnosis=printable(cause.text) if tell_student else result.diagnosis,
        is_untouched=False,
        rests_on_clock=result.rests_on_clock or was_stopped,
    )


def with_caught_errors(result: ExerciseResult, caught: tuple[Error, ...], loaded: Loaded) -> ExerciseResult:
    """Adds a doubt if an error that the code catches may come from the environment.

    A missing module does not count, since a caught import error usually means that the module is optional.
    """
    cause = environment_cause([error for error in caught if not error.missing_module], loaded)
    return replace(_with_doubt(result, cause), diagnosis=printable(cause.text)) if cause else result


def _with_doubt(result: ExerciseResult, cause: Cause) -> ExerciseResult:
    """A missing package has a flag of its own, so it needs no doubt."""
    doubt = "" if cause.package else printable(cause.text)
    return replace(result, missing_package=printable(cause.package), doubt=doubt)


def _looks_memorised(trial: Trial) -> bool:
    """It passes every public case, and no marked case of a kind that is also public."""
    kinds = {outcome.case.label for outcome in trial.outcomes if outcome.case.public}
    marked = [outcome for outcome in trial.outcomes if not outcome.case.public and outcome.case.label in kinds]
    is_comparable = bool(marked) and not trial.exercise.is_secret
    return is_comparable and not any(o.passed for o in marked) and not any(o.case.public for o in trial.failures)


def _is_within(trial: Trial, tolerance: Tolerance) -> bool:
    compared = [outcome for outcome in trial.outcomes if not (trial.exercise.is_secret and outcome.case.public)]
    return bool(compared) and not any(difference(o.value, o.case.expected, tolerance) for o in compared)


def _is_near_miss(trial: Trial) -> bool:
    """It has a value on every case, and each is right to three digits or to twice the tolerance."""
    exercise = trial.exercise
    wider = Tolerance(max(_THREE_DIGITS, 2 * exercise.tolerance.rtol), 2 * exercise.tolerance.atol)
    return trial.has_values and not trial.check.accept and _is_within(trial, wider)


def _is_narrow_pass(trial: Trial) -> bool:
    """It passes a self-check with little of the tolerance to spare, so it may fail the marked cases."""
    if trial.check.accept or trial.exercise.is_secret or not all(case.public for case in trial.check.cases):
        return False
    return not _is_within(trial, trial.exercise.tolerance.scaled(_SAFE_SHARE_OF_TOLERANCE))


def _is_checked(trials: list[Trial]) -> bool:
    """Whether any value was compared. A self-check tests only the form of a secret exercise."""
    return any(not (t.exercise.is_secret and outcome.case.public) for t in trials for outcome in t.outcomes)


def _clearest_failure(trial: Trial) -> CaseResult:
    """The failure to report: public before marked, then an error before a wrong value, then the smallest inputs."""
    return min(trial.failures, key=lambda o: (not o.case.public, o.has_value, o.case.weight))


def _public_failure(
    trial: Trial, outcome: CaseResult, submission: LoadedWork
) -> tuple[ExerciseStatus, str, Cause | None]:
    """The status, the message and any known cause for a failure on a public case."""
    exercise = trial.exercise
    name, error = f"`{exercise.name}`", outcome.reply.error if outcome.reply else None
    where = f" in {error.frames[-1].place}" if error and error.frames else ""
    if outcome.timed_out:
        seconds = exercise.seconds or submission.sheet.limits.seconds
        return "timeout", f"{name} was stopped{where} at its time limit of {seconds:g} s.", None
    if outcome.stop:
        return "error", f"{name} {outcome.stop}{outcome.stop.detail}.", None
    cause = why_raised(error, exercise, submission.loaded) if error else None
    if module := _forbidden_module(exercise, outcome, cause):
        return "forbidden", f"{name} uses `{module}`, which this exercise does not allow.", None
    if error is None:
        return "wrong", _wrong_value(trial, outcome), None
    if error.builtin_type == "MemoryError":
        megabytes = exercise.memory_mb or submission.sheet.limits.memory_mb
        return "error", f"{name} needed more than its {megabytes:g} MB of memory{where}.", None
    if error.type == "Oversized":
        return "wrong", f"{name} returned something that cannot be an answer: {error.message}.", None
    detail = error.message.partition("\n")[0]
    return "error", f"{name} raised {error.type}{where}{f': {detail}' if detail else '.'}", cause


def _wrong_value(trial: Trial, outcome: CaseResult) -> str:
    """The message for a wrong result. Where a function returns several values, it begins with the one that is wrong."""
    exercise, expected = trial.exercise, outcome.case.expected
    is_compared = outcome.has_value and not (trial.check.probe or trial.check.accept or exercise.is_secret)
    if is_compared and type(expected) in (tuple, dict):
        for index, actual, wanted in paired(outcome.value, expected) or ():
            if found := difference(actual, wanted, exercise.tolerance):
                return f"The {member_name(index, expected)} that `{exercise.name}` returns is wrong. It gave {found}."
    return outcome.complaint


def _marked_failure(
    trial: Trial, outcome: CaseResult, submission: LoadedWork
) -> tuple[ExerciseStatus, str, Cause | None]:
    """The same for a marked case, with nothing that the code could use to leak it.

    The message holds only the kind of case, a built-in exception type and a line number.
    """
    exercise = trial.exercise
    if exercise.is_secret and not (outcome.stop or outcome.reply):
        return "wrong", f"`{exercise.name}` has the right form, but not the right value.", None
    start = f"`{exercise.name}` passes the public cases, but on a marked case of the kind “{outcome.case.label}” it"
    if outcome.stop:
        return "timeout" if outcome.timed_out else "error", f"{start} {outcome.stop}.", None
    if module := _forbidden_module(exercise, outcome, None):
        return "forbidden", f"{start} uses `{module}`, which this exercise does not allow.", None
    if outcome.reply and (error := outcome.reply.error):
        return "error", f"{start} raised {_safe_type(error)}{_safe_line(error, submission.line_counts)}.", None
    return "wrong", f"{start} gave a wrong result.", None


def _forbidden_module(exercise: Exercise, outcome: CaseResult, cause: Cause | None) -> str | None:
    """The forbidden module that was seen running, or that would have run had it been installed."""
    reply = outcome.reply
    if reply and reply.forbidden in exercise.forbid:
        return reply.forbidden
    if not (reply and reply.error and cause and cause.package):
        return None
    words = set(re.findall(r"\w+", " ".join([cause.code, *(f.code for f in reply.error.frames[-1:])])))
    return next((module for module in exercise.forbid if words.issuperset(module.split("."))), None)


def _safe_type(error: Error) -> str:
    """The exception's type if it is built in. Any other name is the student's choice, and could hold a case."""
    kind = getattr(builtins, error.builtin_type, None)
    is_builtin = isinstance(kind, type) and issubclass(kind, BaseException)
    return error.builtin_type if is_builtin or error.builtin_type == "LinAlgError" else "an exception"


def _safe_line(error: Error, line_counts: Mapping[str, int]) -> str:
    """Where the exception arose, if the submission really has such a line."""
    place = error.frames[-1].place if error.frames else None
    return f" in {place}" if place and 0 < place.line <= line_counts.get(place.source, 0) else ""


def _notes(exercise: Exercise, public: list[CaseResult], submission: LoadedWork) -> list[str]:
    loaded = submission.loaded
    definition = loaded.definitions[exercise.name]
    notes = []
    if definition.replaces_another and not submission.work.is_history:
        notes.append(f"It is defined more than once. The last definition, in {definition.place}, was graded.")
    for problem in loaded.problems:
        if exercise.name in problem.binds and problem.kind == "syntax" and not submission.work.is_history:
            notes.append(f"Another definition was lost because {describe_problem(problem)}.")
    if any(outcome.changed_inputs for outcome in public):
        notes.append("It changes its inputs. That cost no points, but would surprise a caller.")
    return [printable(note) for note in notes]
