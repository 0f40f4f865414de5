"""Takes submissions to their results, marking none that an earlier run has marked."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from grader.feedback.pages import prepare_reports
from grader.intake.submission import Submission
from grader.key import Key
from grader.marking.cache import Cache
from grader.marking.cluster import Cluster
from grader.marks.decisions import Alias, Decisions
from grader.refusal import Refusal
from grader.result import DIED, Result
from grader.sandbox.parallel import spread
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
    marker: Marks
    cache: Cache
    sheet_folder: Path
    decisions: Decisions

    def results(self, submissions: list[Submission], jobs: int) -> Generator[tuple[str, Result], None, None]:
        """Each student's id and result, as they become known."""
        waiting = []
        for submission in submissions:
            if result := self.cache.get(self.cache_name(submission)) if submission.files else Result("no_submission"):
                yield submission.student.id, result
            else:
                waiting.append(submission)
        # With twice as many under way as a cluster has places, no worker waits for its next submission.
        slots = 2 * self.marker.slots if isinstance(self.marker, Cluster) else 0
        yield from spread(
            lambda submission: (submission.student.id, self._mark(submission)),
            waiting,
            slots or jobs,
            lambda submission: (submission.student.id, Result("grader_error", DIED)),
            threads=bool(slots),
            meanwhile=lambda: prepare_reports(self.marker.key.sheet),
        )

    def cache_name(self, submission: Submission) -> str:
        return self.cache.name(submission.receipt.files, self._aliases.get(submission.student.id, {}))

    def _mark(self, submission: Submission) -> Result:
        try:
            with blame_author(self.sheet_folder, "in the grader"):
                try:
                    work = find_work(submission.read(), self.marker.key.sheet)
                except Unreadable as error:
                    return Result("unreadable", printable(str(error)))
                result = self.marker.mark(replace(work, aliases=self._aliases.get(submission.student.id, {})))
        except Refusal as fault:
            return Result("grader_error", printable(str(fault)))
        self.cache.put(self.cache_name(submission), result)
        return result

    @cached_property
    def _aliases(self) -> dict[str, dict[str, str]]:
        accepted: dict[str, dict[str, str]] = {}
        for place, alias in self.decisions.every(Alias).items():
            accepted.setdefault(place.student, {})[place.subject] = alias.name
        return accepted
