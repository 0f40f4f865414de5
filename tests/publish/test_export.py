"""`grade export`."""

import csv
import io
import shutil
import subprocess
import zipfile

import openpyxl
import pytest
from msgspec.structs import replace

from grader.errors import UserError
from grader.inbox.submission import Attempt
from grader.publish.canvas import fill_canvas
from grader.publish.matching import Marks
from grader.publish.moodle import fill_moodle
from grader.spreadsheet import read_table
from grader.students.roster_file import class_rows, read_class_table
from grader.students.student import Handle, Student
from grader.web.spreadsheet import read_marks, write_marks
from tests.classroom import MAILS, graded_class, job_for, marking, opened, refused, run
from tests.inbox.test_lms import BLIND, GROUPS
from tests.post import ROSTER, eml, work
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
    ada = eml("ada@example.edu", {"toy.ipynb": work(proof="Für σ > 0.")})
    return graded_class(course, MAILS | {"ada.eml": ada, "roster.csv": ROSTER + "eve,=cmd(),eve@example.edu"})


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


def handed_in(inbox, *work):
    """Each is a student, the path of their work, and their total."""
    ada = opened(inbox).totals["ada"]
    attempts = {path: (Attempt(path, path, None, False, {}, "counted"),) for _, path, _ in work}
    reports = ["students/ada.html", "students/ben.html", "students/kim1.html"]
    return Marks(
        [
            (student, replace(ada, id=student.id, score=score, attempts=attempts[path], report=report))
            for (student, path, score), report in zip(work, reports, strict=False)
        ]
    )


def to_moodle(inbox, path, *work):
    """The grades, the names in the feedback, and the notes."""
    filled = fill_moodle(read_class_table(path), handed_in(inbox, *work), job_for(inbox).out)
    header, *lines = rows(filled.files["moodle.csv"])
    with zipfile.ZipFile(io.BytesIO(filled.files["moodle-feedback.zip"])) as feedback:
        return [line[header.index("Grade")] for line in lines], feedback.namelist(), " ".join(filled.notes)


def listed(path):
    return [
        Student(row.id, row.name, handles=tuple(row.handles)) for row in class_rows(read_class_table(path)).values()
    ]


def test_each_member_of_a_moodle_group_gets_a_row_and_a_report_in_the_groups_folder(inbox, table):
    ada, ben, cy, *_ = listed(path := table(GROUPS))
    folder = "Ridge Riders_7_assignsubmission_file"
    grades, feedback, notes = to_moodle(inbox, path, (ada, folder, 7), (ben, folder, 6), (cy, "cy.eml", 3))
    assert grades == ["7", "6", "3", "", "", ""]
    assert feedback == [f"{folder}_/report-ada.html", f"{folder}_/report-ben.html"]
    assert "no report for cy" in notes
    assert "for Ben Müller, but this does not" in to_moodle(inbox, path, (ada, folder, 7))[2]
    with pytest.raises(UserError, match="cy has the work of Ridge Riders, but is not in that group"):
        to_moodle(inbox, path, (cy, folder, 7))


def test_a_groups_number_is_no_participants_when_the_worksheet_comes_only_at_export(inbox, table):
    def group(name, number, score):
        student = Student(name.lower(), name, handles=(Handle("moodle", number),))
        return student, f"all.zip/{name}_{number}_assignsubmission_file", score

    grades, feedback, notes = to_moodle(inbox, table(GROUPS), group("Ridge Riders", "13", 7), group("R&D 2", "14", 2))
    assert (grades, feedback) == (["7", "7", "2", "2", "", ""], ["R&D 2_14_assignsubmission_file_/report.html"])
    assert "goes to Ada Example and Ben Müller" in notes
    assert "no report for ridge riders" in notes
    with pytest.raises(UserError, match="no single row for others"):
        to_moodle(inbox, table(GROUPS), group("Others", "13", 7))
    with pytest.raises(UserError, match="no single row for others"):
        to_moodle(inbox, table(BLIND), group("Others", "11", 7))


