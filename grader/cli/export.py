"""`grade export`."""

from pathlib import Path

from click import Choice, argument, command, option

from grader.cli import options
from grader.cli.console import say
from grader.errors import UserError
from grader.text import clip, count


@command()
@argument("format", type=Choice(["canvas", "moodle", "xlsx"], case_sensitive=False))
@options.inbox
@argument("table", type=options.PATH, required=False)
@option("--column", metavar="NAME", help="The assignment in Canvas, if its title does not say.")
@option("--scale", is_flag=True, help="Convert totals to the LMS's maximum.")
@option("--leave-out", multiple=True, metavar="ID", help="An id to leave out. May be repeated.")
@options.provisional
@options.sheet
@options.out
@options.course
def export(
    format: str,
    inbox: Path,
    table: Path | None,
    column: str | None,
    scale: bool,
    leave_out: tuple[str, ...],
    provisional: bool,
    sheet: str | None,
    out: Path | None,
    course: Path | None,
) -> None:
    """Fill in an LMS's table of grades, or write one for Excel.

    TABLE is Canvas's gradebook or Moodle's worksheet, as downloaded.
    """
    from grader.batch.graded import require_final
    from grader.publish.canvas import fill_canvas
    from grader.publish.matching import Filled, Marks
    from grader.publish.moodle import fill_moodle
    from grader.students.roster_file import read_class_table

    if (table is None) != (format == "xlsx"):
        raise UserError(f"Write: grade export {format} INBOX{'' if table else ' TABLE, the file from your LMS'}.")
    graded = options.graded_sheet(inbox, sheet, out, course)
    options.check_ids(leave_out, graded)
    book = graded.publish()
    book.students[:] = [entry for entry in book.students if entry.id not in leave_out]
    if not provisional:
        require_final(book)
    students = {record.student.id: record.student for record in graded.run.records}
    marks = Marks([(students[entry.id], entry) for entry in book.students if entry.score is not None], scale)
    if table is None:
        from grader.publish.workbook import workbook

        result = Filled({"grades.xlsx": workbook(graded.reference.sheet, book)}, len(marks.students), [])
    elif format == "canvas":
        result = fill_canvas(read_class_table(table), graded.reference.sheet, marks, column)
    else:
        result = fill_moodle(read_class_table(table), marks, graded.job.out)
    graded.output.add(result.files.items())
    say(f"{book.sheet}: {count(result.filled, 'total')} filled in", bold=True)
    for note in result.notes:
        say(f"  {note}")
    if empty := [entry.id for entry in book.students if entry.score is None]:
        say(f"  ! No total yet, so left as they were: {clip(', '.join(empty), 200)}", colour="yellow")
    if waiting := sum(entry.provisional for _, entry in marks.students):
        say(f"  ! Still provisional: {waiting}", colour="yellow")
    for name in result.files:
        say(f"  Written: {options.shown(graded.job.out / name)}")
