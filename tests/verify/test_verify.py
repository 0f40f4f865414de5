"""The course's own sheets pass `grade verify`, and each kind of fault in a sheet fails it."""

import pytest

from grader.course import find_course
from grader.sheet.loading import load_reference
from grader.verify.report import exercise_faults
from grader.verify.whole_sheet import sheet_faults
from tests.support import ROOT, grade, write_files

COURSE = find_course(ROOT)
REFERENCES = {name: load_reference(COURSE.sheet_folder(name)) for name in COURSE.sheets}
EXERCISES = {f"{name}.{e.name}": (name, e) for name, found in REFERENCES.items() for e in found.sheet.exercises}


@pytest.mark.parametrize(("sheet", "exercise"), EXERCISES.values(), ids=EXERCISES)
def test_exercise(sheet, exercise):
    assert exercise_faults(REFERENCES[sheet], exercise, COURSE.secret_seed(sheet), seeds=8) == []


@pytest.mark.parametrize("sheet", REFERENCES)
def test_sheet_and_its_committed_handout(sheet):
    handout = ROOT / "student_template" / sheet
    assert handout.is_dir()
    assert list(sheet_faults(REFERENCES[sheet], COURSE.secret_seed(sheet), handout)) == []


SHEET = '''import numpy as np
from grader import *

def cases(rng):
    for n in (2, 5):
        yield Case(f"n={n}", x=rng.normal(size=n))

@exercise(points=1, cases=cases)
def total(x):
    """The sum."""
    return np.sum(x)
'''
ALTERNATIVE = "@alternative(total)\ndef other(x):\n    return {}"
FAULTS = {
    "another right solution fails": (SHEET + ALTERNATIVE.format("x[0]"), "line 12 fails"),
    "little margin": (SHEET + ALTERNATIVE.format("sum(x) * (1 + 5e-7)"), "too little margin"),
    "a failure on other seeds": (SHEET + ALTERNATIVE.format("sum(x) * (abs(x[0]) < 2.3)"), "fails"),
    "a known mistake passes": (SHEET + '@mistake(total)\ndef m(x):\n    """Hint."""\n    return sum(x[:5])', "line 12 passes"),
    "a constant passes": (SHEET.replace("np.sum(x)", "float(len(x) > 0)"), "always returns 1.0"),
    "fixed cases": (SHEET.replace("rng.normal(size=n)", "np.ones(n)"), "memorised"),
    "a random solution": (SHEET.replace("np.sum(x)", "np.random.rand()"), "not deterministic"),
    "random cases": (SHEET.replace("rng.normal", "np.random.default_rng(__import__('time').time_ns()).normal"), "not deterministic"),
    "a forgotten atol": (SHEET.replace("np.sum(x)", "np.sum(x - x.mean())"), "atol"),
    "delegation": (SHEET + '@exercise(points=1, cases=cases, builds_on=[total])\ndef again(x):\n    """Same."""\n    return sum(x)', "must not build on `total`"),
    "a probe that trusts the answer": (SHEET.replace("cases=cases", "cases=cases, probe=lambda f, x: f(x) + 1"), "TypeError"),
}  # fmt: skip


def faults_of(folder, source):
    reference = load_reference(write_files(folder, {"sheet.toml": 'title = "S"', "q.py": source}))
    return " ".join(fault for e in reference.sheet.exercises for fault in exercise_faults(reference, e, "seed", 20))


@pytest.mark.parametrize(("source", "fault"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_found(tmp_path, source, fault):
    assert fault in faults_of(tmp_path, source)


def test_a_zero_result_with_atol_is_sound(tmp_path):
    source = SHEET.replace("np.sum(x)", "np.sum(x - x.mean())").replace("points=1", "points=1, atol=1e-9")
    assert faults_of(tmp_path, source).startswith("Its cases are not those of snapshot.json")


def test_verify_follows_a_sheet_through_its_edits(tmp_path):
    def verify(source, *options):
        write_files(tmp_path, {"reference/s/sheet.toml": 'title = "S"', "reference/s/q.py": source})
        run = grade("verify", *options, cwd=tmp_path)
        return run.returncode, run.stdout

    assert verify(SHEET)[0] == 0
    assert grade("release", cwd=tmp_path).returncode == 0
    write_files(tmp_path, {"reference/course.toml": 'seed = "another secret"'})
    assert verify(SHEET.replace("np.sum(x)", "np.sum(x) * (1 + 1e-12)"))[0] == 0
    code, said = verify(SHEET.replace("np.sum(x)", "np.mean(x)"))
    assert (code, "has changed" in said, "stale" in said) == (1, True, True)
    code, said = verify(SHEET.replace("np.sum(x)", "np.mean(x)"), "--update")
    assert (code, "has changed" in said, "stale" in said) == (1, False, True)
    code, said = verify(SHEET.replace("    return np", "    import pandas\n    return np"), "--update")
    assert (code, "the reference loses points" in said) == (1, True)
