"""Reads the students from a table, typed by hand or exported from an LMS."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from grader.errors import UserError
from grader.spreadsheet import Table, cell_text, read_table
from grader.students.names import ADDRESS, words
from grader.students.roster import Roster, RosterRow
from grader.text import clip, printable

_IDS = (
    "id|studentid",
    "(student|matriculation|registration|id)(number|no|nr)|matrikel(nummer|nr)?|idnummer|sid|uid|sisuserid",
    "user(name|id)?|login(id)?|sisloginid|netid|benutzername|anmeldename",
    "identifier|identifiant|identificador|kennung",
)
_EMAIL = (
    r"(student|private|personal|university|uni|school|other|alternate)?e?mail(add?ress?e?)?\d?"
    "|(adressede)?courriel|.*correo.*"
)
_NAME = "(full|student|students)?name|student|vollständigername|nomcomplet|nombrecompleto"
_GIVEN = "(first|given|fore)names?|first|vorname|prénom|nombre"
_FAMILY = "(last|family|sur)name|last|nachname|familienname|nom|apellidos?"
_SUBMITTED = (
    "(lastmodified|zuletztgeändert|dernièremodification|últimamodificación)(submission|abgabe|travailremis|entrega)"
)
_PARTICIPANT = re.compile(r"[^\W\d]\D{5,}?(\d+)")
_ADDED_BY_CANVAS = {"pointspossible", "studenttest", "teststudent"}
_SUMMARY = re.compile(r"(grand )?(total|summe|gesamt|anzahl)( students)?( \d+)?( students)?|\d+ (students|rows)")


@dataclass(frozen=True)
class _Columns:
    """Where a table has what. In Moodle's worksheet the first column holds a participant's number, which is no id."""

    ids: list[int]
    names: list[int]
    emails: list[int]
    submitted: list[int]
    is_worksheet: bool


def read_roster(path: Path) -> Roster:
    rows: dict[str, RosterRow] = {}
    addresses: dict[str, RosterRow] = {}
    table = read_class_table(path)
    for number, row in class_rows(table).items():
        if rows.setdefault(row.id.casefold(), row) != row:
            raise table.row_error(number, f"another row is also {row.id}. Give each student an id of their own.")
        for address in row.emails:
            if (other := addresses.setdefault(address, row)) != row:
                raise table.row_error(number, f"{address} is also {other.id}'s address. Correct one of them.")
    if not rows:
        raise UserError(f"{path} lists no students. Check that it is the roster.")
    return Roster(tuple(rows.values()))


def read_class_table(path: Path) -> Table:
    return read_table(path, "|".join([*_IDS, _EMAIL, _NAME, _GIVEN, _FAMILY]), "a column such as id, name or email")


def class_rows(table: Table) -> dict[int, RosterRow]:
    """The students of a table by row number, without a total or the rows that Canvas adds."""
    lines = {number: cells for number, cells in table.rows.items() if not _is_summary(cells)}
    columns, rows = _columns(replace(table, rows=lines)), {}
    for number, cells in lines.items():
        try:
            if row := _row([printable(" ".join(cell_text(cell).split())) for cell in cells], columns):
                rows[number] = row
        except ValueError as error:
            raise table.row_error(number, str(error)) from None
    if remarks := _remarks(rows):
        text = clip(" ".join(filter(None, lines[remarks[0]])), 60)
        raise table.row_error(remarks[0], f"“{text}” does not look like a student. Remove the row, or add an address.")
    return _with_short_ids(rows)


def _columns(table: Table) -> _Columns:
    ids = [column for pattern in _IDS for column in table.columns(pattern)]
    given, family, full, emails, submitted = map(table.columns, (_GIVEN, _FAMILY, _NAME, _EMAIL, _SUBMITTED))
    is_split = given and (family or table.columns("name"))
    names = [given[0], (family or full)[0]] if is_split else (full or family or given)[:1]
    is_numbered = 0 in ids and all(_PARTICIPANT.fullmatch(cells[0]) for cells in table.rows.values())
    is_worksheet = is_numbered and bool(submitted or table.columns(_IDS[-1]))
    return _Columns([column for column in ids if column or not is_worksheet], names, emails, submitted, is_worksheet)


def _row(cells: list[str], columns: _Columns) -> RosterRow | None:
    name = " ".join(filter(None, (cells[column] for column in columns.names)))
    keys = tuple(re.sub(r"^(\d+)\.0$", r"\1", cells[column]) for column in columns.ids if cells[column])
    addresses = ADDRESS.findall(" ".join(cells[column] for column in columns.emails + columns.ids).lower())
    if "".join(words(name)) in _ADDED_BY_CANVAS and not addresses:
        return None
    for cell in (cells[column] for column in columns.emails):
        if "".join(words(cell)) not in ("", "na", "none") and not ADDRESS.search(cell):
            raise ValueError(f"“{cell}” is not an email address. Correct it, or leave it empty.")
    if any(re.fullmatch(r"\d[.,]\d+E\+\d+", key) for key in keys):
        raise ValueError("a spreadsheet has rounded the id. Format that column as text, and save again.")
    id = next(iter([*keys, *addresses, "-".join(words(name))]))
    participant = re.findall(r"\d+", cells[0])[-1] if columns.is_worksheet else ""
    submitted = cells[columns.submitted[0]] if columns.submitted else ""
    return RosterRow(id, name, tuple(dict.fromkeys(addresses)), keys, participant, submitted) if id else None


def _is_summary(cells: list[str]) -> bool:
    first = next(filter(None, cells))
    return bool(_SUMMARY.fullmatch(" ".join(words(first)))) and not any("@" in cell for cell in cells)


def _remarks(rows: dict[int, RosterRow]) -> list[int]:
    """Headings and footnotes: rows without an address, whose id is unlike the others or whose name is no name."""
    ids = [row.id for row in rows.values() if row.keys]
    are_words = 2 * sum(" " not in id for id in ids) >= len(ids)
    are_numbers = 2 * sum(any(map(str.isdigit, id)) for id in ids) >= len(ids)

    def is_remark(row: RosterRow) -> bool:
        if not row.keys:
            return bool(re.search(r"^[\d(]|[:#?!]", row.name))
        return (are_words and " " in row.id) or (are_numbers and not row.name and not any(map(str.isdigit, row.id)))

    return [number for number, row in rows.items() if not row.emails and is_remark(row)]


def _with_short_ids(rows: dict[int, RosterRow]) -> dict[int, RosterRow]:
    """An address serves as an id without its domain, unless that would give two students the same one."""
    sharing = defaultdict(set)
    for row in rows.values():
        sharing[row.id.partition("@")[0].casefold()].add(row.id)
    short = {number: row.id.partition("@")[0].casefold() for number, row in rows.items() if "@" in row.id}
    return rows | {number: replace(rows[number], id=id) for number, id in short.items() if len(sharing[id]) == 1}
