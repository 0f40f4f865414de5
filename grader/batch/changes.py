"""Whose marks a run has changed."""

from dataclasses import dataclass

from grader.gradebook.decisions import Decisions, Mailed
from grader.gradebook.totals import Gradebook, Totals


@dataclass(frozen=True)
class Change:
    id: str
    before: float | None
    after: float | None
    was_mailed: bool


def changes(before: Gradebook | None, book: Gradebook, decisions: Decisions) -> list[Change]:
    """Against the last run, or, if its reports are gone, against what was mailed."""

    def marks(entry: Totals | None) -> object:
        return entry and (entry.score, {name: mark.score for name, mark in entry.exercises.items()})

    mailed = {place.student: mail.score for place, mail in decisions.every(Mailed).items()}
    now = {entry.id: entry for entry in book.students}
    if before:
        old = {entry.id: entry.score for entry in before.students if marks(entry) != marks(now.get(entry.id))}
    else:
        old = {id: score for id, score in mailed.items() if id in now and now[id].score != score}
    return [Change(id, score, now[id].score if id in now else None, id in mailed) for id, score in old.items()]
