"""What intake hands to marking."""

from dataclasses import dataclass
from pathlib import Path

from grader.program import Unreadable

MAX_FILES = 2_000
MAX_MEGABYTES = 200


@dataclass(frozen=True)
class Student:
    id: str
    name: str = ""
    email: str = ""


@dataclass(frozen=True)
class Submission:
    """`files` maps each name inside the submission to where its content lies."""

    student: Student
    files: dict[str, Path]

    def read(self) -> dict[str, bytes]:
        if len(self.files) > MAX_FILES:
            raise Unreadable(f"It holds {len(self.files):,} files; the limit is {MAX_FILES:,}.")
        try:
            if sum(path.stat().st_size for path in self.files.values()) > MAX_MEGABYTES * 2**20:
                raise Unreadable(f"It is larger than {MAX_MEGABYTES} MB, which is the limit.")
            return {name: path.read_bytes() for name, path in self.files.items()}
        except OSError as error:
            raise Unreadable(f"{Path(error.filename or '').name} cannot be opened: {error.strerror}.") from None


@dataclass(frozen=True)
class Unassigned:
    path: str
    reason: str


@dataclass(frozen=True)
class Intake:
    submissions: list[Submission]
    unassigned: list[Unassigned]
