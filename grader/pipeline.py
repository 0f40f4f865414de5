"""The stages of grading, in order: read the inbox, run the code, store the run, write the reports."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from grader.autograde import cache
from grader.batch.freshness import files_digest, has_same_settings, settings_digest
from grader.batch.grading import Grading, start_autograder
from grader.batch.jobs import Job, roster_for, roster_nearby
from grader.course import Course
from grader.decisions import RosterFile, slot
from grader.errors import UserError
from grader.gradebook.book import Gradebook, open_gradebook
from grader.gradebook.run import Options, Run
from grader.gradebook.store import Store
from grader.gradebook.totals import report_path
from grader.inbox.intake import Intake, Rules, in_order, read_inbox
from grader.inbox.solutions import solution_bodies
from grader.inbox.submission import Submission
from grader.parallel import cores
from grader.publish.term import term_folder
from grader.reports.folder import ReportFolder
from grader.reports.summary import Summary
from grader.reports.writing import CLASS_FILES, Progress, write_reports
from grader.sandbox.host.launch import Launcher, best_launcher
from grader.sheet.loading import load_reference
from grader.sheet.reference import Reference


class NothingToGrade(UserError):
    """One sheet has nothing to grade, which need not stop the others."""


class NotGraded(UserError):
    """A batch has to run first."""


@dataclass(frozen=True)
class Batch:
    """How to grade. With a `student`, the others keep the results that they have."""

    options: Options
    launcher: Launcher
    jobs: int
    student: str | None = None
    scheduler: str | None = None
    progress: Progress = lambda stage, done, total: None


def grade(job: Job, batch: Batch) -> Summary:
    start = time.monotonic()
    reference = load_reference(job.course.sheet_folder(job.sheet))
    job.reports.check(CLASS_FILES)
    with job.store.grading(), tempfile.TemporaryDirectory(prefix="grader-inbox-") as scratch:
        before = _last_gradebook(job)
        run, intake = _read(job, batch, reference, before, Path(scratch))
        run = _autograde(job, batch, reference, run, intake, Path(scratch))
        book = _store(job, _merged(run, before, intake) if batch.student and before else run, intake, before)
    problems = [*_displaced(job), *_write(job, book, batch.jobs, batch.progress)]
    return Summary(before, book, intake.heirs, problems, time.monotonic() - start)


def regrade(job: Job, roster: Path | None = None) -> Summary:
    """Grades an inbox again with the options that it was last graded with."""
    options = last.run.options if (last := _last_gradebook(job)) else Options()
    with best_launcher() as launcher:
        return grade(job, Batch(structs.replace(options, roster=roster and str(roster)), launcher, cores()))


def refresh(job: Job) -> list[str]:
    """Brings the reports of all the sheet's inboxes up to date with the decisions. Returns what went wrong."""
    problems: list[str] = []
    for inbox, out in job.store.folders().items():
        other = replace(job, inbox=job.course.folder / inbox, out=job.course.folder / out)
        is_own = inbox == job.inbox_name
        if (is_own or other.reports.is_in_use) and (book := open_gradebook(job.store, inbox)):
            problems += _write(job if is_own else other, book, cores(), Batch.progress, is_own)
    return problems


def current_gradebook(job: Job) -> Gradebook:
    """Refuses if grading again could give other results."""
    book = open_gradebook(job.store, job.inbox_name)
    if book is None or not book.copies.folder.exists():
        raise NotGraded(f"{job.inbox} has not been graded yet. Run `grade batch` first.")
    if book.run.files_digest != files_digest(job, load_reference(job.course.sheet_folder(job.sheet))):
        raise NotGraded(f"{job.inbox} or the sheet has changed since it was graded. Run `grade batch` again.")
    if not has_same_settings(job, book) or (not book.run.options.roster and roster_nearby(job)):
        raise NotGraded(
            f"The deadline, the roster or whose work counts has changed for {job.inbox}. Run `grade batch` again."
        )
    return book


