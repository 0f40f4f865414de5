"""Reads and writes spreadsheets: CSV with any separator, or xlsx, perhaps with a title above the header."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from grader.errors import UserError
from grader.text import decode

MAX_MEGABYTES = 50
MAX_ROWS = 200_000
_MAX_COLUMNS = 1_000
_TITLE_ROWS = 30
_FORMULA = ("=", "+", "-", "@")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")
# An empty row, a ruled line, or a Markdown code fence.
_FILLER = re.compile(r"[\W_]*|\s*(```+|~~~+) ?\w*\s*")


@dataclass(frozen=True)
class Table:
    """A spreadsheet's header, and the rows below it that are not empty, by the row number that a user sees."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]
    separator: str

    def columns(self, pattern: str) -> list[int]:
        """The columns whose title, in lower case and without spaces or punctuation, matches the pattern."""
        return _matching(self.header, pattern)

    def row_error(self, row: int, message: str) -> UserError:
        """An error that names the file and the row."""
        return UserError(f"{self.path}, row {row}: {message}")


@dataclass(frozen=True)
class _Grid:
    """The cells of a CSV file split at one separator, or of one tab of a workbook. `error` says why they end early."""

    rows: list[list[str]]
    separator: str = ","
    tab: str = ""
    error: str = ""


def _matching(titles: Sequence[str], pattern: str) -> list[int]:
    return [n for n, title in enumerate(titles) if re.fullmatch(pattern, re.sub(r"[\W_]+", "", title.casefold()))]


def read_table(path: Path, titles: str, wanted: str, first_cell: re.Pattern[str] | None = None) -> Table:
    """Reads the table whose header has the most titles that match the pattern `titles`.

    The header may be any row near the top. `wanted` describes it in the message if there is none. Where no title
    is known, as in another language, the header is the one above a row that begins with `first_cell`.
    """
    tops = [(grid, top) for grid in _grids(path) for top in range(min(len(grid.rows), _TITLE_ROWS))]
    headers = [(len(_matching(grid.rows[top], titles)), grid, top) for grid, top in tops]
    if first_cell and not any(known for known, _, _ in headers):
        headers = [(_width_above(grid.rows[top : top + _TITLE_ROWS], first_cell), grid, top) for grid, top in tops]
    if not any(known for known, _, _ in headers):
        raise UserError(f"{path} has no header row with {wanted}. Add one.")
    _, best, top = max(headers, key=lambda header: header[0])
    rows = best.rows
    if best.error:
        raise UserError(f"{path}, row {len(rows) + 1}: {best.error}. Check its quotation marks.")
    if len(rows) > MAX_ROWS:
        raise UserError(
            f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Remove those that are not needed."
        )
    for _, other, n in headers:
        if other.tab != best.tab and other.rows[n] == rows[top]:
            raise UserError(f"{path} has such a table on both “{best.tab}” and “{other.tab}”. Put all rows on one tab.")
    header = [title.strip() for title in rows[top]]
    below = {
        number: [cell.strip() for cell in row] + [""] * (len(header) - len(row))
        for number, row in enumerate(rows[top + 1 :], top + 2)
        if row != rows[top] and not _FILLER.fullmatch("".join(row))
    }
    table = Table(path, header, below, best.separator)
    for number, row in below.items():
        if any(row[len(header) :]):
            remedy = f"Put text that holds “{best.separator}” in quotes."
            raise table.row_error(number, f"it has more cells than the header. {remedy}")
    return table


def _width_above(rows: list[list[str]], first_cell: re.Pattern[str]) -> int:
    """The number of titles in the first row, if it has several and the next one begins as a table's rows should."""
    below = next((row for row in rows[1:] if any(row)), [""])
    is_header = len(rows[0]) > 1 and first_cell.fullmatch(below[0].strip()) and not re.search(r"\d", rows[0][0])
    return sum(map(bool, rows[0])) if is_header else 0


def number(cell: str) -> float | None:
    """The number in a cell, written with a decimal point or a decimal comma, or None."""
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def csv_bytes(rows: Iterable[Iterable[object]], separator: str = ",", bom: bool = True) -> bytes:
    """In UTF-8, which Excel reads as such only after a byte order mark."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode("utf-8-sig" if bom else "utf-8")


def spreadsheet_cell(value: object) -> object:
    """A value that is safe to write: text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA) else value


def cell_text(cell: str) -> str:
    """Undoes `spreadsheet_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA) else cell


def _grids(path: Path) -> list[_Grid]:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 2**20:
            raise ValueError(f"it is larger than {MAX_MEGABYTES} MB, which is the limit")
        content = path.read_bytes()
        if content.startswith(b"PK\x03\x04"):
            return _worksheets(content)
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("it is in Excel's old format, or has a password")
        text = decode(content)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the name.") from None
    except ValueError as error:
        raise UserError(f"Cannot read {path}: {error}. Save the table as CSV or xlsx.") from None
    return [_csv_grid(text, separator) for separator in ",;\t|"]


def _csv_grid(text: str, separator: str) -> _Grid:
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        rows.extend(islice(reader, MAX_ROWS + 1))
    except csv.Error as error:
        return _Grid(rows, separator, error=str(error))
    return _Grid(rows, separator)


def _worksheets(content: bytes) -> list[_Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_MEGABYTES * 2**20:
                raise ValueError(f"it unpacks to more than {4 * MAX_MEGABYTES} MB, which is the limit")
            sheets = []
            for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = islice(sheet.iter_rows(values_only=True), MAX_ROWS + 1)
                sheets.append(_Grid([list(map(_text, row[:_MAX_COLUMNS])) for row in rows], tab=sheet.title))
            return sheets
    except ValueError:
        raise
    except Exception:
        raise ValueError("it is not an xlsx workbook") from None


def _text(cell: object) -> str:
    return "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
