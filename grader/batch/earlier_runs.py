"""Moves the runs of version 1, which lay in `.run/` beside their reports, into the database."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from grader.batch.freshness import files_digest, settings_digest
from grader.batch.jobs import Job
from grader.course import Course
from grader.decisions import NEED_REGRADE, Decisions
from grader.digest import digest
from grader.errors import UserError
from grader.flags import Kind
from grader.gradebook.database import transaction
from grader.gradebook.migration import enrol, flag_from, student_from
from grader.gradebook.run import Options, Run
from grader.inbox.submission import FileOutcome, Submission, Unassigned
from grader.sheet.loading import load_reference
from grader.sheet.reference import Reference

_RUN = ".run/run.msgpack"
_UNOPENED = (Kind.unopened, Kind.empty_archive)


class _StoredRun(Struct):
    sheet: str
    term: str
    inbox: str
    options: Options
    basis: str
    confinement: str
    records: list[dict[str, Any]]
    unassigned: list[Unassigned]
    files: list[FileOutcome]
    sources: str = ""


def adopt_earlier_runs(course: Course, named: Path | None) -> None:
    """Those under `reports/` and in or below the `named` folder. Of two for one inbox, the later one counts.

    The old files go when the folder's reports are next written. A run that cannot be read, or whose sheet has other
    points by now, has to be graded again.
    """
    tops = [(course.folder / "reports", ("*", "*/*")), *([(named.resolve(), (".", "*"))] if named else [])]
    paths = {path for top, depths in tops for depth in depths for path in top.glob(f"{depth}/{_RUN}")}
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
        try:
            old = msgspec.msgpack.decode(path.read_bytes(), type=_StoredRun)
            submissions = [_submission(record) for record in old.records]
            reference = load_reference(course.sheet_folder(old.sheet))
        except (OSError, KeyError, msgspec.MsgspecError, UserError):
            continue
        job = Job(course, old.sheet, old.term, Path(old.inbox), path.parents[1])
        stored = job.store.folders()
        if job.inbox_name not in stored and course.relative(job.out) not in stored.values():
            _adopt(job, old, submissions, reference)
        with suppress(UserError):
            job.reports.claim()


def _adopt(job: Job, old: _StoredRun, submissions: list[Submission], reference: Reference) -> None:
    points = {exercise.name: exercise.points for exercise in reference.sheet.exercises}
    if any(points.get(name) != mark.max_score for one in submissions for name, mark in one.result.marks.items()):
        return
    with transaction(job.store.folder, writes=True) as database:
        renamed = enrol(database, job.term, job.sheet, [one.student for one in submissions])
    decisions = job.store.read()
    is_current = not renamed and old.basis == _basis(job, reference, old.options.roster, decisions)
    senders = {
        flag.about[0]: one.student.id for one in submissions for flag in one.flags if Kind[flag.kind] in _UNOPENED
    }
    run = Run(
        reference.sheet,
        reference.model_answers,
        job.term,
        job.inbox_name,
        job.course.relative(job.out),
        old.options,
        old.confinement,
        files_digest(job, reference) if old.sources == files_digest(job, reference, with_private=False) else "",
        settings_digest(job, old.options.roster, decisions) if is_current else "",
        [
            structs.replace(one, owners=(structs.replace(one.student, id=renamed.get(one.student.id, one.student.id)),))
            for one in submissions
        ],
        [structs.replace(item, student=senders.get(item.path, "")) for item in old.unassigned],
        old.files,
    )
    job.store.copies(run.inbox).add(run, {file: job.out / ".run" / file for _, file in run.student_files()})
    job.store.save(run)


def _submission(record: dict[str, Any]) -> Submission:
    receipt, result = (
        record[part] | {"flags": [flag_from(flag) for flag in record[part].get("flags", ())]}
        for part in ("receipt", "result")
    )
    owner = student_from(record["student"], record["identity"])
    return msgspec.convert(msgspec.to_builtins(receipt | {"owners": [owner], "result": result}), Submission)


def _basis(job: Job, reference: Reference, roster: str | None, decisions: Decisions) -> str:
    """Version 1's digest of the settings and decisions that a run rested on."""

    def as_stored(decision: Struct) -> str:
        fields = structs.asdict(decision)
        if "handles" in fields:
            fields["handles"] = tuple(map(str, fields["handles"]))
        return f"{type(decision).__name__}({', '.join(f'{name}={value!r}' for name, value in fields.items())})"

    sheet = reference.sheet
    decided = [f"({at!r}, {as_stored(one)})" for at, one in decisions.current.items() if isinstance(one, NEED_REGRADE)]
    parts = [(exercise.name, exercise.points) for exercise in sheet.exercises] + [(p.name, 0) for p in sheet.written]
    listed = Path(roster).read_bytes() if roster and Path(roster).is_file() else None
    return digest(job.deadline, job.course.settings.staff, listed, parts, *sorted(decided))
