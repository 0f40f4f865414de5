"""`grade mark`."""

from pathlib import Path
from typing import TYPE_CHECKING

from click import IntRange, command, option

from grader.cli import options
from grader.cli.console import say
from grader.errors import UserError
from grader.text import count

if TYPE_CHECKING:
    from grader.web.session import Session


@command()
@options.inbox
@options.sheet
@option("--to-csv", type=options.PATH, help="Write the written parts as a table, in place of the page.")
@option("--from-csv", type=options.PATH, help="Take marks from such a table.")
@option("--replace", is_flag=True, help="Where a mark differs, take the table's.")
@option("--keep", is_flag=True, help="Where a mark differs, keep the one that is here.")
@option("--port", type=IntRange(0, 65535), default=0, metavar="N", help="The page's port. Default: a free one.")
@option("--no-browser", is_flag=True, help="Only print the page's address.")
@options.roster
@options.out
@options.course
def mark(
    inbox: Path,
    sheet: str | None,
    to_csv: Path | None,
    from_csv: Path | None,
    replace: bool,
    keep: bool,
    port: int,
    no_browser: bool,
    roster: Path | None,
    out: Path | None,
    course: Path | None,
) -> None:
    """Mark the written parts, and settle whatever waits for a person."""
    from grader.batch.graded import NotGraded, find_job, open_graded, regrade
    from grader.course import find_course
    from grader.web.session import Session

    if replace and keep:
        raise UserError("Choose one of --replace and --keep.")
    found = find_course(course, inbox)
    job = find_job(found, inbox, sheet, out)
    try:
        graded = None if roster else open_graded(found, job)
    except NotGraded:
        graded = None
    if graded is None:
        say("Grading the inbox first…")
        say(regrade(found, job, roster).rstrip())
    session = Session(graded or open_graded(found, job))
    if from_csv:
        _import(session, from_csv, replace, keep)
    if to_csv:
        from grader.web.spreadsheet import write_marks

        rows = write_marks(session.state(), to_csv)
        say(f"{to_csv} has {count(rows, 'answer')}. Fill in score and comment, and bring it back with --from-csv.")
    if not (from_csv or to_csv):
        _serve(session, port, not no_browser)
    state = session.state()
    left = sum(len(state.left(part)) for part in state.sheet.written)
    waiting = sum(entry.provisional for entry in state.entries.values())
    say(f"Left to mark: {left}. Provisional totals: {waiting}. Reports: {options.shown(job.out / 'index.html')}")


def _import(session: "Session", path: Path, replace: bool, keep: bool) -> None:
    from grader.web.spreadsheet import read_marks

    state = session.state()
    found = read_marks(state, path)
    lines = "".join(f"\n  {line}" for _, line in found.conflicts.values())
    if found.conflicts and not (replace or keep):
        raise UserError(
            f"{path} differs from marks that are already here:{lines}\n"
            "Nothing was imported. Add --replace to take the file's, or --keep to take only its other rows."
        )
    changes = found.new | {place: mark for place, (mark, _) in found.conflicts.items() if replace}
    state.graded.decide(changes, state.decisions)
    say(f"Imported {count(len(changes), 'mark')}.")
    if lines:
        say(f"{'Replaced' if replace else 'Kept as they are here'}:{lines}")
    session.update()


def _serve(session: "Session", port: int, browser: bool) -> None:
    import threading
    import webbrowser

    from grader.web.server import serve

    def ready(address: str) -> None:
        say(f"The marking page is at {address}", bold=True)
        say("Every action is saved at once. Press Ctrl-C here when you are done.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(session, port, ready)
    say("Bringing the reports up to date…")
    session.news = ""
    session.update()
    if session.news:
        say(session.news.rstrip())
