"""Marks submissions against a key. The batch and the self-check differ only in the key and the plan."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec import structs

from grader.key import Key
from grader.marking.diagnosis import from_kinds, from_signature, from_values
from grader.marking.follow_through import follow_through
from grader.marking.repairs import find_repair
from grader.marking.scoring import Setting, followed, missing, score
from grader.marking.trial import Trial, run
from grader.protocol.messages import Load, Loaded
from grader.result import Mark, Result
from grader.sandbox.launch import Launcher, can_fork
from grader.sandbox.runner import Runner
from grader.sheet.outline import Exercise, Sheet
from grader.submission.program import Program, Unreadable, stem
from grader.submission.work import Work
from grader.submission.written import find_written
from grader.text import printable
from grader.worker.plan import Plan


def make_plan(key: Key, launcher: Launcher, readable: tuple[str, ...]) -> Plan:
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
class Marker:
    """Marks the exercises that its key has checks for. Unless `run_all`, it first runs only what they need."""

    key: Key
    launcher: Launcher
    plan: Plan
    run_all: bool = False

    @property
    def tier(self) -> str:
        return self.plan.tier

    def mark(self, work: Work) -> Result:
        exercises = [exercise for exercise in self.key.sheet.exercises if exercise.name in self.key.checks]
        if (program := work.program) is None:
            marks = {
                e.name: Mark("missing", 0, e.points, "No code was handed in.", is_untouched=True) for e in exercises
            }
            return Result("graded", marks=marks, notes=work.notes, flags=work.flags)
        try:
            marks, runner = self._mark_loaded(work, program, exercises, set(), self.run_all)
            is_repeatable = runner.is_repeatable
            if doubted := [e for e in exercises if runner.loaded.skipped and marks[e.name].may_depend_on_state]:
                failed = _failed(marks)
                again, runner = self._mark_loaded(work, program, doubted, failed, run_all=True)
                marks |= {name: mark for name, mark in again.items() if mark.score >= marks[name].score}
        except Unreadable as error:
            return Result("unreadable", printable(str(error)), program.name)
        packages = sorted({mark.missing_package for mark in marks.values()} - {""})
        return Result(
            "graded",
            file=program.name,
            marks=marks,
            written=find_written(program, self.key.sheet),
            problems=runner.loaded.problems,
            is_repeatable=is_repeatable and runner.is_repeatable,
            skipped=runner.loaded.skipped,
            notes=work.notes,
            flags=(*work.flags, *(f"Marks were lost for want of the module `{name}`." for name in packages)),
        )

    def _mark_loaded(
        self, work: Work, program: Program, exercises: list[Exercise], failed: set[str], run_all: bool
    ) -> tuple[dict[str, Mark], Runner]:
        """One pass, in a new process. `failed` names what an earlier pass found wanting."""
        load = _load_order(self.key.sheet, work, program, None if run_all else exercises)
        # A notebook is not copied: its cells travel apart, and its stored outputs count for nothing.
        files = {name: data for name, data in work.files.items() if name != program.name or not program.is_notebook}
        with Runner(self.launcher, self.plan, load, files) as runner:
            setting = Setting(self.key.sheet, program, runner.loaded, _line_counts(program, work))
            trials = self._run(runner, [e for e in exercises if _is_attempted(e, runner.loaded)])
            marks = {
                e.name: score(trials[e.name], setting) if e.name in trials else missing(e, setting) for e in exercises
            }
            failed = (failed - marks.keys()) | _failed(marks)
            for name, found in trials.items():
                if marks[name].status not in ("passed", "forbidden"):
                    marks[name] = self._look_into(marks[name], found, failed, runner)
        return marks, runner

    def _run(self, runner: Runner, exercises: list[Exercise]) -> dict[str, list[Trial]]:
        """Every public case runs before any marked one, so nothing shown can carry a marked value."""
        trials = {e.name: [Trial(e, check) for check in self.key.checks[e.name]] for e in exercises}
        for public in (True, False):
            for found in trials.values():
                for n, trial in enumerate(found):
                    if not any(outcome.timed_out for outcome in found[0].outcomes):
                        found[n] = run(trial, runner, self.key.sheet.limits, public)
        return trials

    def _look_into(self, mark: Mark, trials: list[Trial], failed: set[str], runner: Runner) -> Mark:
        """Follows a failure through, and then names its cause, unless a second pass is going to."""
        mark = followed(mark, *follow_through(self.key, trials, failed, runner))
        if mark.status == "passed" or mark.diagnosis or (runner.loaded.skipped and mark.may_depend_on_state):
            return mark
        hint = self._diagnose(next(trial for trial in trials if trial.failures), runner)
        return structs.replace(mark, diagnosis=hint and printable(hint))

    def _diagnose(self, trial: Trial, runner: Runner) -> str | None:
        # The points are settled by now. Inputs that a guess at the cause cannot compute with must not undo that.
        with suppress(ArithmeticError, LookupError, TypeError, ValueError):
            return (
                from_signature(trial.exercise, runner.loaded.definitions[trial.exercise.name])
                or from_values(trial)
                or find_repair(trial, runner, self.key.sheet.limits)
                or from_kinds(trial)
            )
        return None


def _load_order(sheet: Sheet, work: Work, program: Program, needed_for: list[Exercise] | None) -> Load:
    return Load(
        program.name,
        program.sources(),
        program.is_notebook,
        tuple(exercise.name for exercise in sheet.exercises if not exercise.is_answer),
        tuple(exercise.name for exercise in sheet.exercises if exercise.is_answer),
        dict(work.aliases),
        None if needed_for is None else tuple(exercise.name for exercise in needed_for),
    )


def _failed(marks: dict[str, Mark]) -> set[str]:
    """What follow-through may replace. A function that was never started is no bug, and is not handed out."""
    return {name for name, mark in marks.items() if (mark.status != "passed" or mark.follows) and not mark.is_untouched}


def _is_attempted(exercise: Exercise, loaded: Loaded) -> bool:
    definition = loaded.definitions.get(exercise.name)
    return definition is not None and definition.kind in ("function", "value" if exercise.is_answer else "function")


def _line_counts(program: Program, work: Work) -> dict[str, int]:
    helpers = {name: data.count(b"\n") + 1 for name, data in work.files.items() if stem(name)}
    return helpers | {source: text.count("\n") + 1 for source, text in program.sources().items()}
