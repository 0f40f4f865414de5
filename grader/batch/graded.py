"""A sheet that has been graded, opened again to mark, export or mail it."""

import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from grader.batch.freshness import basis, sources
from grader.batch.jobs import Job, plan_jobs
from grader.batch.reporting import Reporter
from grader.course import Course
from grader.errors import UserError
from grader.gradebook.decisions import Decisions, Identity, Slot
from grader.gradebook.identities import pinned, pins
from grader.gradebook.records import RUN, Options, Run, read_run
from grader.gradebook.store import Changes, Store
from grader.gradebook.totals import Gradebook
from grader.reports.folder import Output
from grader.sheet.loading import load_reference
from grader.sheet.reference import Reference
from grader.text import clip, count


class NotGraded(UserError):
    """A batch has to run first."""


@dataclass(frozen=True)
class Graded:
    course: Course
    job: Job
    reference: Reference
    output: Output
    store: Store
    run: Run

    def is_current(self, decisions: Decisions) -> bool:
        """Not if the ids have since been fixed by another run, in which they may be other people's."""
        has_other_ids = bool(pinned(decisions) and pins(self._identities, None, decisions))
        now = basis(self.course, self.reference, self.run.term, self.run.options.roster, decisions)
        return not has_other_ids and self.run.basis == now

    def decide(self, changes: Changes, seen: Decisions, expected: Mapping[Slot, int] | None = None) -> dict[Slot, int]:
        """Fails if a slot is no longer as `seen`, or `expected`. The first decision also fixes who has which id."""
        versions = {place: seen.versions.get(place, 0) for place in changes} | dict(expected or {})
        ids = {} if pinned(seen) else pins(self._identities, self.run.options.roster, self.store.read(seen))
        return self.store.write({**ids, **changes}, versions)

    @property
    def _identities(self) -> dict[str, Identity]:
        return {record.student.id: record.identity for record in self.run.records}

    def publish(self) -> Gradebook:
        """Brings the reports up to date with the decisions."""
        return Reporter(self.reference, self.store.read()).refresh(self.run, self.output)


def find_job(course: Course, inbox: Path, sheet: str | None, out: Path | None) -> Job:
    """One sheet's job, with the folder into which it was last graded."""
    (job, *others), _ = plan_jobs(course, inbox, sheet, out)
    if others:
        raise UserError(f"{inbox} holds several sheets. Add --sheet {' or '.join(j.sheet for j in (job, *others))}.")
    if out:
        return job
    found = [path for depth in ("*", "*/*") for path in (course.folder / "reports").glob(f"{depth}/{RUN}")]
    for path in sorted(found, key=lambda path: -path.stat().st_mtime):
        if (run := read_run(path.parents[1])) and (run.inbox, run.sheet) == (str(job.inbox), job.sheet):
            return Job(job.sheet, job.inbox, path.parents[1])
    return job


def open_graded(course: Course, job: Job) -> Graded:
    output = Output(job.out, job.sheet, course.term(job.inbox))
    output.check([])
    if (run := read_run(job.out)) is None or run.inbox != str(job.inbox):
        raise NotGraded(
            f"{job.out} holds no results for {job.inbox}. Run `grade batch` first, or name them with --out."
        )
    reference = load_reference(course.sheet_folder(job.sheet))
    if run.sources != sources(course, reference, job.inbox):
        raise NotGraded("The inbox or the sheet has changed since it was graded. Run `grade batch` again.")
    graded = Graded(course, job, reference, output, course.store(job.sheet, output.term), run)
    if not graded.is_current(graded.store.read()):
        raise NotGraded(
            "The sheet, its deadline, the roster or whose work counts has changed. Run `grade batch` again."
        )
    return graded


def regrade(course: Course, job: Job, roster: Path | None = None) -> str:
    """Runs `grade batch` as it was last run, and returns what it says. It forks, so it gets a process of its own."""
    options = run.options if (run := read_run(job.out)) else Options()
    arguments = [str(job.inbox), f"--sheet={job.sheet}", f"--out={job.out}", f"--course={course.folder}"]
    arguments += [f"--roster={roster}"] * bool(roster) + [f"--timeout={options.timeout}"] * bool(options.timeout)
    arguments += ["--no-sandbox"] * (not options.sandbox) + ["--run-all"] * options.run_all
    command = [sys.executable, "-P", "-X", "utf8", "-m", "grader", "batch", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        raise UserError(done.stderr.strip() or "Grading was stopped. Run `grade batch` again.")
    return done.stdout


def require_final(book: Gradebook) -> None:
    """Work that belongs to nobody yet may still change somebody's total."""
    waiting = [entry.id for entry in book.students if entry.provisional]
    loose = [item.path for item in book.unassigned if item.files]
    if waiting or loose:
        cause = (
            f"{count(len(waiting), 'total')} still provisional ({clip(', '.join(waiting), 100)})"
            if waiting
            else f"Totals are provisional while {clip(', '.join(loose), 100)} belongs to no student"
        )
        raise UserError(f"{cause}. Finish with `grade mark`, or add --provisional to go ahead all the same.")
