"""`grade batch` and `grade forget`."""

import math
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
    from grader.sandbox.host.launch import best_launcher

    # The server warms up while the rest is imported.
    with best_launcher() as launcher:
        from grader import pipeline
        from grader.batch.jobs import plan_jobs
        from grader.cli.course import opened_course
        from grader.gradebook.run import Options
        from grader.parallel import cores

        chosen = Options(str(roster) if roster else None, timeout, not no_sandbox, run_all)
        empty = []
        with opened_course(course, inbox, out) as found:
            planned, strays = plan_jobs(found, inbox, sheet, out)
            for job in planned:
                try:
                    with progress_bar(job.sheet) as progress:
                        how = pipeline.Batch(chosen, launcher, jobs or cores(), student, scheduler, progress)
                        summary = pipeline.grade(job, how)
                except pipeline.NothingToGrade as error:
                    empty.append(str(error))
                except KeyboardInterrupt:
                    say("Stopped. What is graded is kept, and the same command goes on from there.", error=True)
                    raise
                else:
                    for line in summary.lines():
                        say(line.text, colour=line.colour, bold=line.bold)
                    say(f"  Reports: {options.shown(job.out / 'index.html')}")
    if len(empty) == len(planned):
        raise UserError(f"{' '.join(empty)} Check the name and try again.")
    for message in empty:
        say(message, colour="yellow")
    for path in strays:
        say(f"Not graded: {path.name} lies outside the sheets' folders.", colour="yellow")


@command()
@options.inbox
@option("--sheet", metavar="NAME", required=True, help="The sheet that it was graded as.")
@options.course
def forget(inbox: Path, sheet: str, course: Path | None) -> None:
    """Remove the results and reports of an inbox that was graded by mistake.

    The inbox itself, which may be gone, and all decisions stay.
    """
    from grader import pipeline
    from grader.batch.jobs import Job
    from grader.cli.course import opened_course

    with opened_course(course, inbox, None) as found:
        name = found.sheet_folder(sheet).name
        pipeline.forget(Job(found, name, found.term(inbox), inbox.resolve(), found.folder / "reports"))
    say(f"{inbox} no longer counts for {name}. `grade batch` brings it back.")
