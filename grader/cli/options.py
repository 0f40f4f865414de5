"""The arguments that several of the TA's commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.errors import UserError

if TYPE_CHECKING:
    from grader.batch.graded import Graded

# Whether a path can be used is said later, with the remedy.
PATH = click.Path(path_type=Path, readable=False)

inbox = click.argument("inbox", type=PATH)
sheet = click.option("--sheet", metavar="NAME", help="Which sheet, if the inbox's name does not say.")
out = click.option("--out", type=PATH, help="The folder of reports. Default: reports/<inbox name>.")
roster = click.option("--roster", type=PATH, help="The class list, as CSV or xlsx. Default: roster.* by the inbox.")
course = click.option("--course", type=PATH, help="The folder that holds reference/. Found by itself if omitted.")
provisional = click.option("--provisional", is_flag=True, help="Go ahead although totals are provisional.")


def graded_sheet(inbox: Path, sheet: str | None, out: Path | None, course: Path | None) -> "Graded":
    from grader.batch.graded import find_job, open_graded
    from grader.course import find_course

    found = find_course(course, inbox)
    return open_graded(found, find_job(found, inbox, sheet, out))


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def check_ids(ids: Iterable[str], graded: "Graded") -> None:
    if unknown := sorted(set(ids) - {record.student.id for record in graded.run.records}):
        raise UserError(f"No student has the id {unknown[0]!r}. The ids are in {shown(graded.job.out / 'grades.csv')}.")
