"""Which code counts, and when a TA is asked."""

import sys
from dataclasses import replace

import pytest

from grader.notebook.work import find_work
from grader.sandbox.host.runner import Runner
from tests.projects import as_colab
from tests.support import (
    ANSWERS,
    FULL_MARKS,
    as_bytes,
    cells,
    code_cell,
    flags,
    lost,
    module,
    notebook,
    text_cell,
    total,
)

DUAL, FIT = ANSWERS["ridge_dual"], ANSWERS["fit"]
WRONG_DUAL = "def ridge_dual(X, y, lam):\n    return X @ y"
NUMPY = "import numpy as np"
WHOLE = module(*cells())
REST = module(*cells(ridge_dual=None, fit=None))


def dual_with(expression):
    """A `ridge_dual` that is right if the expression is 1."""
    return f"{DUAL} * ({expression})"


PROJECTS = {
    "a test that imports the module": {"toy.py": WHOLE, "test_toy.py": "import toy"},
    "a runner that imports a part": {"impl.py": WHOLE, "run.py": "from impl import fit\nfit = fit(1, 2, 3)"},
    "a notebook that imports it from elsewhere": {"impl.py": WHOLE, "z.ipynb": notebook("from drive.proj.imp import *")},
    "two notebooks": {"a.ipynb": notebook(NUMPY, DUAL, FIT), "b.ipynb": notebook(REST)},
    "relative imports": {"p/__init__.py": "", "p/a/dual.py": module(NUMPY, DUAL), "p/b/rest.py": f"from ..a.dual import *\n{FIT}\n{REST}"},
    "a package without its folder": {"dual.py": module(NUMPY, DUAL), "rest.py": f"from src.dual import ridge_dual\n{FIT}\n{REST}"},
    "a helper on the student's own path": {"lib/Consts.py.txt": "ONE = 1", "a.py": module("import sys\nsys.path.append('C:/me/lib')\nfrom consts import ONE", *cells(ridge_dual=dual_with("ONE")))},
    "a helper named like ours": {"grader.py": "ONE = 1", "psutil.py": "TWO = 2", "a.ipynb": notebook("from grader import ONE\nimport psutil", *cells(ridge_dual=dual_with("psutil.TWO - ONE")))},
    "a helper that a notebook sets up": {"h.py": module(NUMPY, "ONE = 0", dual_with("ONE"), FIT), "a.ipynb": notebook("import h\nh.ONE = 1\nfrom h import *", REST)},
    "a constant in the main block": {"a.py": module(*cells(ridge_dual=dual_with("ONE")), "if __name__ == '__main__':\n    ONE = 1")},
    "a name given in another file": {"a.py": module(*cells(error_rate=None)), "b.py": ANSWERS["error_rate"].replace("error_rate", "rate") + "\nerror_rate = rate"},
    "notes named like a library": {"w/a.ipynb": notebook(*cells()), "w/numpy.ipynb": notebook("x = 1"), "numpy.py": "x = 1"},
    "a package with a module named like Python's": {"p/__init__.py": "", "p/math.py": "x = 1", "p/a.py": module("from math import cos", *cells(ridge_dual=dual_with("cos(0)")))},
    "a constant that main() sets": {"a.py": module(*cells(ridge_dual=dual_with("ONE")), "def main():\n    global ONE\n    ONE = 1\nif __name__ == '__main__':\n    main()")},
    "a path through a folder that stayed at home": {"a.py": module(*cells(ridge_dual=dual_with("np.loadtxt('../data/numbers.txt')[0] * np.loadtxt('toy/data/numbers.txt')[0]")))},
    "other work that shares a name": {"a.py": WHOLE, "week1.py": "def fit(X, y, lam):\n    return 0\ndef f(): 1\ndef g(): 1", "b.py": "def error_rate(y):\n    return 1"},
    "another week's notebook": {"week3.ipynb": notebook(*cells()), "week4.ipynb": notebook(WRONG_DUAL, FIT)},
    "a runner that cannot import": {"a.py": WHOLE, "run.py": "from gone import model\nfit = model.train()"},
    "thousands of statements": {"a.py": module("T = [1]", *cells(ridge_dual=dual_with("T[0]")), *["T.append(2)"] * 3000)},
    "an export with spaces at its lines' ends": {"a.py": as_colab(cells()).replace("\n", " \n")},
    "a draft, then %run": {"a.ipynb": notebook(*cells(ridge_dual=WRONG_DUAL), "%run core.py"), "core.py": module(NUMPY, DUAL)},
    "a draft, then an import": {"a.ipynb": notebook(*cells(ridge_dual=WRONG_DUAL), "from core import ridge_dual"), "core.py": module(NUMPY, DUAL)},
    "an old version below assert False": {"a.ipynb": notebook(*cells(ridge_dual=f"{DUAL}\nassert False\n{WRONG_DUAL}"))},
    "a comparison with a library": {"a.ipynb": notebook(*cells(), "from numpy import polyfit as fit")},
    "await": {"a.ipynb": notebook("async def f():\n    return 1\nONE = await f()", *cells(ridge_dual=dual_with("ONE")))},
    "a path in another letter case": {"a.py": module(*cells(ridge_dual=dual_with("np.loadtxt('one.txt')"))), "One.TXT": "1"},
    "a path with a backslash": {"a.py": module(*cells(ridge_dual=dual_with(r"np.loadtxt('data\\numbers.txt')[0]")))},
    "a path from the top folder": {"src/a.py": module(*cells(ridge_dual=dual_with("np.loadtxt('in/one.txt')"))), "in/one.txt": "1"},
    "a README that quotes old code": {"a.py": WHOLE, "README.md": f"# Notes\n\nAt first I had\n\n```\n{WRONG_DUAL}\n```"},
    "a damaged file that has no answer": {"a.py": WHOLE, "plots.py": "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> main\n"},
    "an old copy that earns the same": {"a.py": WHOLE, "old/a.py": WHOLE.replace("(predict(X) != y).sum()", "sum(y != predict(X))")},
    "more files than are of any use": {"a.py": WHOLE, **{f"lib/m{n}.py": f"x = {n}" for n in range(150)}},
}  # fmt: skip


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_full_marks_without_a_flag(mark, either_path, files):
    result = mark(files, marker=either_path)
    assert (lost(result), flags(result)) == ({}, ())


