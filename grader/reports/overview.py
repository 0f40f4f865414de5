"""What the class page says about the class as a whole."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from grader.autograde.result import ExerciseResult
from grader.gradebook.records import Record
from grader.gradebook.totals import Gradebook, Totals
from grader.sheet.outline import Exercise, Sheet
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
    standings: list[ExerciseStats]
    groups: list[Alike]
    doubted: list[Alike]
    memorised: list[tuple[Totals, list[str]]]
    identical: list[list[Totals]]
    near_misses: dict[str, list[Totals]]


def overview(sheet: Sheet, book: Gradebook, records: Sequence[Record]) -> Overview:
    by_id = {record.student.id: record for record in records}
    graded = [(entry, by_id[entry.id]) for entry in book.students if entry.status == "graded"]
    scores = [entry.auto_score or 0 for entry, _ in graded]
    most = sum(exercise.points for exercise in sheet.exercises)
    bins = Counter(min(int(score / (most or 1) * _BINS), _BINS - 1) for score in scores)
    standings, doubted, groups = [], [], list[Alike]()
    for exercise in sheet.exercises:
        marks = [(e, record.result.marks[exercise.name]) for e, record in graded if exercise.name in e.exercises]
        statuses = Counter(entry.exercises[exercise.name].status for entry, _ in marks)
        attempts = len(marks) - statuses["missing"]
        standings.append(
            ExerciseStats(exercise, statuses["passed"], attempts - statuses["passed"], statuses["missing"])
        )
        alike = _alike(exercise.name, marks)
        groups += alike.values()
        enough = max(_NEARLY_ALL * attempts, _ENOUGH)
        doubted += [group for way, group in alike.items() if way[0] and len(group.students) >= enough]
    memorised = [(e, [n for n, mark in record.result.marks.items() if mark.looks_memorised]) for e, record in graded]
    return Overview(
        len(graded),
        sum(part.score is None for entry, _ in graded for part in entry.written.values()),
        most,
        statistics.median(scores) if scores else None,
        [bins[n] for n in range(_BINS)],
        standings,
        sorted(groups, key=lambda group: -len(group.students)),
        doubted,
        [(entry, names) for entry, names in memorised if names],
        _identical(graded),
        _near_misses(graded),
    )


def _near_misses(graded: list[tuple[Totals, Record]]) -> dict[str, list[Totals]]:
    """By exercise, those who miss the tolerance narrowly and whose mark no TA has changed."""
    found = defaultdict(list)
    for entry, record in graded:
        for name, mark in record.result.marks.items():
            if mark.is_near_miss and not entry.exercises[name].adjustment:
                found[name].append(entry)
    return found


def _alike(name: str, marks: list[tuple[Totals, ExerciseResult]]) -> dict[tuple[str, str], Alike]:
    """By equal outputs or, where there were none, by equal cause."""
    found = defaultdict(list)
    for entry, mark in marks:
        is_open = entry.exercises[name].status != "passed" and not entry.exercises[name].adjustment
        if is_open and (mark.fingerprint or mark.diagnosis):
            found[mark.fingerprint, "" if mark.fingerprint else mark.diagnosis or ""].append((entry, mark))
    groups = {}
    for way, members in found.items():
        hints = Counter(mark.diagnosis for _, mark in members if mark.diagnosis)
        words = hints.most_common(1)[0][0] if hints else _what_it_gave(name, members[0][1])
        groups[way] = Alike(name, words, bool(hints), [entry for entry, _ in members])
    return groups


def _what_it_gave(name: str, mark: ExerciseResult) -> str:
    if mark.definition and mark.definition.kind == "value":
        return f"`{clip(mark.definition.code, 100)}`"
    return mark.message.replace(f"`{name}` ", "It ", 1)


def _identical(graded: list[tuple[Totals, Record]]) -> list[list[Totals]]:
    """Students whose graded file is the same to the byte, unless it is the untouched handout."""
    owners = defaultdict(list)
    for entry, record in graded:
        if not all(mark.is_untouched for mark in record.result.marks.values()):
            owners[record.receipt.files.get(record.result.file, entry.id)].append(entry)
    return [entries for entries in owners.values() if len(entries) > 1]
