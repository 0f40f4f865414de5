"""What the class page says about the class as a whole."""

import statistics
from collections import Counter
from dataclasses import dataclass

from grader.gradebook import Gradebook
from grader.sheet.outline import Exercise, Sheet

_BINS = 10


@dataclass(frozen=True)
class Standing:
    """How the class did on one exercise."""

    exercise: Exercise
    passed: int
    failed: int
    missing: int
    mistakes: list[tuple[str, int]]


@dataclass(frozen=True)
class Overview:
    graded: int
    to_mark: int
    code_points: float
    median: float | None
    histogram: list[int]
    standings: list[Standing]


def overview(sheet: Sheet, book: Gradebook) -> Overview:
    graded = [entry for entry in book.students if entry.status == "graded"]
    scores = [entry.auto_score or 0 for entry in graded]
    most = sum(exercise.points for exercise in sheet.exercises)
    bins = Counter(min(int(score / (most or 1) * _BINS), _BINS - 1) for score in scores)
    standings = []
    for exercise in sheet.exercises:
        marks = [entry.exercises[exercise.name] for entry in graded if exercise.name in entry.exercises]
        statuses = Counter(mark.status for mark in marks)
        failed = len(marks) - statuses["passed"] - statuses["missing"]
        mistakes = Counter(mark.diagnosis for mark in marks if mark.diagnosis).most_common(3)
        standings.append(Standing(exercise, statuses["passed"], failed, statuses["missing"], mistakes))
    median = statistics.median(scores) if scores else None
    to_mark = sum(part.score is None for entry in graded for part in entry.written.values())
    return Overview(len(graded), to_mark, most, median, [bins[n] for n in range(_BINS)], standings)
