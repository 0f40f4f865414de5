"""Finds the columns of Moodle's grading worksheet. Its titles are translated, but their order is always this:

    identifier, [name, address, other ids], status, [dates of overrides], [group], [marker], grade, maximum,
    [workflow state], whether the grade can be changed, time of the submission, [online text], time of the grade

A blind assignment has no name or address.
"""

import re
from dataclasses import dataclass

from grader.spreadsheet import Table, number
from grader.students.groups import GROUP_WORD
from grader.students.names import ADDRESS

IDENTIFIER = re.compile(r"([^\W\d]\D+?) ?(\d+)")
_STATUS = "statu[st]|stato|estado"
_SUBMITTED = (
    "(lastmodified|zuletztgeändert|dernièremodification|últimamodificación)(submission|abgabe|travailremis|entrega)"
)
# Nothing, a draft, submitted, reopened.
_STATES = 4


@dataclass(frozen=True)
class Worksheet:
    """Where a worksheet has what. The grade is in the column before the `maximum`."""

    name: int | None
    emails: list[int]
    status: int | None
    group: int | None
    maximum: int | None
    submitted: int | None


def find_worksheet(table: Table, identifier: str, personal: list[int]) -> Worksheet | None:
    """None for any other table. `identifier` matches the first title, and `personal` columns hold names or ids."""
    cells = [list(column) for column in zip(*table.rows.values(), strict=False)][: len(table.header)]
    if not cells or not all(found := [IDENTIFIER.fullmatch(cell) for cell in cells[0]]):
        return None
    prefixes = {match[1] for match in found if match}
    maximum = next((n for n in reversed(range(2, len(cells))) if _is_maximum(cells[n], cells[n - 1])), None)
    times = [n for n in range(maximum + 2, len(cells)) if _are_times(cells[n])] if maximum else []
    titled = table.columns(_SUBMITTED)
    is_titled = bool(titled or 0 in table.columns(identifier)) and min(map(len, prefixes)) > 5
    if not (is_titled or (len(times) > 1 and len(prefixes) == 1)):
        return None
    submitted = next(iter(titled or times), None)
    sent = ["-"] * len(cells[0]) if submitted is None else cells[submitted]
    before_grade = range(1, maximum - 1 if maximum else len(cells))
    emails = [n for n in before_grade if any(map(ADDRESS.fullmatch, cells[n]))]
    may_be_status = (n for n in before_grade if n > max([0, *emails]) and n not in personal)
    status = next(iter(table.columns(_STATUS) or (n for n in may_be_status if _are_states(cells[n], sent))), None)
    after = [n for n in before_grade if status and n > status]
    groups = [n for n in after if n in table.columns(GROUP_WORD) or (maximum and _are_groups(cells[n], sent))]
    name = 1 if 1 in before_grade and 1 not in (status, *emails) else None
    return Worksheet(name, emails, status, next(iter(groups), None), maximum, submitted)


def is_draft(status: str) -> bool:
    """In each language a draft is the only state with a remark in brackets, as in “Draft (not submitted)”."""
    return bool(re.fullmatch(r".+[(\uff08].+[)\uff09]", _state(status)))


def _state(status: str) -> str:
    """Without what may follow, as in “Submitted for grading - 2 hours late - Graded”."""
    return status.partition(" - ")[0].strip(" -")


def _is_maximum(cells: list[str], grades: list[str]) -> bool:
    """One number in all rows, after a column of grades. A scale has a line for each of its steps instead."""
    are_points = bool(number(cells[0])) and all(not grade or number(grade) is not None for grade in grades)
    return len(set(cells)) == 1 and (are_points or ("\n" in cells[0] and not _are_times(grades)))


def _are_times(cells: list[str]) -> bool:
    return all(cell == "-" or re.search(r"\d[:.h]\d\d", cell) for cell in cells)


def _are_states(cells: list[str], sent: list[str]) -> bool:
    """There are few, and those who sent nothing have one of their own."""
    states = {(_state(cell), time == "-") for cell, time in zip(cells, sent, strict=True)}
    return all(cells) and len(states) == len(dict(states)) <= _STATES


def _are_groups(cells: list[str], sent: list[str]) -> bool:
    """Members share one submission, and so its time. That tells a group from a marker."""
    return all(cells) and not _are_times(cells) and len(set(zip(cells, sent, strict=True))) == len(set(cells))
