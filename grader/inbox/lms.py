"""The names that Canvas, Moodle and Blackboard give to the files in a download."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from grader.inbox.delivery import Delivery
from grader.inbox.times import possible_times
from grader.students.names import is_common
from grader.students.roster import Roster, RosterRow

_CANVAS = re.compile(r"([^\W_A-Z\d][^\W_A-Z]*(?:-+[^\W_A-Z]+)*)(_LATE|_late)?_(\d+)_(\d{3,}|text|link)(?:_(.+)|\.html)")
_CAMERA = re.compile(r"_20\d{6}_\d{6}_")
_MOODLE = re.compile(r"(.+?)_(\d+)_assignsubmission_(?:file|onlinetext)_?(.*)")
_BLACKBOARD = re.compile(r".+?_([^_]+)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_RESUBMITTED = re.compile(r"-\d{1,2}(?=\.\w)")


@dataclass(frozen=True)
class LmsName:
    """Files with the same name, but for `file` and `sequence`, are one attempt. Blackboard's receipt has no `file`."""

    system: Literal["canvas", "moodle", "blackboard"]
    user: str
    name: str = ""
    time: datetime | None = None
    is_late: bool | None = None
    file: str = ""
    sequence: int = 0


def lms_name(name: str) -> LmsName | None:
    if match := _MOODLE.fullmatch(name):
        return LmsName("moodle", match[2], match[1], file=match[3])
    if match := _BLACKBOARD.fullmatch(name):
        try:
            time = datetime.strptime(match[2], "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            return None
        return LmsName("blackboard", match[1].lower(), time=time, file=match[3] or "")
    if (match := _CANVAS.fullmatch(name)) and not _is_look_alike(match):
        file = _RESUBMITTED.sub("", match[5] or f"{match[4]}.html", count=1)
        sequence = int(match[4]) if match[4].isdigit() else 0
        return LmsName("canvas", match[3], match[1], is_late=bool(match[2]), file=file, sequence=sequence)
    return None


def _is_look_alike(canvas: re.Match[str]) -> bool:
    """A camera's `_20270114_120000_`, or a course's own rule such as `sheet_4_1234567_ada`."""
    return bool(_CAMERA.search(canvas.string[: canvas.end(4) + 1])) or is_common(canvas[1], "")


def receipt_name(receipt: str) -> str:
    """Blackboard's receipt begins `Name: Ada Example (ada)`."""
    return match[1] if (match := re.match(r"\w+: (.{1,100}) \(", receipt)) else ""


def with_worksheet(delivery: Delivery, roster: Roster) -> Delivery:
    """Moodle's download has no times, but its worksheet has."""
    rows = roster.with_participant(delivery.sender) if delivery.kind == "moodle" else []
    times = possible_times(rows[0].submitted) if rows else set()
    return replace(delivery, time=times.pop()) if len(times) == 1 else delivery


def listed_owners(delivery: Delivery, roster: Roster) -> list[RosterRow]:
    """Whose the LMS surely says it is: one student's, or a group's members'. None if its ids do not settle that."""
    user = delivery.sender
    by_id = roster.with_participant(user) if delivery.kind == "moodle" else roster.with_key(user)
    # A number alone could be another system's, so the name must not contradict it.
    rows = roster.fitting(by_id, delivery.name) if user.isdigit() else by_id
    return rows if len(rows) == 1 else []