def test_code_has_the_kind_of_file_name_that_numbas_cache_needs(mark):
    known = "(name := (lambda: 0).__code__.co_filename).startswith('<ipython-') or os.path.exists(name)"
    sources = [f"import os\nONE = {known}", *cells(ridge_dual=dual_with("ONE"))]
    assert lost(mark(notebook(*sources))) == lost(mark({"src/a.py": module(*sources)})) == {}


def test_an_experiment_costs_nothing_above_or_below_and_earns_a_note(mark):
    answer = ANSWERS["error_rate"].replace("(predict(X) != y).sum()", "sum(predict(X) != y)")
    for sources, place in [([answer, "sum = 0"], "cell 2"), (["sum = 0\nsum += 1", answer], "cell 1")]:
        result = mark(notebook(*sources))
        assert (total(result), flags(result)) == (1, ())
        assert f"It uses `sum`, which {place}, line 1 sets again" in result.marks["error_rate"].notes[0]


def test_an_experiment_hides_neither_a_bug_nor_follow_through(mark):
    wrong = WRONG_DUAL.replace("X @ y", "-abs(1) * " + DUAL.partition("return ")[2])
    result = mark(notebook(*cells(ridge_dual=wrong), "abs = np = 0"))
    assert lost(result) == {"ridge_dual": "wrong"}
    assert "sign is wrong" in result.marks["ridge_dual"].diagnosis


@pytest.mark.parametrize(
    ("sources", "rival"),
    [
        (["ONE = 1", "ONE = 2", *cells(ridge_dual=dual_with("ONE"))], "without cell 2, line 1 (ONE = 2)"),
        (
            ["def k():\n    return 1", *cells(ridge_dual=dual_with("k()")), "def k():\n    return 2"],
            "without cell 8, line 1 (def k():)",
        ),
        ([*cells(), WRONG_DUAL], "without cell 7, line 1 (def ridge_dual(X, y, lam):)"),
    ],
)
def test_what_may_have_been_meant_counts_and_is_flagged(mark, sources, rival):
    result = mark(notebook(*sources))
    assert lost(result) == {"ridge_dual": "wrong"}
    assert flags(result) == (
        f"There are two readings of `ridge_dual` (0 or 2 points): work.ipynb, which counts for now, or work.ipynb {rival}.",
    )


@pytest.mark.parametrize("old", ["old/toy.py", "project1/toy.py", "toy_backup.py", "toy_v1.py", "toy.py.bak"])
def test_the_likelier_copy_counts_until_a_ta_switches(marker, old):
    files = {"toy.py": module(*cells(ridge_dual=WRONG_DUAL)), old: WHOLE}
    work = find_work({name: as_bytes(content) for name, content in files.items()}, marker.key.sheet)
    first = marker.mark(work)
    assert (lost(first), len(first.flags)) == ({"ridge_dual": "wrong"}, 1)
    both = first.marks["ridge_dual"]
    for label, name, points in [(both.rivals[0].reading, old, FULL_MARKS), (both.reading, "toy.py", FULL_MARKS - 2)]:
        assert label.text == name
        chosen = marker.mark(replace(work, choices={"ridge_dual": label.key}))
        assert (total(chosen), chosen.flags) == (points, ())


@pytest.mark.parametrize(
    ("main", "other"),
    [
        (cells(ridge_dual=WRONG_DUAL), [NUMPY, DUAL]),
        (cells(), ["%run main.ipynb", WRONG_DUAL]),
        (cells(error_rate=None), [WRONG_DUAL, ANSWERS["error_rate"]]),
    ],
    ids=["earns more", "builds on it", "answers something else"],
)
def test_a_short_notebook_is_a_reading_if_it_may_be_part_of_the_work(mark, main, other):
    result = mark({"main.ipynb": notebook(*main), "more.ipynb": notebook(*other)})
    assert ["two readings of `ridge_dual`" in flag for flag in flags(result)] == [True]


