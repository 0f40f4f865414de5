"""Marks submissions against a key. The batch and the self-check differ only in the key and the plan."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from msgspec import structs

from grader.autograde.flags import flags
from grader.autograde.follow_through import follow_through
from grader.autograde.hints.diagnosis import from_kinds, from_signature, from_values
from grader.autograde.hints.repairs import find_repair
from grader.autograde.readings import Candidate, Reading, Tried, candidates, choose, contenders, with_readings
from grader.autograde.result import ExerciseResult, Result
from grader.autograde.scoring import Setting, followed, missing, score, with_caught
from grader.autograde.trial import Trial, caught_errors, run
from grader.machine import check_disk
from grader.notebook.program import Program, Unreadable
from grader.notebook.work import Work
from grader.notebook.written import find_written, written_in
from grader.sandbox.child.plan import Plan
from grader.sandbox.host.launch import Launcher, can_fork
from grader.sandbox.host.runner import Runner
from grader.sandbox.protocol.messages import Context, Load, Loaded, Place
from grader.sheet.answer_key import AnswerKey
from grader.sheet.outline import Exercise
from grader.text import printable

# The points are settled before a cause is sought. Inputs that a guess cannot compute with must not undo that.
_FAILED_GUESS = (ArithmeticError, LookupError, TypeError, ValueError)


def make_plan(key: AnswerKey, launcher: Launcher, readable: tuple[str, ...]) -> Plan:
    """Lays out the sheet's public data. The plan has no confinement until a tier is chosen for it."""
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
    """Marks the exercises that its key has checks for. Unless `run_all`, it first runs only what they need."""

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
        marking, result = _Marking(self, work, exercises), None
        try:
            return (result := marking.result())
        finally:
            marking.use(None)
            # Only namespaces give a submission a file system of its own. A self-check is run on the student's disk.
            shares_disk = self.launcher.shares_disk(self.plan) and self.plan.simulated_packages is None
            if shares_disk and not (result and result.is_flawless):
                check_disk(self.launcher.root, self.plan.limits.scratch_mb)


