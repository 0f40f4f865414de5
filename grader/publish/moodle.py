"""Fills in Moodle's grading worksheet, in whatever language, and packs the reports as its feedback files."""

import io
import re
import zipfile
from collections import defaultdict
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.totals import Totals
from grader.inbox.lms import Listed, moodle_owners
from grader.inbox.lms_names import moodle_name
from grader.publish.matching import Filled, Marks, Matched, decimal, group_work, match_rows
from grader.spreadsheet import Table, csv_bytes, number
from grader.students.roster import Roster, RosterRow
from grader.students.roster_file import class_rows, worksheet_columns
from grader.text import clip

_PLUGIN = "_assignsubmission_file"


def fill_moodle(table: Table, marks: Marks, reports: Path) -> Filled:
    people, columns = class_rows(table), worksheet_columns(table)
    maximum = columns.maximum if columns else None
    if not people or maximum is None or not number(table.rows[min(people)][maximum]):
        raise UserError(
            f"{table.path} is not a grading worksheet with points. Download that from the assignment in Moodle."
        )
    roster = Roster(tuple(people.values()))
    alone = [student for student, totals in marks.students if not group_work(totals, roster, "moodle")]
    handed_in = [number for student in alone for number in student.known_by("moodle") if number.isdigit()]
    if handed_in and not any(map(roster.with_participant, handed_in)):
        raise UserError(f"{table.path} is another assignment's worksheet: its participants have other numbers.")
    rows = {n: list(row) for n, row in table.rows.items()}
    matched, notes = match_rows(table, marks, "moodle")
    for n, (student, totals) in matched.items():
        most = number(rows[n][maximum]) or 0
        if (points := marks.points(totals, most)) > most:
            notes.append(f"{student.id} has {points:g}, which is cut to {most:g}, since Moodle skips anything more.")
        old, new = rows[n][maximum - 1], decimal(min(points, most), rows[n][maximum])
        if old and number(old) != number(new):
            notes.append(f"{student.id} had {old} in Moodle, and now has {new}.")
        rows[n][maximum - 1] = new
    feedback, left_out = _feedback(matched, people, roster, reports)
    if left_out:
        notes.append(
            f"The feedback has no report for {clip(', '.join(left_out), 200)}, since Moodle might give it to another "
            "group's student. Use `grade send`, or upload it on the student's page in Moodle."
        )
    worksheet = csv_bytes([table.header, *rows.values()], table.separator)
    return Filled({"moodle.csv": worksheet, "moodle-feedback.zip": feedback}, len(matched), notes)


def _feedback(matched: Matched, people: dict[int, RosterRow], roster: Roster, reports: Path) -> tuple[bytes, list[str]]:
    """The zip of reports, and the students for whom there is no safe place in it."""
    folders: dict[str, dict[str, str]] = defaultdict(dict)
    left_out = []
    for n, (student, totals) in matched.items():
        if folder := _folder(people[n], totals, roster):
            folders[folder][student.id] = str(totals.report)
        else:
            left_out.append(student.id)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for folder, members in folders.items():
            for report in members.values():
                name = f"report-{Path(report).name}" if len(members) > 1 else "report.html"
                archive.write(reports / report, f"{folder}/{name}")
    return content.getvalue(), list(dict.fromkeys(left_out))


def _folder(row: RosterRow, totals: Totals, roster: Roster) -> str | None:
    """The download's own name for the student's folder, where there was one.

    Moodle goes by the number alone. In a group assignment, newer versions take it for a group's and older ones for a
    participant's, so only a number that the download has is safe, and only if it cannot mean somebody else.
    """
    if roster.has_moodle_groups and (group := group_work(totals, roster, "moodle")):
        is_clear = set(roster.with_participant(group.upload.user)) <= set(group.rows)
        return f"{group.upload.name}_{group.upload.user}{_PLUGIN}_" if is_clear else None
    steps = (step for attempt in totals.attempts for step in attempt.path.split("/"))
    for step in steps:
        if (own := moodle_name(step)) and moodle_owners(own.name, own.user, roster) == Listed([row]):
            return step if step.endswith(_PLUGIN) else f"{own.name}_{own.user}{_PLUGIN}_"
    name = re.sub(r"[^\w '.-]|_", " ", row.name or row.alias).strip(". ")
    return None if roster.has_moodle_groups else f"{name}_{row.participant}{_PLUGIN}_"
