"""Which sheets an inbox holds, where their reports go, and which roster belongs to them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from grader.course import EXAMPLE_TERM, Course
from grader.decisions import Decisions, RosterFile
from grader.errors import UserError
from grader.gradebook.store import Store
from grader.inbox.archives import archive_stem
from grader.inbox.tree import is_clutter
from grader.reports.folder import ReportFolder
from grader.sheet.deadline import Deadline

_ROSTER = re.compile(r"roster\.(csv|tsv|txt|xlsx)", re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    """One sheet's part of an inbox, and the folder for its reports."""

    course: Course
    sheet: str
    term: str
    inbox: Path
    out: Path

    @property
    def store(self) -> Store:
        return Store(self.course.folder / "marks", self.term, self.sheet)

    @property
    def deadline(self) -> Deadline | None:
        return self.course.deadline(self.sheet, self.term)

    @property
    def inbox_name(self) -> str:
        """What its run is stored under."""
        return self.course.relative(self.inbox)

    @property
    def reports(self) -> ReportFolder:
        return ReportFolder(self.out, self.sheet, self.term, self.inbox_name)

    def default_places(self) -> list["Job"]:
        """Where its reports go without `--out`: when it is graded with its sibling sheets, and on its own."""
        names = [f"{self.inbox.parent.name}/{self.sheet}", _title(self.inbox)]
        return [replace(self, out=self.course.folder / "reports" / name) for name in names]


def plan_jobs(course: Course, inbox: Path, sheet: str | None, out: Path | None) -> tuple[list[Job], list[Path]]:
    """The sheets in an inbox, and whatever else lies beside their subfolders."""
    if not inbox.exists():
        raise UserError(f"There is no {inbox}. Name the folder, archive or mailbox that holds the submissions.")
    inbox, is_default = inbox.resolve(), out is None
    title = _title(inbox)
    out = (out or course.folder / "reports" / title).resolve()
    if out.is_relative_to(inbox):
        raise UserError(f"The reports would go into the inbox, which is never changed. Use --out to move {out}.")
    known = {name.casefold(): name for name in course.sheets}
    wanted = course.sheet_folder(sheet).name if sheet else known.get(title.casefold())
    entries = [path for path in _entries(inbox) if not is_clutter(path.name) and not _ROSTER.fullmatch(path.name)]
    parts = {path: known[path.name.casefold()] for path in entries if path.is_dir() and path.name.casefold() in known}
    strays = [path for path in entries if path not in parts and path.stem.lower() != "readme"]
    if parts and not (wanted and strays):
        chosen = {path: name for path, name in parts.items() if wanted in (None, name)}
        if chosen:
            return [Job(course, name, course.term(path), path, out / name) for path, name in chosen.items()], strays
    if wanted is None:
        raise UserError(
            f"The name {inbox.name} does not say which sheet it is. Add --sheet {' or '.join(course.sheets)}."
        )
    job = Job(course, wanted, course.term(inbox), inbox, out)
    with_siblings = job.default_places()[0]
    yields_to_real_class = job.term == EXAMPLE_TERM and job.reports.belongs_to_another_term
    return [with_siblings if is_default and (with_siblings.reports.is_in_use or yields_to_real_class) else job], []


def find_job(course: Course, inbox: Path, sheet: str | None, out: Path | None) -> Job:
    """One sheet's job. Without `out`, it has the folder into which the inbox was last graded."""
    (job, *others), _ = plan_jobs(course, inbox, sheet, out)
    if others:
        raise UserError(f"{inbox} holds several sheets. Add --sheet {' or '.join(j.sheet for j in (job, *others))}.")
    last = None if out else job.store.folders().get(job.inbox_name)
    return replace(job, out=course.folder / last) if last else job


def roster_for(job: Job, named: str | None, last: str | None, decisions: Decisions) -> str | None:
    """A roster that was named once holds for later runs, and is never dropped unasked. `last` is the last run's."""
    noted = decisions.get(RosterFile) if decisions.students else None
    roster = named or (last if last and Path(last).exists() else None) or roster_nearby(job)
    if not roster and (roster := last or (noted.path if noted else None)) and not Path(roster).exists():
        raise UserError(f"{job.sheet} was graded with the roster {roster}, which is gone. Name it with --roster.")
    return str(Path(roster).resolve()) if roster else None


def _title(inbox: Path) -> str:
    return archive_stem(inbox.name) or (inbox.stem if inbox.is_file() or inbox.suffix == ".mbox" else inbox.name)


def roster_nearby(job: Job) -> Path | None:
    """A file named `roster` in the inbox, or beside one that is in the course or named after its sheet."""
    is_course_folder = job.inbox.parent.is_relative_to(job.course.folder) or job.inbox.name == job.sheet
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
