"""The records of an inbox: each student's files, how they came in, and what became of every other file."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from grader.autograde.result import Result
from grader.flags import Flag
from grader.inbox.tree import Envelope, Problem
from grader.notebook.program import Unreadable
from grader.notebook.work import is_document
from grader.students.student import Student

MAX_FILES = 2_000
MAX_MEGABYTES = 200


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


class Submission(Struct, frozen=True):
    """The work that counts, how it came in, and its result. A student who sent nothing has one without files.

    `notes` inform the TA, and `flags` wait for one. The result has flags of its own.
    """

    owners: tuple[Student, ...]
    files: dict[str, str] = {}
    attempts: tuple[Attempt, ...] = ()
    time: datetime | None = None
    is_untimed: bool = False
    days_late: int = 0
    penalty_share: float = 0
    thread: Envelope | None = None
    notes: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    result: Result = field(default_factory=lambda: Result("no_submission"))

    @property
    def student(self) -> Student:
        """The first owner, under whose id the decisions about the work are filed."""
        return self.owners[0]

    def read(self, contents: Mapping[str, Path]) -> dict[str, bytes]:
        """The files by name. `contents` says where the file with each digest lies."""
        if len(self.files) > MAX_FILES:
            raise Unreadable(f"It holds {len(self.files):,} files; the limit is {MAX_FILES:,}.")
        paths = {name: contents[digest] for name, digest in self.files.items()}
        try:
            if sum(path.stat().st_size for path in paths.values()) > MAX_MEGABYTES * 2**20:
                raise Unreadable(f"It is larger than {MAX_MEGABYTES} MB, which is the limit.")
            return {name: path.read_bytes() for name, path in paths.items()}
        except OSError as error:
            raise Unreadable(f"{Path(error.filename or '').name} cannot be opened: {error.strerror}.") from None


class Unassigned(Struct, frozen=True):
    """A TA's decision on it is filed under `key`. Only what has `files` can be given to a student.

    A file that could not be opened may have a known sender, the `student`, who then has a flag for it.
    """

    path: str
    reason: str
    key: str = ""
    address: str = ""
    suggestions: tuple[str, ...] = ()
    files: dict[str, str] = {}
    student: str = ""
    # The mail that it came with, if any.
    thread: Envelope | None = None
    # What the sender of that mail can be asked to mend.
    problem: Problem = ""


class FileOutcome(Struct, frozen=True):
    """What became of one file. `name` is its name in the student's submission, and `key` a TA's decision on it."""

    path: str
    outcome: Literal["graded", "attached", "superseded", "ignored", "unassigned"]
    student: str = ""
    reason: str = ""
    name: str = ""
    key: str = ""
