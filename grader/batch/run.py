"""Grades one sheet's inbox and writes its reports."""

import functools
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from grader.autograde import cache
from grader.autograde.batch import Grading, Marks
from grader.autograde.cluster import cluster
from grader.autograde.confined import confined_autograder
from grader.autograde.result import Result
from grader.batch.changes import Change, changes
from grader.batch.freshness import basis, sources
from grader.batch.jobs import Job
from grader.batch.reporting import CLASS_FILES, Progress, Reporter
from grader.batch.taking_in import keep_ids, roster_for, rules_for, take_in
from grader.course import Course
from grader.errors import UserError
from grader.gradebook.records import (
    FORMAT,
    RUN,
    Options,
    Record,
    Run,
    read_run,
    stored_name,
    student_files,
)
from grader.gradebook.totals import Gradebook, report_path
from grader.inbox.intake import Intake
from grader.inbox.submission import MAX_MEGABYTES, Submission
from grader.notebook.program import stem
from grader.notebook.work import is_document
from grader.reports.folder import Output
from grader.reports.pages import prepare_reports
from grader.sandbox.host.launch import Launcher
from grader.sheet.answer_key import AnswerKey, build_key
from grader.sheet.loading import load_reference
from grader.sheet.reference import Reference

_STORED_DATA_MEGABYTES = 10


class NothingToGrade(UserError):
    """One sheet has nothing to grade, which need not stop the others."""


@dataclass(frozen=True)
class Batch:
    """With a `student`, the others keep the results that they have."""

    course: Course
    options: Options
    launcher: Launcher
    jobs: int
    student: str | None = None
    scheduler: str | None = None


def grade_inbox(batch: Batch, job: Job, progress: Progress) -> tuple[Gradebook, list[Change]]:
    course = batch.course
    reference = load_reference(course.sheet_folder(job.sheet))
    output = Output(job.out, job.sheet, course.term(job.inbox))
    output.check(CLASS_FILES)
    store, previous = course.store(job.sheet, output.term), read_run(job.out)
    options = structs.replace(batch.options, roster=roster_for(course, job, batch.options.roster, previous, store))
    rules = rules_for(course, reference.sheet, options.roster, previous, store)
    found = sources(course, reference, job.inbox)
    key = functools.cache(lambda: _key(course, reference, options))

    def meanwhile() -> None:
        with suppress(UserError):  # A sheet may be unfinished for as long as nobody has handed it in.
            key()
        if previous:  # There may be too little to mark for this to be done then.
            prepare_reports(reference.sheet)

    with tempfile.TemporaryDirectory(prefix="grader-inbox-") as scratch:
        intake = take_in(job.inbox, rules, Path(scratch), meanwhile)
        decisions = keep_ids(intake, rules, store)
        submissions = _chosen(intake, job, batch.student)
        output.check([report_path(s.student.id) for s in submissions])
        with _marker(batch, key(), [job.inbox, job.out, Path(scratch)]) as marker, output.staging() as staged:
            marking = cache.basis(marker.key, reference.folder, marker.tier, options.run_all)
            grading = Grading(marker, cache.Cache(job.out / cache.FOLDER, marking), reference.folder, decisions)
            run = Run(
                FORMAT,
                job.sheet,
                output.term,
                str(job.inbox),
                options,
                basis(course, reference, output.term, options.roster, decisions),
                marker.tier,
                _grade_all(grading, submissions, intake, batch.jobs, progress),
                intake.unassigned,
                intake.files,
                marking,
                found,
            )
            if batch.student and previous:
                run = _beside_the_others(run, previous, batch.student)
            before = output.previous()
            _store(run, intake, output, staged)
            book = Reporter(reference, decisions).publish(run, previous, output, staged, batch.jobs, progress)
            if not batch.student:
                grading.cache.keep_only(set(map(grading.cache_name, submissions)))
    return book, changes(before, book, decisions)


def _chosen(intake: Intake, job: Job, student: str | None) -> list[Submission]:
    submissions = [s for s in intake.submissions if student in (None, s.student.id)]
    if student and not submissions:
        raise NothingToGrade(f"{job.inbox} holds no submission of a student with the id {student!r}.")
    if not student and all(file.outcome == "ignored" and not file.key for file in intake.files):
        raise NothingToGrade(f"{job.inbox} holds no submission.")
    return submissions


def _beside_the_others(run: Run, previous: Run, student: str) -> Run:
    """The run is only as recent, and as well confined, as the records that it keeps."""
    if not (kept := [record for record in previous.records if record.student.id != student]):
        return run
    return structs.replace(
        run,
        basis=previous.basis,
        sources=previous.sources,
        confinement="none" if previous.confinement == "none" else run.confinement,
        records=_in_order([*kept, *run.records]),
    )


def _in_order(records: list[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.student.id.casefold(), record.student.id))


def _key(course: Course, reference: Reference, options: Options) -> AnswerKey:
    key = build_key(reference, course.secret_seed(reference.sheet.name))
    return replace(key, sheet=reference.sheet.with_timeout(options.timeout)) if options.timeout else key


@contextmanager
def _marker(batch: Batch, key: AnswerKey, private: list[Path]) -> Iterator[Marks]:
    options = batch.options
    if batch.scheduler:
        with cluster(batch.scheduler, key, batch.course, options.timeout, options.sandbox, options.run_all) as workers:
            yield workers
    else:
        yield confined_autograder(key, batch.launcher, batch.course, private, options.sandbox, options.run_all)


def _grade_all(
    grading: Grading, submissions: list[Submission], intake: Intake, jobs: int, progress: Progress
) -> list[Record]:
    results: dict[str, Result] = {}
    with closing(grading.results(submissions, jobs)) as known:
        for id, result in known:
            results[id] = result
            progress("marking", len(results), len(submissions))
    identities = intake.identities
    return _in_order(
        [Record(s.student, s.receipt, results[s.student.id], identities[s.student.id]) for s in submissions]
    )


def _store(run: Run, intake: Intake, output: Output, staged: Path) -> None:
    """Keeps a copy of each file that a TA may want to see while marking."""
    (staged / RUN).parent.mkdir()
    graded = {name for record in run.records for name in record.result.files}
    for name, digest in student_files(run):
        is_work = stem(name) is not None or is_document(name) or name in graded
        megabytes = MAX_MEGABYTES if is_work else _STORED_DATA_MEGABYTES
        source, copy = intake.contents.get(digest), stored_name(digest)
        with suppress(FileNotFoundError, PermissionError):
            if source and not (output.folder / copy).exists() and source.stat().st_size <= megabytes * 2**20:
                shutil.copyfile(source, staged / copy)
