"""The names that Canvas, Moodle and Blackboard give to the files in a download."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Literal

from grader.inbox.delivery import program_in
from grader.inbox.tree import File, Mail, Node
from grader.students.groups import is_group_name
from grader.students.names import is_common
from grader.text import decode, printable

# Canvas's anonymous ids are marked, so that none is taken for a user's.
ANONYMOUS = "anon-"

_UPLOAD = r"_(?P<upload>\d{3,}|text|link)(?:_(?P<file>.+)|\.html)"
_USER = rf"(?P<late>_LATE|_late)?_(?P<user>\d+){_UPLOAD}"
_CANVAS = re.compile(rf"(?P<name>[^\W_A-Z\d][^\W_A-Z]*(?:-+[^\W_A-Z]+)*){_USER}")
_CANVAS_GROUP = re.compile(rf"(?P<name>[^\WA-Z]+?(?:_\d\d?)?){_USER}")
_CANVAS_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<user>[A-Za-z\d]{{5}}){_UPLOAD}")
_CAMERA = re.compile(r"_20\d{6}_\d{6}_")
_REPEATED = re.compile(r"-(?:\d{1,2}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?=\.\w)")
_MOODLE = re.compile(r"(.+?)_(\d+)_assignsubmission_(?:file|onlinetext)_?(.*)")
_BLACKBOARD = re.compile(r"(.+?_[^_]+)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_RECEIPT = re.compile(r"[^:\n]{1,30}: ?(.{1,100}) \((.+)\)")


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


def lms_names(nodes: Iterable[Node]) -> dict[str, LmsName]:
    """By path, for those of a folder's nodes that an LMS has named. Some names can only be read beside the others."""
    named = [(PurePosixPath(node.path).name, node) for node in nodes if not isinstance(node, Mail)]
    canvas = _canvas_names({node.path: name for name, node in named})
    moodle = {node.path: found for name, node in named if (found := moodle_name(name))}
    return canvas | _blackboard_names(named) | moodle


def moodle_name(name: str) -> LmsName | None:
    """Its `user` is a participant's number or a group's, and only the worksheet can tell which."""
    return LmsName("moodle", match[2], match[1], file=match[3]) if (match := _MOODLE.fullmatch(name)) else None


def canvas_name(name: str) -> LmsName | None:
    """For a file that is known to be from Canvas, be it a student's or a group's."""
    return None if _CANVAS_ANONYMOUS.fullmatch(name) else _canvas_name(_CANVAS_GROUP, name)


def uploaded_names(files: Mapping[File, str]) -> dict[File, str]:
    """The names of one attempt's files, without the `-1` or `-<uuid>` that Canvas adds to a name that it has seen.

    The ending is the student's own if their code uses it, or if two files differ in nothing else.
    """
    plain = {file: _REPEATED.sub("", name, count=1) for file, name in files.items()}
    counts = Counter(plain.values())
    doubtful = [file for file, name in files.items() if plain[file] != name and ".ipynb" not in name]
    programs = (program_in(file) for file in files if file.is_program and doubtful)
    code = "\n".join(program.code for program in programs if program)

    def is_own(file: File) -> bool:
        pattern = re.escape(PurePosixPath(plain[file]).stem) + r"""-[{%*"']"""
        return files[file] in code or bool(not file.is_program and re.search(pattern, code))

    own = {*filter(is_own, doubtful), *(file for file in files if counts[plain[file]] > 1)}
    return {file: files[file] if file in own else plain[file] for file in files}


def _canvas_names(names: Mapping[str, str]) -> dict[str, LmsName]:
    """A group's name may hold digits and underscores, as many other file names do.

    So it must say that it is one, or lie among files that each have a number of their own and agree on their users.
    """
    readings = {path: (_canvas_name(_CANVAS, n), _canvas_name(_CANVAS_GROUP, n)) for path, n in names.items()}
    # `owls_2_101_5001_` is the group “owls_2”, unless others show that this Canvas has users with ids as short as 2.
    are_ids_short = any(person and person == group and len(person.user) < 3 for person, group in readings.values())
    sure, possible = {}, {}
    for path, name in names.items():
        person, group = readings[path]
        if found := _canvas_name(_CANVAS_ANONYMOUS, name):
            sure[path] = replace(found, user=ANONYMOUS + found.user)
        elif group and (is_group_name(group.name) or "_LATE_" in name[: len(group.name) + 6]):
            sure[path] = group
        elif person:
            sure[path] = person if are_ids_short or not group else group
        elif group:
            possible[path] = group
    every = sure | possible
    users = {found.user: found.name for found in every.values()}
    uploads = [found.sequence for found in every.values() if found.sequence]
    do_agree = all(users[found.user] == found.name for found in every.values()) and len(set(uploads)) == len(uploads)
    return every if do_agree and len(set(users.values())) > 1 and 2 * len(every) > len(names) else sure


def _canvas_name(pattern: re.Pattern[str], text: str) -> LmsName | None:
    if not (match := pattern.fullmatch(text)):
        return None
    name, upload = match.groupdict().get("name", ""), match["upload"]
    # A camera's `_20270114_120000_`, or a course's own rule such as `sheet_4_1234567_ada`.
    if _CAMERA.search(text[: match.end("upload") + 1]) or is_common(name, ""):
        return None
    file, sequence = match["file"] or f"{upload}.html", int(upload) if upload.isdigit() else 0
    return LmsName("canvas", match["user"], name, is_late=bool(match["late"]), file=file, sequence=sequence)


def _blackboard_names(named: Iterable[tuple[str, Node]]) -> dict[str, LmsName]:
    """A name begins `<assignment>_<user>`, and either may hold underscores. The receipts say where the first ends."""
    matches = [(match, node) for name, node in named if (match := _BLACKBOARD.fullmatch(name))]
    receipts = {match[1]: _receipt(node) for match, node in matches if isinstance(node, File) and not match[3]}
    titles = {head[: -len(user)] for head, (_, user) in receipts.items() if head.lower().endswith(f"_{user}")}
    heads = {match[1] for match, _ in matches}
    endings = Counter(head.rpartition("_")[2] for head in heads)
    steps = zip(*(head.split("_")[:-1] for head in heads), strict=False)
    shared = "_".join(step[0] for step in takewhile(lambda step: len(set(step)) == 1, steps))

    def user(head: str) -> str:
        last = head.rpartition("_")[2]
        if title := max(filter(head.startswith, titles), key=len, default=""):
            return head.removeprefix(title)
        return head.removeprefix(f"{shared}_") if shared and endings[last] > 1 else last

    found = {}
    for match, node in matches:
        with suppress(ValueError):
            time = datetime.strptime(match[2], "%Y-%m-%d-%H-%M-%S")
            name, _ = receipts.get(match[1], ("", ""))
            found[node.path] = LmsName("blackboard", user(match[1]).lower(), name, time, file=match[3] or "")
    return found


def _receipt(file: File) -> tuple[str, str]:
    """The name and the user, from a first line such as `Name: Ada Example (ada)`."""
    with suppress(ValueError), file.content.open("rb") as receipt:
        if match := _RECEIPT.match(decode(receipt.readline(1000))):
            return printable(match[1]), match[2].lower()
    return "", ""
