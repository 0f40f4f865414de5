"""What a TA reads in the terminal after a batch."""

import statistics
from collections import Counter
from collections.abc import Iterator

from grader.batch.changes import Change
from grader.gradebook.totals import Gradebook
from grader.reports.terminal import Line
from grader.text import clip, count

_MOST_LISTED = 10


def summary(book: Gradebook, changes: list[Change], seconds: float) -> Iterator[Line]:
    statuses = Counter(entry.status.replace("_", " ") for entry in book.students)
    tally = ", ".join(f"{number} {status}" for status, number in statuses.most_common()) or "none"
    yield Line(f"{book.sheet}: {count(len(book.students), 'student')} in {seconds:.1f} s ({tally})", bold=True)
    yield from (Line(f"  {text}") for text in [*_figures(book), *_groups(book)])
    yield from (Line(f"  {_changed(change)}", colour="cyan") for change in changes)
    yield from (Line(f"  ! {text}", colour="yellow") for text in _concerns(book))


def _figures(book: Gradebook) -> Iterator[str]:
    if graded := [entry for entry in book.students if entry.status == "graded"]:
        scores = [entry.auto_score or 0 for entry in graded]
        most = sum(exercise.max_score for exercise in graded[0].exercises.values())
        yield f"Code: median {statistics.median(scores):g} of {most:g}, from {min(scores):g} to {max(scores):g}"
    if waiting := sum(part.score is None for entry in graded for part in entry.written.values()):
        yield f"Totals are provisional: {count(waiting, 'written part')} to mark"


def _groups(book: Gradebook) -> list[str]:
    groups = {
        "Late": [entry.id for entry in book.students if entry.late],
        "Time unknown, so not penalised": [entry.id for entry in book.students if entry.untimed],
        "Sent nothing": [entry.id for entry in book.students if entry.status == "no_submission"],
        "Marks are kept, but the work is gone": book.absent,
    }
    return [f"{label} ({len(ids)}): {clip(', '.join(ids), 200)}" for label, ids in groups.items() if ids]


def _changed(change: Change) -> str:
    before, after = ("no mark" if score is None else f"{score:g}" for score in (change.before, change.after))
    mailed = ", and has already been sent a report" if change.was_mailed else ""
    return f"Changed: {change.id}, from {before} to {after}{mailed}"


def _concerns(book: Gradebook) -> Iterator[str]:
    concerns = [f"{e.id}: {e.cause}" for e in book.students if e.cause and e.score is None]
    concerns += [f"{entry.id}: {flag}" for entry in book.students for flag in entry.flags]
    concerns += [f"{file.path}: {file.reason}" for file in book.ownerless]
    yield from (clip(" ".join(concern.split()), 240) for concern in concerns[:_MOST_LISTED])
    if len(concerns) > _MOST_LISTED:
        yield f"and {len(concerns) - _MOST_LISTED} more on the class page"
    if book.confinement == "none":
        yield "Submissions ran without confinement."
