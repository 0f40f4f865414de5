"""The arguments that several of the TA's commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from grader.batch.graded import Graded

InboxArgument = Annotated[Path, Argument(help="The folder, archive or mailbox of submissions.")]
SheetOption = Annotated[str | None, Option(help="Which sheet, if the inbox's name does not say.")]
OutOption = Annotated[Path | None, Option(help="The folder of reports. Default: reports/<inbox name>.")]
RosterOption = Annotated[Path | None, Option(help="The class list, as CSV or xlsx. Default: roster.* by the inbox.")]
CourseOption = Annotated[Path | None, Option(help="The folder that holds reference/. Found by itself if omitted.")]
ProvisionalOption = Annotated[bool, Option("--provisional", help="Go ahead although totals are provisional.")]


def graded_sheet(inbox: Path, sheet: str | None, out: Path | None, course: Path | None) -> "Graded":
    from grader.batch.graded import find_job, open_graded
    from grader.course import find_course

    found = find_course(course, inbox)
    return open_graded(found, find_job(found, inbox, sheet, out))


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def check_ids(ids: list[str], graded: "Graded") -> None:
    from grader.refusal import Refusal

    if unknown := sorted(set(ids) - {record.student.id for record in graded.run.records}):
        raise Refusal(f"No student has the id {unknown[0]!r}. The ids are in {shown(graded.job.out / 'grades.csv')}.")
