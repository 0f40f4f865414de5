"""Rosters as people save them."""

import io

import openpyxl
import pytest

from grader.errors import UserError
from grader.students.roster_file import read_roster
from tests.support import write_files

PLAIN = "id,name,email\n1001,Ada Example,ada@example.edu\n1002,Jürgen Müller,jm@example.edu\n"
WANTED = [("1001", "Ada Example", ("ada@example.edu",)), ("1002", "Jürgen Müller", ("jm@example.edu",))]


def workbook(tabs=1):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    page = book.create_sheet()
    for row in [
        ["Machine learning"],
        [],
        ["Student ID", "Name", "E-Mail"],
        *([float(a), b, c[0]] for a, b, c in WANTED),
    ]:
        page.append(row)
    for _ in range(tabs - 1):
        book.copy_worksheet(page)
    book.save(content)
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    return lambda content: read_roster(write_files(tmp_path, {"roster": content}) / "roster").rows


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace(",", ";").encode("cp1252"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace(",", ", ").encode("utf-8-sig"),
        "Class list, winter\n\n"
        + PLAIN.replace("id,name,email", "ID,NAME,Email Address").replace("\n1002", "\n,,\n1002"),
        PLAIN + PLAIN.replace("1001", "1001.0"),
        "sep=;\nName;Vorname;Matrikelnummer;E-Mail-Adresse;Tutor email\n"
        "Example;Ada;1001;Ada@Example.EDU;ta@example.edu\nMüller;Jürgen;1002;jm@example.edu;ta@example.edu",
        "Student,ID,SIS Login ID,Toy (5)\n    Points Possible,,,10\nAda Example,1001,ada@example.edu,\n"
        'Jürgen Müller,1002,jm@example.edu,\n"Student, Test",9,abc,',
        workbook(),
        f"Here it is:\n```csv\n{PLAIN}```\n",
        f"~~~\n{PLAIN}...\n~~~\n```text\n{PLAIN}```",
        "| id | name | email |\n|---|:--|--:|\n| 1001 | Ada Example | ada@example.edu |\n"
        "| 1002 | Jürgen Müller | jm@example.edu |",
        PLAIN + "-----,-----,-----\nTotal,2,\n(2 rows)\nTotal: 2 students",
        PLAIN.replace("ada@example.edu", "'ada@example.edu'"),
    ],
    ids=range(13),
)
def test_every_way_of_saving_gives_the_same_students(read, content):
    assert [(row.id, row.name, row.emails) for row in read(content)] == WANTED


def test_a_student_may_lack_any_cell(read):
    rows = read(PLAIN + "1003,,\nguest,Cy Other,\n,Dee Total,\ntotal,,tot@example.edu")
    assert [row.id for row in rows] == ["1001", "1002", "1003", "guest", "dee-total", "total"]
    assert [row.id for row in read("id\nAda Example\nBen Other\ncy")] == ["Ada Example", "Ben Other", "cy"]


def test_a_roster_needs_no_id_column(read):
    assert [row.id for row in read("email\nada@example.edu\nkim@a.example.edu\nkim@b.example.edu")] == [
        "ada",
        "kim@a.example.edu",
        "kim@b.example.edu",
    ]
    assert [row.id for row in read("Name\nAda Example")] == ["ada-example"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN.partition("\n")[2], "no header row"),
        ("", "no header row"),
        ("id,name\n", "lists no students"),
        (PLAIN + "1001,Cy,cy@example.edu", "row 4: another row is also 1001"),
        (PLAIN + "1003,Cy,ada@example.edu", "row 4: ada@example.edu is also 1001's"),
        (PLAIN + "1003,Cy,cy at example.edu", "row 4: “cy at example.edu” is not an email address"),
        (PLAIN + "1003,Other, Cy,cy@example.edu", "row 4: it has more cells"),
        (PLAIN.replace("Ada", '"Ada'), "row 2: unexpected end"),
        (PLAIN.replace("1002", "1.23457E+11"), "row 3: a spreadsheet has rounded"),
        (PLAIN + "Exported on 4 January", "row 4: “Exported on 4 January” does not look like a student"),
        (PLAIN + "Let me know, if you need more", "row 4: “Let me know if"),
        (PLAIN.replace("1002", "Tuesday,,\n1002"), "row 3: “Tuesday”"),
        ("name,email\nAda Example,ada@example.edu\nNote: more to come", "row 3: “Note"),
        pytest.param(workbook(tabs=2), "on both “Sheet1” and “Sheet1 Copy”", id="two tabs"),
        (b"PK\x03\x04 cut off", "not an xlsx workbook"),
        (b"\xd0\xcf\x11\xe0", "old format"),
    ],
)
def test_a_roster_that_cannot_be_trusted_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("title", "cells", "groups"),
    [
        ("Team", ["Owls", "owls.", "-", "n/a", "2.0"], ["Owls", "Owls", "", "", "2"]),
        ("Gruppe", ["1", "1", "Default group"], ["1", "1", ""]),
        ("Group,Project group", ["A,1", "A,2"], ["1", "2"]),
        ("Tutorial group", ["1", "1"], ["", ""]),
        ("Übungsgruppe,Section", ["1,A", "1,A"], ["", ""]),
        ("Group", ["Mon 10:15", "Mon 10:15", "Tutorial 2"], ["", "", ""]),
        ("Group", ["A"] * 12, [""] * 12),
    ],
)
def test_a_column_of_teams_gives_groups_and_one_of_tutorial_groups_does_not(read, title, cells, groups):
    rows = read(f"id,{title}\n" + "".join(f"s{n},{cell}\n" for n, cell in enumerate(cells)))
    assert [row.group for row in rows] == groups


@pytest.mark.parametrize("without", [(), (1, 2, 3), (5,), (6, 9), (1, 2, 3, 5, 6, 9)])
def test_a_worksheet_in_an_unknown_language_is_read_by_its_structure(read, without):
    """Columns 1 to 3 are personal, 5 has the group, and 6 and 9 the marker and the state of the marking."""
    lines = [
        "Ⴀ;Ⴁ;Ⴂ;Ⴃ;Ⴄ;Ⴅ;Ⴆ;Ⴇ;Ⴈ;Ⴉ;Ⴊ;Ⴋ;Ⴌ",
        "ႠႡ7;Ada Example;ada@example.edu;Physics;In - late (1 h);Owls;Tim;;8,00;New;Y;5 Ⴀ 2027 21.05;-",
        "ႠႡ8;Ben Müller;ben@example.edu;Physics;Draft (not in);Bees;Tim;7,50;8,00;New;Y;6 Ⴀ 2027 21.05;-",
        "ႠႡ9;Cy Young;cy@example.edu;Physics;Nothing;In no group, so unable to hand in.;Tim;;8,00;New;Y;-;-",
    ]
    rows = read("\n".join(";".join(c for n, c in enumerate(line.split(";")) if n not in without) for line in lines))
    assert [(row.participant, row.is_draft, row.submitted[0]) for row in rows] == [
        ("7", False, "5"),
        ("8", True, "6"),
        ("9", False, "-"),
    ]
    assert [row.group for row in rows] == (["", "", ""] if 5 in without else ["Owls", "Bees", ""])
    assert (rows[0].id, rows[0].name) == (("participant-7", "") if 1 in without else ("ada", "Ada Example"))


def test_a_roster_with_numbered_ids_and_a_constant_column_is_no_worksheet(read):
    assert [row.id for row in read("id,name,grade,year\nstudent1,Ada,,2027\nstudent2,Ben,,2027")] == [
        "student1",
        "student2",
    ]
