"""Runs an exercise's cases on a submission and judges each outcome, outside the submission's process."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import permutations

import numpy as np

from grader.sandbox.host.connection import Stopped
from grader.sandbox.host.remote import CallContext, Failed, Remote
from grader.sandbox.host.runner import Runner
from grader.sandbox.protocol.messages import Begin, Error, Loaded, Reply
from grader.sheet import seeding
from grader.sheet.answer_key import Check, KeyCase, KnownMistake, observe
from grader.sheet.outline import Exercise, Limits
from grader.sheet.probing import Implementation, Trusted, Wrong
from grader.values.compare import choice, difference, fit, paired
from grader.values.plain import Array, Function, Unordered, Value, as_array, describe, weight
from grader.values.tables import PandasColumns

# Functions of the grader that take the place of the student's, by name.
Lent = dict[str, Function] | None

_MAX_TUPLE_TO_REORDER = 5
# Unlike a missing attribute or file, or too deep a recursion, these come from a function's own arithmetic.
_PLAIN_ERRORS = {
    *"AssertionError IndexError KeyError LinAlgError NameError NotImplementedError OverflowError".split(),
    *"TypeError UnboundLocalError ValueError ZeroDivisionError".split(),
}


@dataclass
class CaseResult:
    """What happened on one case: a value, or else a probe's complaint, an exception (`reply`) or a lost process."""

    case: KeyCase
    complaint: str = ""
    has_value: bool = False
    value: Value = None
    reply: Reply | None = None
    stop: Stopped | None = None
    overran: bool = False
    # It ran out of time, or used most of it.
    rests_on_clock: bool = False
    arguments: tuple[Value, ...] = ()
    printed: str = ""
    changed_inputs: bool = False
    curves: list[tuple[str, Array]] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.has_value and not self.complaint

    @property
    def timed_out(self) -> bool:
        return bool(self.stop and self.stop.is_timeout)


@dataclass(frozen=True)
class Trial:
    """The outcomes so far of one check, in the order of its cases."""

    exercise: Exercise
    check: Check
    outcomes: tuple[CaseResult, ...] = ()

    @property
    def failures(self) -> list[CaseResult]:
        return [outcome for outcome in self.outcomes if not outcome.passed]

    @property
    def has_values(self) -> bool:
        return all(outcome.has_value for outcome in self.outcomes)

    @property
    def share(self) -> float:
        """The share of the check's points that these outcomes earn."""
        if not self.failures:
            return 1
        mistake = self.known_mistake()
        return max(mistake.credit if mistake else 0, 0.5 if self.tuple_order() else 0)

    def may_depend_on_state(self, loaded: Loaded) -> bool:
        """Whether a failure could be due to other code that ran, or that was skipped."""

        def is_plain(outcome: CaseResult) -> bool:
            error = outcome.reply and outcome.reply.error
            return error.builtin_type in _PLAIN_ERRORS if error else not outcome.stop

        is_disturbed = any(not is_plain(outcome) and not outcome.timed_out for outcome in self.failures)
        return bool(self.failures) and (self.exercise.name in loaded.stateful or is_disturbed)

    def known_mistake(self) -> KnownMistake | None:
        """The sheet's known mistake, if any, that gives the same values."""
        for mistake in self.check.mistakes if self.has_values else ():
            pairs = zip(self.outcomes, mistake.outputs, strict=False)
            if not any(difference(got.value, output, self.exercise.tolerance) for got, output in pairs):
                return mistake
        return None

    def tuple_order(self) -> tuple[int, ...] | None:
        """The reordering of a returned tuple, if any, that makes every value right."""
        first = self.outcomes[0].case.expected
        if not self.has_values or self.check.probe or not isinstance(first, tuple):
            return None
        members = [paired(outcome.value, outcome.case.expected) for outcome in self.outcomes]
        for order in permutations(range(len(first))) if len(first) <= _MAX_TUPLE_TO_REORDER else ():
            if all(
                pairs
                and len(pairs) == len(order)
                and not any(difference(pairs[i][1], pairs[n][2], self.exercise.tolerance) for n, i in enumerate(order))
                for pairs in members
            ):
                return order
        return None


def judge(exercise: Exercise, check: Check, case: KeyCase, implementation: Implementation) -> CaseResult:
    """Runs one case, and compares the value. On a public case of a secret answer, only its form is checked."""
    is_form = exercise.is_secret and case.public
    try:
        value = observe(implementation, check.probe, case.inputs)
        if check.accept and not is_form:
            Trusted(check.accept)(value, case.expected)
    except Wrong as wrong:
        return CaseResult(case, str(wrong) or "The result does not hold up.")
    except Failed as failure:
        return CaseResult(case, reply=failure.reply, stop=failure.stop)
    if is_form:
        complaint = _wrong_form(exercise, value, case.expected)
    elif check.accept:
        complaint = None
    else:
        found = difference(value, case.expected, exercise.tolerance)
        complaint = found and f"`{exercise.name}` {'gave' if check.probe else 'returned'} {found}."
    if complaint and weight(value) > 4 * weight(case.expected) + 10_000:
        return CaseResult(case, complaint)
    return CaseResult(case, complaint or "", True, value)


