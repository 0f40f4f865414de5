"""A gradebook: one run with the decisions in force. Every page, table, export and mail takes its totals from here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from grader.decisions import Decisions, Override, Slot, WrittenMark
from grader.errors import UserError
from grader.gradebook.copies import Copies
from grader.gradebook.run import Run
from grader.gradebook.store import Changes, Store
from grader.gradebook.totals import Scheme, Totals
from grader.inbox.submission import FileOutcome, Submission, Unassigned
from grader.sheet.outline import Sheet
from grader.students.student import Student
from grader.text import clip, count


@dataclass(frozen=True, eq=False)
class Gradebook:
    """The store as it was at one moment. `version` changes whenever the inbox is graded."""

    store: Store
    version: int
    run: Run
    decisions: Decisions

    @property
    def sheet(self) -> Sheet:
        return self.run.sheet

    @cached_property
    def scheme(self) -> Scheme:
        return Scheme(self.sheet, self.run.model_answers, self.decisions)

    @cached_property
    def students(self) -> dict[str, Student]:
        """By id, as are `submissions` and `totals`."""
        return {owner.id: owner for submission in self.run.submissions for owner in submission.owners}

    @cached_property
    def submissions(self) -> dict[str, Submission]:
        return {owner.id: submission for submission in self.run.submissions for owner in submission.owners}

    @cached_property
    def totals(self) -> dict[str, Totals]:
        return {id: self.scheme.totals(student, self.submissions[id]) for id, student in self.students.items()}

    @property
    def copies(self) -> Copies:
        return self.store.copies(self.run.inbox)

    @cached_property
    def absent(self) -> list[str]:
        """The ids that have marks, but no longer a submission."""
        marked = {place.student for place in [*self.decisions.every(WrittenMark), *self.decisions.every(Override)]}
        marked -= {id for id, submission in self.submissions.items() if submission.files}
        return sorted(marked and marked - self.store.listed_elsewhere(self.run.inbox))

    @property
    def parts_to_mark(self) -> int:
        """Of graded work. A group's count once."""
        graded = [self.totals[one.student.id] for one in self.run.submissions if one.result.status == "graded"]
        return sum(part.score is None for totals in graded for part in totals.written.values())

    @property
    def ownerless(self) -> list[Unassigned]:
        return [item for item in self.run.unassigned if not item.student]

    @cached_property
    def files(self) -> list[FileOutcome]:
        """What became of each file of the inbox."""
        graded = {(id, name) for id, submission in self.submissions.items() for name in submission.result.files}
        return [
            structs.replace(file, outcome="graded") if (file.student, file.name) in graded else file
            for file in self.run.files
        ]

    def latest(self) -> "Gradebook":
        """With whatever has been graded or decided since, here or by another process."""
        if self.store.inboxes().get(self.run.inbox, self.version) != self.version:
            return open_gradebook(self.store, self.run.inbox) or self
        decisions = self.store.read(self.decisions)
        return self if decisions is self.decisions else replace(self, decisions=decisions)

    def decide(self, changes: Changes, expected: Mapping[Slot, int] | None = None) -> dict[Slot, int]:
        """Fails if a slot has changed since this moment, or is not at its `expected` version."""
        versions = {place: self.decisions.versions.get(place, 0) for place in changes}
        return self.store.write(changes, versions | dict(expected or {}))

    def require_final(self, ids: list[str]) -> None:
        """Work that belongs to nobody yet may still change anybody's total."""
        if waiting := [id for id in ids if self.totals[id].provisional]:
            cause = f"{count(len(waiting), 'total')} still provisional ({clip(', '.join(waiting), 100)})"
        elif loose := [item.path for item in self.run.unassigned if item.files]:
            cause = f"totals are provisional while {clip(', '.join(loose), 100)} belongs to no student"
        else:
            return
        raise UserError(
            f"{self.sheet.name}: {cause}. Finish with `grade mark`, or add --provisional to go ahead all the same."
        )


def open_gradebook(store: Store, inbox: str) -> Gradebook | None:
    found = store.run(inbox)
    return found and Gradebook(store, *found, store.read())
