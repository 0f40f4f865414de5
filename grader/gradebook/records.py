"""What a batch keeps beside its reports, so that they can be written again without running anybody's code."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.autograde.result import Result
from grader.gradebook.decisions import Identity
from grader.inbox.submission import MAX_FILES, Accounted, Receipt, Student, Unassigned
from grader.notebook.program import Program, Unreadable, read_program

FORMAT = 1
RUN = ".run/run.msgpack"


class Record(Struct, frozen=True):
    student: Student
    receipt: Receipt
    result: Result
    identity: Identity


class Options(Struct, frozen=True):
    """How a batch is run. Grading again from the marking page repeats it."""

    roster: str | None = None
    timeout: float | None = None
    sandbox: bool = True
    run_all: bool = False


class Run(Struct, frozen=True):
    """`basis` is a digest of the settings and decisions that the records rest on."""

    format: int
    sheet: str
    term: str
    inbox: str
    options: Options
    basis: str
    confinement: str
    records: list[Record]
    unassigned: list[Unassigned]
    files: list[Accounted]
    # A digest of the sheet and the software that made the records and the reports.
    marking: str = ""
    # A digest of the inbox and the sheet's code as the batch found them.
    sources: str = ""


def encode_run(run: Run) -> bytes:
    """Times become text first, since MessagePack's own would lose their zone."""
    return msgspec.msgpack.encode(msgspec.to_builtins(run))


def read_run(out: Path) -> Run | None:
    """None for anything that this version cannot use, since grading again makes it anew."""
    try:
        run = msgspec.msgpack.decode((out / RUN).read_bytes(), type=Run)
    except (OSError, msgspec.MsgspecError):
        return None
    return run if run.format == FORMAT else None


def stored_name(file_digest: str) -> str:
    """Where, in the folder of reports, the copy of a student's file is."""
    return f".run/{file_digest}"


def student_files(run: Run) -> Iterator[tuple[str, str]]:
    """The name and digest of each file of every attempt, and of all that has no student yet."""
    attempts = [attempt.files for record in run.records for attempt in record.receipt.attempts]
    for files in [*attempts, *(item.files for item in run.unassigned)]:
        yield from islice(files.items(), MAX_FILES)


def stored_names(run: Run) -> set[str]:
    return {stored_name(digest) for _, digest in student_files(run)}


def stored_programs(record: Record, *folders: Path) -> list[Program]:
    """Those that hold the answers, each from the first folder that has its copy."""
    programs = []
    for name in record.result.files:
        with suppress(KeyError, StopIteration, OSError, Unreadable):
            copy = next(filter(Path.exists, (folder / stored_name(record.receipt.files[name]) for folder in folders)))
            programs.append(read_program(name, copy.read_bytes()))
    return programs
