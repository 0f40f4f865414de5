"""No table that is out of date looks current, and nothing that a TA has decided is lost."""

import os
import re
import shutil
import signal
import subprocess
import sys
from datetime import date

import pytest
from msgspec import structs

from grader.decisions import Dropped, ManualScore, WrittenMark, slot
from grader.gradebook import backups
from grader.gradebook.book import open_gradebook
from grader.gradebook.review import submission_digest, written_digest
from grader.pipeline import refresh
from grader.students.student import Student
from tests.classroom import MAILS, WRONG_FIT, graded_class, job_for, marking, opened, refused, run
from tests.post import work, zipped
from tests.support import GRADE, grade, students, write_files

DROP = slot(Dropped, subject="fit")


def decide(inbox, changes):
    opened(inbox).decide(changes)
    assert refresh(job_for(inbox)) == []
    return students(job_for(inbox).out)


def proof(inbox, id, score):
    answer = written_digest("dual_proof", opened(inbox).submissions[id])
    return {slot(WrittenMark, id, "dual_proof"): WrittenMark(answer, score=score)}


def test_a_drop_lowers_every_maximum_and_puts_a_manual_score_in_doubt(course):
    inbox = graded_class(course, {"ada.ipynb": work(fit=WRONG_FIT), "cy.ipynb": "{ cut off"})
    out, files = course / "reports/toy", submission_digest(opened(inbox).submissions["cy"])
    cy = decide(inbox, {slot(ManualScore, "cy"): ManualScore(files, 7, "By eye."), **proof(inbox, "cy", 3)})["cy"]
    assert (cy["score"], cy["max_score"], cy["provisional"]) == (10, 10, False)
    assert "<code>fit</code>" in (out / "index.html").read_text(encoding="utf-8")

    cy = decide(inbox, {DROP: Dropped("Unclear.")})["cy"]
    assert (cy["score"], cy["max_score"], cy["provisional"]) == (8, 8, True)
    assert "changed to 5" in cy["flags"][0]
    assert "Code <b>5</b> of 5" in (out / cy["report"]).read_text(encoding="utf-8")
    page = (out / "index.html").read_text(encoding="utf-8")
    assert ("<b>5</b> of 5" in page, "<code>fit</code>" in page, 'data-lost="fit' in page) == (True, False, False)
    assert re.findall(r"<div>(\d*)<i", page) == [""] * 9 + ["1"]
    state = marking(inbox).state()
    assert state.is_unsettled(state.book.submissions["cy"])

    assert not decide(inbox, {slot(ManualScore, "cy"): ManualScore(files, 4, "Again.", ("fit",))})["cy"]["provisional"]
    assert decide(inbox, {DROP: None})["cy"]["provisional"]


@pytest.mark.parametrize("order", [1, -1])
def test_an_inbox_has_no_stale_second_folder_and_the_example_blocks_nothing(course, order):
    example = write_files(course / "submissions/example/toy", {"ada.ipynb": work(fit=WRONG_FIT)})
    first, second = [example.parent, example][::order]
    run("batch", first)
    write_files(example, {"ada.ipynb": work()})
    run("batch", second)
    tables = [path.parent for path in course.glob("reports/**/grades.csv")]
    assert [students(out)["ada"]["auto_score"] for out in tables] == [7] * (1 if order == 1 else 2)
    run("batch", write_files(course / "submissions/toy", {"ben.ipynb": work()}))
    run("batch", example)
    assert [list(students(course / "reports" / name)) for name in ("toy", "example/toy")] == [["ben"], ["ada"]]


def test_a_decision_reaches_the_reports_of_each_inbox_of_the_sheet(course):
    monday, friday = (write_files(course / day, {f"{day}.ipynb": work()}) for day in ("monday", "friday"))
    for inbox in (monday, friday):
        run("batch", inbox, "--sheet", "toy")
    decide(monday, {DROP: Dropped("Unclear.")})
    assert students(course / "reports/friday")["friday"]["max_score"] == 8


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_closing_the_terminal_just_after_a_mark_leaves_current_reports(course):
    inbox = graded_class(course)
    ours, terminal = os.openpty()
    with subprocess.Popen([*GRADE, "mark", inbox, "--no-browser"], stdout=terminal, stderr=terminal) as page:
        os.close(terminal)
        with os.fdopen(ours, encoding="utf-8") as screen:
            assert any("Ctrl-C" in line for line in screen)
            opened(inbox).decide(proof(inbox, "ada", 2))
        page.send_signal(signal.SIGHUP)
        page.send_signal(signal.SIGHUP)
    assert (page.returncode, students(course / "reports/toy")["ada"]["score"]) == (0, 9)


