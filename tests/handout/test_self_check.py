"""A student with the handout, and no course anywhere above it. These also run on macOS and Windows."""

import json
import shutil
import socket
import subprocess
import sys
import zipfile

import nbformat
import pytest
from nbclient import NotebookClient

from grader.handout.public_key import find_handout
from grader.notebook.self_check_record import read_self_check
from grader.notebook.work import find_work
from tests.support import ANSWERS, TOY_COURSE, cells, grade, module, notebook, students, write_files

WRONG_DUAL = ANSWERS["ridge_dual"].replace("return ", "return -")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    course = shutil.copytree(TOY_COURSE, tmp_path_factory.mktemp("staff") / "course")
    write_files(course, {"reference/toy/sheet.toml": 'title = "A toy sheet"'})
    assert grade("release", cwd=course).returncode == 0
    return course


@pytest.fixture
def folder(released, tmp_path):
    return shutil.copytree(released / "student_template" / "toy", tmp_path / "my work ü")


def solved(folder, **changed):
    """Fills in the handout's notebook."""
    handout = nbformat.read(folder / "toy.ipynb", 4)
    handout.cells[0].source = handout.cells[0].source.replace("Name: ", "Name: Ada Example").replace("Email: ", "Email: ada@example.edu")  # fmt: skip
    for cell in handout.cells:
        cell.source = cell.source.replace("*Write your answer here.*", "By the push-through identity.")
        for name, answer in (ANSWERS | changed).items():
            if cell.source.endswith(f'check("{name}")'):
                cell.source = f'{answer}\n\ncheck("{name}")'
    nbformat.write(handout, folder / "toy.ipynb")
    return handout


def test_an_untouched_handout_is_not_started(folder):
    run = grade(cwd=folder)
    assert (run.returncode, run.stderr) == (1, "")
    assert "Small exercises: not started" in run.stdout
    assert len(run.stdout.splitlines()) < 10


@pytest.mark.parametrize("start", ["fork", "fresh"])
def test_right_work_passes(folder, start):
    solved(folder)
    run = grade(cwd=folder, GRADER_START=start)
    assert (run.returncode, "4 of 4 exercises pass.\n1 more has the right form" in run.stdout) == (0, True), (
        run.stdout + run.stderr
    )


def test_the_first_failure_is_explained_and_nothing_follows_through(folder):
    write_files(folder, {"mine.py": module(*cells(ridge_dual=WRONG_DUAL.replace("\n", "\n    print('\\x1b[2J')\n")))})
    run = grade(folder / "mine.py", PYTHONIOENCODING="ascii")
    assert (run.returncode, "\x1b" in run.stdout) == (1, False)
    assert "Likely cause: The sign is wrong" in run.stdout
    assert "2 of 4 exercises pass" in run.stdout
    assert grade("check", "mine.py", "--only", "error_rate", cwd=folder).returncode == 0


def test_json_is_one_student_and_says_nothing_of_a_short_answer(folder):
    said = []
    for answer in ("ridge", "lasso", "neither"):
        write_files(folder, {"toy.py": module("print('noise')", *cells(smooth_penalty=f"smooth_penalty = {answer!r}"))})
        said.append(json.loads(grade("check", "--json", "--html", "report.html", cwd=folder).stdout))
    assert said[0] == said[1]
    assert (said[0]["status"], said[0]["auto_score"], said[0]["report"]) == ("graded", 7, "report.html")
    assert "choose one of 'lasso', 'ridge'" in said[2]["exercises"]["smooth_penalty"]["message"]
    assert "choose one of" in (folder / "report.html").read_text(encoding="utf-8")


