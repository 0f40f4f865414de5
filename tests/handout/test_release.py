import gzip
import json
import subprocess
import sys
import zipfile

import nbformat
import numpy as np
import pytest

from grader.errors import UserError
from grader.handout.public_key import KEY_FILE, find_handout
from grader.handout.release import handout_files, stale_files, write_handout
from grader.sheet.answer_key import build_key
from grader.sheet.loading import load_reference
from tests.support import ANSWERS, ROOT, grade, write_files

SEED = "secret 7f3a9c1e55d2"


def released(course, *edits):
    for name, old, new in edits:
        path = course / "reference" / "toy" / name
        assert old in path.read_text(encoding="utf-8")
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    reference = load_reference(course / "reference" / "toy")
    return reference.sheet, handout_files(reference, build_key(reference, SEED), SEED)


def test_the_handout_holds_public_cases_only(course, toy_key, tmp_path):
    sheet, files = released(course)
    assert files.keys() == {"toy.ipynb", "toy.py", "README.md", KEY_FILE, "checks/probes.py", "data/numbers.txt"}
    nbformat.validate(json.loads(files["toy.ipynb"]))
    stored = gzip.decompress(files[KEY_FILE])
    marked_key = build_key(load_reference(course / "reference" / "toy"), SEED)
    for case in marked_key.checks["ridge_dual"][0].cases:
        assert (case.expected.tobytes() in stored, case.inputs["y"].tobytes() in stored) == (case.public, case.public)
    assert b"multiplied by n" not in stored
    write_handout(sheet, files, tmp_path / "handout")
    key = find_handout(tmp_path / "handout").key
    assert ([case.expected for case in key.checks["smooth_penalty"][0].cases], key.solutions) == ([""], {})


SECRET_LABELS = """from grader import SecretCase
LABELS = np.arange(60) % 7 % 2
def labelled(rng):
    yield SecretCase("held out", predict=first_is_positive, X=np.ones((1, 60)), y=LABELS)"""
LEAKS = {
    "a solution in a statement": [("questions.py", "system.", "system: X @ np.linalg.solve(X.T@X + lam*np.eye(len(y)), y)")],
    "a probe beside the solutions": [("questions.py", "probe=labels_given", "probe=own"), ("questions.py", "def cuts", "def own(f, cut, points):\n    return f(cut)(points)\ndef cuts")],
    "a probe that imports a solution": [("probes.py", "    predict =", "    from . import questions\n    predict =")],
    "a short answer": [("questions.py", "penalty?", "penalty? Write smooth_penalty = 'ridge'.")],
    "a model answer": [("sheet.toml", 'sheet"', 'sheet"\nintroduction = "The gradient vanishes where $w$ is a combination of the examples."')],
    "the seed": [("questions.py", "1 2 3", "7f3a9c1e55d2")],
    "marking labels": [("questions.py", "def labelled(rng):", SECRET_LABELS), ("questions.py", '"1 2 3\\n"', '"\\n".join(map(str, LABELS))')],
}  # fmt: skip


@pytest.mark.parametrize("edits", LEAKS.values(), ids=LEAKS)
def test_a_leak_is_refused(course, edits):
    with pytest.raises(UserError, match="would give something away"):
        released(course, *edits)


def test_staleness_allows_for_rounding_only(course, tmp_path):
    write_handout(*released(course, ("questions.py", "1 2 3", "0.5 2.0")), tmp_path)
    rounding = ("questions.py", "(len(y)), y)", "(len(y)), y) * (1 + 1e-12)"), ("questions.py", "0.5", "0.50000000001")
    assert stale_files(released(course, *rounding)[1], tmp_path) == []
    assert stale_files(released(course, ("questions.py", "1e-12", "1e-3"))[1], tmp_path) == [KEY_FILE]
    assert "data/numbers.txt" in stale_files(released(course, ("questions.py", " 2.0", " 2.1"))[1], tmp_path)
    assert "toy.ipynb" in stale_files(released(course, ("questions.py", "The share", "A share"))[1], tmp_path)


def test_answers_typed_into_the_handout_are_not_erased(course, tmp_path):
    write_files(tmp_path, {"toy.py": ANSWERS["fit"]})
    with pytest.raises(UserError, match="holds answers"):
        write_handout(*released(course), tmp_path)


def test_the_zip_installs_a_grader_that_can_release_again(course, tmp_path):
    assert grade("release", "--course", course).returncode == 0
    with zipfile.ZipFile(course / "dist" / "toy.zip") as archive:
        archive.extractall(tmp_path)
    [wheel] = tmp_path.glob("toy/*.whl")
    install = ["pip", "install", "--quiet", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel]
    subprocess.run([sys.executable, "-m", *install], check=True)
    site = {"PYTHONPATH": str(tmp_path / "site")}
    assert "0 of 5 exercises pass" in grade(cwd=tmp_path / "toy", **site).stdout
    (course / "dist" / "toy.zip").unlink()
    assert grade("release", cwd=course, **site).returncode == 0
    with zipfile.ZipFile(course / "dist" / "toy.zip") as again, zipfile.ZipFile(wheel) as first:
        second = zipfile.ZipFile(again.open(f"toy/{wheel.name}"))
        assert second.namelist() == first.namelist()
        assert {name.split("/")[0].split("-")[0] for name in first.namelist()} == {"grader", "sheet_grader"}


def test_the_marking_eyes_are_not_the_public_ones():
    reference = load_reference(ROOT / "reference" / "sheet4")
    public, marked = build_key(reference, SEED).checks["eye_predictors"][0].cases
    [images] = [name for name, value in marked.inputs.items() if np.ndim(value) == 2 and not np.array_equal(value, public.inputs[name])]  # fmt: skip
    handed_out = {
        row.tobytes() for path in (ROOT / "student_template/sheet4/data").glob("X*") for row in np.loadtxt(path)
    }
    assert {image.tobytes() for image in public.inputs[images].T} <= handed_out
    assert not {image.tobytes() for image in marked.inputs[images].T} & handed_out
