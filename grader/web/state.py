"""One moment's gradebook, and the questions that the pages ask of it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from grader.autograde.result import Dispute, disputes
from grader.batch.freshness import has_same_settings
from grader.batch.jobs import Job
from grader.decisions import ChosenReading, Decisions, Owner, WrittenMark
from grader.digest import digest
from grader.gradebook.book import Gradebook
from grader.gradebook.review import submission_digest
from grader.gradebook.totals import Scheme, Totals, WrittenScore
from grader.inbox.submission import Submission, Unassigned
from grader.sheet.outline import Exercise, Sheet, Written

_MOST_COMMENTS = 30


@dataclass(frozen=True)
class State:
    """On the page, `submissions` go by codes, and in the codes' order, so that neither gives a name away."""

    job: Job
    book: Gradebook
    submissions: dict[str, Submission]

    @classmethod
    def of(cls, job: Job, book: Gradebook) -> "State":
        coded = {digest(job.term, job.sheet, one.student.id)[:10]: one for one in book.run.submissions}
        return cls(job, book, dict(sorted(coded.items())))

    def latest(self) -> "State":
        book = self.book.latest()
        if book.version != self.book.version:
            return State.of(self.job, book)
        return self if book is self.book else replace(self, book=book)

    @property
    def sheet(self) -> Sheet:
        return self.book.sheet

    @property
    def scheme(self) -> Scheme:
        return self.book.scheme

    @property
    def decisions(self) -> Decisions:
        return self.book.decisions

    @cached_property
    def is_current(self) -> bool:
        return has_same_settings(self.job, self.book)

    @cached_property
    def codes(self) -> dict[str, str]:
        """By id, in the ids' order."""
        codes = {owner.id: code for code, submission in self.submissions.items() for owner in submission.owners}
        return {id: codes[id] for id in self.book.students}

    @cached_property
    def totals(self) -> dict[str, Totals]:
        """By code."""
        return {code: self.book.totals[submission.student.id] for code, submission in self.submissions.items()}

    @property
    def parts(self) -> dict[str, Written]:
        return {part.name: part for part in self.sheet.written}

    @property
    def exercises(self) -> dict[str, Exercise]:
        return {exercise.name: exercise for exercise in self.sheet.exercises}

    def queue(self, part: Written) -> dict[str, WrittenScore]:
        """Everybody who handed anything in, by code."""
        return {code: self.scheme.written(one, part) for code, one in self.submissions.items() if one.files}

    def left(self, part: Written) -> list[str]:
        return [code for code, entry in self.queue(part).items() if entry.score is None or entry.changed]

    def comments(self, part: Written) -> list[str]:
        """The commonest comments on a part, in the order in which they first came up."""
        marks = self.decisions.every(WrittenMark).items()
        lines = Counter(line for at, mark in marks if at.subject == part.name for line in mark.comment.splitlines())
        common = {line for line, _ in lines.most_common(_MOST_COMMENTS)}
        return [line for line in lines if line.strip() and line in common]

    def related(self, part: Written) -> list[Exercise]:
        question = next(question for question in self.sheet.questions if part in question.parts)
        return [other for other in question.parts if isinstance(other, Exercise)]

    def groups(self, exercise: Exercise) -> list[list[str]]:
        """The students whose answers fail in the same way, the largest group first and those who passed last."""
        groups = defaultdict(list)
        for code, submission in self.submissions.items():
            if mark := submission.result.marks.get(exercise.name):
                source = mark.definition.code if mark.definition else re.sub(r"\d+", "", mark.message)
                how = "" if mark.status == "passed" or mark.is_near_miss else mark.fingerprint or source
                groups[mark.status == "passed", mark.status, mark.score, mark.similar_name, how].append(code)
        return [codes for _, codes in sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1])))]

    def disputes(self, submission: Submission) -> list[Dispute]:
        return disputes(submission.result.marks)

    def chosen_reading(self, submission: Submission, exercises: list[str]) -> str | None:
        """The one that a TA has chosen for all of these, on today's files."""
        files = submission_digest(submission)
        decided = [self.decisions.get(ChosenReading, submission.student.id, name) for name in exercises]
        readings = {one.reading if one and one.answer == files else None for one in decided}
        return readings.pop() if len(readings) == 1 else None

    def is_unsettled(self, submission: Submission) -> bool:
        """Whether it waits for a TA to give points for the code."""
        is_settled = self.scheme.manual_score(submission) and not any(self.scheme.doubts_on_manual_score(submission))
        return submission.result.status != "graded" and not is_settled

    @property
    def doubts(self) -> list[Unassigned]:
        """What has no owner, or could not be opened, and has not been decided since the last batch."""
        return [
            item
            for item in self.book.run.unassigned
            if (self.is_current or not self.decisions.get(Owner, subject=item.key))
            and not (
                item.student in self.book.submissions and not self.scheme.flags(self.book.submissions[item.student])
            )
        ]
