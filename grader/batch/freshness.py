"""Digests that tell whether grading an inbox again could give another run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from grader.batch.jobs import Job
from grader.decisions import NEED_REGRADE, Decisions
from grader.digest import digest
from grader.gradebook.book import Gradebook
from grader.inbox.tree import is_clutter
from grader.sheet.loading import sheet_files
from grader.sheet.reference import Reference


def has_same_settings(job: Job, book: Gradebook) -> bool:
    return book.run.settings_digest == settings_digest(job, book.run.options.roster, book.decisions)


def settings_digest(job: Job, roster: str | None, decisions: Decisions) -> str:
    """Hash of the settings, the roster and the decisions that change what is graded. It is quick."""
    decided = sorted(
        msgspec.json.encode(item) for item in decisions.current.items() if isinstance(item[1], NEED_REGRADE)
    )
    listed = Path(roster).read_bytes() if roster and Path(roster).is_file() else None
    group_size = job.course.sheet_settings(job.sheet).max_group_size
    return digest(job.deadline, group_size, job.course.settings.staff, listed, *decided)


def files_digest(job: Job, reference: Reference, with_private: bool = True) -> str:
    """Hash of the sheet's code, and of the size and time of every other file that a batch reads. It walks the inbox."""

    def stamps(path: Path) -> Iterator[tuple[bytes, int, int]]:
        with suppress(OSError):
            children = sorted(path.iterdir(), key=os.fsencode) if path.is_dir() and not path.is_symlink() else None
            if path != job.inbox and is_clutter(path.name, [child.name for child in children or ()]):
                return
            if children is None:
                yield os.fsencode(path), (found := path.lstat()).st_size, found.st_mtime_ns
            for child in children or ():
                yield from stamps(child)

    sheet, code = reference.sheet, [path.read_bytes() for path in sorted(reference.folder.glob("*.py"))]
    settings = job.course.secret_seed(sheet.name), sheet.limits, sheet.packages
    data = reference.folder / "data"
    others = [path for path in sheet_files(reference.folder) if with_private and data not in path.parents]
    private = [stamp for path in others if not path.match(f"{sheet.name}/*.py") for stamp in stamps(path)]
    return digest(*stamps(job.inbox), *stamps(data), *code, *settings, *private)
