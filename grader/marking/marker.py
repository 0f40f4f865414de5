"""Marks submissions against a key. The batch and the self-check differ only in the key and the plan."""

from dataclasses import dataclass

from grader.key import Key
from grader.marking.causes import why_missing
from grader.marking.scoring import Setting, score
from grader.marking.trial import Trial, run
from grader.messages import Loaded
from grader.program import Program, Unreadable, stem
from grader.result import Mark, Result
from grader.sandbox.launch import Launcher, can_fork
from grader.sandbox.runner import Runner
from grader.sheet.outline import Exercise
from grader.text import printable
from grader.work import Work
from grader.worker.plan import Plan
from grader.written_answers import find_written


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
    key: Key
    launcher: Launcher
    plan: Plan

    def mark(self, work: Work) -> Result:
        """Only the exercises that the key has checks for are marked."""
        exercises = [exercise for exercise in self.key.sheet.exercises if exercise.name in self.key.checks]
        if (program := work.program) is None:
            marks = {e.name: Mark("missing", 0, e.points, "No code was handed in.") for e in exercises}
            return Result("graded", marks=marks, notes=work.notes, flags=work.flags)
        # The notebook itself is not copied: its cells travel apart, and its stored outputs count for nothing.
        files = {name: data for name, data in work.files.items() if name != program.name or not program.is_notebook}
        try:
            with Runner(self.launcher, self.plan, program, files, self.key.sheet.exercises, work.aliases) as runner:
                trials = self._run(runner, [e for e in exercises if _is_attempted(e, runner.loaded)])
        except Unreadable as error:
            return Result("unreadable", printable(str(error)), program.name)
        setting = Setting(runner.loaded, _line_counts(program, work), self.key.sheet.limits)
        marks = {
            e.name: score(trials[e.name], setting) if e.name in trials else self._missing(e, runner.loaded, program)
            for e in exercises
        }
        packages = sorted({mark.missing_package for mark in marks.values()} - {""})
        return Result(
            "graded",
            file=program.name,
            marks=marks,
            written=find_written(program, self.key.sheet),
            problems=runner.loaded.problems,
            notes=work.notes,
            flags=(*work.flags, *(f"Marks were lost for want of the module `{name}`." for name in packages)),
        )

    def _run(self, runner: Runner, exercises: list[Exercise]) -> dict[str, list[Trial]]:
        """Every public case runs before any marked one, so nothing shown can carry a marked value."""
        trials = {e.name: [Trial(e, check) for check in self.key.checks[e.name]] for e in exercises}
        for public in (True, False):
            for found in trials.values():
                for n, trial in enumerate(found):
                    if not any(outcome.timed_out for outcome in found[0].outcomes):
                        found[n] = run(trial, runner, self.key.sheet.limits, public)
        return trials

    def _missing(self, exercise: Exercise, loaded: Loaded, program: Program) -> Mark:
        message, cause = why_missing(exercise, loaded, program, {e.name for e in self.key.sheet.exercises})
        return Mark(
            "missing",
            0,
            exercise.points,
            printable(message),
            printable(cause.text) if cause and cause.text != message else None,
            missing_package=cause.package if cause else "",
            similar_name=cause.similar_name if cause else "",
        )


def _is_attempted(exercise: Exercise, loaded: Loaded) -> bool:
    definition = loaded.definitions.get(exercise.name)
    return bool(definition and (definition.kind == "function" or (definition.kind == "value" and exercise.is_answer)))


def _line_counts(program: Program, work: Work) -> dict[str, int]:
    helpers = {name: data.count(b"\n") + 1 for name, data in work.files.items() if stem(name)}
    return helpers | {source: text.count("\n") + 1 for source, text in program.sources().items()}
