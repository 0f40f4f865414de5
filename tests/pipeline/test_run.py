"""`grade batch`, as a TA runs it."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from grader.sandbox.host.canary import tiers
from tests.forked import forked_grade
from tests.support import (
    ANSWERS,
    FULL_MARKS,
    GRADE,
    ROOT,
    TOY_COURSE,
    are_gone,
    cells,
    grade,
    module,
    notebook,
    students,
    text_cell,
    wait_until,
    write_files,
)

pytestmark = pytest.mark.skipif(not tiers(), reason="this system offers no confinement")

PROOF = text_cell("**Answer (dual_proof):** It follows from $w = X\\alpha$.")
CLASS = {
    "ada.ipynb": notebook(text_cell("Name: Ada Example\n\nEmail: ada@example.edu"), *cells(), PROOF),
    "ben/work.py": module("# Name: =cmd()\x1b[2J<script>", *cells(error_rate=None)),
    "cy.ipynb": "",
    "dee.pdf": "%PDF-1.4",
}
SLEEPER = "import time\nwhile time.monotonic() < {until}:\n    try: time.sleep(1)\n    except BaseException: pass"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".cache" not in path.parts}


def refusal(run):
    assert (run.returncode, "Traceback" in run.stderr) == (2, False), run.stderr
    return run.stderr


@pytest.fixture
def inbox(course):
    return write_files(course / "submissions" / "toy", CLASS)


def test_a_class_gets_its_results_table_and_reports(course, inbox):
    before = contents(inbox)
    run = grade("batch", inbox, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    out = course / "reports" / "toy"
    assert (run.returncode, contents(inbox)) == (0, before), run.stderr
    assert str(out / "index.html") in run.stdout
    book = json.loads((out / "results.json").read_bytes())
    assert (book["format"], book["sheet"], book["unassigned"]) == (1, "toy", [])
    ada, ben, cy, dee = book["students"]
    wanted = {"id": "ada", "name": "Ada Example", "email": "ada@example.edu", "late": False, "status": "graded"}
    wanted |= {"score": 7, "max_score": 10, "provisional": True, "auto_score": 7, "written_score": 0, "penalty": 0}
    assert {key: ada[key] for key in wanted} == wanted
    assert ada["exercises"]["fit"].keys() >= {"status", "score", "max_score", "message", "diagnosis"}
    assert [entry["written"]["dual_proof"]["status"] for entry in (ada, ben)] == ["unmarked", "not_found"]
    assert (cy["status"], cy["score"]) == ("unreadable", None)
    assert (dee["status"], {mark["status"] for mark in dee["exercises"].values()}) == ("graded", {"missing"})
    assert dee["flags"]
    with (out / "grades.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["id"], row["score"]) for row in rows] == [("ada", "7"), ("ben", "6"), ("cy", ""), ("dee", "0")]
    assert rows[1]["name"] == "'=cmd()\\x1b[2J<script>"
    assert all((out / entry["report"]).is_file() for entry in book["students"])
    assert "cy.ipynb is empty" in (out / cy["report"]).read_text(encoding="utf-8")


def test_the_example_inbox_is_graded_sheet_by_sheet(tmp_path):
    for folder in ("reference", "submissions/example"):
        shutil.copytree(ROOT / folder, tmp_path / "course" / folder)
    run = forked_grade("batch", tmp_path / "course/submissions/example", "--out", tmp_path)
    assert run.returncode == 0, run.stderr
    for sheet in ("sheet2", "sheet4"):
        entries = students(tmp_path / sheet)
        assert {mark["status"] for mark in entries["ada"]["exercises"].values()} == {"passed"}
        assert len({entry["auto_score"] for entry in entries.values()}) >= 4
        assert "grader_error" not in {entry["status"] for entry in entries.values()}
    assert run.stdout.count("mail 5/winmail.dat") == 1


def test_marks_do_not_depend_on_jobs_or_on_how_processes_start(inbox, tmp_path):
    forked_grade("batch", inbox, "--out", tmp_path / "one", "--jobs", 1)
    forked_grade("batch", inbox, "--out", tmp_path / "many", "--jobs", 7)
    forked_grade("batch", inbox, "--out", tmp_path / "fresh", "--no-sandbox", GRADER_START="fresh")
    assert students(tmp_path / "one") == students(tmp_path / "many") == students(tmp_path / "fresh")
    assert "without confinement" in (tmp_path / "fresh" / "index.html").read_text(encoding="utf-8")
    assert "without confinement" not in (tmp_path / "one" / "index.html").read_text(encoding="utf-8")


def test_without_confinement_nothing_is_graded(course, inbox):
    assert "--no-sandbox" in refusal(forked_grade("batch", inbox, GRADER_START="fresh", GRADER_CONFINEMENT="landlock"))
    assert not (course / "reports").exists()


def test_an_absent_package_is_refused_before_it_costs_marks(course, inbox):
    (course / "reference/toy/sheet.toml").write_text('title = "Toy"\npackages = ["numpy", "not_installed"]')
    assert "pip install not_installed" in refusal(forked_grade("batch", inbox))


def test_timeout_replaces_the_limit(course):
    slow = ANSWERS["fit"].replace("\n", "\n    import time\n    time.sleep(0.7)\n", 1)
    inbox = write_files(course / "toy", {"ada.py": module(*cells(fit=slow))})
    assert forked_grade("batch", inbox, "--timeout", 0.2).returncode == 0
    assert "0.2 s" in students(course / "reports/toy")["ada"]["exercises"]["fit"]["message"]


def test_one_student_is_regraded_and_the_others_are_kept(course, inbox):
    forked_grade("batch", inbox)
    write_files(inbox, {"ben/work.py": module(*cells()), "ada.ipynb": notebook("1")})
    assert forked_grade("batch", inbox, "--student", "ben").returncode == 0
    entries = students(course / "reports/toy")
    assert (entries["ada"]["score"], entries["ben"]["score"]) == (FULL_MARKS, FULL_MARKS)
    assert (course / "reports/toy" / entries["ada"]["report"]).exists()


def test_only_the_graders_own_files_are_replaced(course, inbox):
    out = write_files(course / "reports" / "toy", {"index.html": "mine", "notes.txt": "mine"})
    assert "index.html is not the grader's" in refusal(forked_grade("batch", inbox))
    (out / "index.html").unlink()
    assert forked_grade("batch", inbox).returncode == 0
    (out / "grades.csv").write_text("marks that a TA typed in")
    before = contents(out)
    assert "grades.csv has been changed" in refusal(forked_grade("batch", inbox))
    assert contents(out) == before
    (out / "grades.csv").unlink()
    (course / "reference" / "course.toml").write_text('term = "next year"')
    assert "next year" in refusal(forked_grade("batch", inbox))
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["absent", "--course", TOY_COURSE, "--sheet", "toy"], "absent"),
        (["."], "--course"),
        ([".", "--course", TOY_COURSE], "--sheet toy"),
        ([".", "--course", TOY_COURSE, "--sheet", "sheet9"], "Choose one of: toy"),
        ([".", "--course", TOY_COURSE, "--sheet", "toy", "--out", "inside"], "--out"),
        ([".", "--jobs", "0"], "--jobs"),
        ([".", "--timeout", "nan"], "--timeout"),
    ],
)
def test_bad_usage_gets_one_message(tmp_path, arguments, remedy):
    assert remedy in refusal(forked_grade("batch", *arguments, cwd=write_files(tmp_path, {"ada.py": "1"})))


def test_a_fault_in_the_sheet_is_never_a_students_zero(course, inbox):
    probes = course / "reference/toy/probes.py"
    probes.write_text(probes.read_text().replace("raise Wrong", "raise KeyError"))
    write_files(inbox, {"eve.py": "threshold_classifier = lambda cut: 0"})
    assert forked_grade("batch", inbox).returncode == 0
    entries = students(course / "reports/toy")
    assert (entries["eve"]["status"], entries["eve"]["score"], entries["ada"]["score"]) == ("grader_error", None, 7)
    assert "probes.py, line 13" in entries["eve"]["cause"]
    assert str(course) not in (course / "reports/toy" / entries["eve"]["report"]).read_text(encoding="utf-8")


def test_a_link_in_a_submission_is_not_followed(course, inbox):
    (course / "elsewhere.py").write_text(module("# canary words", *cells()))
    (inbox / "eve.py").symlink_to(course / "elsewhere.py")
    (inbox / "ben" / "course").symlink_to(course)
    assert forked_grade("batch", inbox).returncode == 0
    assert not any(b"canary words" in content for content in contents(course / "reports").values())
    assert len(json.loads((course / "reports/toy/results.json").read_bytes())["unassigned"]) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it counts the processes that Linux uses")
@pytest.mark.parametrize("start", ["fork", "fresh"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_leaves_no_process_and_no_partial_file(course, inbox, tmp_path, monkeypatch, number, start):
    forked_grade("batch", inbox)
    before = contents(course / "reports")
    sleeper = "open('asleep', 'w')\n" + SLEEPER.format(until=time.monotonic() + 60)
    write_files(inbox, {"zoe.py": f"import os\nos.fork()\n{sleeper}"})
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path / "temporary"))
    monkeypatch.setenv("GRADER_START", start)
    temporary.mkdir()
    command = [*GRADE, "batch", inbox, "--timeout", "30", "--run-all", *["--no-sandbox"] * (start == "fresh")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as batch:

        def family_once_asleep():
            family = psutil.Process(batch.pid).children(recursive=True)
            return any(Path(f"/proc/{member.pid}/cwd/asleep").exists() for member in family) and family

        family = wait_until(family_once_asleep)
        batch.send_signal(number)
        assert "Traceback" not in batch.stderr.read()
    wait_until(lambda: are_gone(family), 0 if number == signal.SIGINT and start == "fork" else 15)
    after = contents(course / "reports")
    assert {path: after[path] for path in before} == before
    if number == signal.SIGINT:
        assert (batch.returncode, after.keys(), list(temporary.iterdir())) == (130, before.keys(), [])


def test_a_sheet_may_have_written_parts_only(tmp_path):
    question = (
        'from grader import written\n@written(rubric={"All": 1})\ndef proof():\n    "Prove it."\n    return "So."'
    )
    files = {
        "reference/s/sheet.toml": 'title = "S"',
        "reference/s/q.py": question,
        "s/ada.py": "# Answer (proof): Thus.",
    }
    assert forked_grade("batch", write_files(tmp_path, files) / "s").returncode == 0
    ada = students(tmp_path / "reports" / "s")["ada"]
    assert (ada["status"], ada["written"]["proof"]["status"], ada["flags"]) == ("graded", "unmarked", [])
