"""A student's totals. These records are the format of `results.json`."""

import hashlib
import re
from typing import Literal

from msgspec import Struct

from grader.intake.submission import Student, Unassigned
from grader.result import Result, Status, Verdict
from grader.sheet.outline import Sheet

FORMAT = 1


class ExerciseEntry(Struct, frozen=True):
    status: Verdict
    score: float
    max_score: float
    message: str
    diagnosis: str | None


class WrittenEntry(Struct, frozen=True):
    status: Literal["unmarked", "marked", "not_found"]
    score: float | None
    max_score: float


class Entry(Struct, frozen=True):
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
    exercises: dict[str, ExerciseEntry]
    written: dict[str, WrittenEntry]
    cause: str | None
    flags: tuple[str, ...]


class Gradebook(Struct, frozen=True):
    format: int
    sheet: str
    term: str
    confinement: str
    students: list[Entry]
    unassigned: list[Unassigned]


def enter(sheet: Sheet, student: Student, result: Result) -> Entry:
    """Only graded work has a score. Anything else waits for a person, and is never a zero."""
    is_graded = result.status == "graded"
    written = {
        part.name: WrittenEntry("unmarked" if part.name in result.written else "not_found", None, part.points)
        for part in sheet.written
    }
    automatic = _rounded(sum(mark.score for mark in result.marks.values())) if is_graded else None
    return Entry(
        id=student.id,
        name=student.name or None,
        email=student.email or None,
        late=False,
        status=result.status,
        score=automatic,
        max_score=_rounded(sheet.points),
        provisional=not is_graded or bool(result.flags or written),
        auto_score=automatic,
        written_score=0 if is_graded else None,
        penalty=0,
        report=report_path(student.id),
        exercises={
            name: ExerciseEntry(mark.status, _rounded(mark.score), mark.max_score, mark.message, mark.diagnosis)
            for name, mark in result.marks.items()
        },
        written=written,
        cause=result.cause or None,
        flags=result.flags,
    )


def report_path(id: str) -> str:
    """A name that is safe in a link, and distinct on a file system that ignores letter case."""
    safe = re.sub(r"[^a-z0-9@._-]+", "-", id.lower()).strip(".-")[:80]
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", safe)
    suffix = "" if safe == id and not is_device else f"-{hashlib.sha256(id.encode()).hexdigest()[:8]}"
    return f"students/{safe.replace('.', '-') if is_device else safe}{suffix}.html"


def _rounded(points: float) -> float:
    return int(rounded) if (rounded := round(points, 6)) == int(rounded) else rounded
