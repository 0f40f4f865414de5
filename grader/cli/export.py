"""`grade export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from grader.cli import options
from grader.cli.console import say
from grader.refusal import Refusal
from grader.text import clip, count


class Format(StrEnum):
    canvas = "canvas"
    moodle = "moodle"
    xlsx = "xlsx"


def export(
    format: Annotated[Format, Argument(case_sensitive=False)],
    inbox: options.InboxArgument,
    table: Annotated[Path | None, Argument(help="Canvas's gradebook or Moodle's worksheet, as downloaded.")] = None,
    column: Annotated[str | None, Option(help="The assignment in Canvas, if its title does not say.")] = None,
    scale: Annotated[bool, Option("--scale", help="Convert totals to the LMS's maximum.")] = False,
    leave_out: Annotated[list[str] | None, Option(help="An id to leave out. May be repeated.")] = None,
    provisional: options.ProvisionalOption = False,
    sheet: options.SheetOption = None,
    out: options.OutOption = None,
    course: options.CourseOption = None,
) -> None:
    """Fill in an LMS's table of grades, or write the class table for Excel."""
    from grader.batch.graded import require_final
    from grader.export.canvas import fill_canvas
    from grader.export.matching import Filled, Marks
    from grader.export.moodle import fill_moodle
    from grader.intake.roster import read_class_table

    if (table is None) != (format == Format.xlsx):
        raise Refusal(f"Write: grade export {format} INBOX{'' if table else ' TABLE, the file from your LMS'}.")
    graded = options.graded_sheet(inbox, sheet, out, course)
    options.check_ids(leave_out or [], graded)
    book = graded.publish()
    book.students[:] = [entry for entry in book.students if entry.id not in (leave_out or [])]
    if not provisional:
        require_final(book)
    students = {record.student.id: record.student for record in graded.run.records}
    marks = Marks([(students[entry.id], entry) for entry in book.students if entry.score is not None], scale)
    if table is None:
        from grader.export.workbook import workbook

        result = Filled({"grades.xlsx": workbook(graded.reference.sheet, book)}, len(marks.students), [])
    elif format == Format.canvas:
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
