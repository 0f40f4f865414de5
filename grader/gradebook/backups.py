"""Dated copies of the database in the user's data folder, where the loss of the course's folder cannot reach them."""

import sqlite3
import tempfile
from contextlib import closing
from datetime import date
from itertools import count
from pathlib import Path

from platformdirs import user_data_path

from grader.digest import digest
from grader.errors import UserError

KEPT = 60
_LAST_DECISION = "SELECT * FROM history ORDER BY version DESC LIMIT 1"


def folder_for(database: Path) -> Path:
    course = database.resolve().parents[1]
    return user_data_path("sheet-grader", appauthor=False) / "backups" / f"{course.name}-{digest(course)[:8]}"


def to_restore(database: Path) -> Path | None:
    """If the database is gone or has no TA's decision, the newest copy that has one."""

    def has_decisions(path: Path) -> bool:
        return path.exists() and bool(_rows(path, "SELECT 1 FROM history WHERE kind != 'RosterFile' LIMIT 1"))

    copies = [] if has_decisions(database) else folder_for(database).glob("*.sqlite")
    return next(filter(has_decisions, sorted(copies, key=lambda path: -path.stat().st_mtime_ns)), None)


def back_up(database: Path) -> None:
    """Makes today's copy, or brings it up to date. Of the daily copies that a later one contains, `KEPT` stay."""
    folder = _copy(database, f"{date.today()}").parent
    for old in sorted(folder.glob("????-??-??.sqlite"))[:-KEPT]:
        if _is_part_of(old, database):
            old.unlink()


def before_migration(database: Path) -> None:
    _copy(database, f"{date.today()}-before-upgrade")


def _copy(database: Path, name: str) -> Path:
    """A copy with decisions that the database lacks, as after a loss or a restore, is never replaced."""
    folder = folder_for(database)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        paths = (folder / f"{name}{f'-{n}' if n > 1 else ''}.sqlite" for n in count(1))
        path = next(path for path in paths if not path.exists() or _is_part_of(path, database))
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            partial = Path(scratch, "partial")
            with closing(sqlite3.connect(database, timeout=30)) as source, closing(sqlite3.connect(partial)) as copy:
                source.backup(copy)
            return partial.replace(path)
    except (OSError, sqlite3.Error) as error:
        raise UserError(
            f"No backup of the marks could be made in {folder}: {error}. "
            "Make that folder writable, or set XDG_DATA_HOME to another."
        ) from None


def _is_part_of(copy: Path, database: Path) -> bool:
    """The log only grows, so it is enough that the copy's last decision is in the database."""
    last = _rows(copy, _LAST_DECISION)
    return not last or last == _rows(database, f"SELECT * FROM history WHERE version = {last[0][0]:d}")


def _rows(path: Path, query: str) -> list[tuple[int, ...]]:
    """A damaged or empty file has none."""
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            return database.execute(query).fetchall()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise UserError(f"{path} is locked by another program. Close that, and try again.") from None
        return []
