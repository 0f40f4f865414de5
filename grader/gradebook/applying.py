"""What a decision is worth against today's result, and whether the answer has changed under it."""

from collections.abc import Mapping

from grader.autograde.result import ExerciseResult, Result
from grader.gradebook.decisions import Checked, Decisions, RubricChange, Settlement, WrittenMark
from grader.inbox.submission import Receipt
from grader.inbox.tree import digest
from grader.notebook.work import is_document
from grader.sheet.outline import Written
from grader.sheet.reference import ModelAnswer


def rubric(part: str, models: Mapping[str, ModelAnswer], decisions: Decisions) -> dict[str, float]:
    change = decisions.get(RubricChange, subject=part)
    return (models[part].rubric if part in models else {}) | (change.items if change else {})


def earned_items(mark: WrittenMark, items: Mapping[str, float]) -> dict[str, float]:
    """Today's points for each ticked item. One that has left the rubric keeps those it had."""
    return {label: items.get(label, points) for label, points in mark.items.items()}


def written_score(mark: WrittenMark, part: Written, items: Mapping[str, float]) -> float | None:
    """None while there is only a comment."""
    if mark.score is None and not mark.items:
        return None
    points = sum(earned_items(mark, items).values()) if mark.score is None else mark.score
    return min(max(points, 0), part.points)


def is_outdated(mark: WrittenMark, answer: str, part: Written, items: Mapping[str, float]) -> bool:
    return mark.answer != answer or not mark.items.keys() <= items.keys() or (mark.score or 0) > part.points


def submission_digest(receipt: Receipt) -> str:
    return digest(*sorted(receipt.files.values()))


def written_digest(part: str, result: Result, receipt: Receipt) -> str:
    """The text may only say "see the PDF", and an answer that was not found may be anywhere."""
    if part not in result.written:
        return submission_digest(receipt)
    return digest(result.written[part], *sorted(file for name, file in receipt.files.items() if is_document(name)))


def exercise_digest(mark: ExerciseResult) -> str:
    return digest(
        mark.definition.code if mark.definition else "", mark.status, float(mark.score), float(mark.max_score)
    )


def open_flags(student: str, result: Result, receipt: Receipt, decisions: Decisions) -> list[str]:
    """Those that no TA has looked into since the files last changed."""
    checked = Checked(submission_digest(receipt))
    flags = dict.fromkeys(map(str, [*receipt.flags, *result.flags]))
    if result.status == "graded" and (settlement := decisions.get(Settlement, student)):
        flags[f"A TA gave {settlement.score:g} for the code by hand. Now it could be graded, and that counts."] = None
    return [flag for flag in flags if decisions.get(Checked, student, flag_subject(flag, receipt)) != checked]


def flag_subject(flag: str, receipt: Receipt) -> str:
    """A flag without the paths in it, which change when a mailbox is exported again."""
    for attempt in sorted(receipt.attempts, key=lambda attempt: -len(attempt.path)):
        flag = flag.replace(attempt.path, attempt.key)
    return flag
