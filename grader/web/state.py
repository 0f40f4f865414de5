"""One moment's results and decisions, and the questions that the pages ask of them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from grader.autograde.result import Dispute, disputes
from grader.batch.graded import Graded
from grader.batch.reporting import Reporter
from grader.gradebook import applying
from grader.gradebook.decisions import ChosenReading, Decisions, Dropped, Owner, Settlement, WrittenMark
from grader.gradebook.records import Record, student_files
from grader.gradebook.totals import Totals, WrittenScore, enter_written
from grader.inbox.submission import Unassigned
from grader.inbox.tree import digest
from grader.sheet.outline import Exercise, Sheet, Written

_MOST_COMMENTS = 30


@dataclass(frozen=True)
class Index:
    """Students go by codes, and in the codes' order, so that neither gives a name away."""

    records: dict[str, Record]
    codes: dict[str, str]
    file_names: dict[str, str]


@dataclass(frozen=True)
class State:
    graded: Graded
    decisions: Decisions
    index: Index

    def with_decisions(self, decisions: Decisions) -> "State":
        return self if decisions is self.decisions else replace(self, decisions=decisions)

    @property
    def sheet(self) -> Sheet:
        return self.graded.reference.sheet

    @cached_property
    def is_current(self) -> bool:
        return self.graded.is_current(self.decisions)

    @cached_property
    def reporter(self) -> Reporter:
        return Reporter(self.graded.reference, self.decisions)

    @cached_property
    def entries(self) -> dict[str, Totals]:
        return {code: self.reporter.entry(record) for code, record in self.index.records.items()}

    @property
    def parts(self) -> dict[str, Written]:
        return {part.name: part for part in self.sheet.written}

    @property
    def exercises(self) -> dict[str, Exercise]:
        return {exercise.name: exercise for exercise in self.sheet.exercises}

    def rubric(self, part: Written) -> dict[str, float]:
        return applying.rubric(part.name, self.graded.reference.model_answers, self.decisions)

    def written(self, record: Record, part: Written) -> WrittenScore:
        models = self.graded.reference.model_answers
        return enter_written(record.student.id, part, record.result, record.receipt, self.decisions, models)

    def queue(self, part: Written) -> dict[str, WrittenScore]:
        """Everybody who handed anything in, by code."""
        return {code: self.written(record, part) for code, record in self.index.records.items() if record.receipt.files}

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
        for code, record in self.index.records.items():
            if mark := record.result.marks.get(exercise.name):
                source = mark.definition.code if mark.definition else re.sub(r"\d+", "", mark.message)
                how = "" if mark.status == "passed" or mark.is_near_miss else mark.fingerprint or source
                groups[mark.status == "passed", mark.status, mark.score, mark.similar_name, how].append(code)
        return [codes for _, codes in sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1])))]

    def is_dropped(self, name: str) -> bool:
        return self.decisions.get(Dropped, subject=name) is not None

    def flags(self, record: Record) -> list[str]:
        return applying.open_flags(record.student.id, record.result, record.receipt, self.decisions)

    def disputes(self, record: Record) -> list[Dispute]:
        return disputes(record.result.marks)

    def chosen_reading(self, record: Record, exercises: list[str]) -> str | None:
        """The one that a TA has chosen for all of these, on today's files."""
        files = applying.submission_digest(record.receipt)
        decided = [self.decisions.get(ChosenReading, record.student.id, name) for name in exercises]
        readings = {one.reading if one and one.answer == files else None for one in decided}
        return readings.pop() if len(readings) == 1 else None

    def is_unsettled(self, record: Record) -> bool:
        settlement = self.decisions.get(Settlement, record.student.id)
        is_settled = settlement is not None and settlement.answer == applying.submission_digest(record.receipt)
        return record.result.status != "graded" and not is_settled

    @property
    def doubts(self) -> list[Unassigned]:
        """Those that have not been decided since the last batch."""
        decided = [(item, self.decisions.get(Owner, subject=item.key)) for item in self.graded.run.unassigned]
        return [item for item, owner in decided if owner is None or self.is_current]


def first_state(graded: Graded) -> State:
    run = graded.run
    coded = {digest(run.term, run.sheet, record.student.id)[:10]: record for record in run.records}
    codes = {record.student.id: code for code, record in coded.items()}
    names = {file: name for name, file in student_files(run)}
    return State(graded, graded.store.read(), Index(dict(sorted(coded.items())), codes, names))
