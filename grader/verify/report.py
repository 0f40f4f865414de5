"""Runs all the tests of one sheet, and collects the faults that they find."""

from dataclasses import dataclass

from grader.course import Course
from grader.errors import UserError
from grader.parallel import cores, spread
from grader.sandbox.host.launch import can_fork
from grader.sheet.loading import load_reference
from grader.sheet.outline import Exercise
from grader.sheet.reference import Reference
from grader.verify.snapshot import read_snapshot, snapshot_changes, snapshot_outputs, write_snapshot
from grader.verify.soundness import soundness_faults
from grader.verify.whole_sheet import sheet_faults

WHOLE_SHEET = "the whole sheet"


@dataclass(frozen=True)
class SheetReport:
    """The number of exercises, how many were newly `recorded` in the snapshot, and the faults by exercise."""

    exercises: int
    recorded: int
    faults: dict[str, list[str]]


def exercise_faults(reference: Reference, exercise: Exercise, secret_seed: str, seeds: int) -> list[str]:
    try:
        found = list(soundness_faults(reference, exercise, secret_seed, seeds))
        return [*found, *snapshot_changes(reference, exercise, read_snapshot(reference))]
    except UserError as error:
        return [str(error)]


def verify_sheet(course: Course, name: str, seeds: int, update: bool) -> SheetReport:
    """Tests a sheet. New exercises are added to the snapshot; existing entries change only with `update`."""
    reference, seed = load_reference(course.sheet_folder(name)), course.secret_seed(name)
    exercises = {exercise.name: exercise for exercise in reference.sheet.exercises}
    known = {} if update else read_snapshot(reference)
    if new := exercises.keys() - known.keys():
        write_snapshot(reference, {n: known.get(n) or snapshot_outputs(reference, e) for n, e in exercises.items()})

    def test(subject: str) -> tuple[str, list[str]]:
        if subject == WHOLE_SHEET:
            return subject, list(sheet_faults(reference, seed, course.folder / "student_template" / name))
        return subject, exercise_faults(reference, exercises[subject], seed, seeds)

    subjects = [WHOLE_SHEET, *exercises]
    # Threads would share matplotlib and tracemalloc.
    jobs = cores() if can_fork() else 1
    found = dict(spread(test, subjects, jobs, lambda subject: (subject, ["Testing it crashed Python."])))
    return SheetReport(len(exercises), len(new), {subject: found[subject] for subject in subjects if found[subject]})
