"""`grade export`."""

import csv
import io
import shutil
import zipfile

import openpyxl
import pytest
from msgspec.structs import replace

from grader.errors import UserError
from grader.publish.canvas import fill_canvas
from grader.publish.matching import Marks
from grader.publish.moodle import fill_moodle
from grader.students.roster_file import read_class_table
from grader.students.student import Handle, Student
from tests.classroom import MAILS, graded_class, job_for, opened, refused, run
from tests.post import ROSTER
from tests.support import TOY_COURSE, write_files

CANVAS = """Student,ID,SIS Login ID,Section,Quiz (7),Toy (55),Current Score
,,,,,Manual Posting,
    Points Possible,,,,5.00,10.00,(read only)
"Example, Ada",101,ada,A,4.00,,80
"Müller, Ben",102,b.mueller@example.edu,A,3.00,2.00,60
"Lee, Kim",103,kim2,A,,1.00,
"Lee, Kim",104,kim1,A,,EX,
"""
MOODLE = """\ufeffID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung;Zuletzt geändert (Abgabe)
Teilnehmer/in7;Ada Example;ada@example.edu;Abgegeben;;10,00;-
Teilnehmer/in8;Ben Müller;b.mueller@example.edu;Abgegeben;;10,00;-
Teilnehmer/in9;Kim Lee;kim.lee2@example.edu;Keine Abgabe;;10,00;-
Teilnehmer/in10;Kim Lee;kim.lee@example.edu;Abgegeben;;10,00;-
"""


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    course = shutil.copytree(TOY_COURSE, tmp_path_factory.mktemp("export") / "course")
    return graded_class(course, MAILS | {"roster.csv": ROSTER + "eve,=cmd(),eve@example.edu"})


@pytest.fixture
def table(tmp_path):
    return lambda text: write_files(tmp_path, {"table.csv": text}) / "table.csv"


def rows(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode().removeprefix("\ufeff")), delimiter=separator))


def totals(inbox, *students, score=7, scale=False):
    entry = replace(opened(inbox).totals["ada"], score=score)
    return Marks([(student, entry) for student in students], scale)


def test_canvas_gets_one_column_filled_in_and_stops_while_totals_are_provisional(inbox, table):
    out = job_for(inbox).out
    assert "--provisional" in refused("export", "canvas", inbox, table(CANVAS))
    assert not (out / "canvas.csv").exists()
    said = run("export", "canvas", inbox, table(CANVAS), "--provisional")
    before, after = rows(CANVAS.encode()), rows((out / "canvas.csv").read_bytes())
    assert [row.pop(5) for row in after] == ["Toy (55)", "Manual Posting", "10.00", "7", "4.5", "1.00", "EX"]
    assert after == [[cell.strip() for cell in row[:5] + row[6:]] for row in before]
    assert ("ben had 2.00" in said, "kim1 is excused" in said, "eve, kim2" in said) == (True, True, True)


def test_moodle_gets_its_worksheet_and_feedback_in_any_language(inbox, table):
    run("export", "moodle", inbox, table(MOODLE), "--provisional")
    out = job_for(inbox).out
    assert [row[4] for row in rows((out / "moodle.csv").read_bytes(), ";")] == ["Bewertung", "7", "4,5", "", "5"]
    with zipfile.ZipFile(out / "moodle-feedback.zip") as feedback:
        packed = {name: feedback.read(name) for name in feedback.namelist()}
    assert packed == {
        f"{folder}_assignsubmission_file_/report.html": (out / "students" / f"{id}.html").read_bytes()
        for folder, id in [("Ada Example_7", "ada"), ("Ben Müller_8", "ben"), ("Kim Lee_10", "kim1")]
    }


def test_the_workbook_has_numbers_and_no_formula(inbox):
    run("export", "xlsx", inbox, "--provisional")
    page = openpyxl.load_workbook(job_for(inbox).out / "grades.xlsx").active
    assert [cell.value for cell in page["E"]] == ["score", 7, 4.5, None, 5, None]
    assert (page["B4"].value, page["B4"].data_type) == ("=cmd()", "s")


@pytest.mark.parametrize(
    ("students", "text", "cause"),
    [
        ([Student("x", "Kim Lee")], CANVAS, "no single row for x"),
        ([Student("102", "Cy Other")], CANVAS, "no single row for 102"),
        ([Student("ada"), Student("x", "Ada Example")], CANVAS, "both ada and x"),
        ([Student("ada")], CANVAS.replace("10.00", "100"), "out of 100"),
        ([Student("ada")], CANVAS.replace("Toy", "Sheet 2"), "--column"),
        ([Student("ada")], MOODLE, "no column like"),
    ],
)
def test_no_total_lands_in_a_doubtful_place(inbox, table, students, text, cause):
    with pytest.raises(UserError, match=cause):
        fill_canvas(read_class_table(table(text)), opened(inbox).sheet, totals(inbox, *students), None)


def test_totals_are_scaled_on_request_and_a_bonus_is_not_skipped(inbox, table):
    graded, ada = opened(inbox), Student("101", "Ben Müller", handles=(Handle("canvas", "101"),))
    filled = fill_canvas(read_class_table(table(CANVAS)), graded.sheet, totals(inbox, ada, scale=True), "7")
    assert rows(filled.files["canvas.csv"])[3][4] == "3.5"
    worksheet = read_class_table(table(MOODLE))
    filled = fill_moodle(
        worksheet, totals(inbox, Student("x", handles=(Handle("moodle", "9"),)), score=12), job_for(inbox).out
    )
    assert (rows(filled.files["moodle.csv"], ";")[3][4], "cut to 10" in filled.notes[0]) == ("10", True)
    with pytest.raises(UserError, match="another assignment"):
        fill_moodle(worksheet, totals(inbox, Student("ada", handles=(Handle("moodle", "77"),))), job_for(inbox).out)


def test_work_that_came_in_or_a_sheet_that_changed_since_the_batch_stops_an_export(course):
    inbox, questions = graded_class(course), course / "reference/toy/questions.py"
    write_files(inbox, {".DS_Store": "clutter"})
    run("export", "xlsx", inbox, "--provisional")
    write_files(inbox, {"again.eml": MAILS["ada.eml"]})
    assert "Run `grade batch` again" in refused("export", "xlsx", inbox, "--provisional")
    (inbox / "again.eml").unlink()
    questions.write_bytes(questions.read_bytes().replace(b"points=2,", b"points=2, rtol=0.5,"))
    assert "Run `grade batch` again" in refused("export", "xlsx", inbox, "--provisional")


def test_an_id_yields_to_a_name_that_fits_another_row(inbox, table):
    text = CANVAS.replace('"Lee, Kim",104,kim1,A,,EX', '"Park, Kim",104,kp,A,,')
    marks = totals(inbox, Student("kim2", "Kim Park"))
    filled = fill_canvas(read_class_table(table(text)), opened(inbox).sheet, marks, None)
    assert [row[5] for row in rows(filled.files["canvas.csv"])[-2:]] == ["1.00", "7"]
