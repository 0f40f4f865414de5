"""Written marks as a table, which also carries them from one TA's computer to another's."""

import re
from dataclasses import dataclass
from pathlib import Path

from grader.decisions import FixedIds, Slot, WrittenMark, slot
from grader.errors import UserError
from grader.files import write_whole
from grader.gradebook.review import written_digest
from grader.gradebook.totals import written_score
from grader.inbox.submission import Submission
from grader.sheet.outline import Written
from grader.spreadsheet import cell_text, csv_bytes, read_table, spreadsheet_cell
from grader.students.roster import plain_key
from grader.text import clip, printable
from grader.web.actions import MAX_COMMENT, points
from grader.web.state import State

_COLUMNS = ["student", "part", "score", "comment", "out_of", "status", "rubric", "answer", "answer_id"]
_BETWEEN_ITEMS = " | "
_ANSWER_LENGTH = 5_000
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[?!]|Err:5\d\d")


@dataclass(frozen=True)
class Import:
    """The marks that are `new`, and those that differ from one already here, each with a line that says how."""

    new: dict[Slot, WrittenMark]
    conflicts: dict[Slot, tuple[WrittenMark, str]]


def write_marks(state: State, path: Path) -> int:
    """Part by part. A file is replaced only if all the marks in it have been imported."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"The table is written as CSV, so name it {path.with_suffix('.csv').name}.")
    if path.exists() and path.stat().st_size and not _is_imported(state, path):
        raise UserError(f"{path} holds more than the marks here. Import it first, or use another name.")
    submissions = [submission for submission in state.book.run.submissions if submission.files]
    rows = [_row(state, submission, part) for part in _open_parts(state) for submission in submissions]
    state.book.store.write({slot(FixedIds): FixedIds()})
    try:
        write_whole(path, csv_bytes([_COLUMNS, *(map(spreadsheet_cell, row) for row in rows)]))
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    return len(rows)


def read_marks(state: State, path: Path) -> Import:
    found = Import({}, {})
    for place, (number, mark) in _listed_marks(state, path).items():
        part, old = state.parts[place.subject], state.decisions.get(WrittenMark, place.student, place.subject)
        before, after = _gist(old, part, state), _gist(mark, part, state)
        if before == after:
            continue
        if all(here in (None, "", there) for here, there in zip(before, after, strict=True)):
            found.new[place] = mark
        else:
            line = f"row {number}, {place.student}, {part.name}: here {_said(*before)}; in the file {_said(*after)}"
            found.conflicts[place] = (mark, line)
    return found


def _listed_marks(state: State, path: Path) -> dict[Slot, tuple[int, WrittenMark]]:
    """Each with its row. One with neither a score nor a comment says nothing, so that each TA can fill in their own."""
    table = read_table(path, "student|part|score", "student, part and score")
    columns = {name: table.columns(name.replace("_", "")) for name in _COLUMNS}
    for name in _COLUMNS[:4]:
        if len(columns[name]) > 1 or not (columns[name] or name == "comment"):
            raise UserError(f"{path} needs exactly one column named {name}. Correct its header.")
    students: dict[str, list[Submission]] = {}
    for id, submission in state.book.submissions.items():
        students.setdefault(plain_key(id), []).append(submission)
    marks: dict[Slot, tuple[int, WrittenMark]] = {}
    for number, cells in table.rows.items():
        row = {name: cell_text(cells[at[0]]) if at else "" for name, at in columns.items()}
        if not (row["score"] or row["comment"]):
            continue
        try:
            _check_cells(row["score"], row["comment"], table.separator)
            submission, part = _student(row["student"], students), _part(row["part"], state)
            place, mark = slot(WrittenMark, submission.student.id, part.name), _mark(row, state, submission, part)
            if (first := marks.setdefault(place, (number, mark)))[1] != mark:
                raise UserError(f"row {first[0]} has another mark for the same answer. Keep one of them.")
        except UserError as error:
            raise table.row_error(number, f"{error} Nothing was imported.") from None
    return marks


def _check_cells(score: str, comment: str, separator: str) -> None:
    if separator == "," and score.isdigit() and comment.isdigit():
        raise UserError("a decimal comma seems to have split the score. Write it with a point.")
    if _FORMULA_ERROR.fullmatch(comment):
        raise UserError(f"the spreadsheet took the comment for a formula, and saved {comment}. Type ' before it.")
    if len(comment) > MAX_COMMENT:
        raise UserError(f"the comment is longer than {MAX_COMMENT:,} characters. Shorten it.")


def _open_parts(state: State) -> list[Written]:
    return [part for part in state.sheet.written if not state.scheme.is_dropped(part.name)]


def _row(state: State, submission: Submission, part: Written) -> list[object]:
    entry, mark = (
        state.scheme.written(submission, part),
        state.decisions.get(WrittenMark, submission.student.id, part.name),
    )
    current = written_digest(part.name, submission)
    return [
        submission.student.id,
        part.name,
        entry.score,
        entry.comment,
        part.points,
        "changed since marked" if entry.changed else entry.status,
        _BETWEEN_ITEMS.join(entry.rubric),
        printable(clip(submission.result.written.get(part.name, ""), _ANSWER_LENGTH)),
        # The letter keeps a spreadsheet from taking it for a number.
        f"a{mark.answer if mark and entry.changed else current}",
    ]


def _is_imported(state: State, path: Path) -> bool:
    try:
        found = read_marks(state, path)
    except UserError:
        return False
    return not (found.new or found.conflicts)


def _student(id: str, students: dict[str, list[Submission]]) -> Submission:
    similar = students.get(plain_key(id), [])
    if (
        len(
            found := [submission for submission in similar if any(owner.id == id for owner in submission.owners)]
            or similar
        )
        != 1
    ):
        raise UserError(f"no student has the id “{id}”. Use those that --to-csv writes.")
    return found[0]


def _part(name: str, state: State) -> Written:
    parts = {part.name.casefold(): part for part in state.sheet.written}
    if name.casefold() not in parts:
        raise UserError(f"“{name}” is not a written part of {state.sheet.name}. Choose from: {', '.join(state.parts)}.")
    return parts[name.casefold()]


def _mark(row: dict[str, str], state: State, submission: Submission, part: Written) -> WrittenMark:
    """An empty cell leaves what is here. Rubric items come along if they add up to the score."""
    old = state.decisions.get(WrittenMark, submission.student.id, part.name)
    current = written_digest(part.name, submission)
    answer = row["answer_id"].lower().removeprefix("a") or current
    comment = row["comment"] or (old.comment if old else "")
    score, rubric = points(row["score"], part.points) if row["score"] else None, state.scheme.rubric(part)
    if old and score in (None, _gist(old, part, state)[0]):
        return WrittenMark(old.answer, old.items, old.score, comment)
    items = {label: rubric[label] for label in row["rubric"].split(_BETWEEN_ITEMS) if label in rubric}
    ticked = WrittenMark(answer, items, None, comment)
    return ticked if _gist(ticked, part, state)[0] == score else WrittenMark(answer, {}, score, comment)


def _gist(mark: WrittenMark | None, part: Written, state: State) -> tuple[float | None, str]:
    score = written_score(mark, part, state.scheme.rubric(part)) if mark else None
    return None if score is None else round(score, 6), mark.comment if mark else ""


def _said(score: float | None, comment: str) -> str:
    return f"{'no score' if score is None else f'{score:g}'}{f' “{clip(comment, 60)}”' if comment else ''}"
