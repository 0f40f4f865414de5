"""What intake hands on: each student's files, how they came in, and what became of every other file."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from grader.flags import Flag
from grader.inbox.tree import Envelope
from grader.notebook.program import Unreadable
from grader.notebook.work import is_document

MAX_FILES = 2_000
MAX_MEGABYTES = 200

Outcome = Literal["graded", "attached", "superseded", "ignored", "unassigned"]


class Student(Struct, frozen=True):
    """`handles` are all the ways to know the student again, such as `mail:ada@example.edu`, the surest first."""

    id: str
    name: str = ""
    email: str = ""
    handles: tuple[str, ...] = ()


class Attempt(Struct, frozen=True):
    """`files` has the digest of each file by its name, here and below."""

    key: str
    path: str
    time: datetime | None
    late: bool
    files: dict[str, str]
    outcome: Literal["counted", "merged", "superseded", "duplicate", "empty"]

    @property
    def has_code(self) -> bool:
        return not all(map(is_document, self.files))


class Receipt(Struct, frozen=True):
    """How a submission came in. `notes` inform the TA, and `flags` wait for one."""

    files: dict[str, str] = {}
    attempts: tuple[Attempt, ...] = ()
    time: datetime | None = None
    is_untimed: bool = False
    days_late: int = 0
    penalty_share: float = 0
    thread: Envelope | None = None
    notes: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()


@dataclass(frozen=True)
class Submission:
    """`files` maps each name inside the submission to where its content lies. A student who sent nothing has none."""

    student: Student
    files: dict[str, Path]
    receipt: Receipt

    def read(self) -> dict[str, bytes]:
        if len(self.files) > MAX_FILES:
            raise Unreadable(f"It holds {len(self.files):,} files; the limit is {MAX_FILES:,}.")
        try:
            if sum(path.stat().st_size for path in self.files.values()) > MAX_MEGABYTES * 2**20:
                raise Unreadable(f"It is larger than {MAX_MEGABYTES} MB, which is the limit.")
            return {name: path.read_bytes() for name, path in self.files.items()}
        except OSError as error:
            raise Unreadable(f"{Path(error.filename or '').name} cannot be opened: {error.strerror}.") from None


class Unassigned(Struct, frozen=True):
    """A TA's decision on it is filed under `key`. Only what has `files` can be given to a student."""

    path: str
    reason: str
    key: str = ""
    address: str = ""
    suggestions: tuple[str, ...] = ()
    files: dict[str, str] = {}


class Accounted(Struct, frozen=True):
    """What became of one file. `name` is its name in the student's submission, and `key` a TA's decision on it."""

    path: str
    outcome: Outcome
    student: str = ""
    reason: str = ""
    name: str = ""
    key: str = ""
