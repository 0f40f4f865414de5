"""The SQLite file `marks/marks.sqlite`: its tables, and transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from grader.errors import UserError
from grader.gradebook import backups

NAME = "marks.sqlite"
FORMAT = 2

# The log of decisions. Rows are only ever added, and the last one in a slot is in force.
_HISTORY = (
    """CREATE TABLE history (
        version INTEGER PRIMARY KEY, time TEXT NOT NULL, author TEXT NOT NULL, term TEXT NOT NULL, sheet TEXT NOT NULL,
        kind TEXT NOT NULL, student TEXT NOT NULL, subject TEXT NOT NULL, decision TEXT)""",
    "CREATE INDEX slots ON history (term, sheet, kind, student, subject)",
)
# A `record` is MessagePack. A handle without a sheet holds all term.
_TERM = (
    "CREATE TABLE students (term TEXT, id TEXT, name TEXT, email TEXT, PRIMARY KEY (term, id))",
    "CREATE TABLE handles (term TEXT, student TEXT, sheet TEXT, rank INTEGER, kind TEXT, value TEXT)",
    "CREATE INDEX handles_of_student ON handles (term, student)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, term TEXT, sheet TEXT, inbox TEXT, out TEXT, record BLOB,
        UNIQUE (term, sheet, inbox))""",
    "CREATE TABLE submissions (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs ON DELETE CASCADE, record BLOB)",
    "CREATE INDEX submissions_of_run ON submissions (run)",
    "CREATE TABLE owners (submission INTEGER REFERENCES submissions ON DELETE CASCADE, student TEXT, record BLOB)",
    "CREATE INDEX owners_of_submission ON owners (submission)",
    "CREATE TABLE results (submission INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE, record BLOB)",
)


@contextmanager
def transaction(folder: Path, writes: bool = False) -> Iterator[sqlite3.Connection]:
    """It is rolled back unless the block ends well. The first to write makes the file; until then all is empty."""
    path = folder / NAME
    try:
        if writes:
            folder.mkdir(mode=0o700, exist_ok=True)
        target = path if writes or path.exists() else ":memory:"
        with closing(sqlite3.connect(target, timeout=30, isolation_level=None)) as database:
            database.execute("PRAGMA foreign_keys = ON")
            if _format(database) != FORMAT:
                _upgrade(database, path)
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield database
            database.execute("COMMIT")
    except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
        raise unusable(folder, error) from None


def unusable(folder: Path, error: Exception) -> UserError:
    return UserError(
        f"Cannot use {folder / NAME}: {error}. Make it writable, make room on its disk, "
        f"or restore it from a backup in {backups.folder_for(folder / NAME)}."
    )


def _upgrade(database: sqlite3.Connection, path: Path) -> None:
    """In one transaction, so that a kill leaves the file as it was."""
    database.execute("BEGIN IMMEDIATE")
    if (found := _format(database)) > FORMAT:
        raise UserError(f"{path} was written by a newer grader. Upgrade this one.")
    if found == 1:
        backups.before_migration(path)
    for statement in (*_HISTORY, *_TERM) if found == 0 else _TERM if found == 1 else ():
        database.execute(statement)
    if found == 1:
        from grader.gradebook.migration import upgrade_history

        upgrade_history(database)
    database.execute(f"PRAGMA user_version = {FORMAT}")
    database.execute("COMMIT")


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
