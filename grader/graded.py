"""A sheet that has been graded, opened again to mark, export or mail it."""

from dataclasses import dataclass
from pathlib import Path

from grader.course import Course
from grader.gradebook import Gradebook
from grader.jobs import Job, plan_jobs
from grader.marks.decisions import Decisions, Slot
from grader.marks.identities import pins
from grader.marks.store import Changes, Store
from grader.output import Output
from grader.records import RUN, Run, read_run
from grader.refusal import Refusal
from grader.reporting import Reporter, basis
from grader.sheet.loading import load_reference
from grader.sheet.reference import Reference
from grader.text import clip, count


class NotGraded(Refusal):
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
        return self.run.basis == basis(self.course, self.reference, self.run.term, decisions)

    def decide(self, changes: Changes, expected: dict[Slot, int] | None = None) -> dict[Slot, int]:
        """The first decision on a sheet also fixes who has which id."""
        identities = {record.student.id: record.identity for record in self.run.records}
        return self.store.write({**pins(identities, self.store.read()), **changes}, expected)

    def publish(self) -> Gradebook:
        """Brings the reports up to date with the decisions."""
        return Reporter(self.reference, self.store.read()).refresh(self.run, self.output)


def find_job(course: Course, inbox: Path, sheet: str | None, out: Path | None) -> Job:
    """One sheet's job, with the folder into which it was last graded."""
    (job, *others), _ = plan_jobs(course, inbox, sheet, out)
    if others:
        raise Refusal(f"{inbox} holds several sheets. Add --sheet {' or '.join(j.sheet for j in (job, *others))}.")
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
    graded = Graded(course, job, reference, output, course.store(job.sheet, output.term), run)
    if not graded.is_current(graded.store.read()):
        raise NotGraded("The sheet, its deadline or whose work counts has changed. Run `grade batch` again.")
    return graded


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
        raise Refusal(f"{cause}. Finish with `grade mark`, or add --provisional to go ahead all the same.")