@dataclass
class _Marking:
    """The marking of one submission. Of its `runners`, one at a time has a process."""

    marker: Autograder
    work: Work
    exercises: list[Exercise]
    runners: list[Runner] = field(default_factory=list)

    def result(self) -> Result:
        work, tried = self.work, self._try_all()
        found = {name: contenders(work, each) for name, each in tried.items()}
        failed = {name for name, each in found.items() if any(one.is_bug for one in each)}
        found = {name: [self._followed(one, tried[name], failed) for one in each] for name, each in found.items()}
        chosen = {name: choose(each, work.choices.get(name)) for name, each in found.items()}
        kept = {name: next(iter(readings.values())) for name, readings in chosen.items()}
        loaded = [one.runner.loaded for one in kept.values() if one.runner]
        if kept and not loaded:
            return Result("unreadable", next(iter(kept.values())).mark.doubt, work.main.name)
        marks = {
            name: structs.replace(
                with_readings(self._explained(one), chosen[name], found[name], work.choices.get(name)),
                rests_on_clock=any(other.mark.rests_on_clock for other in tried[name]),
            )
            for name, one in kept.items()
        }
        written = {program: find_written(program, self.marker.key.sheet) for program in work.programs}
        used = {program for one in kept.values() for program in (one.candidate.home, one.candidate.reading.program)}
        return Result(
            "graded",
            file=work.main.name,
            other_files=tuple(program.name for program in work.programs[1:] if program in used or written[program]),
            marks=marks,
            written=written_in(written.values()),
            problems=tuple(dict.fromkeys(problem for each in loaded for problem in each.problems)),
            is_repeatable=all(runner.is_repeatable for runner in self.runners),
            skipped=_never_run([*kept.values()]),
            flags=flags(marks, work, self.marker.key.data, any(written.values())),
        )

    def use(self, runner: Runner | None) -> None:
        for other in self.runners:
            if other is not runner:
                other.discard()

    def _try_all(self) -> dict[str, list[Tried]]:
        """Exercises that are due for the same reading share a process."""
        tried: dict[str, list[Tried]] = {exercise.name: [] for exercise in self.exercises}
        queues = {name: self._candidates(name, found) for name, found in tried.items()}
        due = {name: next(queue) for name, queue in queues.items()}
        while due:
            reading = next(iter(due.values())).reading
            together = {name: due.pop(name) for name in [*due] if due[name].reading == reading}
            for name, one in self._try(reading, together).items():
                tried[name].append(one)
                if candidate := next(queues[name], None):
                    due[name] = candidate
        return tried

    def _candidates(self, name: str, tried: list[Tried]) -> Iterator[Candidate]:
        found = candidates(name, self.work, self.marker.run_all, tried)
        return (candidate for candidate in found if not (self.work.is_history and candidate.reading.omitted))

    def _try(self, reading: Reading, together: dict[str, Candidate]) -> dict[str, Tried]:
        marker, work, program = self.marker, self.work, reading.program
        exercises = [exercise for exercise in self.exercises if exercise.name in together]
        # A notebook is not copied: its cells travel apart, and its stored outputs count for nothing.
        files = {name: data for name, data in work.files.items() if name != program.name or not program.is_notebook}
        self.use(None)
        spent = sum(runner.all_loading_seconds for runner in self.runners)
        self.runners.append(
            runner := Runner(marker.launcher, marker.plan, self._load(reading, exercises), files, spent)
        )
        try:
            runner.load()
            trials = self._run(runner, [e for e in exercises if _is_attempted(e, runner.loaded)])
        except Unreadable as error:
            cause = printable(str(error))
            return {
                e.name: Tried(
                    e.name,
                    together[e.name],
                    ExerciseResult("error", 0, e.points, f"{program.name}: {cause}", doubt=cause),
                )
                for e in exercises
            }
        setting = Setting(marker.key.sheet, work, program, runner.loaded)
        marks = {e.name: score(trials[e.name], setting) if e.name in trials else missing(e, setting) for e in exercises}
        return {name: Tried(name, together[name], mark, trials.get(name, []), runner) for name, mark in marks.items()}

    def _load(self, reading: Reading, exercises: list[Exercise]) -> Load:
        every = self.marker.key.sheet.exercises
        return Load(
            reading.program.name,
            self.work.sources(reading.program, reading.as_last_run),
            reading.program.is_notebook,
            tuple(exercise.name for exercise in every if not exercise.is_answer),
            tuple(exercise.name for exercise in every if exercise.is_answer),
            dict(self.work.aliases),
            None if reading.run_all else tuple(exercise.name for exercise in exercises),
            omitted=reading.omitted,
            as_script=reading.as_script,
            as_jupyter=reading.as_jupyter,
            forbid=tuple(sorted({module for exercise in every for module in exercise.forbid})),
        )

    def _run(self, runner: Runner, exercises: list[Exercise]) -> dict[str, list[Trial]]:
        """Every public case runs before any marked one, so nothing shown can carry a marked value."""
        key = self.marker.key
        trials = {e.name: [Trial(e, check) for check in key.checks[e.name]] for e in exercises}
        for public in (True, False):
            for found in trials.values():
                for n, trial in enumerate(found):
                    if not any(outcome.timed_out for outcome in found[0].outcomes):
                        found[n] = run(trial, runner, key.sheet.limits, public)
        return trials

    def _followed(self, best: Tried, tried: list[Tried], failed: set[str]) -> Tried:
        """Follows a failure through, in each reading that only spares the same answer other code."""
        mark, home = best.mark, best.candidate.home
        alike = [o for o in tried if o.code == best.code and o.candidate.home is home and o.candidate.kind != "rival"]
        for one in [best, *(other for other in alike if other is not best and mark.fails_in_public)]:
            if one.runner and one.trials and mark.status not in ("passed", "forbidden", "missing"):
                with suppress(Unreadable):
                    self.use(one.runner)
                    mark = followed(mark, *follow_through(self.marker.key, one.trials, failed, one.runner))
        return best if mark is best.mark else replace(best, mark=mark)

    def _explained(self, kept: Tried) -> ExerciseResult:
        mark, runner, sheet = kept.mark, kept.runner, self.marker.key.sheet
        if not (runner and kept.trials) or mark.status in ("passed", "forbidden"):
            return mark
        trial = next(trial for trial in kept.trials if trial.failures)
        may_hide_errors = "pandas" in sheet.packages or runner.loaded.contexts.get(kept.name, Context()).catches
        is_explained = mark.doubt or mark.missing_package or mark.status == "timeout"
        with suppress(Unreadable):
            self.use(runner)
            if mark.fails_in_public and may_hide_errors and not is_explained:
                caught = caught_errors(trial, runner, sheet.limits)
                # If one edit makes it right without the file, then its own way to do without that file is sound.
                if caught and all(error.is_external for error in caught) and (repair := self._repair(trial, runner)):
                    return structs.replace(mark, diagnosis=printable(repair))
                mark = with_caught(mark, caught, runner.loaded)
            if not mark.diagnosis and (hint := self._diagnose(trial, runner)):
                mark = structs.replace(mark, diagnosis=printable(hint))
        return mark

    def _diagnose(self, trial: Trial, runner: Runner) -> str | None:
        with suppress(*_FAILED_GUESS):
            return (
                from_signature(trial.exercise, runner.loaded.definitions[trial.exercise.name])
                or from_values(trial)
                or self._repair(trial, runner)
                or from_kinds(trial)
            )
        return None

    def _repair(self, trial: Trial, runner: Runner) -> str | None:
        with suppress(*_FAILED_GUESS):
            return find_repair(trial, runner, self.marker.key.sheet.limits)
        return None


def _never_run(kept: list[Tried]) -> tuple[Place, ...]:
    by_program: dict[Program, list[Place]] = {}
    for one in kept:
        if one.runner:
            program, skipped = one.candidate.reading.program, one.runner.loaded.skipped
            if by_program.setdefault(program, [*skipped]) != [*skipped]:
                by_program[program] = [place for place in by_program[program] if place in skipped]
    return tuple(place for places in by_program.values() for place in places)


def _is_attempted(exercise: Exercise, loaded: Loaded) -> bool:
    definition = loaded.definitions.get(exercise.name)
    return definition is not None and definition.kind in ("function", "value" if exercise.is_answer else "function")