def renamed(definition):
    return definition.replace("def ridge_dual", "def mine")


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"toy.py": module(*cells(ridge_dual=renamed(DUAL) + "\nridge_dual = mine"))}, "passed"),
        (
            {
                "toy.py": module(*cells(ridge_dual="from lib import mine as ridge_dual")),
                "lib.py": module(NUMPY, renamed(DUAL)),
            },
            "passed",
        ),
        ({"toy.py": module(*cells(ridge_dual="if True:\n    " + DUAL.replace("\n", "\n    ")))}, "passed"),
        ({"toy.py": module(*cells(ridge_dual=renamed(WRONG_DUAL) + "\nx, ridge_dual = 1, mine"))}, "wrong"),
    ],
)
def test_an_answer_that_is_bound_in_another_way_is_one_of_the_readings(mark, files, status):
    old = module(NUMPY, WRONG_DUAL if status == "passed" else DUAL)
    result = mark(files | {"old/toy.py": old})
    assert (result.marks["ridge_dual"].status, "two readings of `ridge_dual`" in flags(result)[0]) == (status, True)


def test_readings_are_compared_after_follow_through(mark):
    files = {"a.py": module(NUMPY, WRONG_DUAL, FIT.replace("** 2", "** 4")), "old/a.py": module(NUMPY, WRONG_DUAL, FIT)}
    assert "two readings of `fit` (0 or 2 points)" in flags(mark(files))[0]


def test_the_order_in_which_cells_were_run_is_a_reading(mark):
    sources = {1: "choice = 'lasso'", 3: "smooth_penalty = choice", 2: "choice = 'ridge'"}
    result = mark(notebook(*(code_cell(source, execution_count=n) for n, source in sources.items())))
    assert (total(result), "as it was last run, which counts for now" in flags(result)[0]) == (1, True)


def test_an_endless_answer_is_not_tried_in_every_reading(mark, monkeypatch):
    loads, load = [], Runner.load
    monkeypatch.setattr(Runner, "load", lambda runner: loads.append(runner) or load(runner))
    endless = "import time\nA = 1\ndef error_rate(*inputs):\n    while A and time.process_time() < 20: pass"
    result = mark(notebook(endless, *(f"A = {n}" for n in range(2, 10))))
    assert (result.marks["error_rate"].status, len(loads)) == ("timeout", 2)


def test_a_copy_does_not_stand_in_unseen_for_a_broken_answer(mark):
    result = mark({"toy.py": module(*cells(error_rate="def error_rate(:\n    return 1")), "old/toy.py": WHOLE})
    assert (lost(result), "two readings of `error_rate`" in flags(result)[0]) == ({"error_rate": "missing"}, True)


def test_a_file_that_cannot_be_loaded_costs_only_its_own_answers(mark):
    crashing = module(NUMPY, "import os", *["exec('os._exit(1)')"] * 25, DUAL, FIT)
    result = mark({"a.py": crashing, "b.py": REST})
    assert (lost(result).keys(), "crash Python" in flags(result)[0]) == ({"ridge_dual", "fit"}, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux refuses the memory at once")
def test_a_second_pass_that_fails_costs_only_the_answer_that_needed_it(mark):
    wrong = "TABLE = [0]\ndef error_rate(*inputs):\n    return TABLE[0]"
    result = mark(notebook(*cells(error_rate=wrong), *["np.ones(10**9)"] * 21))
    assert (lost(result), flags(result)) == ({"error_rate": "wrong"}, ())


def test_written_answers_are_found_in_any_file_and_format(mark):
    answer = "**Answer (dual_proof):**\n\nBy $x$."
    databricks = (
        "# Databricks notebook source\nx = 1\n\n# COMMAND ----------\n\n# MAGIC %md\n# MAGIC "
        + answer.replace("\n", "\n# MAGIC ")
    )
    marimo = f'import marimo\napp = marimo.App()\n@app.cell(hide_code=True)\ndef _(mo):\n    mo.md(\n        r"""\n    {answer}\n    """\n    )\n    return'
    for name, content in [("b.ipynb", notebook(text_cell(answer))), ("b.py", databricks), ("b.py", marimo)]:
        result = mark({"a.py": WHOLE, name: content})
        assert (result.written, result.files) == ({"dual_proof": "By $x$."}, ["a.py", name])


def test_two_versions_of_a_proof_are_both_shown(mark):
    files = {
        f"{place}a.ipynb": notebook(*cells(), text_cell(f"Answer (dual_proof): {proof}"))
        for place, proof in [("", "New."), ("old/", "Old.")]
    }
    assert mark(files).written["dual_proof"].split("\n\n")[::2] == ["New.", "Old."]