def extend(trial: Trial, attempt: Callable[[KeyCase], CaseResult], public: bool) -> Trial:
    """Adds the public or the marked cases, up to the first that gives no value."""
    outcomes = list(trial.outcomes)
    for case in trial.check.cases:
        if case.public == public and (not outcomes or outcomes[-1].has_value):
            outcomes.append(attempt(case))
    return replace(trial, outcomes=tuple(outcomes))


def run(trial: Trial, runner: Runner, limits: Limits, public: bool) -> Trial:
    """Runs the public or the marked cases. A loss that earlier calls could explain is retried in a new worker."""
    if not trial.has_values or all(case.public != public for case in trial.check.cases):
        return trial
    was_fresh = runner.is_fresh
    extended = run_once(trial, runner, limits, public)
    if was_fresh or not extended.failures or extended.share >= trial.share or extended.outcomes[-1].timed_out:
        return extended
    if not (extended.may_depend_on_state(runner.loaded) or extended.outcomes[-1].overran):
        return extended
    runner.renew()
    return run_once(trial, runner, limits, public)


def run_once(trial: Trial, runner: Runner, limits: Limits, public: bool, lent: Lent = None) -> Trial:
    """Runs the public or the marked cases, which share one time limit."""
    exercise = trial.exercise
    memory_mb = exercise.memory_mb or limits.memory_mb
    connection = runner.connect(exercise.seconds or limits.seconds, memory_mb)
    cases = [case for case in trial.check.cases if case.public == public]
    if trial.check.probe:
        seeding.seed(0)

    def attempt(case: KeyCase) -> CaseResult:
        begin = Begin(exercise.forbid, memory_mb, resets=case is cases[0], checks_inputs=public and case is cases[-1])
        context = CallContext(connection, begin, lent or {})
        outcome = judge(exercise, trial.check, case, Remote(context, exercise.name))
        if outcome.stop or connection.overran or (outcome.reply and outcome.reply.exhausted):
            runner.discard()
        outcome.overran, outcome.rests_on_clock = connection.overran, connection.rests_on_clock
        if public:
            outcome.arguments, outcome.printed = context.arguments, context.printed
            outcome.changed_inputs, outcome.curves = context.changed_inputs, context.curves
        return outcome

    return extend(trial, attempt, public) if trial.has_values else trial


def caught_errors(trial: Trial, runner: Runner, limits: Limits) -> tuple[Error, ...]:
    """The errors that the code catches on its first failing public case.

    They are shown to the student, so the case runs in a new process, which has seen no marked case.
    """
    exercise, memory_mb = trial.exercise, trial.exercise.memory_mb or limits.memory_mb
    runner.discard()
    connection = runner.connect(exercise.seconds or limits.seconds, memory_mb)
    context = CallContext(connection, Begin((), memory_mb, notes_caught=True))
    outcome = judge(exercise, trial.check, trial.failures[0].case, Remote(context, exercise.name))
    if outcome.stop or connection.overran:
        runner.discard()
    return context.caught


def points(trials: list[Trial]) -> float:
    """The points earned. A check earns none unless every one of its cases gave a value."""
    return sum(t.check.points * t.share for t in trials if t.has_values and len(t.outcomes) == len(t.check.cases))


def _wrong_form(exercise: Exercise, value: Value, form: Value) -> str | None:
    subject = f"`{exercise.name}` {'is' if exercise.is_short_answer else 'returned'}"
    if exercise.options:
        if isinstance(value, str) and choice(value) in map(choice, exercise.options):
            return None
        found = repr(value[:60]) if isinstance(value, str) else describe(value)
        return f"{subject} {found}; choose one of {', '.join(map(repr, exercise.options))}."
    return None if _has_form(value, form) else f"{subject} {describe(value)}; expected {describe(form)}."


def _has_form(value: Value, form: Value) -> bool:
    """Whether the value has the expected type and shape. A table's labels are secret, so any container fits it."""
    if form is None or isinstance(form, str):
        return isinstance(value, type(form))
    if isinstance(form, PandasColumns) or (isinstance(value, PandasColumns) and isinstance(form, dict)):
        return isinstance(value, dict | list | tuple | np.ndarray)
    if isinstance(form, tuple | dict) or as_array(form) is None:
        pairs = paired(value, form)
        return pairs is not None and (isinstance(form, Unordered) or all(_has_form(*pair[1:]) for pair in pairs))
    return fit(value, np.shape(form)) is not None
