"""The class list, typed by hand or exported from an LMS."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from grader.intake.names import ADDRESS, spellings, words
from grader.refusal import Refusal
from grader.spreadsheet import Table, cell_text, matching, read_table
from grader.text import printable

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
_NOT_STUDENTS = {"pointspossible", "studenttest", "teststudent"}


@dataclass(frozen=True)
class Row:
    """`keys` are all of a student's ids and user names. Moodle's worksheet adds a `participant` and a time."""

    id: str
    name: str = ""
    emails: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    participant: str = ""
    submitted: str = ""


@dataclass(frozen=True)
class Roster:
    rows: tuple[Row, ...]

    def with_address(self, address: str) -> list[Row]:
        """`ada+ml@` is `ada@`."""
        return self._find("address", [address, re.sub(r"\+[^@]*@", "@", address)])

    def with_key(self, key: str) -> list[Row]:
        """By an id, a user name or an address, or else by what stands before an address's @."""
        return (
            self._find("key", [plain_key(key)])
            or self.with_address(key.casefold())
            or self._find("user", [key.casefold()])
        )

    def with_name(self, name: str) -> list[Row]:
        return self._find("name", spellings(name))

    def with_participant(self, participant: str) -> list[Row]:
        return self._find("participant", [participant])

    def mentioned(self, text: str) -> list[Row]:
        """Those whose whole name, or long id, stands among other words."""
        found = words(text)[:20]
        runs = ("".join(found[n : n + length]) for length in (1, 2, 3, 4) for n in range(len(found)))
        ids = [plain_key(word) for word in found if re.fullmatch(r"[a-z]*\d{5,}", word)]
        return self._find("name", runs) or self._find("key", ids)

    def resembling(self, name: str) -> list[Row]:
        """Those who share the most words with a name. That is a suggestion for the TA, and never a match."""
        found = [row for word in set(words(name)) for row in self._index.get(("word", word), ())]
        most = max(map(found.count, found[:50]), default=0)
        return sorted({row for row in found[:50] if found.count(row) == most}, key=lambda row: row.id)[:5]

    def _find(self, kind: str, values: Iterable[str]) -> list[Row]:
        return sorted({row for value in values for row in self._index.get((kind, value), ())}, key=lambda row: row.id)

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[Row]]:
        index = defaultdict(list)
        for row in self.rows:
            values: dict[str, Iterable[str]] = {
                "address": row.emails,
                "user": [address.partition("@")[0] for address in row.emails],
                "key": map(plain_key, row.keys),
                "name": spellings(row.name),
                "word": words(row.name),
                "participant": [row.participant],
            }
            for kind, found in values.items():
                for value in set(found) - {""}:
                    index[kind, value].append(row)
        return index


def read_roster(path: Path) -> Roster:
    rows: dict[str, Row] = {}
    addresses: dict[str, Row] = {}
    table = read_class_table(path)
    for number, row in class_rows(table).items():
        if rows.setdefault(row.id.casefold(), row) != row:
            raise table.refusal(number, f"another row is also {row.id}. Give each student an id of their own.")
        for address in row.emails:
            if addresses.setdefault(address, row) != row:
                raise table.refusal(
                    number, f"{address} is also {addresses[address].id}'s address. Correct one of them."
                )
    if not rows:
        raise Refusal(f"{path} lists no students. Check that it is the roster.")
    return Roster(tuple(rows.values()))


def read_class_table(path: Path) -> Table:
    def known(titles: list[str]) -> int:
        return len(matching(titles, "|".join([*_IDS, _EMAIL, _NAME, _GIVEN, _FAMILY])))

    return read_table(path, known, "a column such as id, name or email")


def class_rows(table: Table) -> dict[int, Row]:
    """The students of a table by row number, without the rows that Canvas adds."""
    ids = [column for pattern in _IDS for column in table.columns(pattern)]
    given, family, full, emails = map(table.columns, (_GIVEN, _FAMILY, _NAME, _EMAIL))
    names = (
        [given[0], (family or full)[0]]
        if given and (family or table.columns("name"))
        else (full or family or given)[:1]
    )
    submitted = table.columns(_SUBMITTED)
    is_worksheet = 0 in ids and all(_PARTICIPANT.fullmatch(cells[0]) for cells in table.rows.values())
    is_worksheet &= bool(submitted or table.columns(_IDS[-1]))
    rows = {}
    for number, raw in table.rows.items():
        cells = [printable(" ".join(cell_text(cell).split())) for cell in raw]
        name = " ".join(filter(None, (cells[column] for column in names)))
        keys = tuple(re.sub(r"^(\d+)\.0$", r"\1", cells[column]) for column in ids[is_worksheet:] if cells[column])
        addresses = [found.lower() for column in emails + ids for found in ADDRESS.findall(cells[column])]
        if "".join(words(name)) in _NOT_STUDENTS and not addresses:
            continue
        for cell in (cells[column] for column in emails):
            if words(cell) not in ([], ["n", "a"], ["na"], ["none"]) and not ADDRESS.search(cell):
                raise table.refusal(number, f"“{cell}” is not an email address. Correct it, or leave it empty.")
        if any(re.fullmatch(r"\d[.,]\d+E\+\d+", key) for key in keys):
            raise table.refusal(number, "a spreadsheet has rounded the id. Format that column as text, and save again.")
        if id := next(iter([*keys, *addresses, "-".join(words(name))])):
            rows[number] = Row(
                id,
                name,
                tuple(dict.fromkeys(addresses)),
                keys,
                re.findall(r"\d+", cells[0])[-1] if is_worksheet else "",
                cells[submitted[0]] if submitted else "",
            )
    return _with_short_ids(rows)


def _with_short_ids(rows: dict[int, Row]) -> dict[int, Row]:
    """An address serves as an id without its domain, unless that would give two students the same one."""
    sharing = defaultdict(set)
    for row in rows.values():
        sharing[row.id.partition("@")[0].casefold()].add(row.id)
    short = {number: row.id.partition("@")[0].casefold() for number, row in rows.items() if "@" in row.id}
    return rows | {number: replace(rows[number], id=id) for number, id in short.items() if len(sharing[id]) == 1}


def plain_key(key: str) -> str:
    """Spreadsheets drop an id's leading zeros."""
    return key.casefold().lstrip("0") or key
