"""Grades one sheet's inbox and writes its reports."""

import functools
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from grader.batch.freshness import basis, sources
from grader.batch.grading import Grading, Marks
from grader.batch.jobs import Job, find_roster
from grader.batch.reporting import CLASS_FILES, Progress, Reporter
from grader.course import Course
from grader.gradebook.entries import Entry, Gradebook, report_path
from grader.gradebook.output import Output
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
from grader.intake.ids import is_anonymous
from grader.intake.inbox import Intake, Rules, read_inbox
from grader.intake.submission import MAX_MEGABYTES, Submission
from grader.key import build_key
from grader.marking import cache
from grader.marking.cluster import cluster
from grader.marking.confined import confined_marker
from grader.marks.decisions import Decisions, Mailed, RosterFile
from grader.marks.identities import handed_over, pinned, pins
from grader.marks.store import Store
from grader.refusal import Refusal
from grader.result import Result
from grader.sandbox.launch import Launcher
from grader.sheet.loading import load_reference
from grader.sheet.reference import Reference
from grader.submission.program import stem
from grader.submission.work import is_document

_STORED_DATA_MEGABYTES = 10


class NothingToGrade(Refusal):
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


@dataclass(frozen=True)
class Change:
    id: str
    before: float | None
    after: float | None
    was_mailed: bool


def grade_inbox(batch: Batch, job: Job, progress: Progress) -> tuple[Gradebook, list[Change]]:
    course = batch.course
    reference = load_reference(course.sheet_folder(job.sheet))
    output = Output(job.out, job.sheet, course.term(job.inbox))
    output.check(CLASS_FILES)
    store, previous = course.store(job.sheet, output.term), read_run(job.out)
    options = _with_roster(batch, job, previous, store)
    found = sources(course, reference, job.inbox)
    with _intake(course, reference, job, options, store, previous) as (intake, decisions, scratch):
        submissions = _chosen(intake, job, batch.student)
        output.check([report_path(s.student.id) for s in submissions])
        with _marker(batch, reference, options, [job.inbox, job.out, scratch]) as marker, output.staging() as staged:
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
    return book, _changes(before, book, decisions)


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


def _with_roster(batch: Batch, job: Job, previous: Run | None, store: Store) -> Options:
    """A roster that was named once holds for later runs, and is never dropped unasked."""
    noted = store.read().get(RosterFile)
    last = previous.options.roster if previous and previous.inbox == str(job.inbox) else None
    still_there = last if last and Path(last).exists() else None
    roster = batch.options.roster or still_there or find_roster(batch.course, job)
    if not roster and (roster := last or (noted.path if noted else None)) and not Path(roster).exists():
        raise Refusal(f"{job.sheet} was graded with the roster {roster}, which is gone. Name it with --roster.")
    return structs.replace(batch.options, roster=str(Path(roster).resolve()) if roster else None)


@contextmanager
def _intake(
    course: Course, reference: Reference, job: Job, options: Options, store: Store, previous: Run | None
) -> Iterator[tuple[Intake, Decisions, Path]]:
    @functools.cache
    def other_sheets() -> dict[str, set[str]]:
        found = {}
        for name in set(course.sheets) - {job.sheet}:
            with suppress(Refusal):
                found[name] = {part.name for part in load_reference(course.sheet_folder(name)).sheet.exercises}
        return found

    decisions = store.read()
    seen = {r.student.id: r.identity for r in previous.records if r.receipt.files} if previous else {}
    known = {id: identity for id, identity in seen.items() if not is_anonymous(identity)} | pinned(decisions)
    roster, deadline = Path(options.roster) if options.roster else None, course.deadline(job.sheet, store.term)
    rules = Rules(reference.sheet, deadline, roster, course.settings.staff, decisions, known, other_sheets)
    with tempfile.TemporaryDirectory(prefix="grader-inbox-") as scratch:
        intake = read_inbox(job.inbox, rules, Path(scratch))
        if pinned(decisions):
            heirs = {former: named.student.id for named in intake.names for former in named.former}
            identities = {named.student.id: named.identity for named in intake.names}
            store.write({**handed_over(heirs, decisions), **pins(identities, options.roster, decisions)})
            decisions = store.read()
        yield intake, decisions, Path(scratch)


@contextmanager
def _marker(batch: Batch, reference: Reference, options: Options, private: list[Path]) -> Iterator[Marks]:
    key = build_key(reference, batch.course.secret_seed(reference.sheet.name))
    if options.timeout:
        key = replace(key, sheet=reference.sheet.with_timeout(options.timeout))
    if batch.scheduler:
        with cluster(batch.scheduler, key, batch.course, options.timeout, options.sandbox, options.run_all) as workers:
            yield workers
    else:
        yield confined_marker(key, batch.launcher, batch.course, private, options.sandbox, options.run_all)


def _grade_all(
    grading: Grading, submissions: list[Submission], intake: Intake, jobs: int, progress: Progress
) -> list[Record]:
    results: dict[str, Result] = {}
    with closing(grading.results(submissions, jobs)) as known:
        for id, result in known:
            results[id] = result
            progress("marking", len(results), len(submissions))
    identities = {named.student.id: named.identity for named in intake.names}
    return _in_order(
        [Record(s.student, s.receipt, results[s.student.id], identities[s.student.id]) for s in submissions]
    )


def _store(run: Run, intake: Intake, output: Output, staged: Path) -> None:
    """Keeps a copy of each file that a TA may want to see while marking."""
    (staged / RUN).parent.mkdir()
    for name, digest in student_files(run):
        megabytes = MAX_MEGABYTES if stem(name) is not None or is_document(name) else _STORED_DATA_MEGABYTES
        source, copy = intake.contents.get(digest), stored_name(digest)
        with suppress(FileNotFoundError, PermissionError):
            if source and not (output.folder / copy).exists() and source.stat().st_size <= megabytes * 2**20:
                shutil.copyfile(source, staged / copy)


def _changes(before: Gradebook | None, book: Gradebook, decisions: Decisions) -> list[Change]:
    """Against the last run, or, if its reports are gone, against what was mailed."""

    def marks(entry: Entry | None) -> object:
        return entry and (entry.score, {name: mark.score for name, mark in entry.exercises.items()})

    mailed = {place.student: mail.score for place, mail in decisions.every(Mailed).items()}
    now = {entry.id: entry for entry in book.students}
    if before:
        old = {entry.id: entry.score for entry in before.students if marks(entry) != marks(now.get(entry.id))}
    else:
        old = {id: score for id, score in mailed.items() if id in now and now[id].score != score}
    return [Change(id, score, now[id].score if id in now else None, id in mailed) for id, score in old.items()]
