"""What the roster adds to a delivery from an LMS: whose it is, whether it is a group's, and when it came."""

import re
from dataclasses import replace
from typing import NamedTuple

from grader.flags import Kind
from grader.inbox.delivery import Delivery
from grader.inbox.lms_names import ANONYMOUS
from grader.inbox.times import worksheet_time
from grader.students.groups import group_key, is_group_name
from grader.students.roster import Roster, RosterRow
from grader.students.student import Handle

# Moodle numbers groups and participants separately. A group's number is marked, so that it is no participant's.
GROUP = "group-"
# The word for a participant may be inflected differently in the worksheet and in the download.
_ALIAS_LETTERS = 8


class Listed(NamedTuple):
    """The students whom an LMS surely names, and whether the work is a group's."""

    rows: list[RosterRow]
    is_group: bool = False


def with_worksheet(delivery: Delivery, roster: Roster) -> Delivery:
    """The delivery with its group, and with the time and state that only Moodle's worksheet has."""
    rows, is_group = _listed(delivery, roster)
    if is_group:
        delivery = replace(delivery, group=delivery.name)
    if delivery.kind != "moodle":
        return delivery
    # Where only the name suggests a group, the source stays, since marks may be filed under it.
    if is_group and (rows or roster.has_moodle_groups):
        delivery = replace(delivery, source=Handle("moodle", GROUP + delivery.sender.removeprefix(GROUP)))
    if any(row.is_draft for row in rows):
        delivery = replace(delivery, flags=(*delivery.flags, Kind.lms_draft(delivery.path)))
    times = {worksheet_time(text) for text in {row.submitted for row in rows}} - {None}
    return replace(delivery, time=times.pop()) if len(times) == 1 else delivery


def listed_owners(delivery: Delivery, roster: Roster) -> list[RosterRow]:
    """Whose the LMS surely says it is: one student's, or a group's members', the uploader first. Or else nobody's."""
    return _listed(delivery, roster).rows


def moodle_owners(name: str, number: str, roster: Roster) -> Listed:
    """Whose the folder `<name>_<number>` is. Its number counts only if the name is that participant's."""
    members, by_number = roster.in_group(name), roster.with_participant(number)
    if roster.has_moodle_groups:
        # Before Moodle 4.1, each member has a copy of the work, in `<group>-<member>_<participant>`.
        copies = [row for row in by_number if not members and _is_members_copy(name, row, roster)]
        return Listed(copies) if copies else Listed(members, is_group=True)
    if rows := [row for row in by_number if _is_named(row, name, roster)]:
        return Listed(rows)
    return Listed(members, is_group=True) if _is_group(name, roster) else Listed([])


def _listed(delivery: Delivery, roster: Roster) -> Listed:
    if delivery.kind == "moodle":
        return moodle_owners(delivery.name, delivery.sender, roster)
    if delivery.kind == "canvas":
        return Listed([]) if delivery.sender.startswith(ANONYMOUS) else _canvas_owners(delivery, roster)
    return Listed(_by_key(delivery, roster) if delivery.kind == "blackboard" else [])


def _by_key(delivery: Delivery, roster: Roster) -> list[RosterRow]:
    """A number alone could be another system's, so the name must not contradict it."""
    by_id = roster.with_key(delivery.sender)
    rows = roster.fitting(by_id, delivery.name) if delivery.sender.isdigit() else by_id
    return rows if len(rows) == 1 else []


def _canvas_owners(delivery: Delivery, roster: Roster) -> Listed:
    """A group's work has the group's name and one member's id. Canvas does not say who the others are."""
    name, by_id = delivery.name, roster.with_canvas_id(delivery.sender)[:1]
    person = roster.fitting(by_id, name) if by_id else _by_key(delivery, roster)
    is_group = _is_group(name, roster) or bool(re.search(r"[\d_]", name) and not (person or roster.with_name(name)))
    if not is_group and (person or not by_id):
        return Listed(person)
    members, uploader = roster.in_group(name), by_id or roster.with_key(delivery.sender)
    if not members:
        return Listed(by_id, is_group=True)
    if not set(uploader) <= set(members):
        return Listed([], is_group=True)
    return Listed(list(dict.fromkeys(uploader + members)), is_group=True)


def _is_group(name: str, roster: Roster) -> bool:
    return bool(roster.in_group(name) or is_group_name(name)) and not roster.with_name(name)


def _is_named(row: RosterRow, name: str, roster: Roster) -> bool:
    """By the student's name, or by the word that stands for it in blind marking."""
    aliases = {group_key(word)[:_ALIAS_LETTERS] for word in (row.alias, "Participant")}
    is_blind = len(name.split()) == 1 and group_key(name)[:_ALIAS_LETTERS] in aliases
    return is_blind or bool(roster.fitting([row], name) if row.name else row.emails and not is_group_name(name))


def _is_members_copy(name: str, row: RosterRow, roster: Roster) -> bool:
    splits = [(name[: dash.start()], name[dash.end() :]) for dash in re.finditer("-", name)]
    return any(
        (not row.group or group_key(group) == group_key(row.group)) and _is_named(row, member, roster)
        for group, member in splits
    )
