"""`grade export`."""

from pathlib import Path
from typing import TYPE_CHECKING

from click import Choice, Context, argument, command, option, pass_context

from grader.cli import options
from grader.cli.console import say, warn
from grader.errors import UserError
from grader.text import clip, count

if TYPE_CHECKING:
    from grader.course import Course


@command()
@argument("format", type=Choice(["canvas", "moodle", "xlsx", "term"], case_sensitive=False))
@argument("inbox", type=options.PATH, required=False)
@argument("table", type=options.PATH, required=False)
@option("--column", metavar="NAME", help="The assignment in Canvas, if its title does not say.")
@option("--scale", is_flag=True, help="Convert totals to the LMS's maximum.")
@option("--leave-out", multiple=True, metavar="ID", help="An id to leave out. May be repeated.")
@options.provisional
@options.sheet
@options.out
@options.course
@pass_context
def export(
    context: Context,
    format: str,
    inbox: Path | None,
    table: Path | None,
    column: str | None,
    scale: bool,
    leave_out: tuple[str, ...],
    provisional: bool,
    sheet: str | None,
    out: Path | None,
    course: Path | None,
) -> None:
    """Fill in an LMS's table of grades, or write one for Excel, or one of the whole term.

    TABLE is Canvas's gradebook or Moodle's worksheet, as downloaded. `term` needs no INBOX.
    """
    from grader import pipeline
    from grader.batch.jobs import find_job
    from grader.cli.course import check_ids, opened_course
    from grader.publish.canvas import fill_canvas
    from grader.publish.matching import Filled, Marks
    from grader.publish.moodle import fill_moodle
    from grader.reports.tables import class_table
    from grader.students.roster_file import read_class_table

    if (table is None) != (format in ("xlsx", "term")) or not (inbox or format == "term"):
        arguments = {"term": "", "xlsx": " INBOX"}.get(format, " INBOX TABLE, the file from your LMS")
        raise UserError(f"Write: grade export {format}{arguments}.")
    if format == "term" and (sheet or column or scale):
        raise UserError("`grade export term` has every sheet as it is. Leave out --sheet, --column and --scale.")
    found = context.with_resource(opened_course(course, inbox, None if format == "term" else out))
    if format == "term" or inbox is None:
        _export_term(found, inbox, out, leave_out, provisional)
        return
    job = find_job(found, inbox, sheet, out)
    book = pipeline.published_gradebook(job, warn)
    check_ids(leave_out, [book])
    listed = [totals for id, totals in book.totals.items() if id not in leave_out]
    if not provisional:
        book.require_final([totals.id for totals in listed])
    marks = Marks([(book.students[totals.id], totals) for totals in listed if totals.score is not None], scale)
    if table is None:
        from grader.publish.workbook import workbook

        result = Filled({"grades.xlsx": workbook(class_table(book.sheet, listed))}, len(marks.students), [])
    elif format == "canvas":
        result = fill_canvas(read_class_table(table), book.sheet, marks, column)
    else:
        result = fill_moodle(read_class_table(table), marks, job.out)
    job.reports.add(result.files.items())
    say(f"{job.sheet}: {count(result.filled, 'total')} filled in", bold=True)
    for note in result.notes:
        say(f"  {note}")
    if empty := [totals.id for totals in listed if totals.score is None]:
        warn(f"No total yet, so left as they were: {clip(', '.join(empty), 200)}")
    if waiting := sum(totals.provisional for _, totals in marks.students):
        warn(f"Still provisional: {waiting}")
    for name in result.files:
        say(f"  Written: {options.shown(job.out / name)}")


def _export_term(
    course: "Course", inbox: Path | None, out: Path | None, leave_out: tuple[str, ...], provisional: bool
) -> None:
    """An `inbox` says which term is meant. Until a real one is graded, that is the example's."""
    from grader import pipeline
    from grader.cli.course import check_ids
    from grader.course import EXAMPLE_TERM
    from grader.publish.term import term_folder, term_table
    from grader.reports.tables import as_csv

    terms = [course.term(inbox)] if inbox else [course.term(course.folder), EXAMPLE_TERM]
    if not (books := next(filter(None, (list(pipeline.term_gradebooks(course, term, warn)) for term in terms)), None)):
        raise UserError(f"No sheet of the term “{terms[0]}” has been graded yet. Run `grade batch` first.")
    check_ids(leave_out, books)
    rows, notes = term_table(course, books, leave_out, provisional)
    folder = term_folder(course, books[0].run.term, out)
    folder.add([("term.csv", as_csv(rows, bom=True))])
    sheets = dict.fromkeys(book.sheet.name for book in books)
    say(f"Term {folder.term}: {count(len(rows) - 1, 'student')} on {', '.join(sheets)}", bold=True)
    if ungraded := [sheet for sheet in course.sheets if sheet not in sheets]:
        say(f"  Not graded yet, so not counted: {', '.join(ungraded)}")
    for note in notes:
        warn(note)
    say(f"  Written: {options.shown(folder.path / 'term.csv')}")
