"""No mark is lost in silence to anything but the student's own logic."""

import json
import sys

import numpy as np
import pytest

from tests.support import ANSWERS, cells, code_cell, lost, notebook, text_cell

ANSWER = ANSWERS["error_rate"]


def doing(line):
    return ANSWER.replace("\n", f"\n    {line}\n")


def using(statement):
    """It falls back on a wrong value if the statement fails."""
    return f"ONE = 2\n{statement}\n{ANSWER} * ONE"


def needs_numpy(version):
    return pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < version, reason="this NumPy still allows it")


FOREIGN = [
    pytest.param(doing("np.trapz(y)"), "Use `np.trapezoid`", marks=needs_numpy("2.4.0")),
    pytest.param(doing("np.float_(1)"), "Use `np.float64`", marks=needs_numpy("2.0.0")),
    pytest.param(doing("y.ptp()"), "lacks what other versions have", marks=needs_numpy("2.0.0")),
    pytest.param(doing("float(np.ones((1, 1)))"), "as older versions did", marks=needs_numpy("2.4.0")),
    pytest.param(doing('print(f"{", ".join("ab")}")'), "may need Python 3.12", marks=pytest.mark.skipif(sys.version_info >= (3, 12), reason="it is valid here")),
    (doing("print 'hello'"), "is Python 2"),
    (doing("xrange(3)"), "belongs to Python 2"),
    (doing("from scipy.integrate import simps"), "another version of scipy"),
    (doing("import math; math.fused(1)"), "another version of math"),
    (doing("np.histogram(y, normed=True)"), "another version of its library"),
    (doing("open('C:/Users/me/one.txt')"), "C:/Users/me/one.txt"),
    (doing("try: open('/no/latex')\n    except OSError as error: raise RuntimeError('no LaTeX') from error"), "no LaTeX"),
    (using("ONE = np.loadtxt('/content/drive/one.txt')"), "/content/drive/one.txt"),
    (using("raw = open('/content/one.txt').read()\nONE = int(raw)"), "/content/one.txt"),
    (using("import not_installed\nONE = not_installed.one"), "the module `not_installed`"),
    (using("lines = !echo 1\nONE = int(lines[0])"), "shell commands do not run"),
    (using("import os\nONE = os._exit(1)"), "the statement in cell 4, line 3"),
    (f"%store -r ONE\n{ANSWER} * ONE", "`%store -r`"),
    (f"%%cython\n{ANSWER}", "`%%cython`"),
    (ANSWER.replace("error_rate", "errorRate"), "There is `errorRate`"),
    (text_cell(ANSWER), "a text cell"),
    ("def main():\n    " + ANSWER.replace("\n", "\n    "), "does not take effect"),
]  # fmt: skip


@pytest.mark.parametrize(("answer", "words"), FOREIGN, ids=range(len(FOREIGN)))
def test_a_loss_that_may_not_be_the_students_doing_is_named_and_flagged(mark, default, answer, words):
    result = mark(notebook(*cells(error_rate=answer)), marker=default)
    assert lost(result).keys() == {"error_rate"}
    assert [words in flag for flag in result.flags] == [True], result.flags


OWN = [
    doing("np.linalg.inverse(X)"),
    doing("y.length"),
    doing("[].push(1)"),
    doing("X @ X"),
    doing("print(undefined)"),
    doing("if y"),
    doing("fit(X, y, penalty=1)"),
    ANSWER + " * 2\nimport not_installed\ndata = np.loadtxt('C:/me.txt')",
    "def error_rate(predict, X, y):\n    raise NotImplementedError",
]


@pytest.mark.parametrize("answer", OWN, ids=range(len(OWN)))
def test_the_students_own_mistake_is_final(mark, answer):
    result = mark(notebook(*cells(error_rate=answer)))
    assert (lost(result).keys(), result.flags) == ({"error_rate"}, ())


def test_a_wrong_value_from_a_notebook_of_python_2_is_flagged(mark, default):
    saved = json.loads(notebook(*cells(error_rate=ANSWER + " + 1 / 2"))) | {
        "metadata": {"language_info": {"version": "2.7.18"}}
    }
    assert "Python 2" in mark(json.dumps(saved), marker=default).flags[0]


def checked(answer, printed):
    return code_cell(
        f'{answer}\ncheck("error_rate")', outputs=[{"output_type": "stream", "name": "stdout", "text": [printed]}]
    )


RECORD = '{"format": 1, "passed": ["error_rate", "fit"], "versions": {"NumPy": "0.9.1"}}'


@pytest.mark.parametrize(
    "files",
    [
        {"a.ipynb": notebook(*cells(error_rate=checked(ANSWER + " * 2", "✓ error_rate: Right on every case.\n")))},
        {"a.ipynb": notebook(*cells(error_rate=checked("", "1. Small exercises\n   ✓ error_rate   passed\n")))},
        {"a.ipynb": notebook(*cells(error_rate=ANSWER + " * 2")), "self-check.json": RECORD},
    ],
)
def test_a_pass_at_home_earns_no_mark_but_a_look(mark, default, files):
    result = mark(files, marker=default)
    [flag] = result.flags
    assert (result.marks["error_rate"].score, flag.startswith("`error_rate` passed the student's own check")) == (
        0,
        True,
    )
    assert ("The student had NumPy 0.9.1" in flag) == ("self-check.json" in files)


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.ipynb": notebook(
                *cells(error_rate=checked(ANSWER + " * 2", "✗ error_rate: wrong\n? error_rate: wrong\n"))
            )
        },
        {
            "a.ipynb": notebook(
                *cells(smooth_penalty=checked("smooth_penalty = 'lasso'", "? smooth_penalty: The form is right."))
            )
        },
        {"a.ipynb": notebook(*cells(error_rate=ANSWER + " * 2")), "self-check.json": '{"passed": 7'},
    ],
)
def test_a_check_that_agrees_or_cannot_be_read_raises_no_flag(mark, default, files):
    result = mark(files, marker=default)
    assert (len(lost(result)), result.flags) == (1, ())