def test_it_fails_what_the_sandbox_would_deny(folder, tmp_path):
    write_files(tmp_path, {"outside.txt": "ridge"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        needs = {
            "ridge_dual": "pd.Series(y)",
            "error_rate": f"open({str(tmp_path / 'outside.txt')!r})",
            "threshold_classifier": f"import socket; socket.create_connection({listener.getsockname()})",
        }
        answers = {name: ANSWERS[name].replace("\n", f"\n    {line}\n") for name, line in needs.items()}
        write_files(folder, {"toy.py": module("import pandas as pd", *cells(**answers))})
        marks = json.loads(grade("check", "--json", cwd=folder).stdout)["exercises"]
    assert "among this sheet's packages" in marks["ridge_dual"]["diagnosis"]
    assert "only its own folder" in marks["error_rate"]["message"]
    assert "no network" in marks["threshold_classifier"]["message"]


def test_a_forbidden_library_is_named_even_where_it_is_not_available(folder):
    answer = ANSWERS["error_rate"].replace("\n", "\n    KFold(2)\n")
    write_files(folder, {"toy.py": module("from sklearn.model_selection import KFold", *cells(error_rate=answer))})
    marks = json.loads(grade("check", "--json", cwd=folder).stdout)["exercises"]
    assert {name: mark["status"] for name, mark in marks.items() if not mark["score"]} == {"error_rate": "forbidden"}


def test_pack_takes_what_the_work_needs_and_the_zip_gets_full_marks(folder, released, tmp_path):
    solved(
        folder, ridge_dual="from helpers import ridge_dual", smooth_penalty="smooth_penalty = open('in/a.txt').read()"
    )
    files = {
        "helpers.py": module("import numpy as np", ANSWERS["ridge_dual"]),
        "in/a.txt": "ridge",
        "proof.pdf": "%PDF",
    }
    write_files(folder, files | {"diary.txt": "private", ".venv/x.py": "1"})
    assert grade("pack", cwd=folder).returncode == 0
    with zipfile.ZipFile(folder / "toy-ada-example.zip") as archive:
        assert set(archive.namelist()) == {"toy.ipynb", "self-check.json", *files}
    (tmp_path / "toy").mkdir()
    shutil.copy(folder / "toy-ada-example.zip", tmp_path / "toy")
    unconfined = ["--no-sandbox"] * (sys.platform != "linux")
    assert (
        grade("batch", tmp_path / "toy", "--course", released, "--out", tmp_path / "out", *unconfined).returncode == 0
    )
    [entry] = students(tmp_path / "out").values()
    assert (entry["auto_score"], entry["written"]["dual_proof"]["status"]) == (7, "unmarked")


def test_answers_in_several_files_are_all_checked_and_packed_but_an_old_copy_is_not(folder):
    solved(folder, ridge_dual="", fit="")
    answers = module("import numpy as np", ANSWERS["ridge_dual"], ANSWERS["fit"])
    write_files(folder, {"src/ridge.py": answers, "old/ridge.py": answers.replace("return X", "return -X")})
    run = grade("pack", cwd=folder)
    assert "4 of 4 exercises pass" in run.stdout
    assert "old/ridge.py holds other answers, and is left out" in run.stderr
    with zipfile.ZipFile(folder / "toy-ada-example.zip") as archive:
        assert set(archive.namelist()) == {"toy.ipynb", "src/ridge.py", "self-check.json"}
        assert set(json.loads(archive.read("self-check.json"))["passed"]) == set(ANSWERS)


def test_check_works_inside_a_real_kernel(folder):
    handout = solved(folder, ridge_dual=WRONG_DUAL)
    handout.cells += [nbformat.v4.new_code_cell(source) for source in (ANSWERS["ridge_dual"], "check()")]
    NotebookClient(handout, kernel_name="python3", resources={"metadata": {"path": folder}}).execute()
    printed = ["".join(output["text"] for output in cell.outputs) for cell in handout.cells if cell.get("outputs")]
    assert "✗ ridge_dual: wrong (cell 2, line 1)" in printed[0]
    assert "✓ error_rate" in printed[2]
    assert printed[-1].count("✓") == 4
    stored = find_work({"toy.ipynb": nbformat.writes(handout).encode()}, find_handout(folder).key.sheet)
    assert set(read_self_check(stored).passed) == set(ANSWERS)


def test_the_module_runs_and_can_check_itself(folder):
    with (folder / "toy.py").open("a", encoding="utf-8") as file:
        file.write(module(ANSWERS["error_rate"], "from grader import check\ncheck('error_rate')"))
    run = subprocess.run([sys.executable, "-X", "utf8", "toy.py"], cwd=folder, capture_output=True, check=True)
    assert run.stdout.decode().startswith("✓ error_rate")


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["bach"], "no file or command named bach"),
        ({}, ["check", "--only", "ridge_duel"], "Did you mean ridge_dual?"),
        ({}, ["check", "--html", "toy.ipynb"], "would overwrite"),
        ({"toy.ipynb": notebook("1")[:30]}, [], "cut off"),
        ({"checks/public-cases.bin": "damaged"}, [], "damaged"),
    ],
)
def test_bad_input_gets_one_message(folder, files, arguments, message):
    run = grade(*arguments, cwd=write_files(folder, files))
    assert (run.returncode, message in run.stderr, "Traceback" in run.stderr) == (2, True, False), run.stderr


def test_without_a_handout_it_says_where_to_be(tmp_path):
    run = grade(cwd=tmp_path)
    assert (run.returncode, "no handout here" in run.stderr) == (2, True)
