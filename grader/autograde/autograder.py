"""Marks one submission: tries each reading, follows failures through, and adds hints and flags.

`grade batch` and the self-check share this code. They differ only in the key and the plan.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from msgspec import structs

from grader.autograde.flags import find_flags
from grader.autograde.follow_through import follow_through
from grader.autograde.hints.diagnosis import from_failing_kinds, from_signature, from_values
from grader.autograde.hints.repairs import find_repair
from grader.autograde.readings import (
    Candidate,
    CandidateResult,
    Reading,
    candidates,
    choose,
    contenders,
    with_other_readings,
)
from grader.autograde.result import ExerciseResult, Result
from grader.autograde.scoring import LoadedWork, score, score_missing, with_caught_errors
from grader.autograde.trial import Trial, caught_errors, run
from grader.machine import check_disk
from grader.notebook.place import Place
from grader.notebook.program import Program, Unreadable
from grader.notebook.work import Work
from grader.notebook.written import find_written, merge_written
from grader.sandbox.child.plan import Plan
from grader.sandbox.host.launch import Launcher, can_fork
from grader.sandbox.host.runner import Runner
from grader.sandbox.protocol.messages import Dependencies, Load, Loaded
from grader.sheet.answer_key import AnswerKey
from grader.sheet.outline import Exercise
from grader.text import printable

# Hints are sought after the points are settled. A value that a hint cannot compute with must not cost those points.
_HINT_ERRORS = (ArithmeticError, LookupError, TypeError, ValueError)


def make_plan(key: AnswerKey, launcher: Launcher, readable: tuple[str, ...]) -> Plan:
    """Writes out the sheet's public data, and plans a process that can read it. The caller adds the confinement."""
    sheet = key.sheet
    data = launcher.root / f"data-{sheet.name}"
    data.mkdir(exist_ok=True)
    for name, content in key.data.items():
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).write_bytes(content)
    memory_mb = max([sheet.limits.memory_mb, *(exercise.memory_mb or 0 for exercise in sheet.exercises)])
    return Plan(sheet.limits, memory_mb, str(data), (*readable, str(data)), "none", can_fork())


@dataclass(frozen=True)
class Autograder:
    """Marks the exercises that its key has checks for.

    Unless `run_all` is set, it first runs only the top-level statements that the answers need.
    """

    key: AnswerKey
    launcher: Launcher
    plan: Plan
    run_all: bool = False

    @property
    def tier(self) -> str:
        return self.plan.tier

    def mark(self, work: Work) -> Result:
        exercises = [exercise for exercise in self.key.sheet.exercises if exercise.name in self.key.checks]
        if not work.programs:
            marks = {
                e.name: ExerciseResult("missing", 0, e.points, "No code was handed in.", is_untouched=True)
                for e in exercises
            }
            return Result("graded", marks=marks, flags=work.flags)
        submission, result = _SubmissionRun(self, work, exercises), None
        try:
            return (result := submission.result())
        finally:
            submission.use(None)
            # Only namespaces give a submission a file system of its own. A self-check is run on the student's disk.
            shares_disk = self.launcher.shares_disk(self.plan) and self.plan.simulated_packages is None
            if shares_disk and not (result and result.is_flawless):
                check_disk(self.launcher.root, self.plan.limits.scratch_mb)


