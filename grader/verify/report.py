"""Runs every test of one sheet."""

from dataclasses import dataclass

from grader.course import Course
from grader.errors import UserError
from grader.parallel import cores, spread
from grader.sandbox.host.launch import can_fork
from grader.sheet.loading import load_reference
from grader.sheet.outline import Exercise
from grader.sheet.reference import Reference
from grader.verify.snapshot import changes, outputs, read_snapshot, write_snapshot
from grader.verify.soundness import unsoundness
from grader.verify.whole_sheet import sheet_faults

WHOLE_SHEET = "the whole sheet"


@dataclass(frozen=True)
class Verdict:
    exercises: int
    recorded: int
    faults: dict[str, list[str]]


def exercise_faults(reference: Reference, exercise: Exercise, secret_seed: str, seeds: int) -> list[str]:
    try:
        found = list(unsoundness(reference, exercise, secret_seed, seeds))
        return [*found, *changes(reference, exercise, read_snapshot(reference))]
    except UserError as refusal:
        return [str(refusal)]


def verify_sheet(course: Course, name: str, seeds: int, update: bool) -> Verdict:
    """An exercise that the snapshot lacks is recorded there. One that it has changes only with `update`."""
    reference, seed = load_reference(course.sheet_folder(name)), course.secret_seed(name)
    exercises = {exercise.name: exercise for exercise in reference.sheet.exercises}
    known = {} if update else read_snapshot(reference)
    if new := exercises.keys() - known.keys():
        write_snapshot(reference, {n: known.get(n) or outputs(reference, e) for n, e in exercises.items()})

    def test(subject: str) -> tuple[str, list[str]]:
        if subject == WHOLE_SHEET:
            return subject, list(sheet_faults(reference, seed, course.folder / "student_template" / name))
        return subject, exercise_faults(reference, exercises[subject], seed, seeds)

    subjects = [WHOLE_SHEET, *exercises]
    # Threads would share matplotlib and tracemalloc.
    jobs = cores() if can_fork() else 1
    found = dict(spread(test, subjects, jobs, lambda subject: (subject, ["Testing it crashed Python."])))
    return Verdict(len(exercises), len(new), {subject: found[subject] for subject in subjects if found[subject]})
