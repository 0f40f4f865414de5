"""What a TA reads in the terminal after a batch."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.decisions import Mailed
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.reports.terminal import Line
from grader.text import clip, count

_MOST_LISTED = 10


@dataclass(frozen=True)
class Summary:
    """`before` is the gradebook that the batch has replaced, and `problems` are those in writing the reports."""

    before: Gradebook | None
    book: Gradebook
    # Today's id for each former one.
    heirs: Mapping[str, str]
    problems: list[str]
    seconds: float

    def lines(self) -> Iterator[Line]:
        book = self.book
        statuses = Counter(totals.status.replace("_", " ") for totals in book.totals.values())
        tally = ", ".join(f"{number} {status}" for status, number in statuses.most_common()) or "none"
        yield Line(
            f"{book.sheet.name}: {count(len(book.totals), 'student')} in {self.seconds:.1f} s ({tally})", bold=True
        )
        yield from (Line(f"  {text}") for text in [*_figures(book), *_groups(book)])
        yield from (Line(f"  {text}", colour="cyan") for text in _changes(self.before, book, self.heirs))
        yield from (Line(f"  ! {text}", colour="yellow") for text in _concerns(book, self.problems))


def _figures(book: Gradebook) -> Iterator[str]:
    if graded := [totals for totals in book.totals.values() if totals.status == "graded"]:
        scores, most = [totals.auto_score or 0 for totals in graded], book.scheme.max_auto_score
        yield f"Code: median {statistics.median(scores):g} of {most:g}, from {min(scores):g} to {max(scores):g}"
    if waiting := book.parts_to_mark:
        yield f"Totals are provisional: {count(waiting, 'written part')} to mark"


def _groups(book: Gradebook) -> list[str]:
    students = book.totals.values()
    groups = {
        "Groups": [" + ".join(one.group) for one in students if one.group[:1] == (one.id,)],
        "Late": [one.id for one in students if one.late],
        "Time unknown, so not penalised": [one.id for one in students if one.untimed],
        "Sent nothing": [one.id for one in students if one.status == "no_submission" and not one.flags],
        "Marks are kept, but the work is gone": book.absent,
    }
    return [f"{label} ({len(ids)}): {clip(', '.join(ids), 200)}" for label, ids in groups.items() if ids]


def _changes(before: Gradebook | None, book: Gradebook, heirs: Mapping[str, str]) -> Iterator[str]:
    """Against the last run or, without one, against what was mailed."""

    def points(totals: Totals | None) -> object:
        if totals is None or totals.score is None:
            return None
        return totals.score, {name: part.score for name, part in totals.exercises.items()}

    mailed, now = {place.student: mail.score for place, mail in book.decisions.every(Mailed).items()}, book.totals
    if before:
        yield from (f"{id} is now {heir}" for id, heir in heirs.items() if id in before.totals)
        earlier = {heirs[id]: totals for id, totals in before.totals.items() if id in heirs} | {
            id: totals for id, totals in before.totals.items() if id not in heirs
        }
        old = {id: totals.score for id, totals in earlier.items() if points(totals) != points(now.get(id))}
    else:
        old = {id: score for id, score in mailed.items() if id in now and now[id].score != score}
    for id, score in old.items():
        was, has = ("no mark" if s is None else f"{s:g}" for s in (score, now[id].score if id in now else None))
        yield f"Changed: {id}, from {was} to {has}{', and has already been sent a report' if id in mailed else ''}"


def _concerns(book: Gradebook, problems: list[str]) -> Iterator[str]:
    students = book.totals.values()
    concerns = problems + [
        f"{one.id}: {one.cause}"
        for one in students
        if one.status != "no_submission" and one.cause and one.score is None
    ]
    concerns += [f"{one.id}: {flag}" for one in students if one.group[:1] in ((), (one.id,)) for flag in one.flags]
    concerns += [f"{file.path}: {file.reason}" for file in book.ownerless]
    yield from (clip(" ".join(concern.split()), 240) for concern in concerns[:_MOST_LISTED])
    if len(concerns) > _MOST_LISTED:
        yield f"and {len(concerns) - _MOST_LISTED} more on the class page"
    if book.run.confinement == "none":
        yield "Submissions ran without confinement."
