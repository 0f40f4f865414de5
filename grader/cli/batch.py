"""`grade batch`."""

import statistics
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from grader.cli.console import progress_bar, say
from grader.text import clip, count

if TYPE_CHECKING:
    from grader.gradebook import Gradebook

CourseOption = Annotated[Path | None, Option(help="The folder that holds reference/. Found by itself if omitted.")]
_MOST_LISTED = 10


def batch(
    inbox: Annotated[Path, Argument(help="The folder of submissions.")],
    sheet: Annotated[str | None, Option(help="Which sheet, if the inbox's name does not say.")] = None,
    out: Annotated[Path | None, Option(help="Where the reports go. Default: reports/<inbox name>.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Submissions at a time. Default: one a core.")] = None,
    timeout: Annotated[float | None, Option(min=0.1, help="Seconds for each exercise and statement.")] = None,
    student: Annotated[str | None, Option(help="Grade only this id, and keep the others' results.")] = None,
    sandbox: Annotated[bool, Option(help="Confine the submissions.")] = True,
    run_all: Annotated[bool, Option("--run-all", help="Also run the statements that no answer needs.")] = False,
    course: CourseOption = None,
) -> None:
    """Grade an inbox, and write a report for each student."""
    start = time.monotonic()
    from grader.sandbox.launch import best_launcher

    # The server warms up while the rest is imported.
    with best_launcher() as launcher:
        from grader.batch import Options, grade_inbox, plan_jobs
        from grader.course import find_course
        from grader.parallel import cores

        found = find_course(course, inbox)
        planned, strays = plan_jobs(found, inbox, sheet, out)
        options = Options(jobs or cores(), timeout, student, sandbox, run_all)
        for job in planned:
            with progress_bar(job.sheet) as progress:
                book = grade_inbox(found, job, options, launcher, progress)
            _summarise(book, job.out, time.monotonic() - start)
            start = time.monotonic()
    for path in strays:
        say(f"Not graded: {path.name} lies outside the sheets' folders.", colour="yellow")


def _summarise(book: "Gradebook", out: Path, seconds: float) -> None:
    statuses = Counter(entry.status.replace("_", " ") for entry in book.students)
    tally = ", ".join(f"{number} {status}" for status, number in statuses.most_common())
    say(
        f"{book.sheet}: {count(len(book.students), 'student')} in {seconds:.1f} s ({tally or 'none'})",
        bold=True,
    )
    if graded := [entry for entry in book.students if entry.auto_score is not None]:
        scores = [entry.auto_score or 0 for entry in graded]
        most = sum(exercise.max_score for exercise in graded[0].exercises.values())
        say(f"  Code: median {statistics.median(scores):g} of {most:g}, from {min(scores):g} to {max(scores):g}")
    if waiting := sum(part.score is None for entry in graded for part in entry.written.values()):
        say(f"  Totals are provisional: {count(waiting, 'written part')} to mark")
    concerns = [f"{e.id}: {text}" for e in book.students for text in filter(None, [e.cause, *e.flags])]
    concerns += [f"{file.path}: {file.reason}" for file in book.unassigned]
    for concern in concerns[:_MOST_LISTED]:
        say(f"  ! {clip(' '.join(concern.split()), 240)}", colour="yellow")
    if len(concerns) > _MOST_LISTED:
        say(f"  ! and {len(concerns) - _MOST_LISTED} more on the class page", colour="yellow")
    if book.confinement == "none":
        say("  ! Submissions ran without confinement.", colour="yellow")
    page = out / "index.html"
    say(f"  Reports: {page.relative_to(Path.cwd()) if page.is_relative_to(Path.cwd()) else page}")
