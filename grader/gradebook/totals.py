"""A student's totals, from their result and the TAs' decisions. These records are the format of `results.json`."""

import hashlib
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.autograde.result import ExerciseResult, Result, Status, Verdict
from grader.gradebook import applying
from grader.gradebook.decisions import Decisions, Dropped, Override, Settlement, WrittenMark
from grader.inbox.submission import Accounted, Attempt, Receipt, Student, Unassigned
from grader.sheet.outline import Exercise, Sheet, Written
from grader.sheet.reference import ModelAnswer

FORMAT = 1
_NO_RECEIPT, _NO_DECISIONS = Receipt(), Decisions()


class ExerciseScore(Struct, frozen=True):
    """`adjustment` says why a TA changed the mark, and `changed` that the answer is no longer the one they saw."""

    status: Verdict
    score: float
    max_score: float
    message: str
    diagnosis: str | None
    adjustment: str | None = None
    changed: bool = False
    # In a self-check: only its form could be checked.
    unchecked: bool = False


class WrittenScore(Struct, frozen=True):
    status: Literal["unmarked", "marked", "not_found"]
    score: float | None
    max_score: float
    rubric: dict[str, float] = {}
    comment: str = ""
    changed: bool = False


class Totals(Struct, frozen=True):
    id: str
    name: str | None
    email: str | None
    late: bool
    status: Status
    score: float | None
    max_score: float
    provisional: bool
    auto_score: float | None
    written_score: float | None
    penalty: float
    report: str | None
    exercises: dict[str, ExerciseScore]
    written: dict[str, WrittenScore]
    cause: str | None
    flags: tuple[str, ...]
    settlement: str | None = None
    time: datetime | None = None
    untimed: bool = False
    days_late: int = 0
    attempts: tuple[Attempt, ...] = ()
    notes: tuple[str, ...] = ()


class Gradebook(Struct, frozen=True):
    """`absent` are the ids that have marks, but no longer a submission."""

    format: int
    sheet: str
    term: str
    confinement: str
    students: list[Totals]
    unassigned: list[Unassigned]
    files: list[Accounted] = []
    absent: list[str] = []

    @property
    def ownerless(self) -> list[Unassigned]:
        """Leaves out a file that could not be opened if its sender is known, and so has a flag that says the same."""
        flags = {flag for entry in self.students for flag in entry.flags}
        return [item for item in self.unassigned if f"{item.path}: {item.reason}" not in flags]


def enter(
    sheet: Sheet,
    student: Student,
    result: Result,
    receipt: Receipt = _NO_RECEIPT,
    decisions: Decisions = _NO_DECISIONS,
    models: Mapping[str, ModelAnswer] | None = None,
) -> Totals:
    """Only graded work has a score. Anything else waits for a person, and is never a zero."""
    id, is_graded = student.id, result.status == "graded"
    settlement = None if is_graded else decisions.get(Settlement, id)
    exercises = {name: _exercise(id, name, mark, decisions) for name, mark in result.marks.items()}
    written = {part.name: enter_written(id, part, result, receipt, decisions, models or {}) for part in sheet.written}
    flags = applying.open_flags(id, result, receipt, decisions)
    if changed := [f"`{name}`" for name, part in (exercises | written).items() if part.changed]:
        flags.append(f"The answer or rubric has changed since a TA marked {', '.join(changed)}. Marks are kept.")
    if settlement and settlement.answer != applying.submission_digest(receipt):
        flags.append("The files have changed since a TA gave points for them. The points are kept.")
    settled = settlement.score if settlement else None
    automatic = sum(mark.score for mark in exercises.values()) if is_graded else settled
    by_hand = sum(part.score or 0 for part in written.values())
    penalty = round(((automatic or 0) + by_hand) * receipt.penalty_share, 2) if automatic is not None else 0
    counted: list[Exercise | Written] = [*sheet.exercises, *(part for part in sheet.written if not part.bonus)]
    return Totals(
        id=id,
        name=student.name or None,
        email=student.email or None,
        late=bool(receipt.days_late),
        status=result.status,
        score=None if automatic is None else _rounded(max(automatic + by_hand - penalty, 0)),
        max_score=_rounded(sum(part.points for part in counted if not decisions.get(Dropped, subject=part.name))),
        provisional=automatic is None or bool(flags) or any(part.score is None for part in written.values()),
        auto_score=None if automatic is None else _rounded(automatic),
        written_score=None if automatic is None else _rounded(by_hand),
        penalty=_rounded(penalty),
        report=report_path(id),
        exercises=exercises,
        written=written,
        cause=result.cause or None,
        flags=tuple(flags),
        settlement=settlement.reason if settlement else None,
        time=receipt.time,
        untimed=receipt.is_untimed,
        days_late=receipt.days_late,
        attempts=receipt.attempts,
        notes=receipt.notes,
    )


def _exercise(id: str, name: str, mark: ExerciseResult, decisions: Decisions) -> ExerciseScore:
    if dropped := decisions.get(Dropped, subject=name):
        return ExerciseScore(mark.status, 0, 0, mark.message, mark.diagnosis, f"Dropped for everyone: {dropped.reason}")
    if not (override := decisions.get(Override, id, name)):
        score = _rounded(mark.score)
        return ExerciseScore(
            mark.status, score, mark.max_score, mark.message, mark.diagnosis, unchecked=mark.is_unchecked
        )
    score = _rounded(min(override.score, mark.max_score))
    failed = "wrong" if mark.score else mark.status
    return ExerciseScore(
        "passed" if score == mark.max_score else "partial" if score else failed,
        score,
        mark.max_score,
        mark.message,
        mark.diagnosis,
        f"A TA changed the mark from {mark.score:g} to {score:g}: {override.reason}",
        override.answer != applying.exercise_digest(mark),
    )


def enter_written(
    id: str, part: Written, result: Result, receipt: Receipt, decisions: Decisions, models: Mapping[str, ModelAnswer]
) -> WrittenScore:
    if dropped := decisions.get(Dropped, subject=part.name):
        return WrittenScore("marked", 0, 0, comment=f"Dropped for everyone: {dropped.reason}")
    mark, items = decisions.get(WrittenMark, id, part.name), applying.rubric(part.name, models, decisions)
    if mark and (score := applying.written_score(mark, part, items)) is not None:
        is_changed = applying.is_outdated(mark, applying.written_digest(part.name, result, receipt), part, items)
        earned = applying.earned_items(mark, items)
        return WrittenScore("marked", _rounded(score), part.points, earned, mark.comment, is_changed)
    if result.status == "no_submission" and decisions.get(Settlement, id):
        return WrittenScore("marked", 0, part.points)
    status: Literal["unmarked", "not_found"] = "unmarked" if part.name in result.written else "not_found"
    return WrittenScore(status, None, part.points, comment=mark.comment if mark else "")


def report_path(id: str) -> str:
    """A name that is safe in a link, and distinct on a file system that ignores letter case."""
    safe = re.sub(r"[^a-z0-9@._-]+", "-", id.lower()).strip(".-")[:80]
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", safe)
    suffix = "" if safe == id and not is_device else f"-{hashlib.sha256(id.encode()).hexdigest()[:8]}"
    return f"students/{safe.replace('.', '-') if is_device else safe}{suffix}.html"


def _rounded(points: float) -> float:
    return int(rounded) if (rounded := round(points, 6)) == int(rounded) else rounded
