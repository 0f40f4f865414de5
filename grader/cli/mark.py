"""`grade mark`."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from click import IntRange, command, option

from grader.cli import options
from grader.cli.console import say
from grader.errors import UserError
from grader.text import count

if TYPE_CHECKING:
    from grader.web.marking import Marking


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
    from grader import pipeline
    from grader.batch.jobs import find_job
    from grader.cli.course import opened_course
    from grader.web.marking import Marking
    from grader.web.spreadsheet import write_marks

    if replace and keep:
        raise UserError("Choose one of --replace and --keep.")
    with opened_course(course, inbox, out) as found:
        job, book = find_job(found, inbox, sheet, out), None
        with suppress(pipeline.NotGraded):
            book = None if roster else pipeline.current_gradebook(job)
        if book is None:
            say("Grading the inbox first…")
            summary = pipeline.regrade(job, roster)
            say("\n".join(line.text for line in summary.lines()))
            book = summary.book
        marking = Marking(job, book)
        if from_csv:
            _import(marking, from_csv, replace, keep)
        if to_csv:
            rows = write_marks(marking.state(), to_csv)
            say(f"{to_csv} has {count(rows, 'answer')}. Fill in score and comment, and bring it back with --from-csv.")
        if not (from_csv or to_csv):
            _serve(marking, port, not no_browser)
        marking.finish()
        for text in filter(None, [marking.news, marking.trouble]):
            say(text)
        state = marking.state()
    left = sum(len(state.left(part)) for part in state.sheet.written)
    waiting = sum(totals.provisional for totals in state.book.totals.values())
    say(f"Left to mark: {left}. Provisional totals: {waiting}. Reports: {options.shown(job.out / 'index.html')}")


def _import(marking: "Marking", path: Path, replace: bool, keep: bool) -> None:
    from grader.web.spreadsheet import read_marks

    state = marking.state()
    found = read_marks(state, path)
    lines = "".join(f"\n  {line}" for _, line in found.conflicts.values())
    if found.conflicts and not (replace or keep):
        raise UserError(
            f"{path} differs from marks that are already here:{lines}\n"
            "Nothing was imported. Add --replace to take the file's, or --keep to take only its other rows."
        )
    changes = found.new | {place: mark for place, (mark, _) in found.conflicts.items() if replace}
    state.book.decide(changes)
    say(f"Imported {count(len(changes), 'mark')}.")
    if lines:
        say(f"{'Replaced' if replace else 'Kept as they are here'}:{lines}")


def _serve(marking: "Marking", port: int, browser: bool) -> None:
    import threading
    import webbrowser

    from grader.web.server import serve

    def ready(address: str) -> None:
        say(f"The marking page is at {address}", bold=True)
        say("Every action is saved at once. Press Ctrl-C here when you are done.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def hang_up(*details: object) -> None:
        """The terminal is closed: there is nowhere to print, but the reports are still brought up to date."""
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2):
            os.dup2(nowhere, descriptor)
        if is_serving:
            raise KeyboardInterrupt

    is_serving = True
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, hang_up)
    # Reports that an earlier kill has left behind are caught up with at once.
    marking.changed()
    serve(marking, port, ready)
    is_serving = False
    say("Bringing the reports up to date…")
