"""`grade check` and `grade pack`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, command, option

from grader.cli.console import say
from grader.cli.options import PATH
from grader.errors import UserError

if TYPE_CHECKING:
    from grader.autograde.result import Result
    from grader.handout.public_key import Handout
    from grader.notebook.work import Work


@command(short_help="Check your work. `grade` and `grade FILE` do the same.")
@argument("file", type=PATH, required=False)
@option("--only", multiple=True, metavar="NAME", help="Check and explain just this exercise.")
@option("--html", type=PATH, help="Also write the report to this page.")
@option("--json", is_flag=True, help="Print the result as JSON, and nothing else.")
def check(file: Path | None, only: tuple[str, ...], html: Path | None, json: bool) -> None:
    """Check your work against the handout's public cases.

    FILE is your notebook or module. Default: those in this folder that hold your answers.
    """
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--html would overwrite {html}. Give a name that ends in .html.")
    handout, work, result = _check(file, only, quiet=json)
    if json or html:
        _report(handout, work, result, html, json)
    sys.exit(0 if result.is_flawless else 1)


@command()
@argument("file", type=PATH, required=False)
def pack(file: Path | None) -> None:
    """Check your work, then write the zip to email.

    FILE is your notebook or module. Default: those in this folder that hold your answers.
    """
    from grader.handout.packing import pack_work
    from grader.notebook.work import signature

    handout, work, result = _check(file, (), quiet=False)
    archive, files = pack_work(handout.key.sheet, work, result, file.resolve().parent if file else handout.folder)
    say(f"\nWrote {archive.name} ({archive.stat().st_size / 1000:,.0f} kB) with {', '.join(files)}.", bold=True)
    if not all(signature(*work.programs)):
        say(f"Your name or email is missing at the top of {work.main.name}. Add it and pack again.", colour="yellow")
    else:
        say("Email it to your TA." if result.is_flawless else "Not everything passes, but you can email it as it is.")


def _check(file: Path | None, only: tuple[str, ...], quiet: bool) -> tuple["Handout", "Work", "Result"]:
    from grader.sandbox.host.launch import best_launcher

    if file and not file.is_file():
        raise UserError(f"There is no file or command named {file}. See `grade --help`.")
    # The server warms up while the rest is imported.
    with best_launcher() as launcher:
        from grader.handout.public_key import find_handout
        from grader.handout.self_check import check_work, find_student_work, version_warnings
        from grader.reports import terminal

        handout = find_handout(file.parent if file else Path.cwd(), Path.cwd())
        sheet = handout.key.sheet
        work = find_student_work(handout, file)
        result = check_work(launcher, handout.key, work, only)
    if not quiet:
        lines = [terminal.Line(f"{sheet.title} ({', '.join(result.files)})", bold=True), terminal.Line()]
        whole = [
            *terminal.progress(sheet, result),
            *terminal.first_failure(result),
            *terminal.summary(sheet, result, str(file or "")),
        ]
        for line in lines + (terminal.explanations(result) if only else whole):
            say(line.text, colour=line.colour, bold=line.bold)
    for warning in [*map(str, work.flags), *version_warnings(handout)]:
        say(warning, colour="yellow", error=True)
    return handout, work, result


def _report(handout: "Handout", work: "Work", result: "Result", html: Path | None, json: bool) -> None:
    import msgspec

    from grader.files import write_whole
    from grader.gradebook.totals import Scheme
    from grader.inbox.submission import Submission
    from grader.notebook.work import signature
    from grader.students.student import Student

    student = Student(Path(work.main.name).stem, *signature(*work.programs))
    totals = Scheme(handout.key.sheet).totals(student, Submission((student,), result=result))
    totals = msgspec.structs.replace(totals, report=html and str(html))
    if html:
        from grader.reports.pages import student_report

        shown = [program for program in work.programs if program.name in result.files]
        try:
            write_whole(html, student_report(handout.key.sheet, totals, result, shown, is_self_check=True).encode())
        except OSError as error:
            raise UserError(f"Cannot write {html}: {error.strerror}. Choose another place.") from None
        say(f"Report: {html}", error=json)
    if json:
        sys.stdout.buffer.write(msgspec.json.encode(totals) + b"\n")
