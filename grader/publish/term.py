"""One table of every student's totals on every sheet of a term."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from grader.course import EXAMPLE_TERM, Course
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.reports.folder import ReportFolder
from grader.students.student import TERM_WIDE, Handle
from grader.text import clip


def term_folder(course: Course, term: str, out: Path | None = None) -> ReportFolder:
    default = course.folder / "reports" / ("example/term" if term == EXAMPLE_TERM else "term")
    return ReportFolder(out.resolve() if out else default, "the whole term", term)


def term_table(
    course: Course, books: Sequence[Gradebook], leave_out: Collection[str], allow_provisional: bool
) -> tuple[list[list[object]], list[str]]:
    """The rows, and notes on them."""
    sheets = {book.sheet.name: book.scheme.max_score for book in books}
    gone = [book for book in books if not (course.folder / book.run.inbox).exists()]
    counted = {id: theirs for id, theirs in _counted(books, gone).items() if id not in leave_out}
    in_use = [(book, [id for id, theirs in counted.items() if theirs.get(book.sheet.name) is book]) for book in books]
    for book, ids in in_use:
        if (ids or book not in gone) and not allow_provisional:
            book.require_final(ids)
    students = _joined(counted)
    has_loose_work = any(item.files for book in books if book not in gone for item in book.run.unassigned)
    rows: list[list[object]] = [["id", "name", "email", *sheets, "score", "max_score", "provisional"]]
    for id in sorted(students, key=lambda id: (id.casefold(), id)):
        theirs = students[id]
        name, email = (
            next(filter(None, (getattr(one, key) for one in theirs.values())), None) for key in ("name", "email")
        )
        scores = [theirs[sheet].score if sheet in theirs else None for sheet in sheets]
        is_provisional = has_loose_work or any(one.provisional for one in theirs.values())
        rows.append([id, name, email, *scores, _sum(scores), _sum([*sheets.values()]), is_provisional])
    missing = {sheet: [id for id, theirs in students.items() if sheet not in theirs] for sheet in sheets}
    notes = [
        f"Not listed on {sheet}, so left empty: {clip(', '.join(ids), 200)}" for sheet, ids in missing.items() if ids
    ]
    notes += [
        f"{book.run.inbox} is gone, and counts as it was last graded." for book, ids in in_use if ids and book in gone
    ]
    return rows, notes


def _counted(books: Sequence[Gradebook], gone: Sequence[Gradebook]) -> dict[str, dict[str, Gradebook]]:
    """By student and sheet. Of a sheet's several inboxes, the one that has the student's work counts."""
    found: defaultdict[str, dict[str, Gradebook]] = defaultdict(dict)
    for book in [*gone, *(book for book in books if book not in gone)]:
        for id, submission in book.submissions.items():
            other = found[id].get(book.sheet.name)
            if not (other and other.submissions[id].files) or (submission.files and other in gone):
                found[id][book.sheet.name] = book
            elif submission.files and other.totals[id].score != book.totals[id].score:
                raise UserError(
                    f"{id} has work on {book.sheet.name} in both {other.run.inbox} and {book.run.inbox}, with "
                    "different totals. Move it into one inbox and grade both again, or `grade forget` one of them."
                )
    return found


def _joined(counted: dict[str, dict[str, Gradebook]]) -> dict[str, dict[str, Totals]]:
    """Totals by student and sheet. One who got another id when a roster came has one row, under the roster's id."""
    records = {id: [book.students[id] for book in theirs.values()] for id, theirs in counted.items()}
    rows: dict[str, dict[str, Totals]] = {}
    holders: dict[Handle, str] = {}
    for id in sorted(records, key=lambda id: not any(one.known_by("roster") for one in records[id])):
        handles = [h for one in records[id] for h in one.handles if h.kind in TERM_WIDE and h.kind != "signature"]
        row = next(
            (
                other
                for other in filter(None, map(holders.get, handles))
                if rows[other].keys().isdisjoint(counted[id])
                and not any(ours.contradicts(theirs) for ours in records[id] for theirs in records[other])
            ),
            id,
        )
        rows.setdefault(row, {}).update({sheet: book.totals[id] for sheet, book in counted[id].items()})
        for handle in handles:
            holders.setdefault(handle, row)
    return rows


def _sum(scores: Sequence[float | None]) -> float | None:
    given = [score for score in scores if score is not None]
    return round(sum(given), 6) if given else None
