"""Grades one sheet's inbox and writes its reports."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from grader.course import Course
from grader.feedback.pages import class_page, student_report
from grader.gradebook import FORMAT, Entry, Gradebook, enter, report_path
from grader.intake.folder import is_clutter, read_inbox
from grader.intake.submission import Submission
from grader.key import build_key
from grader.marking.confined import confined_marker
from grader.marking.marker import Marker
from grader.output import Output, grades_csv, results_json
from grader.parallel import spread
from grader.program import Unreadable
from grader.refusal import Refusal
from grader.result import Result
from grader.sandbox.launch import Launcher
from grader.sheet.loading import blame_author, load_reference
from grader.sheet.outline import Sheet
from grader.text import printable
from grader.work import Work, find_work, signature

_CLASS_FILES = ["index.html", "grades.csv", "results.json"]


@dataclass(frozen=True)
class Job:
    """One sheet's part of an inbox."""

    sheet: str
    inbox: Path
    out: Path


@dataclass(frozen=True)
class Options:
    jobs: int
    timeout: float | None = None
    student: str | None = None
    sandbox: bool = True
    run_all: bool = False


def plan_jobs(course: Course, inbox: Path, sheet: str | None, out: Path | None) -> tuple[list[Job], list[Path]]:
    """The sheets in an inbox, and whatever else lies beside their subfolders."""
    if not inbox.is_dir():
        raise Refusal(f"{inbox} is not a folder. Name the folder that holds the submissions.")
    inbox = inbox.resolve()
    out = (out or course.folder / "reports" / inbox.name).resolve()
    if out.is_relative_to(inbox):
        raise Refusal(f"The reports would go into the inbox, which is never changed. Use --out to move {out}.")
    known = {name.casefold(): name for name in course.sheets}
    wanted = course.sheet_folder(sheet).name if sheet else known.get(inbox.name.casefold())
    entries = sorted(path for path in inbox.iterdir() if not is_clutter(path))
    parts = {path: known[path.name.casefold()] for path in entries if path.is_dir() and path.name.casefold() in known}
    strays = [path for path in entries if path not in parts and path.stem.lower() != "readme"]
    if parts and not (wanted and strays):
        jobs = [Job(name, path, out / name) for path, name in parts.items() if wanted in (None, name)]
        if jobs:
            return jobs, strays
    if wanted is None:
        raise Refusal(
            f"The name {inbox.name} does not say which sheet it is. Add --sheet {' or '.join(course.sheets)}."
        )
    return [Job(wanted, inbox, out)], []


def grade_inbox(
    course: Course, job: Job, options: Options, launcher: Launcher, progress: Callable[[int, int], None]
) -> Gradebook:
    reference = load_reference(course.sheet_folder(job.sheet))
    sheet = reference.sheet
    intake = read_inbox(job.inbox)
    submissions = [s for s in intake.submissions if options.student in (None, s.student.id)]
    if not submissions and (options.student or not intake.unassigned):
        whose = f" of a student with the id {options.student!r}" if options.student else ""
        raise Refusal(f"{job.inbox} holds no submission{whose}. Check the name and try again.")
    output = Output(job.out, sheet.name, course.term(job.inbox))
    output.check([*_CLASS_FILES, *(report_path(s.student.id) for s in submissions)])
    previous = output.previous() if options.student else None
    kept = [entry for entry in previous.students if entry.id != options.student] if previous else []
    key = build_key(reference, course.secret_seed(job.sheet))
    if options.timeout:
        key = replace(key, sheet=sheet.with_timeout(options.timeout))
    marker = confined_marker(key, launcher, course, [job.inbox, job.out], options.sandbox, options.run_all)
    with output.staging() as staged:

        def grade(submission: Submission) -> Entry:
            return _report(sheet, submission, *_mark(marker, submission, reference.folder), staged)

        def lost(submission: Submission) -> Entry:
            result = Result("grader_error", "The grader's own process died while it worked on this submission.")
            return _report(sheet, submission, None, result, staged)

        entries = []
        with closing(spread(grade, submissions, options.jobs, lost)) as graded:
            for entry in graded:
                entries.append(entry)
                progress(len(entries), len(submissions))
        tier = "none" if previous and kept and previous.confinement == "none" else marker.plan.tier
        students = sorted([*kept, *entries], key=lambda entry: (entry.id.casefold(), entry.id))
        book = Gradebook(FORMAT, sheet.name, output.term, tier, students, intake.unassigned)
        contents = [class_page(sheet, book).encode(), grades_csv(sheet, book), results_json(book)]
        for name, content in zip(_CLASS_FILES, contents, strict=True):
            (staged / name).write_bytes(content)
        output.publish(staged, keep={entry.report for entry in kept if entry.report})
    return book


def _mark(marker: Marker, submission: Submission, sheet_folder: Path) -> tuple[Work | None, Result]:
    work = None
    try:
        with blame_author(sheet_folder, "in the grader"):
            try:
                work = find_work(submission.read(), marker.key.sheet)
            except Unreadable as error:
                return None, Result("unreadable", printable(str(error)))
            return work, marker.mark(work)
    except Refusal as fault:
        return work, Result("grader_error", printable(str(fault)))


def _report(sheet: Sheet, submission: Submission, work: Work | None, result: Result, staged: Path) -> Entry:
    student = submission.student
    if work and work.program:
        name, email = signature(work.program)
        student = replace(student, name=student.name or printable(name), email=student.email or email)
    entry = enter(sheet, student, result)
    (staged / report_path(student.id)).write_bytes(student_report(sheet, entry, result, work).encode())
    return entry
