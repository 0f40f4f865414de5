"""Takes one submission to its record and its report, doing nothing twice that an earlier run has done."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from grader.batch.reporting import Reporter
from grader.gradebook.entries import Entry, report_path
from grader.gradebook.records import Record
from grader.intake.submission import Submission
from grader.key import Key
from grader.marking.cache import Cache
from grader.marks.decisions import Alias, Identity
from grader.refusal import Refusal
from grader.result import Result
from grader.sheet.loading import blame_author
from grader.submission.program import Unreadable
from grader.submission.work import Work, find_work
from grader.text import printable


class Marks(Protocol):
    """A marker here, or a cluster of them."""

    @property
    def key(self) -> Key: ...

    @property
    def tier(self) -> str: ...

    def mark(self, work: Work) -> Result: ...


@dataclass(frozen=True)
class Grading:
    """`standing` has the record and entry behind each report that is already there, and made in the same way."""

    marker: Marks
    cache: Cache
    reporter: Reporter
    staged: Path
    identities: Mapping[str, Identity]
    standing: Mapping[str, tuple[Record, Entry]]

    def cache_name(self, submission: Submission) -> str:
        return self.cache.name(submission.receipt.files, self._aliases(submission))

    def unchanged(self, submission: Submission) -> Record | None:
        """The record of a submission that needs neither marking nor a new report."""
        before = self.standing.get(submission.student.id)
        if before and (result := self.cache.get(self.cache_name(submission))):
            record = self._record(submission, result)
            return record if (record, self.reporter.entry(record)) == before else None
        return None

    def grade(self, submission: Submission) -> Record:
        if not submission.files:
            return self._report(submission, None, Result("no_submission"))
        try:
            with blame_author(self.reporter.reference.folder, "in the grader"):
                try:
                    work = find_work(submission.read(), self.marker.key.sheet)
                except Unreadable as error:
                    return self._report(submission, None, Result("unreadable", printable(str(error))))
                name = self.cache_name(submission)
                if (result := self.cache.get(name)) is None:
                    result = self.marker.mark(replace(work, aliases=self._aliases(submission)))
                    self.cache.put(name, result)
                return self._report(submission, work, result)
        except Refusal as fault:
            return self._report(submission, None, Result("grader_error", printable(str(fault))))

    def lost(self, submission: Submission) -> Record:
        cause = "The grader's own process died while it worked on this submission."
        return self._report(submission, None, Result("grader_error", cause))

    def _aliases(self, submission: Submission) -> dict[str, str]:
        accepted = self.reporter.decisions.every(Alias)
        return {at.subject: alias.name for at, alias in accepted.items() if at.student == submission.student.id}

    def _record(self, submission: Submission, result: Result) -> Record:
        return Record(submission.student, submission.receipt, result, self.identities[submission.student.id])

    def _report(self, submission: Submission, work: Work | None, result: Result) -> Record:
        record = self._record(submission, result)
        page = self.reporter.report(record, work.program if work else None)
        (self.staged / report_path(record.student.id)).write_bytes(page)
        return record
