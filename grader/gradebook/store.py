"""The SQLite file of decisions. Rows are only ever added, so the history is the store itself."""

import getpass
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from grader.errors import UserError
from grader.gradebook.decisions import Decision, Decisions, Owner, Slot

FORMAT = 1
Changes = Mapping[Slot, Decision | None]

_SCHEMA = (
    """CREATE TABLE history (
        version INTEGER PRIMARY KEY, time TEXT NOT NULL, author TEXT NOT NULL, term TEXT NOT NULL, sheet TEXT NOT NULL,
        kind TEXT NOT NULL, student TEXT NOT NULL, subject TEXT NOT NULL, decision TEXT)""",
    "CREATE INDEX slots ON history (term, sheet, kind, student, subject)",
    f"PRAGMA user_version = {FORMAT}",
)
_IN_SLOT = "term = ? AND sheet = ? AND kind = ? AND student = ? AND subject = ?"
_DECODER: msgspec.json.Decoder[Decision] = msgspec.json.Decoder(Decision)


class Conflict(UserError):
    """Somebody else has changed a decision since it was read."""


@dataclass(frozen=True)
class Event:
    time: datetime
    author: str
    decision: Decision | None


@dataclass(frozen=True)
class Store:
    """One sheet's decisions in one term. The file is made by the first write."""

    folder: Path
    term: str
    sheet: str

    def read(self, known: Decisions | None = None) -> Decisions:
        """With what is `known` already, only the newer rows are read."""
        known = known or Decisions()
        rows = self._select(
            "SELECT version, kind, student, subject, decision FROM history NOT INDEXED "
            "WHERE version > ? AND term = ? AND sheet IN (?, '') ORDER BY version",
            (max(known.versions.values(), default=0), self.term, self.sheet),
        )
        if not rows:
            return known
        current, versions = dict(known.current), dict(known.versions)
        for version, *names, decision in rows:
            versions[place := Slot(*names)] = int(version)
            if decision:
                current[place] = _DECODER.decode(decision)
            else:
                current.pop(place, None)
        return Decisions(current, versions)

    def history(self, place: Slot) -> list[Event]:
        """What a slot has held, the latest first."""
        query = f"SELECT time, author, decision FROM history WHERE {_IN_SLOT} ORDER BY version DESC"
        return [
            Event(datetime.fromisoformat(time), author, _DECODER.decode(decision) if decision else None)
            for time, author, decision in self._select(query, self._key(place))
        ]

    def write(self, changes: Changes, expected: Mapping[Slot, int] | None = None) -> dict[Slot, int]:
        """All or nothing, and only while each `expected` slot is still at that version. None clears a slot."""
        if not changes:
            return {}
        stamp = (datetime.now(UTC).isoformat(timespec="seconds"), _author())
        versions = {}
        with self._open("BEGIN IMMEDIATE") as database:
            if not _format(database):
                for statement in _SCHEMA:
                    database.execute(statement)
            for place, version in (expected or {}).items():
                (latest,) = database.execute(f"SELECT max(version) FROM history WHERE {_IN_SLOT}", self._key(place))
                if (latest[0] or 0) != version:
                    raise Conflict("This was changed elsewhere in the meantime, so your change was not saved.")
            for place, decision in changes.items():
                row = (*stamp, *self._key(place), None if decision is None else msgspec.json.encode(decision).decode())
                cursor = database.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                versions[place] = cursor.lastrowid or 0
        return versions

    @property
    def path(self) -> Path:
        return self.folder / "marks.sqlite"

    def _key(self, place: Slot) -> tuple[str, ...]:
        """Whose an address is holds for every sheet of the term."""
        is_for_term = place.kind == Owner.__name__ and place.subject.startswith("mail:")
        return (self.term, "" if is_for_term else self.sheet, *place)

    def _select(self, query: str, values: tuple[str | int, ...]) -> list[tuple[str, ...]]:
        if not self.path.exists():
            return []
        with self._open("BEGIN") as database:
            return database.execute(query, values).fetchall() if _format(database) else []

    @contextmanager
    def _open(self, begin: str) -> Iterator[sqlite3.Connection]:
        """One transaction, which is rolled back unless the block ends well."""
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
                database.execute(begin)
                if _format(database) > FORMAT:
                    raise UserError(f"{self.path} was written by a newer grader. Upgrade this one.")
                yield database
                database.execute("COMMIT")
        except (OSError, sqlite3.Error) as error:
            raise UserError(
                f"Cannot use {self.path}: {error}. Make it writable, or restore it from a backup."
            ) from None


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _author() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
