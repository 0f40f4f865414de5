"""Writes a sheet's reports from its records and the TAs' decisions. No student's code runs here."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from grader.course import Course
from grader.feedback.pages import class_page, student_report
from grader.gradebook.entries import FORMAT, Entry, Gradebook, enter, report_path
from grader.gradebook.output import Output, grades_csv, results_json
from grader.gradebook.records import RUN, Record, Run, read_run, stored_names, stored_program
from grader.intake.tree import digest, is_clutter
from grader.marks.decisions import NEED_REGRADE, Decisions, Override, WrittenMark
from grader.sheet.reference import Reference
from grader.submission.program import Program
from grader.submission.work import Work

CLASS_FILES = ["index.html", "grades.csv", "results.json"]


@dataclass(frozen=True)
class Reporter:
    reference: Reference
    decisions: Decisions

    def entry(self, record: Record) -> Entry:
        sheet, models = self.reference.sheet, self.reference.model_answers
        return enter(sheet, record.student, record.result, record.receipt, self.decisions, models)

    def book(self, run: Run) -> Gradebook:
        marked = {place.student for place in [*self.decisions.every(WrittenMark), *self.decisions.every(Override)]}
        absent = marked - {record.student.id for record in run.records if record.result.status != "no_submission"}
        main = {(record.student.id, record.result.file) for record in run.records if record.result.file}
        files = [
            structs.replace(file, outcome="graded") if (file.student, file.name) in main else file for file in run.files
        ]
        entries = [self.entry(record) for record in run.records]
        return Gradebook(FORMAT, run.sheet, run.term, run.confinement, entries, run.unassigned, files, sorted(absent))

    def report(self, record: Record, program: Program | None) -> bytes:
        return student_report(self.reference.sheet, self.entry(record), record.result, Work({}, program)).encode()

    def write_class(self, run: Run, staged: Path) -> Gradebook:
        sheet, book = self.reference.sheet, self.book(run)
        contents = [class_page(sheet, book, run.records).encode(), grades_csv(sheet, book), results_json(book)]
        for name, content in zip(CLASS_FILES, contents, strict=True):
            (staged / name).write_bytes(content)
        return book

    def refresh(self, run: Run, output: Output) -> Gradebook:
        """Brings the folder up to date. A report is written again only if its entry has changed.

        If a batch has finished in the meantime, its records are used.
        """
        with output.staging() as staged:
            run = read_run(output.folder) or run
            before, present, book = output.previous(), output.names(), self.write_class(run, staged)
            known = {entry.id: entry for entry in before.students} if before else {}
            keep = present if before == book else {RUN, *stored_names(run)}
            for record, entry in zip(run.records, book.students, strict=True):
                name = report_path(entry.id)
                if known.get(entry.id) == entry and name in present:
                    keep.add(name)
                else:
                    (staged / name).write_bytes(self.report(record, stored_program(output.folder, record)))
            output.publish(staged, keep)
        return book


def basis(course: Course, reference: Reference, term: str, roster: str | None, decisions: Decisions) -> str:
    """Changes whenever records made before would no longer be the ones that a batch makes."""
    sheet = reference.sheet
    decided = sorted(repr(item) for item in decisions.current.items() if isinstance(item[1], NEED_REGRADE))
    parts = [(exercise.name, exercise.points) for exercise in sheet.exercises] + [(p.name, 0) for p in sheet.written]
    listed = Path(roster).read_bytes() if roster and Path(roster).is_file() else None
    return digest(course.deadline(sheet.name, term), course.settings.staff, listed, parts, *decided)


def sources(course: Course, reference: Reference, inbox: Path) -> str:
    """Changes with any file that a batch reads. It walks the inbox, so it is asked once for each command."""

    def stamps(path: Path) -> Iterator[tuple[str, int, int]]:
        with suppress(OSError):
            children = sorted(path.iterdir()) if path.is_dir() and not path.is_symlink() else None
            if path != inbox and is_clutter(path.name, [child.name for child in children or ()]):
                return
            if children is None:
                yield str(path), (found := path.lstat()).st_size, found.st_mtime_ns
            for child in children or ():
                yield from stamps(child)

    sheet, code = reference.sheet, [path.read_bytes() for path in sorted(reference.folder.glob("*.py"))]
    settings = course.secret_seed(sheet.name), sheet.limits, sheet.packages
    return digest(*stamps(inbox), *stamps(reference.folder / "data"), *code, *settings)
