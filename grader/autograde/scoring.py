"""Turns an exercise's trials into its mark: the points, the verdict and the words."""

import builtins
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from grader.autograde.causes import Cause, describe_problem, foreign_cause, outside_cause, why_missing, why_raised
from grader.autograde.failing_case import evidence, fingerprint, measurements, thinned
from grader.autograde.result import ExerciseResult, Verdict
from grader.autograde.trial import Outcome, Trial, points
from grader.notebook.program import Program, stem
from grader.notebook.work import Work
from grader.sandbox.protocol.messages import Context, Error, Loaded
from grader.sheet.outline import Exercise, Sheet
from grader.text import clip, printable
from grader.values.compare import Tolerance, difference

_UNCHECKED = "The form is right. The value is only checked when your work is marked."
_NEAR_TOLERANCE = (
    "It is less exact than rounding explains, so it may miss the tolerance on the marked cases. "
    "Look for float32, rounding, or a small number that you add."
)
_DRAWS_AT_RANDOM = "The reference draws random numbers, so a right answer that draws them otherwise fails."
_NOT_NAMED = "A forbidden module ran, but its code does not name it: a library may have used it."
_SAFE_SHARE, _THREE_DIGITS = 0.01, 1e-3


@dataclass(frozen=True)
class Setting:
    """What is known of a submission before any marked case has reached it."""

    sheet: Sheet
    work: Work
    program: Program
    loaded: Loaded

    @cached_property
    def lines(self) -> dict[str, int]:
        """How many each source has."""
        sources = [other.sources(is_main=False) for other in self.work.programs] + [self.work.sources(self.program)]
        helpers = {name: data.count(b"\n") + 1 for name, data in self.work.files.items() if stem(name)}
        return helpers | {source: text.count("\n") + 1 for found in sources for source, text in found.items()}


def missing(exercise: Exercise, setting: Setting) -> ExerciseResult:
    definition = setting.loaded.definitions.get(exercise.name)
    others = {other.name for other in setting.sheet.exercises}
    message, cause = why_missing(exercise, setting.loaded, setting.program, others)
    mark = ExerciseResult(
        "missing",
        0,
        exercise.points,
        printable(message),
        printable(cause.text) if cause and cause.text != message else None,
        similar_name=cause.similar_name if cause else "",
        is_untouched=cause is None and (definition is None or definition.kind == "stub"),
        may_depend_on_state=exercise.name in setting.loaded.stateful
        or any(exercise.name in problem.binds and problem.kind != "syntax" for problem in setting.loaded.problems),
        fails_in_public=True,
        # The answer seems to be there, under another name or in the wrong place.
        doubt=printable(cause.text) if cause and cause.text != message else "",
    )
    return _with_outside_cause(mark, exercise, [], setting)


def score(trials: list[Trial], setting: Setting) -> ExerciseResult:
    exercise = trials[0].exercise
    public = [outcome for trial in trials for outcome in trial.outcomes if outcome.case.public]
    mark = ExerciseResult(
        "passed",
        points(trials),
        exercise.points,
        ("Right." if exercise.is_answer else "Right on every case.") if _is_checked(trials) else _UNCHECKED,
        is_unchecked=not _is_checked(trials),
        notes=tuple(_notes(exercise, public, setting)),
        definition=setting.loaded.definitions[exercise.name],
        curves=thinned(next((outcome.curves for outcome in public if outcome.curves), [])),
        measurements=measurements(trials[0]),
        rests_on_clock=any(outcome.rests_on_clock for trial in trials for outcome in trial.outcomes),
    )
    if (trial := next((trial for trial in trials if trial.failures), None)) is None:
        named = setting.loaded.contexts.get(exercise.name, Context()).forbidden
        if module := next((module for module in exercise.forbid if module in named), None):
            return replace(mark, doubt=f"Its code names the forbidden `{module}`, which was not seen running.")
        return replace(mark, notes=(*mark.notes, _NEAR_TOLERANCE)) if any(map(_is_narrow_pass, trials)) else mark
    failure = _clearest(trial)
    verdict, message, cause = (_public if failure.case.public else _marked)(trial, failure, setting)
    earned = 0 if verdict == "forbidden" else mark.score
    if trial.check.name:
        message = f"On the cases “{trial.check.name}”: {message}"
    mark = replace(
        mark,
        is_unchecked=False,
        status="partial" if earned else verdict,
        score=earned,
        message=printable(clip(message, 900)),
        diagnosis=printable(cause.text) if cause else None,
        evidence=evidence(trial, failure) if failure.case.public else None,
        may_depend_on_state=any(each.may_depend_on_state(setting.loaded) for each in trials),
        fingerprint=fingerprint(trial),
        looks_memorised=_looks_memorised(trial),
        is_near_miss=_is_near_miss(trial),
        fails_in_public=failure.case.public,
        doubt=_DRAWS_AT_RANDOM * (trial.check.is_random and trial.has_values),
    )
    if verdict == "forbidden":
        is_named = setting.loaded.contexts.get(exercise.name, Context()).forbidden
        return mark if is_named else replace(mark, doubt=_NOT_NAMED)
    raised = [
        (o.case.public, o.reply.error) for t in trials for o in t.failures if o.reply and o.reply.error and not o.stop
    ]
    mark = _with_outside_cause(mark, exercise, [error for is_public, error in raised if is_public], setting)
    # The message of an error on a marked case could hold that case, so only a TA may read it.
    hidden = foreign_cause([error for is_public, error in raised if not is_public], setting.loaded)
    return replace(mark, doubt=printable(hidden.text)) if hidden and not mark.doubt else mark


