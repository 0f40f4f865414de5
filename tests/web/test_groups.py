"""A group's way from the inbox to its members' marks, and students whose mail could not be used."""

import csv

from grader.decisions import Alias, slot
from tests.classroom import graded_class, opened, run
from tests.post import ROSTER, eml, work
from tests.support import ANSWERS, notebook, students, write_files
from tests.web.test_page import click, code, press


def test_a_group_is_marked_once_and_a_ta_changes_its_members(course, serve, tab):
    settings = course / "reference/toy/sheet.toml"
    settings.write_text(f"max_group_size = 2\n{settings.read_text()}")
    run("release", cwd=course)
    assert "Partner (name and email" in (course / "student_template/toy/toy.ipynb").read_text(encoding="utf-8")
    pair = eml("ada@example.edu", {"toy.ipynb": work(name="Ada Example and Ben Müller", proof="Ours.")})
    inbox, out = graded_class(course, {"1.eml": pair, "roster.csv": ROSTER}), course / "reports/toy"
    assert [one["group"] for one in students(out).values()] == [["ada", "ben"], ["ada", "ben"], [], []]
    server = serve(inbox)
    page = tab(server.address)
    press(page, "ufu")
    assert "/part/" not in page.url
    page.goto(f"{server.address}student/{code('ada')}")
    click(page.locator(".row", has_text="ben Ben"), "Remove")
    page.get_by_label("A further member").select_option(label="kim1 Kim Lee")
    click(page, "Add to the group")
    server.stop()
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        assert {row["id"]: row["score"] for row in csv.DictReader(file)} == {
            "ada": "10",
            "ben": "",
            "kim1": "10",
            "kim2": "",
        }
    assert "Handed in with Ada Example" in (out / "students/kim1.html").read_text(encoding="utf-8")
    run("send", inbox, "--drafts", "--student", "ada", "--student", "kim1")
    assert sorted(path.stem for path in out.glob("drafts/*")) == ["ada", "kim1"]


def test_a_student_whose_mail_waits_is_not_ticked_for_a_zero_and_is_told_what_to_send(course, serve, tab):
    files = {
        "1.eml": eml("ada@example.edu"),
        "2.eml": eml("b.mueller@example.edu", {"toy.rar": "Rar!"}),
        "3.eml": eml("kim.lee@example.edu", text="https://drive.google.com/made-up"),
        "roster.csv": ROSTER,
    }
    inbox, out = graded_class(course, files), course / "reports/toy"
    assert "Nothing came from kim2 (Kim Lee)." in (out / "index.html").read_text(encoding="utf-8")
    for id, words in {"ada": "had no attachment", "ben": "toy.rar could not be used", "kim1": "only a link"}.items():
        assert words in (out / f"students/{id}.html").read_text(encoding="utf-8")
    assert tab(f"{serve(inbox).address}inbox").locator("[name=target]:checked").count() == 1


def test_an_accepted_misspelling_yields_to_the_proper_name(course):
    leftover = "def error_Rate(*inputs):\n    return 7"
    inbox = graded_class(course, {"ada.ipynb": work(error_rate=leftover)})
    opened(inbox).decide({slot(Alias, "ada", "error_rate"): Alias("error_Rate")})
    run("batch", write_files(inbox, {"ada.ipynb": notebook("import numpy as np", *ANSWERS.values(), leftover)}))
    assert students(course / "reports/toy")["ada"]["auto_score"] == 7
