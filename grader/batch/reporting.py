"""Writes a sheet's reports from its records and the TAs' decisions. No student's code runs here."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from grader.feedback.pages import class_page, student_report
from grader.gradebook.entries import FORMAT, Entry, Gradebook, enter, report_path
from grader.gradebook.output import Output, grades_csv, results_json
from grader.gradebook.records import RUN, Record, Run, encode_run, read_run, stored_names, stored_program
from grader.marks.decisions import Decisions, Override, WrittenMark
from grader.result import DIED, Result
from grader.sandbox.parallel import spread
from grader.sheet.reference import Reference
from grader.submission.program import Program
from grader.text import printable

CLASS_FILES = ["index.html", "grades.csv", "results.json"]
# Told the stage, the number done and the total.
Progress = Callable[[str, int, int], None]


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
        return student_report(self.reference.sheet, self.entry(record), record.result, program).encode()

    def publish(
        self, run: Run, previous: Run | None, output: Output, staged: Path, jobs: int, progress: Progress
    ) -> Gradebook:
        """Publishes a new run, whose students' files are staged or stored. Reports that would be the same stay."""
        book = self.book(run)
        earlier = {r.student.id: r for r in previous.records} if previous and previous.marking == run.marking else {}
        same = {report_path(record.student.id) for record in run.records if earlier.get(record.student.id) == record}
        standing = same & _standing(book, output.previous(), output)
        due = [record for record in run.records if report_path(record.student.id) not in standing]

        def failed(record: Record, cause: str = DIED) -> Record:
            record = structs.replace(record, result=Result("grader_error", printable(cause)))
            self._write(record, output, staged)
            return record

        def write(record: Record) -> Record | None:
            try:
                self._write(record, output, staged)
            except Exception as error:
                return failed(record, f"Its report could not be written: {type(error).__name__}: {error}")
            return None

        with closing(spread(write, due, jobs, failed)) as written:
            for done, failure in enumerate(written, 1):
                if failure:
                    records = [failure if r.student == failure.student else r for r in run.records]
                    book = self.book(run := structs.replace(run, records=records))
                progress("reports", done, len(due))
        (staged / RUN).write_bytes(encode_run(run))
        self._write_class(book, run, staged)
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
            for record in run.records:
                if report_path(record.student.id) not in standing:
                    self._write(record, output, staged)
            self._write_class(book, run, staged)
            output.publish(staged, output.names() if before == book else {RUN, *stored_names(run), *standing})
        return book

    def _write(self, record: Record, output: Output, staged: Path) -> None:
        program = stored_program(staged, record) or stored_program(output.folder, record)
        (staged / report_path(record.student.id)).write_bytes(self.report(record, program))

    def _write_class(self, book: Gradebook, run: Run, staged: Path) -> None:
        sheet = self.reference.sheet
        contents = [class_page(sheet, book, run.records).encode(), grades_csv(sheet, book), results_json(book)]
        for name, content in zip(CLASS_FILES, contents, strict=True):
            (staged / name).write_bytes(content)


def _standing(book: Gradebook, before: Gradebook | None, output: Output) -> set[str]:
    """The reports that are there, and whose entries are as they were."""
    known = {entry.id: entry for entry in before.students} if before else {}
    return {report_path(entry.id) for entry in book.students if known.get(entry.id) == entry} & output.names()
