"""`grade batch`."""

import math
import time
from pathlib import Path

from click import FloatRange, IntRange, command, option

from grader.cli import options
from grader.cli.console import progress_bar, say
from grader.errors import UserError


@command()
@options.inbox
@options.sheet
@options.out
@options.roster
@option("--jobs", type=IntRange(1), metavar="N", help="Submissions at a time. Default: one a core.")
@option("--timeout", type=FloatRange(0.1, 86_400), metavar="SECONDS", help="For each exercise and statement.")
@option("--student", metavar="ID", help="Grade only this id, and keep the others' results.")
@option("--no-sandbox", is_flag=True, help="Run the submissions unconfined.")
@option("--run-all", is_flag=True, help="Also run the statements that no answer needs.")
@option("--scheduler", metavar="ADDRESS", help="Mark on this Dask scheduler's workers.")
@options.course
def batch(
    inbox: Path,
    sheet: str | None,
    out: Path | None,
    roster: Path | None,
    jobs: int | None,
    timeout: float | None,
    student: str | None,
    no_sandbox: bool,
    run_all: bool,
    scheduler: str | None,
    course: Path | None,
) -> None:
    """Grade an inbox, and write a report for each student.

    INBOX is the folder, archive or mailbox of submissions.
    """
    if timeout and math.isnan(timeout):
        raise UserError("--timeout takes a number of seconds.")
    start = time.monotonic()
    from grader.sandbox.host.launch import best_launcher

    # The server warms up while the rest is imported.
    with best_launcher() as launcher:
        from grader.batch.jobs import plan_jobs
        from grader.batch.run import Batch, NothingToGrade, grade_inbox
        from grader.course import find_course
        from grader.gradebook.records import Options
        from grader.parallel import cores
        from grader.reports.summary import summary

        found = find_course(course, inbox)
        planned, strays = plan_jobs(found, inbox, sheet, out)
        chosen = Options(str(roster) if roster else None, timeout, not no_sandbox, run_all)
        terms = Batch(found, chosen, launcher, jobs or cores(), student, scheduler)
        empty = []
        for job in planned:
            try:
                with progress_bar(job.sheet) as progress:
                    book, changes = grade_inbox(terms, job, progress)
            except NothingToGrade as refusal:
                empty.append(str(refusal))
            except KeyboardInterrupt:
                say("Stopped. What is marked is kept, and the same command goes on from there.", error=True)
                raise
            else:
                for line in summary(book, changes, time.monotonic() - start):
                    say(line.text, colour=line.colour, bold=line.bold)
                say(f"  Reports: {options.shown(job.out / 'index.html')}")
            start = time.monotonic()
    if len(empty) == len(planned):
        raise UserError(f"{' '.join(empty)} Check the name and try again.")
    for message in empty:
        say(message, colour="yellow")
    for path in strays:
        say(f"Not graded: {path.name} lies outside the sheets' folders.", colour="yellow")
