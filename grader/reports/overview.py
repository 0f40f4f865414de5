"""What the class page says about the class as a whole."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from grader.autograde.result import ExerciseResult
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.inbox.submission import Submission
from grader.reports.wording import without_name
from grader.sheet.outline import Exercise
from grader.text import clip

_BINS = 10
# When this share of the attempts, and at least this many, give the same wrong outputs, the reference is in doubt.
_NEARLY_ALL, _ENOUGH = 0.75, 4


@dataclass(frozen=True)
class ExerciseStats:
    """How the class did on one exercise."""

    exercise: Exercise
    passed: int
    failed: int
    missing: int


@dataclass(frozen=True)
class Alike:
    """Students who fail one exercise in the same way."""

    exercise: str
    words: str
    is_explained: bool
    students: list[Totals]


@dataclass(frozen=True)
class Overview:
    graded: int
    to_mark: int
    code_points: float
    median: float | None
    histogram: list[int]
    stats: list[ExerciseStats]
    groups: list[Alike]
    doubted: list[Alike]
    memorised: list[tuple[Totals, list[str]]]
    identical: list[list[Totals]]
    near_misses: dict[str, list[Totals]]


def overview(book: Gradebook) -> Overview:
    """Dropped exercises are left out."""
    graded = [(totals, book.submissions[id]) for id, totals in book.totals.items() if totals.status == "graded"]
    scores, most = [totals.auto_score or 0 for totals, _ in graded], book.scheme.max_auto_score
    exercises = [exercise for exercise in book.sheet.exercises if not book.scheme.is_dropped(exercise.name)]
    bins = Counter(min(int(score / (most or 1) * _BINS), _BINS - 1) for score in scores)
    stats, doubted, groups = [], [], list[Alike]()
    for exercise in exercises:
        marks = [
            (e, submission.result.marks[exercise.name]) for e, submission in graded if exercise.name in e.exercises
        ]
        statuses = Counter(totals.exercises[exercise.name].status for totals, _ in marks)
        attempts = len(marks) - statuses["missing"]
        stats.append(ExerciseStats(exercise, statuses["passed"], attempts - statuses["passed"], statuses["missing"]))
        alike = _alike(exercise.name, marks)
        groups += alike.values()
        enough = max(_NEARLY_ALL * attempts, _ENOUGH)
        doubted += [group for way, group in alike.items() if way[0] and len(group.students) >= enough]
    memorised = [
        (
            totals,
            [
                name
                for name, mark in submission.result.marks.items()
                if mark.looks_memorised and totals.exercises[name].max_score
            ],
        )
        for totals, submission in graded
    ]
    return Overview(
        len(graded),
        book.parts_to_mark,
        most,
        statistics.median(scores) if scores else None,
        [bins[n] for n in range(_BINS)],
        stats,
        sorted(groups, key=lambda group: -len(group.students)),
        doubted,
        [(totals, names) for totals, names in memorised if names],
        _identical(graded),
        _near_misses(graded),
    )


def _near_misses(graded: list[tuple[Totals, Submission]]) -> dict[str, list[Totals]]:
    """By exercise, those who miss the tolerance narrowly and whose mark no TA has changed."""
    found = defaultdict(list)
    for totals, submission in graded:
        for name, mark in submission.result.marks.items():
            if mark.is_near_miss and not totals.exercises[name].adjustment:
                found[name].append(totals)
    return found


def _alike(name: str, marks: list[tuple[Totals, ExerciseResult]]) -> dict[tuple[str, str], Alike]:
    """By equal outputs or, where there were none, by equal cause."""
    found = defaultdict(list)
    for totals, mark in marks:
        is_open = totals.exercises[name].status != "passed" and not totals.exercises[name].adjustment
        if is_open and (mark.fingerprint or mark.diagnosis):
            found[mark.fingerprint, "" if mark.fingerprint else mark.diagnosis or ""].append((totals, mark))
    groups = {}
    for way, members in found.items():
        hints = Counter(mark.diagnosis for _, mark in members if mark.diagnosis)
        words = hints.most_common(1)[0][0] if hints else _what_it_gave(name, members[0][1])
        groups[way] = Alike(name, words, bool(hints), [totals for totals, _ in members])
    return groups


def _what_it_gave(name: str, mark: ExerciseResult) -> str:
    if mark.definition and mark.definition.kind == "value":
        return f"`{clip(mark.definition.code, 100)}`"
    return without_name(mark.message, name)


def _identical(graded: list[tuple[Totals, Submission]]) -> list[list[Totals]]:
    """Students whose graded file is the same to the byte, unless it is the untouched handout."""
    owners = defaultdict(list)
    for totals, submission in graded:
        if totals.id == submission.student.id and not all(
            mark.is_untouched for mark in submission.result.marks.values()
        ):
            owners[submission.files.get(submission.result.file, totals.id)].append(totals)
    return [students for students in owners.values() if len(students) > 1]