def test_blind_work_gets_its_row_in_moodle(inbox, table):
    unlisted = Student("participant-12", "Ada Example", handles=(Handle("moodle", "12"),))
    folder = "Participant_12_assignsubmission_file"
    assert to_moodle(inbox, table(BLIND), (unlisted, folder, 7))[:2] == (["", "7"], [f"{folder}/report.html"])
    partner = listed(table(BLIND))[0]
    grades, feedback, _ = to_moodle(inbox, table(BLIND), (unlisted, folder, 7), (partner, folder, 7))
    assert (grades, feedback[1]) == (["7", "7"], "Participant_11_assignsubmission_file_/report.html")


def test_canvas_groups_get_their_rows_and_anonymous_work_an_explanation(inbox, table):
    def grades(*work):
        filled = fill_canvas(read_class_table(table(CANVAS)), opened(inbox).sheet, handed_in(inbox, *work), None)
        return [row[5] for row in rows(filled.files["canvas.csv"])[3:5]], " ".join(filled.notes)

    upload, uploader = "team_b_101_5001_toy.ipynb", (Handle("canvas", "101"),)
    first_signer, partner = Student("ben", "Ben Müller", handles=uploader), Student("x", "Ada Example")
    assert grades((first_signer, upload, 6), (partner, upload, 7))[0] == ["7", "6"]
    assert grades((Student("101", "team_b", handles=uploader), upload, 7))[0] == ["7", "2.00"]
    upload, anonymous = "anon_00101_5001_toy.ipynb", (Handle("canvas", "anon-00101"),)
    with pytest.raises(UserError, match="SpeedGrader"):
        grades((Student("anon-00101", handles=anonymous), upload, 7))
    found, notes = grades((Student("anon-00101", "Ben Müller", handles=anonymous), upload, 7))
    assert (found, "was anonymous" in notes) == (["", "7"], True)


@pytest.fixture(scope="module")
def exported(inbox, tmp_path_factory):
    """Every table that a TA may open in a spreadsheet."""
    folder, out = tmp_path_factory.mktemp("exported"), job_for(inbox).out
    write_files(folder, {"in/canvas": CANVAS, "in/moodle": MOODLE.replace(",00", "").replace(";", ",")})
    marks, tables = totals(inbox, Student("ada")), {path.name: read_class_table(path) for path in folder.glob("in/*")}
    write_files(folder, fill_canvas(tables["canvas"], opened(inbox).sheet, marks, None).files)
    write_files(folder, fill_moodle(tables["moodle"], marks, out).files)
    write_marks(marking(inbox).state(), folder / "marks.csv")
    run("export", "term", inbox, "--provisional", "--out", folder / "term")
    run("export", "xlsx", inbox, "--provisional")
    return [*sorted(folder.rglob("*.csv")), shutil.copy(out / "grades.xlsx", folder / "grades.xlsx")]


def test_tables_for_people_tell_excel_that_they_are_utf_8_and_the_one_for_programs_is_plain(inbox, exported):
    starts = {path.name: path.read_bytes()[:3] for path in exported[:-1]}
    assert starts == dict.fromkeys(["canvas.csv", "marks.csv", "moodle.csv", "term.csv"], b"\xef\xbb\xbf")
    assert (job_for(inbox).out / "grades.csv").read_bytes().startswith(b"id,")


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_tables_survive_libreoffice(inbox, exported, tmp_path):
    def converted(paths, form, *options):
        folder = tmp_path / form[:3]
        command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to"]
        subprocess.run(
            [*command, form, *options, "--outdir", folder, *paths], check=True, capture_output=True, timeout=100
        )
        return [folder / f"{path.stem}.{form[:3]}" for path in paths]

    def cells(path):
        found = read_table(path, "id|student", "an id")
        lines = [found.header, *found.rows.values()]
        return [[cell.removesuffix(".00").removesuffix(".0").lower() for cell in line] for line in lines]

    # What the dialog would offer: 44, 34 and 76 are a comma, a quotation mark and UTF-8.
    as_csv = "Text - txt - csv (StarCalc):44,34,76"
    saved = converted([*converted(exported[:-1], "ods", f"--infilter={as_csv}"), exported[-1]], f"csv:{as_csv}")
    for before, after in zip(exported, saved, strict=True):
        assert cells(after) == cells(before), before.name
        assert ("Für σ" if after.stem == "marks" else "Müller") in after.read_text(encoding="utf-8")
    assert read_marks(marking(inbox).state(), saved[1]).conflicts == {}
