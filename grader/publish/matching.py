"""Finds each student's row in the table that a TA has downloaded from an LMS."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.errors import UserError
from grader.gradebook.totals import Totals
from grader.spreadsheet import Table
from grader.students.roster import Roster, RosterRow
from grader.students.roster_file import class_rows
from grader.students.student import HandleKind, Student


@dataclass(frozen=True)
class Filled:
    """The files to upload, by name, and what the TA should know about them."""

    files: dict[str, bytes]
    filled: int
    notes: list[str]


@dataclass(frozen=True)
class Marks:
    """The students who have a total. With `scale`, totals are converted to the LMS's maximum."""

    students: Sequence[tuple[Student, Totals]]
    scale: bool = False

    def points(self, totals: Totals, most: float | None) -> float:
        assert totals.score is not None
        if most is None or most == totals.max_score:
            return totals.score
        if not self.scale:
            raise UserError(
                f"The sheet is out of {totals.max_score:g}, but the LMS's assignment is out of {most:g}. "
                "Change it there and download the table again, or add --scale."
            )
        return totals.score * most / (totals.max_score or 1)


def match_rows(table: Table, marks: Marks, lms: HandleKind) -> tuple[dict[int, tuple[Student, Totals]], list[str]]:
    """By row number, with a note on those matched by name alone. No total is dropped or shares a row unasked."""
    rows = class_rows(table)
    numbers = {row: number for number, row in rows.items()}
    roster = Roster(tuple(numbers))
    matched: dict[int, tuple[Student, Totals]] = {}
    by_name, lost = [], []
    for student, totals in marks.students:
        found = _by_lms(student, roster, lms)
        if found is None:
            found = _by_handles(student, roster)
            if not found and len(found := roster.with_name(student.name)) == 1:
                by_name.append(student.id)
        if len(found) != 1:
            lost.append(student.id)
        elif (other := matched.setdefault(numbers[found[0]], (student, totals))[0]) is not student:
            raise table.row_error(
                numbers[found[0]],
                f"both {other.id} and {student.id} fit it. Give the work to one student in `grade mark`, "
                "or use --leave-out.",
            )
    if lost:
        raise UserError(
            f"{table.path} has no single row for {', '.join(lost)}. Grade with this table as --roster, "
            f"or add --leave-out {lost[0]} and enter that total by hand."
        )
    return matched, [f"Matched by name alone: {', '.join(by_name)}."] if by_name else []


def decimal(points: float, like: str) -> str:
    """With the decimal sign that the LMS itself uses."""
    return f"{round(points, 2):g}".replace(".", "," if "," in like else ".")


def _by_lms(student: Student, roster: Roster, lms: HandleKind) -> list[RosterRow] | None:
    """Work that came through this LMS belongs to its number there, whatever name is typed in it."""
    if not (numbers := student.known_by(lms)):
        return None
    if lms == "moodle":
        return [row for number in numbers for row in roster.with_participant(number)]
    return [row for number in numbers for row in roster.with_key(number) if row.keys[:1] == (number,)]


def _by_handles(student: Student, roster: Roster) -> list[RosterRow]:
    """An id may be another system's, so it counts only if the name does not contradict it."""
    by_address = [row for address in student.known_by("mail") for row in roster.with_address(address)]
    for found in map(roster.with_key, student.known_by("blackboard", "key")):
        if fitting := roster.fitting(found, student.name):
            return fitting
    by_id = roster.fitting(roster.with_key(student.id), student.name)
    return list(dict.fromkeys(by_address)) or by_id or roster.with_address(student.email)
