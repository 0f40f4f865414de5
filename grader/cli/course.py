"""Opens a course for one of the TA's commands."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.batch.earlier_runs import adopt_earlier_runs
from grader.cli.console import say
from grader.course import Course, find_course
from grader.errors import UserError
from grader.gradebook import backups
from grader.gradebook.book import Gradebook
from grader.gradebook.database import NAME


@contextmanager
def opened_course(named: Path | None, inbox: Path | None, out: Path | None) -> Iterator[Course]:
    """However the command ends, the day's backup has all that it stored."""
    course = find_course(named, inbox)
    database = course.folder / "marks" / NAME
    if copy := backups.to_restore(database):
        say(
            f"The marks in {database} are gone. To get them back, copy this backup over it: {copy}",
            colour="yellow",
            error=True,
        )
    try:
        adopt_earlier_runs(course, out)
        yield course
    finally:
        try:
            if database.exists():
                backups.back_up(database)
        except UserError as error:
            say(str(error), colour="yellow", error=True)


def check_ids(ids: Iterable[str], books: list[Gradebook]) -> None:
    if unknown := sorted(set(ids).difference(*(book.students for book in books))):
        raise UserError(f"No student has the id {unknown[0]!r}. The ids are in grades.csv, among the reports.")
