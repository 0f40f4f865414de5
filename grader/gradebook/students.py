"""The term's students in the database."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from grader.students.student import TERM_WIDE, Handle, Student


def read_students(database: sqlite3.Connection, term: str, sheet: str) -> dict[str, Student]:
    """By id, each with the handles that hold on this sheet."""
    handles = defaultdict(list)
    query = "SELECT student, kind, value FROM handles WHERE term = ? AND sheet IN (?, '') ORDER BY rank, rowid"
    for id, kind, value in database.execute(query, (term, sheet)):
        handles[id].append(Handle(kind, value))
    rows = database.execute("SELECT id, name, email FROM students WHERE term = ? ORDER BY rowid", (term,))
    return {id: Student(id, name, email, tuple(handles[id])) for id, name, email in rows}


def write_students(database: sqlite3.Connection, term: str, sheet: str, students: Iterable[Student]) -> None:
    for student in students:
        database.execute("REPLACE INTO students VALUES (?, ?, ?, ?)", (term, student.id, student.name, student.email))
        database.execute(
            "DELETE FROM handles WHERE term = ? AND student = ? AND sheet IN (?, '')", (term, student.id, sheet)
        )
        database.executemany(
            "INSERT INTO handles VALUES (?, ?, ?, ?, ?, ?)",
            [
                (term, student.id, "" if one.kind in TERM_WIDE else sheet, rank, *one)
                for rank, one in enumerate(student.handles)
            ],
        )
