"""Writes a gradebook into a folder of reports. Reports are only output: nothing that fails here changes a mark."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from msgspec import msgpack

from grader.autograde.cache import own_code
from grader.autograde.result import DIED
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import report_path
from grader.machine import check_room
from grader.parallel import spread
from grader.reports.folder import ReportFolder
from grader.reports.pages import class_page, points_only_report, prepare_reports, student_report
from grader.reports.tables import as_csv, class_table, results_json

CLASS_FILES = ["index.html", "grades.csv", "results.json"]
# Told the stage, the number done and the total.
Progress = Callable[[str, int, int], None]


def report(book: Gradebook, id: str) -> bytes:
    submission = book.submissions[id]
    programs, partners = (
        book.copies.programs(submission),
        [one.name or one.id for one in submission.owners if one.id != id],
    )
    return student_report(book.sheet, book.totals[id], submission.result, programs, partners=partners).encode()


def write_reports(
    book: Gradebook, folder: ReportFolder, jobs: int, progress: Progress, term: ReportFolder
) -> dict[str, str]:
    """Returns, by id, why a report has only the points. If the results have changed, the `term`'s table goes."""
    with folder.staging() as staged:
        book = book.latest()
        results, made_from = results_json(book), _made_from(book)
        made_from["results.json"] = hashlib.sha256(results).hexdigest()
        unchanged = folder.unchanged(made_from)
        if "results.json" not in unchanged:
            with suppress(UserError):
                term.clear()
        failed = _write_each(
            book, [id for id in book.totals if report_path(id) not in unchanged], staged, jobs, progress
        )
        contents = [class_page(book, failed).encode(), as_csv(class_table(book.sheet, book.totals.values())), results]
        for name, content in zip(CLASS_FILES, contents, strict=True):
            (staged / name).write_bytes(content)
        is_same = unchanged == made_from.keys()
        exports = {name for name in folder.names() if is_same and not name.startswith(".")}
        to_retry = set(map(report_path, failed))
        folder.publish(staged, unchanged | exports, {name: made_from[name] for name in made_from.keys() - to_retry})
    return failed


def _made_from(book: Gradebook) -> dict[str, str]:
    """By report, a hash of all that it shows."""
    common = hashlib.sha256(msgpack.encode([own_code(), book.sheet, book.copies.folder.exists()])).digest()
    return {
        report_path(id): hashlib.sha256(common + msgpack.encode([totals, book.submissions[id]])).hexdigest()
        for id, totals in book.totals.items()
    }


def _write_each(book: Gradebook, ids: list[str], staged: Path, jobs: int, progress: Progress) -> dict[str, str]:
    def fall_back(id: str, cause: str = DIED) -> tuple[str, str]:
        (staged / report_path(id)).write_bytes(points_only_report(book.sheet, book.totals[id]).encode())
        return id, cause

    def write(id: str) -> tuple[str, str] | None:
        try:
            (staged / report_path(id)).write_bytes(report(book, id))
        except Exception as error:
            check_room(error)
            return fall_back(id, f"{type(error).__name__}: {error}")
        return None

    failures: dict[str, str] = {}
    if ids:
        prepare_reports(book.sheet)
    # The marking page and a cluster's client have threads, beside which a fork is not safe.
    has_threads = threading.active_count() > 1
    with closing(spread(write, ids, 1 if has_threads else jobs, fall_back, has_threads)) as written:
        for done, failure in enumerate(written, 1):
            failures.update([failure] if failure else [])
            progress("reports", done, len(ids))
    return failures
