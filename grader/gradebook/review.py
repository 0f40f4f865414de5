"""What a TA has to look at: open flags, and answers that have changed since a decision was made on them."""

import msgspec

from grader.autograde.result import ExerciseResult
from grader.decisions import Checked, Decisions
from grader.digest import digest
from grader.flags import Flag, Kind
from grader.inbox.submission import Submission
from grader.notebook.work import is_document
from grader.sheet.outline import Sheet


def submission_digest(submission: Submission) -> str:
    return digest(*sorted(submission.files.values()))


def written_digest(part: str, submission: Submission) -> str:
    """It covers the documents too, since the text may only say "see the PDF". A missing answer may be anywhere."""
    if part not in submission.result.written:
        return submission_digest(submission)
    documents = sorted(file for name, file in submission.files.items() if is_document(name))
    return digest(submission.result.written[part], *documents)


def exercise_digest(result: ExerciseResult) -> str:
    code = result.definition.code if result.definition else ""
    return digest(code, result.status, float(result.score), float(result.max_score))


def flag_key(flag: Flag, submission: Submission) -> str:
    """What a flag is cleared under. Attempts stand in it by key, since their paths change with a new export."""
    about = flag.about
    for attempt in sorted(submission.attempts, key=lambda attempt: -len(attempt.path)):
        about = tuple(
            attempt.key + text.removeprefix(attempt.path) if f"{text}/".startswith(f"{attempt.path}/") else text
            for text in about
        )
    return msgspec.json.encode([flag.kind, *about]).decode()


def open_flags(submission: Submission, sheet: Sheet, decisions: Decisions, *more: Flag) -> list[Flag]:
    """Those that can matter, and that no TA has looked into since the files last changed."""

    def is_checked(flag: Flag) -> bool:
        checked = decisions.get(Checked, submission.student.id, flag_key(flag, submission))
        return checked == Checked(submission_digest(submission))

    flags = dict.fromkeys([*submission.flags, *submission.result.flags, *more])
    return [flag for flag in flags if not (_is_harmless(flag, submission, sheet) or is_checked(flag))]


def _is_harmless(flag: Flag, submission: Submission, sheet: Sheet) -> bool:
    """Whether it is about a file, sent along with the work that counts, that could not have earned another point."""
    kind, result = Kind[flag.kind], submission.result
    has_all_points = result.is_flawless and not sheet.written
    if kind not in (Kind.unopened, Kind.empty_archive):
        return kind is Kind.damaged_program and has_all_points
    if not any(one.outcome == "counted" and flag.about[0].startswith(f"{one.path}/") for one in submission.attempts):
        return False
    has_all_answers = all(mark.status != "missing" for mark in result.marks.values()) and not sheet.written
    return has_all_points or (kind is Kind.empty_archive and result.status == "graded" and has_all_answers)
