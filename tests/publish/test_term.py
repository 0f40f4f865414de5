"""A student is the same person all term, and `grade export term` has one row for each."""

import csv
import shutil

import pytest

from grader.decisions import Override, Owner, slot
from tests.classroom import WRONG_FIT, opened, refused, run
from tests.post import ROSTER, eml, work
from tests.support import students, write_files


@pytest.fixture
def course(course):
    """Two sheets, `toy` and `more`, with seven points for code and no written part."""
    questions = course / "reference/toy/questions.py"
    questions.write_text(questions.read_text().partition("@written")[0])
    shutil.copytree(course / "reference/toy", course / "reference/more")
    return course


def batch(course, sheet, mails, *options):
    files = {f"{n}.eml": eml(sender, {"a.ipynb": sent}) for n, (sender, sent) in enumerate(mails.items())}
    run("batch", write_files(course / "submissions" / sheet, files), *options)


def table(course, *options):
    said = run("export", "term", *options, cwd=course)
    with (course / said.split("Written: ")[1].strip()).open(encoding="utf-8-sig") as file:
        return {
            row["id"]: (row["toy"], row["more"], row["score"], row["max_score"]) for row in csv.DictReader(file)
        }, said


def test_namesakes_stay_apart_and_a_changed_id_is_followed(course):
    batch(course, "toy", {"kim@example.edu": work(), "b.mueller@example.edu": work(fit=WRONG_FIT)})
    batch(course, "more", {"kim@other.example.edu": work(fit=WRONG_FIT), "b.mueller@example.edu": work()})
    rows, said = table(course)
    assert rows == {
        "b.mueller": ("5", "7", "12", "14"),
        "kim": ("7", "", "7", "14"),
        "kim@other.example.edu": ("", "5", "5", "14"),
    }
    assert "Not listed on more, so left empty: kim\n" in said

    write_files(course / "submissions", {"roster.csv": ROSTER})
    assert "Run `grade batch` again" in refused("export", "term", cwd=course)
    (course / "submissions/roster.csv").rename(course / "submissions/more/roster.csv")
    said = run("batch", course / "submissions/more")
    assert ("b.mueller is now ben" in said, "Changed: b" in said) == (True, False)
    assert not (course / "reports/term/term.csv").exists()
    assert "still provisional" in refused("export", "term", cwd=course)
    assert (list(students(course / "reports/toy")), table(course, "--provisional")[0]["ben"]) == (
        ["b.mueller", "kim"],
        ("5", "7", "12", "14"),
    )


def test_a_sheet_may_have_several_inboxes_or_none_left(course):
    assert "No sheet" in refused("export", "term", cwd=course)
    batch(course, "more", {"ada@example.edu": work()})
    shutil.rmtree(course / "submissions/more")
    batch(course, "monday", {"ada@example.edu": work()}, "--sheet", "toy")
    batch(course, "friday", {"ada@other.example.edu": work(fit=WRONG_FIT)}, "--sheet", "toy")
    assert table(course)[0] == {"ada": ("7", "7", "14", "14"), "ada@other.example.edu": ("5", "", "5", "14")}
    batch(course, "late", {"ada@example.edu": work(fit=WRONG_FIT)}, "--sheet", "toy")
    assert "in both submissions/monday and submissions/late" in refused("export", "term", cwd=course)
    run("forget", course / "submissions/late", "--sheet", "toy")
    assert (table(course)[0]["ada"], (course / "reports/late/grades.csv").exists()) == (("7", "7", "14", "14"), False)


def test_work_sent_for_a_classmate_does_not_make_the_sender_that_classmate(course):
    batch(course, "more", {"ada@example.edu": work(fit=WRONG_FIT)})
    batch(course, "toy", {"ben@example.edu": work("draft"), "ada@example.edu": work("Ben's")})
    book = opened(inbox := course / "submissions/toy")
    book.decide({slot(Owner, subject=book.submissions["ada"].attempts[0].key): Owner(book.students["ben"].handles)})
    run("batch", inbox)
    run("batch", course / "submissions/more")
    assert table(course, "--provisional")[0] == {"ada": ("", "5", "5", "14"), "ben": ("7", "", "7", "14")}


def test_two_groups_with_one_folder_name_keep_their_namesakes_apart_and_a_corrected_name_is_one_student(course):
    def grade_group(folder, row, sent):
        return run("batch", write_files(course / folder, {"Kim Lee.ipynb": sent, "roster.csv": f"id,name\n{row}"}))

    grade_group("monday/toy", "kim1,Kim Lee", work())
    opened(course / "monday/toy").decide({slot(Override, "kim1", "fit"): Override("", 1, "Too long.")})
    assert "replace those of monday/toy" in grade_group("friday/toy", "kim2,Kim Lee", work(fit=WRONG_FIT))
    grade_group("monday/more", "kim1,Kim Lee-Park", work(name="Kim Lee-Park"))
    shutil.rmtree(course / "friday")
    rows, said = table(course, "--provisional")
    assert (rows, "friday/toy is gone" in said) == (
        {"kim1": ("6", "7", "13", "14"), "kim2": ("5", "", "5", "14")},
        True,
    )
