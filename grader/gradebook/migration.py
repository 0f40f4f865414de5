"""Upgrades the database from version 1, which had only the log of decisions, and ids for each sheet."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, count
from typing import Any

import msgspec
from msgspec import structs

from grader.flags import Flag, Kind
from grader.gradebook.students import read_students, write_students
from grader.students.student import Handle, Student

# Version 1 stored each flag as its sentence.
_SENTENCES = {
    Kind.maybe_theirs: r"(.+) may be this student's, and is not settled yet\.",
    Kind.signed_by_another: r"(.+) is signed “(.*)”, which may be another student\.",
    Kind.signed_by_several: r"(.+) holds work signed by (.+)\.",
    Kind.forwards_a_student: r"(.+) forwards a mail from (\S+), and was credited to the one who sent it on\.",
    Kind.forwarded_without_address: r"(.+) is forwarded, but does not say from which address\. Check .*",
    Kind.added_to_earlier: r"(.+) brings only (.+)\. It was added to the earlier work\.",
    Kind.later_lacks_answers: r"(.+) came later but has no answer to (.*?), so (.+) was graded\.",
    Kind.after_choice: r"(.+) came in after a TA chose which attempt counts\.",
    Kind.order_unknown: r"It is not known which attempt is the last\. (.+) was graded\.",
    Kind.only_late_answers: r"(.+) was in time but has no answers, and (.+) came late\.",
    Kind.late_extra: r"(.+) came late\. Its files are attached, without a penalty\.",
    Kind.earlier_copy: r"(.+) says that the same files were sent earlier\. That was not counted\.",
    Kind.late_by_unknown_time: r"The LMS says that it was late, .* It was counted as (?P<detail>.+)\.",
    Kind.forwarded_late: r"Its time rests on the word of (.*), who forwarded it after the deadline\.",
    Kind.only_documents: r"There is no notebook or module, only documents\.",
    Kind.missing_module: r"Marks were lost for want of the module `(.+)`\.",
    Kind.graded_after_all: r"A TA gave (\S+) for the code by hand\. Now it could be graded, and that counts\.",
    Kind.other_answers: r"(.+) was graded, but (.+) holds other answers\.",
    Kind.damaged_program: r"(.+?) was graded, but (?=(?P<detail>.+))(.+?\.(?i:ipynb|py)\S*) .*",
    Kind.empty_archive: r"(.+): (?P<detail>The archive is empty\. Ask for it again\.)",
    Kind.unopened: r"(.+?): (?P<detail>[A-Z].*)",
}


def upgrade_history(database: sqlite3.Connection) -> None:
    """Every decision keeps its place in the log, with its time and author. Identities become the term's students."""
    identities: defaultdict[tuple[str, str], dict[str, Student]] = defaultdict(dict)
    dropped: defaultdict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    rows = database.execute(
        "SELECT version, term, sheet, kind, student, subject, decision FROM history ORDER BY version"
    )
    for version, term, sheet, kind, student, subject, text in rows.fetchall():
        fields = json.loads(text) if text else {}
        match kind:
            case "Identity":
                identities[term, sheet].pop(student, None)
                if text:
                    identities[term, sheet][student] = student_from({"id": student}, fields)
                kind, student, fields = "FixedIds", "", {}
            case "Dropped":
                dropped[term, sheet][subject] = bool(text)
            case "Settlement":
                kind, fields["dropped"] = "ManualScore", [name for name, is_on in dropped[term, sheet].items() if is_on]
            case "Owner":
                fields["handles"] = [handle.split(":", 1) for handle in fields.get("handles", ())]
            case "Checked":
                flag = flag_from(subject)
                subject = msgspec.json.encode([flag.kind, *flag.about]).decode()
        database.execute(
            "UPDATE history SET kind = ?, student = ?, subject = ?, decision = ? WHERE version = ?",
            (kind, student, subject, text and json.dumps(fields | {"type": kind}, ensure_ascii=False), version),
        )
    for (term, sheet), students in identities.items():
        for old, new in enrol(database, term, sheet, students.values()).items():
            database.execute(
                "UPDATE history SET student = ? WHERE term = ? AND sheet = ? AND student = ?", (new, term, sheet, old)
            )


def enrol(database: sqlite3.Connection, term: str, sheet: str, students: Iterable[Student]) -> dict[str, str]:
    """Adds one sheet's students to the term's. Returns a new id for each whose id is another student's elsewhere."""
    known, students = read_students(database, term, sheet), list(students)
    here, renamed, records = {student.id for student in students}, {}, []
    for student in students:
        others = (f"{student.id}-{n}" for n in count(2) if f"{student.id}-{n}" not in here)
        id = next(id for id in chain([student.id], others) if id not in known or student.may_be(known[id]))
        if id != student.id:
            renamed[student.id], student = id, structs.replace(student, id=id)
        records.append(student.after(known[id]) if id in known else student)
    write_students(database, term, sheet, records)
    return renamed


def student_from(student: Mapping[str, Any], identity: Mapping[str, Any]) -> Student:
    handles = [Handle(*handle.split(":", 1)) for handle in identity["handles"]]
    handles += [Handle("signature", text) for text in identity.get("signatures", ())]
    return Student(student["id"], student.get("name", ""), student.get("email", ""), tuple(handles))


def flag_from(sentence: str) -> Flag:
    for kind, pattern in _SENTENCES.items():
        if found := re.fullmatch(pattern, sentence, re.DOTALL):
            detail = found.re.groupindex.get("detail")
            about = [text for number, text in enumerate(found.groups(), 1) if number != detail]
            return kind(*about, detail=found[detail] if detail else "")
    return Kind.other(sentence)
