"""Reads and writes one sheet's part of the database: its decisions, its runs, and the term's students."""

import getpass
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec import msgpack, structs

from grader.autograde.result import Result
from grader.decisions import Decision, Decisions, Owner, Slot
from grader.digest import digest
from grader.errors import UserError
from grader.gradebook.copies import Copies
from grader.gradebook.database import NAME, transaction, unusable
from grader.gradebook.run import Run
from grader.gradebook.students import read_students, write_students
from grader.inbox.ids import Known
from grader.inbox.submission import Submission
from grader.students.student import Student

Changes = Mapping[Slot, Decision | None]

_IN_SLOT = "term = ? AND sheet = ? AND kind = ? AND student = ? AND subject = ?"
_OWNERS = (
    "SELECT student, sheet, inbox FROM owners JOIN submissions s ON submission = s.id JOIN runs ON run = runs.id "
    "WHERE term = ?"
)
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
    """`folder` is the course's `marks/`."""

    folder: Path
    term: str
    sheet: str

    @property
    def path(self) -> Path:
        return self.folder / NAME

    def read(self, known: Decisions | None = None) -> Decisions:
        """The decisions in force. With what is `known` already, only the newer rows are read."""
        with transaction(self.folder) as database:
            return self._read(database, known or Decisions())

    def history(self, place: Slot) -> list[Event]:
        """What a slot has held, the latest first."""
        query = f"SELECT time, author, decision FROM history WHERE {_IN_SLOT} ORDER BY version DESC"
        return [
            Event(datetime.fromisoformat(time), author, _DECODER.decode(decision) if decision else None)
            for time, author, decision in self._select(query, self._key(place))
        ]

    def write(self, changes: Changes, expected: Mapping[Slot, int] | None = None) -> dict[Slot, int]:
        """All or nothing, and only while each `expected` slot is still at that version. None clears a slot."""
        with transaction(self.folder, writes=True) as database:
            for place, version in (expected or {}).items():
                (latest,) = database.execute(f"SELECT max(version) FROM history WHERE {_IN_SLOT}", self._key(place))
                if (latest[0] or 0) != version:
                    raise Conflict("This was changed elsewhere in the meantime, so your change was not saved.")
            return self._log(database, changes)

    def inboxes(self) -> dict[str, int]:
        """Those that have been graded, each with the version of its run. The latest comes last."""
        query = "SELECT inbox, id FROM runs WHERE term = ? AND sheet = ? ORDER BY id"
        return dict(self._select(query, (self.term, self.sheet)))

    def folders(self) -> dict[str, str]:
        """For each of those inboxes, the folder to which its reports were last written."""
        query = "SELECT inbox, out FROM runs WHERE term = ? AND sheet = ? ORDER BY id"
        return dict(self._select(query, (self.term, self.sheet)))

    def run(self, inbox: str) -> tuple[int, Run] | None:
        """An inbox's run, after its version."""
        with transaction(self.folder) as database:
            query = "SELECT id, record FROM runs WHERE term = ? AND sheet = ? AND inbox = ?"
            if not (found := database.execute(query, (self.term, self.sheet, inbox)).fetchone()):
                return None
            owners = defaultdict(list)
            query = (
                "SELECT id, o.record FROM submissions JOIN owners o ON submission = id WHERE run = ? ORDER BY o.rowid"
            )
            for id, record in database.execute(query, found[:1]):
                owners[id].append(msgpack.decode(record, type=Student))
            query = "SELECT id, s.record, r.record FROM submissions s JOIN results r ON submission = id WHERE run = ?"
            submissions = [
                structs.replace(
                    msgpack.decode(record, type=Submission),
                    owners=tuple(owners[id]),
                    result=msgpack.decode(result, type=Result),
                )
                for id, record, result in database.execute(f"{query} ORDER BY id", found[:1])
            ]
        return found[0], structs.replace(msgpack.decode(found[1], type=Run), submissions=submissions)

    def listed_elsewhere(self, inbox: str) -> set[str]:
        """The students of the sheet's other inboxes."""
        return {
            id for id, sheet, other in self._select(_OWNERS, (self.term,)) if sheet == self.sheet and other != inbox
        }

    def known(self, replaced: Sequence[str] = ()) -> Known:
        """The term's students, for a run that replaces those of these inboxes."""
        with transaction(self.folder) as database:
            owning = database.execute(_OWNERS, (self.term,))
            elsewhere = {id for id, sheet, inbox in owning if sheet != self.sheet or inbox not in replaced}
            query = "SELECT DISTINCT student, sheet FROM history WHERE term = ? AND kind != 'RosterFile'"
            decided = database.execute(query, (self.term,)).fetchall()
            elsewhere |= {id for id, sheet in decided if sheet != self.sheet}
            return Known(read_students(database, self.term, self.sheet), elsewhere, bool(decided))

    def save(
        self, run: Run, students: Sequence[Student] = (), heirs: Mapping[str, str] | None = None, moved_from: str = ""
    ) -> None:
        """Replaces the run of its inbox, and of the one that it was `moved_from`. Decisions follow a changed id."""
        with transaction(self.folder, writes=True) as database:
            write_students(database, self.term, self.sheet, students)
            self._log(database, self._read(database, Decisions()).moves(heirs) if heirs else {})
            database.execute(
                "DELETE FROM runs WHERE term = ? AND sheet = ? AND inbox IN (?, ?)",
                (self.term, self.sheet, run.inbox, moved_from),
            )
            key = self.term, self.sheet, run.inbox, run.out
            record = _pack(structs.replace(run, submissions=[]))
            run_id = database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", (*key, record)).lastrowid
            for one in run.submissions:
                record = _pack(structs.replace(one, owners=(), result=Result("no_submission")))
                id = database.execute("INSERT INTO submissions VALUES (NULL, ?, ?)", (run_id, record)).lastrowid
                database.execute("INSERT INTO results VALUES (?, ?)", (id, msgpack.encode(one.result)))
                database.executemany("INSERT INTO owners VALUES (?, ?, ?)", [(id, o.id, _pack(o)) for o in one.owners])
        if moved_from not in ("", run.inbox):
            shutil.rmtree(self.copies(moved_from).folder, ignore_errors=True)

    def forget(self, inbox: str) -> None:
        with transaction(self.folder, writes=True) as database:
            database.execute(
                "DELETE FROM runs WHERE term = ? AND sheet = ? AND inbox = ?", (self.term, self.sheet, inbox)
            )
        shutil.rmtree(self.copies(inbox).folder, ignore_errors=True)

    def copies(self, inbox: str) -> Copies:
        return Copies(self.folder / "files" / f"{self.sheet}-{digest(self.term, inbox)[:8]}")

    @contextmanager
    def grading(self) -> Iterator[None]:
        """Another batch on this sheet waits its turn, so that no two give one id to different students."""
        lock = FileLock(self.folder / f".{self.sheet}.lock")
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            lock.acquire()
        except OSError as error:
            raise unusable(self.folder, error) from None
        try:
            yield
        finally:
            lock.release()

    def _read(self, database: sqlite3.Connection, known: Decisions) -> Decisions:
        rows = database.execute(
            "SELECT version, kind, student, subject, decision FROM history NOT INDEXED "
            "WHERE version > ? AND term = ? AND sheet IN (?, '') ORDER BY version",
            (max(known.versions.values(), default=0), self.term, self.sheet),
        ).fetchall()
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

    def _log(self, database: sqlite3.Connection, changes: Changes) -> dict[Slot, int]:
        stamp, versions = (datetime.now(UTC).isoformat(timespec="seconds"), _author()), {}
        for place, decision in changes.items():
            row = (*stamp, *self._key(place), None if decision is None else msgspec.json.encode(decision).decode())
            cursor = database.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            versions[place] = cursor.lastrowid or 0
        return versions

    def _key(self, place: Slot) -> tuple[str, ...]:
        """Whose an address is holds for every sheet of the term."""
        is_for_term = place.kind == Owner.__name__ and place.subject.startswith("mail:")
        return (self.term, "" if is_for_term else self.sheet, *place)

    def _select(self, query: str, values: tuple[str | int, ...]) -> list[Any]:
        with transaction(self.folder) as database:
            return database.execute(query, values).fetchall()


def _pack(record: object) -> bytes:
    """Times become text first, since MessagePack's own would lose their zone."""
    return msgpack.encode(msgspec.to_builtins(record))


def _author() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
