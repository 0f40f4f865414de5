"""Grades one sheet's inbox and writes its reports."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from msgspec import structs

from grader.course import Course
from grader.gradebook import Entry, Gradebook, report_path
from grader.intake.ids import is_anonymous
from grader.intake.inbox import Intake, Rules, read_inbox
from grader.intake.submission import MAX_MEGABYTES, Submission
from grader.jobs import Job, find_roster
from grader.key import build_key
from grader.marking.confined import confined_marker
from grader.marking.marker import Marker
from grader.marks.decisions import Alias, Decisions, Mailed
from grader.marks.identities import handed_over, pinned, pins
from grader.marks.store import Store
from grader.output import Output
from grader.parallel import spread
from grader.program import Unreadable, stem
from grader.records import (
    FORMAT,
    RUN,
    Options,
    Record,
    Run,
    encode_run,
    read_run,
    stored_name,
    stored_names,
    stored_program,
    student_files,
)
from grader.refusal import Refusal
from grader.reporting import CLASS_FILES, Reporter, basis
from grader.result import Result
from grader.sandbox.launch import Launcher
from grader.sheet.loading import blame_author, load_reference
from grader.sheet.reference import Reference
from grader.text import printable
from grader.work import Work, find_work, is_document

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


@dataclass(frozen=True)
class Change:
    id: str
    before: float | None
    after: float | None
    was_mailed: bool


def grade_inbox(batch: Batch, job: Job, progress: Callable[[int, int], None]) -> tuple[Gradebook, list[Change]]:
    course = batch.course
    reference = load_reference(course.sheet_folder(job.sheet))
    output = Output(job.out, job.sheet, course.term(job.inbox))
    output.check(CLASS_FILES)
    store, previous = course.store(job.sheet, output.term), read_run(job.out)
    options = _with_roster(batch, job, previous)
    with _intake(course, reference, job, options, store, previous) as (intake, decisions, scratch):
        submissions = [s for s in intake.submissions if batch.student in (None, s.student.id)]
        if (
            not submissions
            if batch.student
            else all(file.outcome == "ignored" and not file.key for file in intake.files)
        ):
            whose = f" of a student with the id {batch.student!r}" if batch.student else ""
            raise NothingToGrade(f"{job.inbox} holds no submission{whose}.")
        output.check([report_path(s.student.id) for s in submissions])
        previous = previous if batch.student else None
        kept = [record for record in previous.records if record.student.id != batch.student] if previous else []
        key = build_key(reference, course.secret_seed(job.sheet))
        if options.timeout:
            key = replace(key, sheet=reference.sheet.with_timeout(options.timeout))
        private = [job.inbox, job.out, scratch]
        marker = confined_marker(key, batch.launcher, course, private, options.sandbox, options.run_all)
        reporter = Reporter(reference, decisions)
        identities = {named.student.id: named.identity for named in intake.names}
        with output.staging() as staged:

            def record(submission: Submission, work: Work | None, result: Result) -> Record:
                made = Record(submission.student, submission.receipt, result, identities[submission.student.id])
                (staged / report_path(made.student.id)).write_bytes(
                    reporter.report(made, work.program if work else None)
                )
                return made

            def grade(submission: Submission) -> Record:
                return record(submission, *_mark(marker, submission, reference.folder, _aliases(submission, decisions)))

            def lost(submission: Submission) -> Record:
                cause = "The grader's own process died while it worked on this submission."
                return record(submission, None, Result("grader_error", cause))

            records = []
            with closing(spread(grade, submissions, batch.jobs, lost)) as graded:
                for made in graded:
                    records.append(made)
                    progress(len(records), len(submissions))
            for old in kept:
                (staged / report_path(old.student.id)).write_bytes(reporter.report(old, stored_program(job.out, old)))
            run = Run(
                FORMAT,
                job.sheet,
                output.term,
                str(job.inbox),
                options,
                previous.basis if previous and kept else basis(course, reference, output.term, decisions),
                "none" if previous and kept and previous.confinement == "none" else marker.plan.tier,
                sorted([*kept, *records], key=lambda made: (made.student.id.casefold(), made.student.id)),
                intake.unassigned,
                intake.files,
            )
            _store(run, intake, output, staged)
            before, book = output.previous(), reporter.write_class(run, staged)
            output.publish(staged, keep=stored_names(run))
    return book, _changes(before, book, decisions)


def _with_roster(batch: Batch, job: Job, previous: Run | None) -> Options:
    """A roster that was named once holds for later runs into the same folder."""
    last = previous.options.roster if previous else None
    roster = batch.options.roster or (last if last and Path(last).exists() else find_roster(batch.course, job))
    return structs.replace(batch.options, roster=str(Path(roster).resolve()) if roster else None)


@contextmanager
def _intake(
    course: Course, reference: Reference, job: Job, options: Options, store: Store, previous: Run | None
) -> Iterator[tuple[Intake, Decisions, Path]]:
    @cache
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
            store.write({**handed_over(heirs, decisions), **pins(identities, decisions)})
            decisions = store.read()
        yield intake, decisions, Path(scratch)


def _aliases(submission: Submission, decisions: Decisions) -> dict[str, str]:
    return {
        at.subject: alias.name for at, alias in decisions.every(Alias).items() if at.student == submission.student.id
    }


def _mark(
    marker: Marker, submission: Submission, sheet_folder: Path, aliases: Mapping[str, str]
) -> tuple[Work | None, Result]:
    if not submission.files:
        return None, Result("no_submission")
    work = None
    try:
        with blame_author(sheet_folder, "in the grader"):
            try:
                work = replace(find_work(submission.read(), marker.key.sheet), aliases=aliases)
            except Unreadable as error:
                return None, Result("unreadable", printable(str(error)))
            return work, marker.mark(work)
    except Refusal as fault:
        return work, Result("grader_error", printable(str(fault)))


def _store(run: Run, intake: Intake, output: Output, staged: Path) -> None:
    """Keeps the records, and a copy of each file that a TA may want to see while marking."""
    (staged / RUN).parent.mkdir()
    (staged / RUN).write_bytes(encode_run(run))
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
