"""Finds each student's row in the table that a TA has downloaded from an LMS."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.errors import UserError
from grader.gradebook.totals import Totals
from grader.inbox.lms import moodle_owners
from grader.inbox.lms_names import ANONYMOUS, LmsName, canvas_name, moodle_name
from grader.spreadsheet import Table
from grader.students.roster import Roster, RosterRow
from grader.students.roster_file import class_rows
from grader.students.student import HandleKind, Student
from grader.text import clip

Matched = dict[int, tuple[Student, Totals]]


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


@dataclass(frozen=True)
class GroupWork:
    """A group's upload, and the rows that the LMS counts it for: all members in Moodle, the uploader in Canvas."""

    upload: LmsName
    rows: tuple[RosterRow, ...]


def match_rows(table: Table, marks: Marks, lms: HandleKind) -> tuple[Matched, list[str]]:
    """By row number, with a note on those matched by name alone. No total is dropped or shares a row unasked."""
    numbers = {row: number for number, row in class_rows(table).items()}
    roster = Roster(tuple(numbers))
    matched: Matched = {}
    by_name, lost, groups = [], [], []
    for student, totals in marks.students:
        if group := group_work(totals, roster, lms):
            groups.append((group, student, totals))
        found = None if group else _by_lms(student, totals, roster, lms)
        if found is None:
            found = _by_handles(student, roster)
            if not found and len(found := roster.with_name(student.name)) == 1:
                by_name.append(student.id)
        if len(found) != 1:
            if not (group and _stands_for_group(student, group)):
                lost.append(student)
        elif group and roster.has_moodle_groups and found[0] not in group.rows:
            raise table.row_error(
                numbers[found[0]],
                f"{student.id} has the work of {group.upload.name}, but is not in that group in Moodle. "
                f"Correct that in `grade mark` or in Moodle, or add --leave-out {student.id}.",
            )
        elif (other := matched.setdefault(numbers[found[0]], (student, totals))[0]) is not student:
            raise table.row_error(
                numbers[found[0]],
                f"both {other.id} and {student.id} fit it. Give the work to one student in `grade mark`, "
                "or use --leave-out.",
            )
    notes = [f"Matched by name alone: {', '.join(by_name)}."] if by_name else []
    notes += _add_members(groups, matched, numbers)
    placed = {student.id for student, _ in matched.values()}
    entered = {group for group, student, _ in groups if student.id in placed}
    if lost := lost + [student for group, student, _ in groups if group not in entered and student not in lost]:
        raise _no_rows(table, lost)
    return matched, notes


def group_work(totals: Totals, roster: Roster, lms: HandleKind) -> GroupWork | None:
    """Where the work that counts is a group's upload to this LMS. The `roster` is the LMS's own table."""
    counted = [attempt.path for attempt in totals.attempts if attempt.outcome == "counted"]
    for upload in _uploads(counted, lms):
        if lms == "moodle":
            rows, is_group = moodle_owners(upload.name, upload.user, roster)
        else:
            rows = _with_canvas_id(upload.user, roster)
            is_group = bool(rows) and not roster.fitting(rows, upload.name)
        if is_group:
            return GroupWork(upload, tuple(rows))
    return None


def is_anonymous(student: Student) -> bool:
    """Whether their work came through Canvas's anonymous grading."""
    return any(id.startswith(ANONYMOUS) for id in student.known_by("canvas"))


def decimal(points: float, like: str) -> str:
    """With the decimal sign that the LMS itself uses."""
    return f"{round(points, 2):g}".replace(".", "," if "," in like else ".")


def _stands_for_group(student: Student, group: GroupWork) -> bool:
    """Graded without a roster, a group is one student, who is known by its upload."""
    return not student.known_by("roster") and group.upload.user in student.known_by(group.upload.system)


def _add_members(
    groups: list[tuple[GroupWork, Student, Totals]], matched: Matched, numbers: dict[RosterRow, int]
) -> list[str]:
    """Fills the rows of members whom only the LMS knows, and returns notes on them and on those who differ."""
    notes = []
    sharing = {(group, student.id) for group, student, _ in groups}
    for group, student, totals in groups:
        free = [row for row in group.rows if numbers[row] not in matched]
        if free and _stands_for_group(student, group):
            matched |= {numbers[row]: (student, totals) for row in free}
            rest = " Canvas names no other member." if group.upload.system == "canvas" else ""
            notes.append(f"The total of {group.upload.name} goes to {_names(free)}.{rest}")
    for group in dict.fromkeys(group for group, _, _ in groups):
        holders = {row: matched[numbers[row]][0].id for row in group.rows if numbers[row] in matched}
        if others := [row for row in group.rows if (group, holders.get(row)) not in sharing]:
            notes.append(f"The LMS counts the work of {group.upload.name} for {_names(others)}, but this does not.")
    return notes


def _names(rows: list[RosterRow]) -> str:
    return " and ".join(row.name or row.id for row in rows)


def _no_rows(table: Table, lost: list[Student]) -> UserError:
    if anonymous := [student.id for student in lost if is_anonymous(student)]:
        return UserError(
            f"Canvas does not say who handed in {clip(', '.join(anonymous), 200)}, and takes no table for anonymous "
            "work. Enter the totals of `grade export xlsx` in SpeedGrader. Or, once Canvas shows the names, "
            "download the work again and grade that."
        )
    return UserError(
        f"{table.path} has no single row for {', '.join(student.id for student in lost)}. "
        f"Grade with this table as --roster, or add --leave-out {lost[0].id} and enter that total by hand."
    )


def _uploads(paths: list[str], lms: HandleKind) -> list[LmsName]:
    read = moodle_name if lms == "moodle" else canvas_name
    return [upload for path in paths for step in path.split("/") if (upload := read(step))]


def _with_canvas_id(id: str, roster: Roster) -> list[RosterRow]:
    return [row for row in roster.with_key(id) if row.keys[:1] == (id,)]


def _by_lms(student: Student, totals: Totals, roster: Roster, lms: HandleKind) -> list[RosterRow] | None:
    """Work that came through this LMS belongs to its number there, whatever name is typed in it.

    None if there is no such number. A group's number or an anonymous one is none.
    """
    numbers = [number for number in student.known_by(lms) if number.isdigit()]
    if lms == "canvas":
        return [row for number in numbers for row in _with_canvas_id(number, roster)] if numbers else None
    names = {upload.user: upload.name for upload in _uploads([attempt.path for attempt in totals.attempts], lms)}
    found = []
    for number in numbers:
        if number not in names:
            found += [] if roster.has_moodle_groups else [roster.with_participant(number)]
        elif not (listed := moodle_owners(names[number], number, roster)).is_group:
            found.append(listed.rows)
    return [row for rows in found for row in rows] if found else None


def _by_handles(student: Student, roster: Roster) -> list[RosterRow]:
    """An id may be another system's, so it counts only if the name does not contradict it."""
    if listed := [row for handle in student.handles if handle.kind == "roster" for row in roster.with_handle(handle)]:
        return listed
    by_address = [row for address in student.known_by("mail") for row in roster.with_address(address)]
    for found in map(roster.with_key, student.known_by("blackboard", "key")):
        if fitting := roster.fitting(found, student.name):
            return fitting
    by_id = roster.fitting(roster.with_key(student.id), student.name)
    return list(dict.fromkeys(by_address)) or by_id or roster.with_address(student.email)
