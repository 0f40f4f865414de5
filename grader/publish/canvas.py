"""Fills in one assignment's column of Canvas's gradebook."""

import re

from grader.errors import UserError
from grader.publish.matching import Filled, Marks, decimal, is_anonymous, match_rows
from grader.sheet.outline import Sheet
from grader.spreadsheet import Table, csv_bytes, number
from grader.students.names import mentions_sheet

_ASSIGNMENT = re.compile(r"(.*) \((\d+)\)")


def fill_canvas(table: Table, sheet: Sheet, marks: Marks, title: str | None) -> Filled:
    column = _column(table, sheet, title)
    rows = {n: list(row) for n, row in table.rows.items()}
    most = next((row[column] for row in rows.values() if row[0].lower().startswith("points possible")), "")
    matched, notes = match_rows(table, marks, "canvas")
    filled = 0
    for n, (student, totals) in matched.items():
        old, new = rows[n][column], decimal(marks.points(totals, number(most)), most)
        if old.upper() == "EX":
            notes.append(f"{student.id} is excused in Canvas, and stays so.")
            continue
        if old and number(old) != number(new):
            notes.append(f"{student.id} had {old} in Canvas, and now has {new}.")
        rows[n][column] = new
        filled += 1
    if anonymous := [student.id for student, _ in matched.values() if is_anonymous(student)]:
        notes.append(
            f"The work of {', '.join(anonymous)} was anonymous, so only a signature or a TA says whose it is. "
            "Canvas imports these totals only after the assignment's grades have been posted."
        )
    # Canvas passes over a byte order mark before “Student”, but not before “LastName”.
    content = csv_bytes([table.header, *rows.values()], table.separator, bom=table.header[0] == "Student")
    return Filled({"canvas.csv": content}, filled, [f"Column: {table.header[column]}", *notes])


def _column(table: Table, sheet: Sheet, title: str | None) -> int:
    assignments = {n: match for n, text in enumerate(table.header) if (match := _ASSIGNMENT.fullmatch(text))}
    if not assignments:
        raise UserError(
            f"{table.path} has no column like “Sheet 4 (12345)”. Use the file from Canvas's Grades, Export."
        )
    if title:
        found = [
            n
            for n, match in assignments.items()
            if title.casefold() in (t.casefold() for t in (match[0], *match.groups()))
        ]
    else:
        found = [
            n for n, match in assignments.items() if match[1] == sheet.title or mentions_sheet(match[1], sheet.name)
        ]
    if len(found) != 1:
        choices = "; ".join(match[0] for match in assignments.values())
        raise UserError(
            f"Which column of {table.path} is {sheet.name}? Name it, or its number, with --column: {choices}."
        )
    return found[0]
