"""Totals, from a submission's result and the TAs' decisions. These records are the format of `results.json`."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal

from msgspec import Struct

from grader.autograde.result import ExerciseResult, ExerciseStatus, Status
from grader.decisions import Decisions, Dropped, ManualScore, Override, RubricChange, WrittenMark
from grader.flags import Flag, Kind
from grader.gradebook.review import exercise_digest, open_flags, submission_digest, written_digest
from grader.inbox.submission import Attempt, Submission
from grader.sheet.outline import Sheet, Written
from grader.sheet.reference import ModelAnswer
from grader.students.student import Student


class ExerciseScore(Struct, frozen=True):
    """`adjustment` says why a TA changed the mark, and `changed` that the answer is no longer the one they saw."""

    status: ExerciseStatus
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
    max_auto_score: float
    max_written_score: float
    # The ids of all who share the work, if there are several.
    group: tuple[str, ...]
    # The reason for points that a TA gave for the code by hand.
    settlement: str | None = None
    time: datetime | None = None
    untimed: bool = False
    days_late: int = 0
    attempts: tuple[Attempt, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scheme:
    """The marking scheme: a sheet's points and rubrics, as the TAs' decisions have left them."""

    sheet: Sheet
    model_answers: Mapping[str, ModelAnswer] = field(default_factory=dict)
    decisions: Decisions = field(default_factory=Decisions)

    def totals(self, student: Student, submission: Submission) -> Totals:
        """The one place where points are added up. Work that is not graded waits for a person, and is never a zero."""
        result, id = submission.result, submission.student.id
        exercises = {name: self._exercise(id, name, mark) for name, mark in result.marks.items()}
        written = {part.name: self.written(submission, part) for part in self.sheet.written}
        flags = self.flags(submission)
        if changed := [f"`{name}`" for name, part in (exercises | written).items() if part.changed]:
            flags.append(Kind.changed_since_marked(", ".join(changed)))
        flags += self.doubts_on_manual_score(submission)
        manual = self.manual_score(submission)
        if result.status == "graded":
            auto: float | None = sum(mark.score for mark in exercises.values())
        else:
            auto = min(manual.score, self.max_auto_score) if manual else None
        by_hand = sum(part.score or 0 for part in written.values())
        penalty = 0 if auto is None else round((auto + by_hand) * submission.penalty_share, 2)
        return Totals(
            id=student.id,
            name=student.name or None,
            email=student.email or None,
            late=bool(submission.days_late),
            status=result.status,
            score=None if auto is None else _rounded(max(auto + by_hand - penalty, 0)),
            max_score=self.max_score,
            provisional=auto is None or bool(flags) or any(part.score is None for part in written.values()),
            auto_score=None if auto is None else _rounded(auto),
            written_score=None if auto is None else _rounded(by_hand),
            penalty=_rounded(penalty),
            report=report_path(student.id),
            exercises=exercises,
            written=written,
            cause=result.cause or None,
            flags=tuple(map(str, flags)),
            max_auto_score=self.max_auto_score,
            max_written_score=self.max_written_score,
            group=tuple(owner.id for owner in submission.owners if submission.owners[1:]),
            settlement=manual.reason if manual else None,
            time=submission.time,
            untimed=submission.is_untimed,
            days_late=submission.days_late,
            attempts=submission.attempts,
            notes=submission.notes,
        )

    def is_dropped(self, name: str) -> bool:
        return self.decisions.get(Dropped, subject=name) is not None

    @cached_property
    def dropped_exercises(self) -> tuple[str, ...]:
        return tuple(exercise.name for exercise in self.sheet.exercises if self.is_dropped(exercise.name))

    @cached_property
    def max_auto_score(self) -> float:
        return _rounded(sum(part.points for part in self.sheet.exercises if not self.is_dropped(part.name)))

    @cached_property
    def max_written_score(self) -> float:
        """Without bonus parts."""
        return _rounded(
            sum(part.points for part in self.sheet.written if not (part.bonus or self.is_dropped(part.name)))
        )

    @property
    def max_score(self) -> float:
        return _rounded(self.max_auto_score + self.max_written_score)

    def rubric(self, part: Written) -> dict[str, float]:
        model, change = self.model_answers.get(part.name), self.decisions.get(RubricChange, subject=part.name)
        return (model.rubric if model else {}) | (change.items if change else {})

    def flags(self, submission: Submission) -> list[Flag]:
        """Those that a TA can clear. The others go when the decision that they are about is made again."""
        manual = self.decisions.get(ManualScore, submission.student.id)
        unused = [Kind.graded_after_all(f"{manual.score:g}")] if manual and submission.result.status == "graded" else []
        return open_flags(submission, self.sheet, self.decisions, *unused)

    def doubts_on_manual_score(self, submission: Submission) -> Iterator[Flag]:
        if manual := self.manual_score(submission):
            if manual.answer != submission_digest(submission):
                yield Kind.files_changed()
            has_other_exercises = set(self.dropped_exercises) != {*manual.dropped} & {
                e.name for e in self.sheet.exercises
            }
            if manual.score > self.max_auto_score or (manual.score and has_other_exercises):
                yield Kind.maximum_changed(f"{manual.score:g}", f"{self.max_auto_score:g}")

    def written(self, submission: Submission, part: Written) -> WrittenScore:
        if dropped := self.decisions.get(Dropped, subject=part.name):
            return WrittenScore("marked", 0, 0, comment=f"Dropped for everyone: {dropped.reason}")
        mark, rubric = self.decisions.get(WrittenMark, submission.student.id, part.name), self.rubric(part)
        if mark and (score := written_score(mark, part, rubric)) is not None:
            still_fits = mark.items.keys() <= rubric.keys() and (mark.score or 0) <= part.points
            is_changed = not still_fits or mark.answer != written_digest(part.name, submission)
            return WrittenScore("marked", _rounded(score), part.points, _earned(mark, rubric), mark.comment, is_changed)
        if submission.result.status == "no_submission" and self.manual_score(submission):
            return WrittenScore("marked", 0, part.points)
        is_found, comment = part.name in submission.result.written, mark.comment if mark else ""
        return WrittenScore("unmarked" if is_found else "not_found", None, part.points, comment=comment)

    def manual_score(self, submission: Submission) -> ManualScore | None:
        """It counts only while the code cannot be graded."""
        return None if submission.result.status == "graded" else self.decisions.get(ManualScore, submission.student.id)

    def _exercise(self, id: str, name: str, mark: ExerciseResult) -> ExerciseScore:
        words = mark.message, mark.diagnosis
        if dropped := self.decisions.get(Dropped, subject=name):
            return ExerciseScore(mark.status, 0, 0, *words, f"Dropped for everyone: {dropped.reason}")
        if not (override := self.decisions.get(Override, id, name)):
            return ExerciseScore(mark.status, _rounded(mark.score), mark.max_score, *words, unchecked=mark.is_unchecked)
        score = _rounded(min(override.score, mark.max_score))
        failed = "wrong" if mark.score else mark.status
        return ExerciseScore(
            "passed" if score == mark.max_score else "partial" if score else failed,
            score,
            mark.max_score,
            *words,
            f"A TA changed the mark from {mark.score:g} to {score:g}: {override.reason}",
            override.answer != exercise_digest(mark),
        )


def written_score(mark: WrittenMark, part: Written, rubric: Mapping[str, float]) -> float | None:
    """None while there is only a comment."""
    if mark.score is None and not mark.items:
        return None
    points = sum(_earned(mark, rubric).values()) if mark.score is None else mark.score
    return min(max(points, 0), part.points)


def _earned(mark: WrittenMark, rubric: Mapping[str, float]) -> dict[str, float]:
    """Today's points for each ticked item. One that has left the rubric keeps those it had."""
    return {label: rubric.get(label, points) for label, points in mark.items.items()}


def report_path(id: str) -> str:
    """A name that is safe in a link, and distinct on a file system that ignores letter case."""
    safe = re.sub(r"[^a-z0-9@._-]+", "-", id.lower()).strip(".-")[:80]
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", safe)
    suffix = "" if safe == id and not is_device else f"-{hashlib.sha256(id.encode()).hexdigest()[:8]}"
    return f"students/{safe.replace('.', '-') if is_device else safe}{suffix}.html"


def _rounded(points: float) -> float:
    return int(rounded) if (rounded := round(points, 6)) == int(rounded) else rounded