def published_gradebook(job: Job, warn: Callable[[str], None]) -> Gradebook:
    """The current one, for an export or a mail. The job's folder then has the very same totals."""
    book = current_gradebook(job)
    for problem in _write(job, book, cores(), Batch.progress):
        warn(problem)
    if book.latest() is not book:
        raise UserError("The marks are being changed at this moment. Run the command again when that is done.")
    return book


def term_gradebooks(course: Course, term: str, warn: Callable[[str], None]) -> Iterator[Gradebook]:
    """Those of every inbox of every sheet. One whose inbox is gone cannot be checked, and counts as it is."""
    for sheet in course.sheets:
        for inbox, out in Store(course.folder / "marks", term, sheet).folders().items():
            job = Job(course, sheet, term, course.folder / inbox, course.folder / out)
            try:
                book = current_gradebook(job) if job.inbox.exists() else open_gradebook(job.store, inbox)
            except NotGraded as error:
                raise NotGraded(f"{sheet}: {error} If it holds other work by now, move it away instead.") from None
            if book:
                for problem in _write(job, book, cores(), Batch.progress, is_needed=False):
                    warn(problem)
                yield book


def forget(job: Job) -> None:
    """Removes an inbox's results and its reports. Decisions stay."""
    if (out := job.store.folders().get(job.inbox_name)) is None:
        raise UserError(f"{job.inbox} has not been graded as {job.sheet}. Check its name and --sheet.")
    with job.store.grading():
        job.store.forget(job.inbox_name)
    for folder in [*_folders_in_use(job, out), term_folder(job.course, job.term)]:
        folder.clear()


def _last_gradebook(job: Job) -> Gradebook | None:
    """This inbox's. If it has none, it may have been moved from one that had the same folder of reports."""
    folders, course = job.store.folders().items(), job.course.folder
    gone = [inbox for inbox, out in folders if course / out == job.out and not (course / inbox).exists()]
    return next(filter(None, (open_gradebook(job.store, inbox) for inbox in [job.inbox_name, *gone])), None)


def _read(job: Job, batch: Batch, reference: Reference, before: Gradebook | None, scratch: Path) -> tuple[Run, Intake]:
    """Finds each student's files. The run has no results yet."""
    course, decisions = job.course, job.store.read()
    last = before.run.options.roster if before and before.run.inbox == job.inbox_name else None
    roster = roster_for(job, batch.options.roster, last, decisions)
    gone = [inbox for inbox in job.store.inboxes() if not (course.folder / inbox).exists()]
    rules = Rules(
        reference.sheet,
        job.deadline,
        Path(roster) if roster else None,
        course.settings.staff,
        decisions,
        job.store.known(replaced=[job.inbox_name, *gone]),
        functools.cache(lambda: dict(_other_sheets(job))),
        solution_bodies(reference),
    )
    # Taken first, so that a mail that arrives meanwhile leaves the run out of date.
    found = files_digest(job, reference)
    intake = read_inbox(job.inbox, rules, scratch)
    submissions = _chosen(intake, job, batch.student)
    job.reports.check(report_path(owner.id) for one in submissions for owner in one.owners)
    run = Run(
        sheet=reference.sheet,
        model_answers=reference.model_answers,
        term=job.term,
        inbox=job.inbox_name,
        out=course.relative(job.out),
        options=structs.replace(batch.options, roster=roster),
        confinement="",
        files_digest=found if len(submissions) == len(intake.submissions) else "",
        settings_digest=settings_digest(job, roster, intake.decisions),
        submissions=submissions,
        unassigned=intake.unassigned,
        files=intake.files,
    )
    return run, intake


def _autograde(job: Job, batch: Batch, reference: Reference, run: Run, intake: Intake, scratch: Path) -> Run:
    """Runs the code of each submission that has no result in the cache."""
    with start_autograder(job, reference, run.options, batch.launcher, batch.scheduler, scratch) as autograder:
        setup = cache.grader_digest(autograder.key, reference.folder, autograder.tier, run.options.run_all)
        cached = cache.Cache(job.out / cache.FOLDER, setup)
        grading = Grading(autograder, cached, reference.folder, intake.contents, intake.decisions)
        results = {}
        with closing(grading.results(run.submissions, batch.jobs)) as known:
            for id, result in known:
                results[id] = result
                batch.progress("grading", len(results), len(run.submissions))
    if not batch.student:
        cached.keep_only(set(map(grading.cache_name, run.submissions)))
    submissions = [structs.replace(one, result=results[one.student.id]) for one in run.submissions]
    return structs.replace(run, submissions=submissions, confinement=autograder.tier)


