"""One table of every student's totals on every sheet of a term."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from grader.course import EXAMPLE_TERM, Course
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.reports.folder import ReportFolder
from grader.text import clip


def term_folder(course: Course, term: str, out: Path | None = None) -> ReportFolder:
    default = course.folder / "reports" / ("example/term" if term == EXAMPLE_TERM else "term")
    return ReportFolder(out.resolve() if out else default, "the whole term", term)


def term_table(
    books: Sequence[Gradebook], leave_out: Collection[str], allow_provisional: bool
) -> tuple[list[list[object]], list[str]]:
    """The rows, and notes on them."""
    sheets = {book.sheet.name: book.scheme.max_score for book in books}
    counted = {id: theirs for id, theirs in _counted(books).items() if id not in leave_out}
    for book in books if not allow_provisional else ():
        book.require_final([id for id, theirs in counted.items() if theirs.get(book.sheet.name) is book])
    students = {id: {sheet: book.totals[id] for sheet, book in theirs.items()} for id, theirs in counted.items()}
    _join(students, books[0].store.heirs())
    rows: list[list[object]] = [["id", "name", "email", *sheets, "score", "max_score", "provisional"]]
    for id in sorted(students, key=lambda id: (id.casefold(), id)):
        theirs = students[id]
        name, email = (
            next(filter(None, (getattr(one, key) for one in theirs.values())), None) for key in ("name", "email")
        )
        scores = [theirs[sheet].score if sheet in theirs else None for sheet in sheets]
        is_provisional = any(one.provisional for one in theirs.values())
        rows.append([id, name, email, *scores, _sum(scores), _sum([*sheets.values()]), is_provisional])
    missing = {sheet: [id for id, theirs in students.items() if sheet not in theirs] for sheet in sheets}
    notes = [
        f"Not listed on {sheet}, so left empty: {clip(', '.join(ids), 200)}" for sheet, ids in missing.items() if ids
    ]
    return rows, notes


def _counted(books: Sequence[Gradebook]) -> dict[str, dict[str, Gradebook]]:
    """By student and sheet. Of a sheet's several inboxes, the one that has the student's work counts."""
    found: defaultdict[str, dict[str, Gradebook]] = defaultdict(dict)
    for book in books:
        for id, submission in book.submissions.items():
            other = found[id].get(book.sheet.name)
            if not (other and other.submissions[id].files):
                found[id][book.sheet.name] = book
            elif submission.files and other.totals[id].score != book.totals[id].score:
                raise UserError(
                    f"{id} has work on {book.sheet.name} in both {other.run.inbox} and {book.run.inbox}, with "
                    "different totals. Move it into one inbox and grade both again, or move one of the inboxes away."
                )
    return found


def _join(students: dict[str, dict[str, Totals]], heirs: Mapping[str, str]) -> None:
    """Files all totals under each student's latest id, unless some sheet still has both ids."""
    for id in list(students):
        heir = id
        for _ in heirs if id in heirs else ():
            heir = heirs.get(heir, heir)
        if heir != id and heir in students and students[heir].keys().isdisjoint(students[id]):
            students[heir] |= students.pop(id)


def _sum(scores: Sequence[float | None]) -> float | None:
    given = [score for score in scores if score is not None]
    return round(sum(given), 6) if given else None