@dataclass
class _SubmissionRun:
    """The state of marking one submission: a runner for each reading tried. Only one has a process at a time."""

    autograder: Autograder
    work: Work
    exercises: list[Exercise]
    runners: list[Runner] = field(default_factory=list)

    def result(self) -> Result:
        work, key, tried = self.work, self.autograder.key, self._try_all()
        found = {name: contenders(work, each) for name, each in tried.items()}
        # Follow-through never lends a function that the student did not start.
        failed = {name for name, each in found.items() if any(one.is_failed_attempt for one in each)}
        found = {name: [self._follow(one, tried[name], failed) for one in each] for name, each in found.items()}
        chosen = {name: choose(each, work.choices.get(name)) for name, each in found.items()}
        counted = [next(iter(by_label.values())) for by_label in chosen.values()]
        loaded = [one.runner.loaded for one in counted if one.runner]
        if counted and not loaded:
            return Result("unreadable", counted[0].result.doubt, work.main.name)
        marks = {}
        for name, one in zip(chosen, counted, strict=True):
            result = with_other_readings(self._with_hint(one), chosen[name], found[name], work.choices.get(name))
            marks[name] = structs.replace(result, rests_on_clock=any(t.result.rests_on_clock for t in tried[name]))
        written = {program: find_written(program, key.sheet) for program in work.programs}
        used = {program for one in counted for program in (one.candidate.file, one.candidate.reading.program)}
        return Result(
            "graded",
            file=work.main.name,
            other_files=tuple(program.name for program in work.programs[1:] if program in used or written[program]),
            marks=marks,
            written=merge_written(written.values()),
            problems=tuple(dict.fromkeys(problem for each in loaded for problem in each.problems)),
            is_repeatable=all(runner.is_repeatable for runner in self.runners),
            skipped=_always_skipped(counted),
            flags=find_flags(marks, work, key.data, any(written.values())),
        )

    def use(self, runner: Runner | None) -> None:
        """Ends the process of every runner but this one."""
        for other in self.runners:
            if other is not runner:
                other.discard()

    def _try_all(self) -> dict[str, list[CandidateResult]]:
        """Marks every candidate of every exercise. Exercises whose next reading is the same share a process."""
        tried: dict[str, list[CandidateResult]] = {exercise.name: [] for exercise in self.exercises}
        queues = {name: self._candidates(name, found) for name, found in tried.items()}
        pending = {name: next(queue) for name, queue in queues.items()}
        while pending:
            reading = next(iter(pending.values())).reading
            together = {name: pending.pop(name) for name in [*pending] if pending[name].reading == reading}
            for name, one in self._try(reading, together).items():
                tried[name].append(one)
                if candidate := next(queues[name], None):
                    pending[name] = candidate
        return tried

    def _candidates(self, name: str, tried: list[CandidateResult]) -> Iterator[Candidate]:
        found = candidates(name, self.work, self.autograder.run_all, tried)
        # A running kernel has executed every statement, so `check()` may not leave any out.
        return (candidate for candidate in found if not (self.work.is_history and candidate.reading.omitted))

    def _try(self, reading: Reading, together: dict[str, Candidate]) -> dict[str, CandidateResult]:
        """Loads one reading, and marks the exercises in `together` on it."""
        autograder, work, program = self.autograder, self.work, reading.program
        exercises = [exercise for exercise in self.exercises if exercise.name in together]
        # A notebook is not copied: its cells are sent in the `Load` message, and its stored outputs earn nothing.
        files = {name: data for name, data in work.files.items() if name != program.name or not program.is_notebook}
        self.use(None)
        spent = sum(runner.all_loading_seconds for runner in self.runners)
        self.runners.append(
            runner := Runner(autograder.launcher, autograder.plan, self._load(reading, exercises), files, spent)
        )
        results = {}
        try:
            runner.load()
            trials = self._run(runner, [e for e in exercises if _is_attempted(e, runner.loaded)])
        except Unreadable as error:
            cause = printable(str(error))
            for exercise in exercises:
                result = ExerciseResult("error", 0, exercise.points, f"{program.name}: {cause}", doubt=cause)
                results[exercise.name] = CandidateResult(exercise.name, together[exercise.name], result)
            return results
        loaded_work = LoadedWork(autograder.key.sheet, work, program, runner.loaded)
        for exercise in exercises:
            name = exercise.name
            result = score(trials[name], loaded_work) if name in trials else score_missing(exercise, loaded_work)
            results[name] = CandidateResult(name, together[name], result, trials.get(name, []), runner)
        return results

    def _load(self, reading: Reading, exercises: list[Exercise]) -> Load:
        every = self.autograder.key.sheet.exercises
        return Load(
            reading.program.name,
            self.work.sources(reading.program, reading.as_last_run),
            reading.program.is_notebook,
            tuple(exercise.name for exercise in every if not exercise.is_short_answer),
            tuple(exercise.name for exercise in every if exercise.is_short_answer),
            dict(self.work.aliases),
            None if reading.run_all else tuple(exercise.name for exercise in exercises),
            omitted=reading.omitted,
            as_script=reading.as_script,
            as_jupyter=reading.as_jupyter,
            forbid=tuple(sorted({module for exercise in every for module in exercise.forbid})),
        )

    def _run(self, runner: Runner, exercises: list[Exercise]) -> dict[str, list[Trial]]:
        """Runs all public cases before any marked one, so that nothing a student is shown can hold a marked value."""
        key = self.autograder.key
        trials = {e.name: [Trial(e, check) for check in key.checks[e.name]] for e in exercises}
        for public in (True, False):
            for found in trials.values():
                for n, trial in enumerate(found):
                    if not any(outcome.timed_out for outcome in found[0].outcomes):
                        found[n] = run(trial, runner, key.sheet.limits, public)
        return trials

    def _follow(self, best: CandidateResult, tried: list[CandidateResult], failed: set[str]) -> CandidateResult:
        """Applies follow-through. After a public failure, it also tries the other readings of the same definition."""
        result, readings = best.result, [best]
        if result.fails_in_public:
            in_file = [one for one in tried if one.candidate.file is best.candidate.file and one is not best]
            readings += [one for one in in_file if one.code == best.code and one.candidate.kind != "rival"]
        for one in readings:
            if one.runner and one.trials and result.status not in ("passed", "forbidden", "missing"):
                with suppress(Unreadable):
                    self.use(one.runner)
                    result = follow_through(result, self.autograder.key, one.trials, failed, one.runner)
        return replace(best, result=result)

    def _with_hint(self, counted: CandidateResult) -> ExerciseResult:
        """The result with the likely cause of its failure, which may be an error that the code catches."""
        result, runner, sheet = counted.result, counted.runner, self.autograder.key.sheet
        if not (runner and counted.trials) or result.status in ("passed", "forbidden"):
            return result
        trial = next(trial for trial in counted.trials if trial.failures)
        may_hide_errors = "pandas" in sheet.packages or runner.loaded.contexts.get(counted.name, Dependencies()).catches
        is_explained = result.doubt or result.missing_package or result.status == "timeout"
        with suppress(Unreadable):
            self.use(runner)
            if result.fails_in_public and may_hide_errors and not is_explained:
                caught = caught_errors(trial, runner, sheet.limits)
                # If one edit makes the answer pass without the missing file, that file was not the cause.
                if caught and all(error.is_external for error in caught) and (repair := self._repair(trial, runner)):
                    return structs.replace(result, diagnosis=printable(repair))
                result = with_caught_errors(result, caught, runner.loaded)
            if not result.diagnosis and (hint := self._diagnose(trial, runner)):
                result = structs.replace(result, diagnosis=printable(hint))
        return result

    def _diagnose(self, trial: Trial, runner: Runner) -> str | None:
        with suppress(*_HINT_ERRORS):
            return (
                from_signature(trial.exercise, runner.loaded.definitions[trial.exercise.name])
                or from_values(trial)
                or self._repair(trial, runner)
                or from_failing_kinds(trial)
            )
        return None

    def _repair(self, trial: Trial, runner: Runner) -> str | None:
        with suppress(*_HINT_ERRORS):
            return find_repair(trial, runner, self.autograder.key.sheet.limits)
        return None


def _always_skipped(counted: list[CandidateResult]) -> tuple[Place, ...]:
    """The statements that were skipped in every reading that counts."""
    by_program: dict[Program, list[Place]] = {}
    for one in counted:
        if one.runner:
            program, skipped = one.candidate.reading.program, dict.fromkeys(one.runner.loaded.skipped)
            by_program[program] = [place for place in by_program.get(program, skipped) if place in skipped]
    return tuple(place for places in by_program.values() for place in places)


def _is_attempted(exercise: Exercise, loaded: Loaded) -> bool:
    definition = loaded.definitions.get(exercise.name)
    return definition is not None and definition.kind in (
        "function",
        "value" if exercise.is_short_answer else "function",
    )