def _with_outside_cause(
    mark: ExerciseResult, exercise: Exercise, public: list[Error], setting: Setting
) -> ExerciseResult:
    if not (cause := outside_cause(exercise, public, setting.loaded, setting.program)):
        return mark
    is_likely = mark.status in ("error", "missing") or not cause.is_guess
    is_told = mark.fails_in_public and is_likely and not (mark.diagnosis or cause.package)
    return replace(
        _doubted(mark, cause),
        diagnosis=printable(cause.text) if is_told else mark.diagnosis,
        is_untouched=False,
        rests_on_clock=mark.rests_on_clock or any(problem.kind == "stopped" for problem in setting.loaded.problems),
    )


def with_caught(mark: ExerciseResult, caught: tuple[Error, ...], loaded: Loaded) -> ExerciseResult:
    """An error that the code hides may be as foreign as one that it raises. A library may well be optional."""
    cause = foreign_cause([error for error in caught if not error.missing_module], loaded)
    return replace(_doubted(mark, cause), diagnosis=printable(cause.text)) if cause else mark


def _doubted(mark: ExerciseResult, cause: Cause) -> ExerciseResult:
    return replace(mark, missing_package=printable(cause.package), doubt="" if cause.package else printable(cause.text))


def followed(mark: ExerciseResult, earned: float, replaced: list[str]) -> ExerciseResult:
    """The mark after follow-through, which can only raise it."""
    if earned <= mark.score:
        return mark
    names = " and ".join(f"`{name}`" for name in replaced)
    if earned < mark.max_score:
        note = f"It earns some of its points given a right {names}."
        return replace(mark, status="partial", score=earned, notes=(*mark.notes, note), follows=tuple(replaced))
    return ExerciseResult(
        "passed",
        earned,
        mark.max_score,
        f"It is right given a right {names}, so it earns its points: one mistake costs marks once.",
        notes=mark.notes,
        definition=mark.definition,
        curves=mark.curves,
        follows=tuple(replaced),
    )


def _looks_memorised(trial: Trial) -> bool:
    """It passes every public case, and no marked case of a kind that is also public."""
    kinds = {outcome.case.label for outcome in trial.outcomes if outcome.case.public}
    twins = [outcome for outcome in trial.outcomes if not outcome.case.public and outcome.case.label in kinds]
    is_comparable = bool(twins) and not trial.exercise.is_secret
    return is_comparable and not any(o.passed for o in twins) and not any(o.case.public for o in trial.failures)


def _is_within(trial: Trial, tolerance: Tolerance) -> bool:
    compared = [outcome for outcome in trial.outcomes if not (trial.exercise.is_secret and outcome.case.public)]
    return bool(compared) and not any(difference(o.value, o.case.expected, tolerance) for o in compared)


def _is_near_miss(trial: Trial) -> bool:
    exercise = trial.exercise
    wider = Tolerance(max(_THREE_DIGITS, 2 * exercise.tolerance.rtol), 2 * exercise.tolerance.atol)
    return trial.has_values and not trial.check.accept and _is_within(trial, wider)


def _is_narrow_pass(trial: Trial) -> bool:
    """Only a self-check, which has no marked cases, has reason to warn of that."""
    if trial.check.accept or trial.exercise.is_secret or not all(case.public for case in trial.check.cases):
        return False
    return not _is_within(trial, trial.exercise.tolerance.scaled(_SAFE_SHARE))


