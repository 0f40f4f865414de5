"""Tables as people save them: CSV with any separator, or xlsx, perhaps with a title above the header."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from grader.refusal import Refusal
from grader.text import decode

MAX_MEGABYTES = 50
MAX_ROWS = 200_000
_MAX_COLUMNS = 1_000
_TITLE_ROWS = 30
_FORMULA = ("=", "+", "-", "@")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")

Rows = list[list[str]]


@dataclass(frozen=True)
class Table:
    """`rows` are those below the header that hold anything, by their number in a spreadsheet."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]
    separator: str

    def columns(self, pattern: str) -> list[int]:
        """The columns whose title, in lower case and without spaces or punctuation, matches."""
        return matching(self.header, pattern)

    def refusal(self, row: int, message: str) -> Refusal:
        return Refusal(f"{self.path}, row {row}: {message}")


def matching(titles: Sequence[str], pattern: str) -> list[int]:
    return [n for n, title in enumerate(titles) if re.fullmatch(pattern, re.sub(r"[\W_]+", "", title.casefold()))]


def read_table(path: Path, known: Callable[[list[str]], int], wanted: str) -> Table:
    """The header is the row near the top in which most titles are `known`. `wanted` describes it to the user."""
    readings = list(_readings(path))
    found = [
        ((known(row), -order, -n), n, rows, separator)
        for order, (rows, separator, _) in enumerate(readings)
        for n, row in enumerate(rows[:_TITLE_ROWS])
    ]
    if not found or not (best := max(found, key=lambda reading: reading[0]))[0][0]:
        raise Refusal(f"{path} has no header row with {wanted}. Add one.")
    rank, top, rows, separator = best
    if damage := readings[-rank[1]][2]:
        raise Refusal(f"{path}, row {len(rows) + 1}: {damage}. Check its quotation marks.")
    if len(rows) > MAX_ROWS:
        raise Refusal(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Remove those that are not needed.")
    header = [title.strip() for title in rows[top]]
    below = {
        number: [cell.strip() for cell in row] + [""] * (len(header) - len(row))
        for number, row in enumerate(rows[top + 1 :], top + 2)
        if any(map(str.strip, row)) and row != rows[top]
    }
    table = Table(path, header, below, separator)
    for number, row in below.items():
        if any(row[len(header) :]):
            raise table.refusal(
                number, f"it has more cells than the header. Put text that holds “{separator}” in quotes."
            )
    return table


def number(cell: str) -> float | None:
    """Points, written with a decimal point or a decimal comma."""
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def csv_bytes(rows: Iterable[Iterable[object]], separator: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def spreadsheet_cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA) else value


def cell_text(cell: str) -> str:
    """Undoes `spreadsheet_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA) else cell


def _readings(path: Path) -> Iterator[tuple[Rows, str, str]]:
    """Each way to read the file: the rows, the separator, and the damage at which reading stopped."""
    try:
        if path.stat().st_size > MAX_MEGABYTES * 2**20:
            raise ValueError(f"it is larger than {MAX_MEGABYTES} MB, which is the limit")
        content = path.read_bytes()
        if content.startswith(b"PK\x03\x04"):
            yield from ((rows, ",", "") for rows in _worksheets(content))
            return
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("it is in Excel's old format, or has a password")
        text = decode(content)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Check the name.") from None
    except ValueError as error:
        raise Refusal(f"Cannot read {path}: {error}. Save the table as CSV or xlsx.") from None
    for separator in ",;\t|":
        rows: Rows = []
        try:
            rows.extend(
                islice(
                    csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True), MAX_ROWS + 1
                )
            )
        except csv.Error as error:
            yield rows, separator, str(error)
        else:
            yield rows, separator, ""


def _worksheets(content: bytes) -> list[Rows]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_MEGABYTES * 2**20:
                raise ValueError(f"it unpacks to more than {4 * MAX_MEGABYTES} MB, which is the limit")
            sheets = []
            for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = islice(sheet.iter_rows(values_only=True), MAX_ROWS + 1)
                sheets.append([[_text(cell) for cell in row[:_MAX_COLUMNS]] for row in rows])
            return sheets
    except ValueError:
        raise
    except Exception:
        raise ValueError("it is not an xlsx workbook") from None


def _text(cell: object) -> str:
    return "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
