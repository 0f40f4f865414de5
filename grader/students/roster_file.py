"""Reads the students from a table, typed by hand or exported from an LMS."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from grader.errors import UserError
from grader.spreadsheet import Table, cell_text, read_table
from grader.students.groups import GROUP_TITLES, moodle_groups, roster_groups
from grader.students.names import ADDRESS, words
from grader.students.roster import Roster, RosterRow, plain_key
from grader.students.worksheet import IDENTIFIER, Worksheet, find_worksheet, is_draft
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
_ADDED_BY_CANVAS = {"pointspossible", "studenttest", "teststudent"}
_SUMMARY = re.compile(r"(grand )?(total|summe|gesamt|anzahl)( students)?( \d+)?( students)?|\d+ (students|rows)")


@dataclass(frozen=True)
class _Columns:
    """Where a table has what. In Moodle's worksheet the first column holds a participant's number, which is no id."""

    ids: list[int]
    names: list[int]
    emails: list[int]
    group: int | None
    canvas_id: int | None = None
    worksheet: Worksheet | None = None


def read_roster(path: Path) -> Roster:
    rows: dict[str, RosterRow] = {}
    addresses: dict[str, RosterRow] = {}
    table = read_class_table(path)
    for number, row in class_rows(table).items():
        if (first := rows.setdefault(row.id.casefold(), row)) != row:
            if first != replace(row, group=first.group):
                raise table.row_error(number, f"another row is also {row.id}. Give each student an id of their own.")
            # Listed once for each of several groups, so none of them is surely the one that hands in.
            rows[row.id.casefold()] = replace(row, group="")
        for address in row.emails:
            if (other := addresses.setdefault(address, row)).id != row.id:
                raise table.row_error(number, f"{address} is also {other.id}'s address. Correct one of them.")
    if not rows:
        raise UserError(f"{path} lists no students. Check that it is the roster.")
    return Roster(tuple(rows.values()))


def read_class_table(path: Path) -> Table:
    titles = "|".join([*_IDS, _EMAIL, _NAME, _GIVEN, _FAMILY])
    return read_table(path, titles, "a column such as id, name or email", IDENTIFIER)


def worksheet_columns(table: Table) -> Worksheet | None:
    """None unless the table is Moodle's grading worksheet."""
    students = replace(table, rows=_without_summary(table))
    return find_worksheet(students, _IDS[-1], table.columns("|".join([*_IDS, _NAME, _GIVEN, _FAMILY])))


def class_rows(table: Table) -> dict[int, RosterRow]:
    """The students of a table by row number, without a total or the rows that Canvas adds."""
    lines, columns, rows = _without_summary(table), _columns(table), {}
    for number, cells in lines.items():
        try:
            if row := _row([printable(" ".join(cell_text(cell).split())) for cell in cells], columns):
                rows[number] = row
        except ValueError as error:
            raise table.row_error(number, str(error)) from None
    if remarks := _remarks(rows):
        text = clip(" ".join(filter(None, lines[remarks[0]])), 60)
        raise table.row_error(remarks[0], f"“{text}” does not look like a student. Remove the row, or add an address.")
    groups = (moodle_groups if columns.worksheet else roster_groups)([row.group for row in rows.values()])
    return _with_short_ids({n: replace(rows[n], group=group) for n, group in zip(rows, groups, strict=True)})


def _columns(table: Table) -> _Columns:
    ids = [column for pattern in _IDS for column in table.columns(pattern)]
    given, family, full, emails = map(table.columns, (_GIVEN, _FAMILY, _NAME, _EMAIL))
    is_split = given and (family or table.columns("name"))
    names = [given[0], (family or full)[0]] if is_split else (full or family or given)[:1]
    if found := worksheet_columns(table):
        names = names or ([found.name] if found.name else [])
        return _Columns([column for column in ids if column], names, emails or found.emails, found.group, None, found)
    group = next((column for pattern in GROUP_TITLES for column in table.columns(pattern)), None)
    is_gradebook = any(cells[0].lower() == "points possible" for cells in table.rows.values())
    canvas_ids = table.columns("id" if is_gradebook or table.columns("sisloginid") else "canvas(user)?id")
    return _Columns(ids, names, emails, group, next(iter(canvas_ids), None))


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

    def at(column: int | None) -> str:
        return "" if column is None else cells[column]

    id, emails = next(iter([*keys, *addresses, "-".join(words(name))])), tuple(dict.fromkeys(addresses))
    row = RosterRow(id, name, emails, keys, group=at(columns.group), canvas_id=plain_key(at(columns.canvas_id)))
    if (worksheet := columns.worksheet) and (identifier := IDENTIFIER.fullmatch(cells[0])):
        return replace(
            row,
            id=id or f"participant-{identifier[2]}",
            alias=identifier[1],
            participant=identifier[2],
            submitted=at(worksheet.submitted),
            is_draft=is_draft(at(worksheet.status)),
        )
    return row if id else None


def _without_summary(table: Table) -> dict[int, list[str]]:
    return {number: cells for number, cells in table.rows.items() if not _is_summary(cells)}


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

    return [number for number, row in rows.items() if not (row.emails or row.participant) and is_remark(row)]


def _with_short_ids(rows: dict[int, RosterRow]) -> dict[int, RosterRow]:
    """An address serves as an id without its domain, unless that would give two students the same one."""
    sharing = defaultdict(set)
    for row in rows.values():
        sharing[row.id.partition("@")[0].casefold()].add(row.id)
    short = {number: row.id.partition("@")[0].casefold() for number, row in rows.items() if "@" in row.id}
    return rows | {number: replace(rows[number], id=id) for number, id in short.items() if len(sharing[id]) == 1}
