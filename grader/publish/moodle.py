"""Fills in Moodle's grading worksheet, in whatever language, and packs the reports as its feedback files."""

import io
import re
import zipfile
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.totals import Totals
from grader.publish.matching import Filled, Marks, decimal, match_rows
from grader.spreadsheet import Table, csv_bytes, number
from grader.students.roster import RosterRow
from grader.students.roster_file import class_rows


def fill_moodle(table: Table, marks: Marks, reports: Path) -> Filled:
    people = class_rows(table)
    participants = {row.participant for row in people.values() if row.participant}
    maximum = _maximum_column(table)
    if not participants or maximum is None:
        raise UserError(
            f"{table.path} is not a grading worksheet with points. Download that from the assignment in Moodle."
        )
    handed_in = {number for student, _ in marks.students for number in student.known_by("moodle")}
    if handed_in and handed_in.isdisjoint(participants):
        raise UserError(f"{table.path} is another assignment's worksheet: its participants have other numbers.")
    rows = {n: list(row) for n, row in table.rows.items()}
    matched, notes = match_rows(table, marks, "moodle")
    feedback = io.BytesIO()
    with zipfile.ZipFile(feedback, "w", zipfile.ZIP_DEFLATED) as archive:
        for n, (student, totals) in matched.items():
            most = number(rows[n][maximum]) or 0
            if (points := marks.points(totals, most)) > most:
                notes.append(
                    f"{student.id} has {points:g}, which is cut to {most:g}, since Moodle skips anything more."
                )
            old, new = rows[n][maximum - 1], decimal(min(points, most), rows[n][maximum])
            if old and number(old) != number(new):
                notes.append(f"{student.id} had {old} in Moodle, and now has {new}.")
            rows[n][maximum - 1] = new
            archive.write(reports / str(totals.report), f"{_folder(people[n], totals)}/report.html")
    worksheet = csv_bytes([table.header, *rows.values()], table.separator)
    return Filled({"moodle.csv": worksheet, "moodle-feedback.zip": feedback.getvalue()}, len(matched), notes)


def _maximum_column(table: Table) -> int | None:
    """Titles are translated, but the maximum is the last number that all rows share, and the grade comes before it."""
    for column in reversed(range(2, len(table.header))):
        values = {row[column] for row in table.rows.values()}
        grades = [row[column - 1] for row in table.rows.values()]
        if len(values) == 1 and number(values.pop()) and all(not cell or number(cell) is not None for cell in grades):
            return column
    return None


def _folder(row: RosterRow, totals: Totals) -> str:
    """The download's own name for the student's folder, where there was one."""
    steps = (step for attempt in totals.attempts for step in attempt.path.split("/"))
    ending = f"_{row.participant}_assignsubmission_file"
    own = (step for step in steps if step.endswith((ending, f"{ending}_")))
    name = re.sub(r"[^\w '.-]|_", " ", row.name).strip(". ")
    return next(own, f"{name}{ending}_")