def _store(job: Job, run: Run, intake: Intake, before: Gradebook | None) -> Gradebook:
    store, copies = job.store, job.store.copies(run.inbox)
    copies.add(run, intake.contents)
    store.save(run, intake.students, intake.heirs, before.run.inbox if before else "")
    copies.keep_only(run)
    if run.options.roster and intake.decisions.get(RosterFile) != RosterFile(run.options.roster):
        store.write({slot(RosterFile): RosterFile(run.options.roster)})
    book = open_gradebook(store, run.inbox)
    assert book, "it was just saved, and the sheet is locked"
    return book


def _folders_in_use(job: Job, last_out: str) -> list[ReportFolder]:
    """Those that show this inbox's reports by default, or because they were named last."""
    places = [replace(job, out=job.course.folder / last_out), *job.default_places()]
    return [place.reports for place in places if place.reports.is_in_use]


def _write(job: Job, book: Gradebook, jobs: int, progress: Progress, is_needed: bool = True) -> Iterator[str]:
    """To the folders in use and, if it `is_needed`, to the job's own. Yields what went wrong."""
    for folder in dict.fromkeys([job.reports] * is_needed + _folders_in_use(job, book.run.out)):
        try:
            failures = write_reports(book, folder, jobs, progress, term_folder(job.course, job.term))
        except UserError as error:
            if is_needed and folder == job.reports:
                raise
            yield f"The reports in {folder.path} are out of date: {error}"
            continue
        yield from (
            f"{id}: the marks stand, but the report has only the points ({why})" for id, why in failures.items()
        )


def _displaced(job: Job) -> Iterator[str]:
    for inbox in job.store.folders():
        if inbox != job.inbox_name and replace(job.reports, inbox=inbox).is_in_use:
            yield f"These reports replace those of {inbox}, whose marks are kept. To have both, grade one with --out."


def _chosen(intake: Intake, job: Job, student: str | None) -> list[Submission]:
    submissions = [one for one in intake.submissions if student in (None, *(owner.id for owner in one.owners))]
    if student and not submissions:
        raise NothingToGrade(f"{job.inbox} holds no submission of a student with the id {student!r}.")
    if not student and all(file.outcome == "ignored" and not file.key for file in intake.files):
        raise NothingToGrade(f"{job.inbox} holds no submission.")
    return submissions


def _merged(run: Run, before: Gradebook, intake: Intake) -> Run:
    """Merges one regraded student into the previous run."""
    previous, regraded = before.run, {owner.id for one in run.submissions for owner in one.owners}
    points = [{part.name: part.points for part in sheet.exercises} for sheet in (run.sheet, previous.sheet)]
    shared = {owner.id for one in previous.submissions for owner in one.owners if regraded & {o.id for o in one.owners}}
    if points[0] != points[1] or shared - regraded or not intake.heirs.keys().isdisjoint(before.students):
        raise UserError(
            "The sheet's points, a group or some ids have changed, which concerns everyone. Leave out --student."
        )
    if not (kept := [one for one in previous.submissions if one.student.id not in regraded]):
        return run
    return structs.replace(
        run,
        files_digest=previous.files_digest,
        settings_digest=previous.settings_digest,
        confinement="none" if previous.confinement == "none" else run.confinement,
        submissions=in_order([*kept, *run.submissions]),
    )


def _other_sheets(job: Job) -> Iterator[tuple[str, set[str]]]:
    """The exercises of each of the course's other sheets that loads."""
    for name in set(job.course.sheets) - {job.sheet}:
        with suppress(UserError):
            yield name, {part.name for part in load_reference(job.course.sheet_folder(name)).sheet.exercises}
