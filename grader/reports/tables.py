"""A class's totals as `results.json`, and as rows for a spreadsheet."""

from collections.abc import Iterable

import msgspec

from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.sheet.outline import Sheet
from grader.spreadsheet import csv_bytes, spreadsheet_cell

FORMAT = 1
_TOTALS = "id name email status score max_score provisional auto_score written_score penalty late".split()


def results_json(book: Gradebook) -> bytes:
    run = book.run
    content: dict[str, object] = {
        "format": FORMAT,
        "sheet": book.sheet.name,
        "term": run.term,
        "confinement": run.confinement,
    }
    content |= {"students": [*book.totals.values()], "unassigned": run.unassigned}
    content |= {"files": book.files, "absent": book.absent}
    return msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n"


def class_table(sheet: Sheet, students: Iterable[Totals]) -> list[list[object]]:
    parts = [part.name for part in sheet.exercises] + [part.name for part in sheet.written]
    rows: list[list[object]] = [[*_TOTALS, *parts]]
    for totals in students:
        scores = {name: part.score for name, part in (totals.exercises | totals.written).items()}
        rows.append([*(getattr(totals, name) for name in _TOTALS), *map(scores.get, parts)])
    return rows


def as_csv(rows: Iterable[Iterable[object]], bom: bool = False) -> bytes:
    """Programs read `grades.csv`, and would take a byte order mark for part of its first title."""
    return csv_bytes((map(spreadsheet_cell, row) for row in rows), bom=bom)
