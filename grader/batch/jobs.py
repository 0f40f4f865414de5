"""Which sheets an inbox holds, where their reports go, and which roster belongs to them."""

import re
from dataclasses import dataclass
from pathlib import Path

from grader.course import Course
from grader.errors import UserError
from grader.inbox.archives import archive_stem
from grader.inbox.tree import is_clutter

_ROSTER = re.compile(r"roster\.(csv|tsv|txt|xlsx)", re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    """One sheet's part of an inbox."""

    sheet: str
    inbox: Path
    out: Path


def plan_jobs(course: Course, inbox: Path, sheet: str | None, out: Path | None) -> tuple[list[Job], list[Path]]:
    """The sheets in an inbox, and whatever else lies beside their subfolders."""
    if not inbox.exists():
        raise UserError(f"There is no {inbox}. Name the folder, archive or mailbox that holds the submissions.")
    inbox = inbox.resolve()
    title = archive_stem(inbox.name) or (inbox.stem if inbox.is_file() or inbox.suffix == ".mbox" else inbox.name)
    out = (out or course.folder / "reports" / title).resolve()
    if out.is_relative_to(inbox):
        raise UserError(f"The reports would go into the inbox, which is never changed. Use --out to move {out}.")
    known = {name.casefold(): name for name in course.sheets}
    wanted = course.sheet_folder(sheet).name if sheet else known.get(title.casefold())
    entries = [path for path in _entries(inbox) if not is_clutter(path.name) and not _ROSTER.fullmatch(path.name)]
    parts = {path: known[path.name.casefold()] for path in entries if path.is_dir() and path.name.casefold() in known}
    strays = [path for path in entries if path not in parts and path.stem.lower() != "readme"]
    if parts and not (wanted and strays):
        jobs = [Job(name, path, out / name) for path, name in parts.items() if wanted in (None, name)]
        if jobs:
            return jobs, strays
    if wanted is None:
        raise UserError(
            f"The name {inbox.name} does not say which sheet it is. Add --sheet {' or '.join(course.sheets)}."
        )
    return [Job(wanted, inbox, out)], []


def find_roster(course: Course, job: Job) -> Path | None:
    """A file named `roster` in the inbox, or beside one that is in the course or named after its sheet."""
    is_course_folder = job.inbox.parent.is_relative_to(course.folder) or job.inbox.name == job.sheet
    for folder in [job.inbox, job.inbox.parent] if is_course_folder else [job.inbox]:
        found = [path for path in _entries(folder) if _ROSTER.fullmatch(path.name) and not path.is_symlink()]
        if len(found) > 1:
            raise UserError(f"{folder} holds both {found[0].name} and {found[1].name}. Name one with --roster.")
        if found:
            return found[0]
    return None


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir()) if folder.is_dir() else []
    except OSError as error:
        raise UserError(f"Cannot open {folder}: {error.strerror}.") from None
