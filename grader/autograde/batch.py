"""Takes submissions to their results, marking none that an earlier run has marked."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec import structs

from grader.autograde.cache import Cache
from grader.autograde.cluster import Cluster
from grader.autograde.result import DIED, Result
from grader.errors import UserError
from grader.flags import Kind
from grader.gradebook.applying import submission_digest
from grader.gradebook.decisions import Alias, ChosenReading, Decision, Decisions
from grader.inbox.submission import Submission
from grader.machine import check_room
from grader.notebook.program import Unreadable
from grader.notebook.work import Work, find_work
from grader.parallel import spread
from grader.sheet.answer_key import AnswerKey
from grader.sheet.loading import blame_author, reads_other_files
from grader.text import printable


class Marks(Protocol):
    """A marker here, or a cluster of them."""

    @property
    def key(self) -> AnswerKey: ...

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
        """Each student's id and result, as they become known. Verdicts that rest on a clock are confirmed last."""
        waiting = {}
        for submission in submissions:
            if result := self.cache.get(self.cache_name(submission)) if submission.files else Result("no_submission"):
                yield submission.student.id, result
            else:
                waiting[submission.student.id] = submission
        # With twice as many under way as a cluster has places, no worker waits for its next submission.
        jobs = 2 * self.marker.slots if isinstance(self.marker, Cluster) else jobs
        timed = {}
        with closing(self._spread(self._mark_and_keep, [*waiting.values()], jobs)) as results:
            for id, result in results:
                if _rests_on_clock(result):
                    timed[id] = result
                else:
                    yield id, result
        with closing(self._spread(self._mark, [waiting[id] for id in timed], 1)) as results:
            for id, alone in results:
                self.cache.put(self.cache_name(waiting[id]), result := _confirmed(timed[id], alone))
                yield id, result

    def cache_name(self, submission: Submission) -> str:
        return self.cache.name(submission.receipt.files, *self._decided(submission))

    def _spread(
        self, mark: Callable[[Submission], Result], submissions: list[Submission], jobs: int
    ) -> Generator[tuple[str, Result], None, None]:
        return spread(
            lambda submission: (submission.student.id, mark(submission)),
            submissions,
            jobs,
            lambda submission: (submission.student.id, Result("grader_error", DIED)),
            threads=isinstance(self.marker, Cluster),
        )

    def _mark_and_keep(self, submission: Submission) -> Result:
        if not _rests_on_clock(result := self._mark(submission)):
            self.cache.put(self.cache_name(submission), result)
        return result

    def _mark(self, submission: Submission) -> Result:
        aliases, choices = self._decided(submission)
        try:
            with blame_author(self.sheet_folder, "in the grader"):
                try:
                    work = find_work(submission.read(), self.marker.key.sheet)
                except Unreadable as error:
                    return Result("unreadable", printable(str(error)))
                result = self.marker.mark(replace(work, aliases=aliases, choices=choices))
            return structs.replace(result, is_repeatable=False) if reads_other_files(self.sheet_folder) else result
        except UserError as fault:
            check_room(fault)
            return Result("grader_error", printable(str(fault)))

    def _decided(self, submission: Submission) -> tuple[dict[str, str], dict[str, str]]:
        """By exercise: the other name that a TA has accepted, and the reading chosen for these very files."""
        decided, files = self._by_student.get(submission.student.id, []), submission_digest(submission.receipt)
        return (
            {name: one.name for name, one in decided if isinstance(one, Alias)},
            {name: one.reading for name, one in decided if isinstance(one, ChosenReading) and one.answer == files},
        )

    @cached_property
    def _by_student(self) -> dict[str, list[tuple[str, Decision]]]:
        found: dict[str, list[tuple[str, Decision]]] = {}
        for place, decision in self.decisions.current.items():
            found.setdefault(place.student, []).append((place.subject, decision))
        return found


def _rests_on_clock(result: Result) -> bool:
    return any(mark.rests_on_clock for mark in result.marks.values())


def _confirmed(first: Result, alone: Result) -> Result:
    """If the run on its own disagrees, the better of the two stands until a TA has looked."""
    scores, again = ({name: mark.score for name, mark in result.marks.items()} for result in (first, alone))
    if scores == again:
        return alone
    better = alone if sum(again.values()) > sum(scores.values()) else first
    names = ", ".join(f"`{name}`" for name in scores if scores[name] != again.get(name))
    flag = Kind.not_repeatable(names)
    return structs.replace(better, is_repeatable=False, flags=(*better.flags, flag))