def test_only_a_report_that_would_differ_is_written_again(course):
    inbox, reports = graded_class(course), course / "reports/toy/students"
    before = {path.name: path.stat().st_ino for path in reports.iterdir()}
    run("batch", inbox)
    decide(inbox, proof(inbox, "ada", 2))
    assert [path.name for path in reports.iterdir() if path.stat().st_ino != before[path.name]] == ["ada.html"]


def test_drafts_wait_for_final_totals(course):
    inbox = graded_class(course, {"ada.eml": MAILS["ada.eml"], "scan.pdf": "%PDF"})
    assert "still provisional" in refused("send", inbox, "--drafts")
    decide(inbox, proof(inbox, "ada", 2))
    assert "scan.pdf belongs to no student" in refused("send", inbox, "--drafts")
    assert not (course / "reports/toy/drafts").exists()


def test_a_backup_outside_the_course_restores_the_days_marks(course):
    inbox, database = graded_class(course), course / "marks/marks.sqlite"
    run("mark", inbox, "--from-csv", write_files(course, {"m.csv": "student,part,score\nada,dual_proof,2"}) / "m.csv")
    for name in ("marks", "reports"):
        shutil.rmtree(course / name)
    copy = re.search(r"are gone.*: (.*)", grade("batch", inbox).stderr)[1]
    assert copy in grade("send", inbox).stderr
    assert (students(course / "reports/toy")["ada"]["score"], str(course) in copy) == (7, False)
    assert copy.endswith(f"{date.today()}.sqlite")
    shutil.copyfile(copy, database)
    run("batch", inbox)
    assert students(course / "reports/toy")["ada"]["score"] == 9
    assert "What you handed in" in (course / "reports/toy/students/ada.html").read_text(encoding="utf-8")


def test_old_backups_go_unless_they_hold_what_the_database_lacks(course, monkeypatch):
    store = job_for(write_files(course / "toy", {"a.py": ""})).store
    folder = backups.folder_for(store.path)
    for day, reason in enumerate(["lost", "kept", "kept too"], 1):
        if reason == "kept":
            store.path.unlink()
        store.write({DROP: Dropped(reason)})
        backups.back_up(store.path)
        (folder / f"{date.today()}.sqlite").rename(folder / f"2020-01-0{day}.sqlite")
    monkeypatch.setattr(backups, "KEPT", 2)
    backups.back_up(store.path)
    assert sorted(path.stem for path in folder.iterdir()) == ["2020-01-01", "2020-01-03", str(date.today())]


def test_one_student_is_not_regraded_against_other_points(course):
    inbox, questions = graded_class(course), course / "reference/toy/questions.py"
    questions.write_text(questions.read_text().replace("points=2", "points=1"))
    assert "Leave out --student" in refused("batch", inbox, "--student", "ada")


def test_a_first_run_on_one_student_is_not_taken_for_the_class(course):
    inbox = write_files(course / "toy", {"ada.ipynb": work(), "ben.ipynb": work()})
    run("batch", inbox, "--student", "ada")
    assert "grade batch" in refused("export", "xlsx", inbox, "--provisional")


def test_each_owner_of_a_submission_gets_its_totals_and_a_report(course):
    inbox = graded_class(course, {"ada.ipynb": work(proof="Ours.")})
    book = opened(inbox)
    [alone] = book.run.submissions
    shared = structs.replace(alone, owners=(alone.student, Student("ben", "Ben Example")))
    book.store.save(structs.replace(book.run, submissions=[shared]))
    assert open_gradebook(book.store, book.run.inbox).run.submissions == [shared]
    both = decide(inbox, proof(inbox, "ada", 2))
    assert {id: one["score"] for id, one in both.items()} == {"ada": 9, "ben": 9}
    assert "Ben Example" in (course / "reports/toy/students/ben.html").read_text(encoding="utf-8")


def test_a_file_that_cannot_be_opened_is_flagged_only_where_it_could_earn_a_point(course):
    extras = {"rar": {"x.rar": "Rar!"}, "empty": {"x.zip": zipped({})}, "cut": {"x.ipynb": "{ cut off"}}
    answers = {"right": work(), "wrong": work(fit=WRONG_FIT), "part": work(fit=None)}
    files = {
        f"{how}-{kind}/{name}": content
        for how, answer in answers.items()
        for kind, extra in extras.items()
        for name, content in {"toy.ipynb": answer, **extra}.items()
    }
    inbox, questions = graded_class(course, files), course / "reference/toy/questions.py"
    assert all(one["flags"] for one in students(course / "reports/toy").values())
    questions.write_text(re.sub(r"@written\(.*?\)\n(?=def)", "", questions.read_text(), flags=re.DOTALL))
    run("batch", inbox)
    unflagged = {id for id, one in students(course / "reports/toy").items() if not one["flags"]}
    assert unflagged == {"right-rar", "right-empty", "right-cut", "wrong-empty"}