def _is_checked(trials: list[Trial]) -> bool:
    """Whether any value was compared. In a self-check, a secret exercise has only its form to go by."""
    return any(not (t.exercise.is_secret and outcome.case.public) for t in trials for outcome in t.outcomes)


def _clearest(trial: Trial) -> Outcome:
    """A public failure if there is one: that which ended the run, or else the smallest."""
    return min(trial.failures, key=lambda o: (not o.case.public, o.has_value, o.case.weight))


def _public(trial: Trial, outcome: Outcome, setting: Setting) -> tuple[Verdict, str, Cause | None]:
    exercise = trial.exercise
    name, error = f"`{exercise.name}`", outcome.reply.error if outcome.reply else None
    where = f" in {error.frames[-1].place}" if error and error.frames else ""
    if outcome.timed_out:
        seconds = exercise.seconds or setting.sheet.limits.seconds
        return "timeout", f"{name} was stopped{where} at its time limit of {seconds:g} s.", None
    if outcome.stop:
        return "error", f"{name} {outcome.stop}{outcome.stop.detail}.", None
    cause = why_raised(error, exercise, setting.loaded) if error else None
    if module := _forbidden(exercise, outcome, cause):
        return "forbidden", f"{name} uses `{module}`, which this exercise does not allow.", None
    if error is None:
        return "wrong", outcome.complaint, None
    if error.builtin_type == "MemoryError":
        megabytes = exercise.memory_mb or setting.sheet.limits.memory_mb
        return "error", f"{name} needed more than its {megabytes:g} MB of memory{where}.", None
    if error.type == "Oversized":
        return "wrong", f"{name} returned something that cannot be an answer: {error.message}.", None
    detail = error.message.partition("\n")[0]
    return "error", f"{name} raised {error.type}{where}{f': {detail}' if detail else '.'}", cause


def _marked(trial: Trial, outcome: Outcome, setting: Setting) -> tuple[Verdict, str, Cause | None]:
    """Says the kind of case, the exception's type and the line, and nothing that the code could choose freely."""
    exercise = trial.exercise
    if exercise.is_secret and not (outcome.stop or outcome.reply):
        return "wrong", f"`{exercise.name}` has the right form, but not the right value.", None
    start = f"`{exercise.name}` passes the public cases, but on a marked case of the kind “{outcome.case.label}” it"
    if outcome.stop:
        return "timeout" if outcome.timed_out else "error", f"{start} {outcome.stop}.", None
    if module := _forbidden(exercise, outcome, None):
        return "forbidden", f"{start} uses `{module}`, which this exercise does not allow.", None
    if outcome.reply and (error := outcome.reply.error):
        return "error", f"{start} raised {_known_type(error)}{_known_line(error, setting.lines)}.", None
    return "wrong", f"{start} gave a wrong result.", None


def _forbidden(exercise: Exercise, outcome: Outcome, cause: Cause | None) -> str | None:
    """The module was seen running, or would have run had it been installed."""
    reply = outcome.reply
    if reply and reply.forbidden in exercise.forbid:
        return reply.forbidden
    if not (reply and reply.error and cause and cause.package):
        return None
    words = set(re.findall(r"\w+", " ".join([cause.code, *(f.code for f in reply.error.frames[-1:])])))
    return next((module for module in exercise.forbid if words.issuperset(module.split("."))), None)


def _known_type(error: Error) -> str:
    kind = getattr(builtins, error.builtin_type, None)
    is_builtin = isinstance(kind, type) and issubclass(kind, BaseException)
    return error.builtin_type if is_builtin or error.builtin_type == "LinAlgError" else "an exception"


def _known_line(error: Error, lines: Mapping[str, int]) -> str:
    place = error.frames[-1].place if error.frames else None
    return f" in {place}" if place and 0 < place.line <= lines.get(place.source, 0) else ""


def _notes(exercise: Exercise, public: list[Outcome], setting: Setting) -> list[str]:
    loaded = setting.loaded
    definition = loaded.definitions[exercise.name]
    notes = []
    if definition.replaces_another and not setting.work.is_history:
        notes.append(f"It is defined more than once. The last definition, in {definition.place}, was graded.")
    for problem in loaded.problems:
        if exercise.name in problem.binds and problem.kind == "syntax" and not setting.work.is_history:
            notes.append(f"Another definition was lost because {describe_problem(problem)}.")
    if any(outcome.changed_inputs for outcome in public):
        notes.append("It changes its inputs. That cost nothing here, but would surprise a caller.")
    return [printable(note) for note in notes]
