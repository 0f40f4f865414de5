"""Writes a sheet's reports from its records and the TAs' decisions. No student's code runs here."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from grader.autograde.result import DIED, Result
from grader.errors import UserError
from grader.gradebook.decisions import Decisions, Override, WrittenMark
from grader.gradebook.records import RUN, Record, Run, encode_run, read_run, stored_names, stored_programs
from grader.gradebook.totals import FORMAT, Gradebook, Totals, enter, report_path
from grader.machine import check_room
from grader.notebook.program import Program
from grader.parallel import cores, spread
from grader.reports.folder import Output, grades_csv, results_json
from grader.reports.pages import class_page, student_report
from grader.sheet.reference import Reference
from grader.text import printable

CLASS_FILES = ["index.html", "grades.csv", "results.json"]
# Told the stage, the number done and the total.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Reporter:
    reference: Reference
    decisions: Decisions

    def entry(self, record: Record) -> Totals:
        sheet, models = self.reference.sheet, self.reference.model_answers
        return enter(sheet, record.student, record.result, record.receipt, self.decisions, models)

    def book(self, run: Run) -> Gradebook:
        marked = {place.student for place in [*self.decisions.every(WrittenMark), *self.decisions.every(Override)]}
        absent = marked - {record.student.id for record in run.records if record.result.status != "no_submission"}
        main = {(record.student.id, name) for record in run.records for name in record.result.files}
        files = [
            structs.replace(file, outcome="graded") if (file.student, file.name) in main else file for file in run.files
        ]
        entries = [self.entry(record) for record in run.records]
        return Gradebook(FORMAT, run.sheet, run.term, run.confinement, entries, run.unassigned, files, sorted(absent))

    def report(self, record: Record, programs: list[Program]) -> bytes:
        return student_report(self.reference.sheet, self.entry(record), record.result, programs).encode()

    def publish(
        self, run: Run, previous: Run | None, output: Output, staged: Path, jobs: int, progress: Progress
    ) -> Gradebook:
        """Publishes a new run, whose students' files are staged or stored. Reports that would be the same stay."""
        book = self.book(run)
        earlier = {r.student.id: r for r in previous.records} if previous and previous.marking == run.marking else {}
        same = {report_path(record.student.id) for record in run.records if earlier.get(record.student.id) == record}
        standing = same & _standing(book, output.previous(), output)
        written = self._write_all(run, standing, output, staged, jobs, progress)
        (staged / RUN).write_bytes(encode_run(written))
        book = book if written is run else self.book(written)
        self._write_class(book, written, staged)
        output.publish(staged, keep=stored_names(run) | standing)
        return book

    def refresh(self, run: Run, output: Output) -> Gradebook:
        """Brings the folder up to date. A report is written again only if its entry has changed.

        If a batch has finished in the meantime, its records are used.
        """
        with output.staging() as staged:
            run = read_run(output.folder) or run
            book, before = self.book(run), output.previous()
            standing = _standing(book, before, output)
            written = self._write_all(run, standing, output, staged, cores(), lambda stage, done, total: None)
            if written is not run:
                raise UserError("A report could not be written. Run `grade batch` again, which says whose and why.")
            self._write_class(book, run, staged)
            output.publish(staged, output.names() if before == book else {RUN, *stored_names(run), *standing})
        return book

    def _write_all(
        self, run: Run, standing: set[str], output: Output, staged: Path, jobs: int, progress: Progress
    ) -> Run:
        """Returns the same run, or one with a `grader_error` for each report that could not be written."""

        def failed(record: Record, cause: str = DIED) -> Record:
            record = structs.replace(record, result=Result("grader_error", printable(cause)))
            self._write(record, output, staged)
            return record

        def write(record: Record) -> Record | None:
            try:
                self._write(record, output, staged)
            except Exception as error:
                check_room(error)
                return failed(record, f"Its report could not be written: {type(error).__name__}: {error}")
            return None

        due = [record for record in run.records if report_path(record.student.id) not in standing]
        # The marking page and a cluster's client have threads, beside which a fork is not safe.
        has_threads = threading.active_count() > 1
        with closing(spread(write, due, 1 if has_threads else jobs, failed, has_threads)) as written:
            for done, failure in enumerate(written, 1):
                if failure:
                    run = structs.replace(
                        run, records=[failure if r.student == failure.student else r for r in run.records]
                    )
                progress("reports", done, len(due))
        return run

    def _write(self, record: Record, output: Output, staged: Path) -> None:
        programs = stored_programs(record, staged, output.folder)
        (staged / report_path(record.student.id)).write_bytes(self.report(record, programs))

    def _write_class(self, book: Gradebook, run: Run, staged: Path) -> None:
        sheet = self.reference.sheet
        contents = [class_page(sheet, book, run.records).encode(), grades_csv(sheet, book), results_json(book)]
        for name, content in zip(CLASS_FILES, contents, strict=True):
            (staged / name).write_bytes(content)


def _standing(book: Gradebook, before: Gradebook | None, output: Output) -> set[str]:
    """The reports that are there, and whose entries are as they were."""
    known = {entry.id: entry for entry in before.students} if before else {}
    return {report_path(entry.id) for entry in book.students if known.get(entry.id) == entry} & output.names()
