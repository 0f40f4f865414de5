"""`grade batch`."""

import statistics
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from click import FloatRange, IntRange, command, option

from grader.cli import options
from grader.cli.console import progress_bar, say
from grader.refusal import Refusal
from grader.text import clip, count

if TYPE_CHECKING:
    from grader.batch.changes import Change
    from grader.gradebook.entries import Gradebook

_MOST_LISTED = 10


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
    start = time.monotonic()
    from grader.sandbox.launch import best_launcher

    # The server warms up while the rest is imported.
    with best_launcher() as launcher:
        from grader.batch.jobs import plan_jobs
        from grader.batch.run import Batch, NothingToGrade, grade_inbox
        from grader.course import find_course
        from grader.gradebook.records import Options
        from grader.sandbox.parallel import cores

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
            else:
                _summarise(book, changes, job.out, time.monotonic() - start)
            start = time.monotonic()
    if len(empty) == len(planned):
        raise Refusal(f"{' '.join(empty)} Check the name and try again.")
    for message in empty:
        say(message, colour="yellow")
    for path in strays:
        say(f"Not graded: {path.name} lies outside the sheets' folders.", colour="yellow")


def _summarise(book: "Gradebook", changes: list["Change"], out: Path, seconds: float) -> None:
    statuses = Counter(entry.status.replace("_", " ") for entry in book.students)
    tally = ", ".join(f"{number} {status}" for status, number in statuses.most_common())
    say(
        f"{book.sheet}: {count(len(book.students), 'student')} in {seconds:.1f} s ({tally or 'none'})",
        bold=True,
    )
    if graded := [entry for entry in book.students if entry.status == "graded"]:
        scores = [entry.auto_score or 0 for entry in graded]
        most = sum(exercise.max_score for exercise in graded[0].exercises.values())
        say(f"  Code: median {statistics.median(scores):g} of {most:g}, from {min(scores):g} to {max(scores):g}")
    if waiting := sum(part.score is None for entry in graded for part in entry.written.values()):
        say(f"  Totals are provisional: {count(waiting, 'written part')} to mark")
    for label, ids in {
        "Late": [entry.id for entry in book.students if entry.late],
        "Time unknown, so not penalised": [entry.id for entry in book.students if entry.untimed],
        "Sent nothing": [entry.id for entry in book.students if entry.status == "no_submission"],
        "Marks are kept, but the work is gone": book.absent,
    }.items():
        if ids:
            say(f"  {label} ({len(ids)}): {clip(', '.join(ids), 200)}")
    for change in changes:
        before, after = ("no mark" if score is None else f"{score:g}" for score in (change.before, change.after))
        mailed = ", and has already been sent a report" if change.was_mailed else ""
        say(f"  Changed: {change.id}, from {before} to {after}{mailed}", colour="cyan")
    concerns = [f"{e.id}: {e.cause}" for e in book.students if e.cause and e.score is None]
    concerns += [f"{entry.id}: {flag}" for entry in book.students for flag in entry.flags]
    concerns += [f"{file.path}: {file.reason}" for file in book.unassigned]
    for concern in concerns[:_MOST_LISTED]:
        say(f"  ! {clip(' '.join(concern.split()), 240)}", colour="yellow")
    if len(concerns) > _MOST_LISTED:
        say(f"  ! and {len(concerns) - _MOST_LISTED} more on the class page", colour="yellow")
    if book.confinement == "none":
        say("  ! Submissions ran without confinement.", colour="yellow")
    say(f"  Reports: {options.shown(out / 'index.html')}")
