"""No mark is lost in silence to anything but the student's own logic."""

import json
import sys
from importlib.metadata import version

import numpy as np
import pytest

from tests.support import ANSWERS, cells, code_cell, flags, lost, module, notebook, text_cell

ANSWER = ANSWERS["error_rate"]


def doing(line):
    return ANSWER.replace("\n", f"\n    {line}\n")


def using(statement):
    """It falls back on a wrong value if the statement fails."""
    return f"ONE = 2\n{statement}\n{ANSWER} * ONE"


def needs_numpy(version):
    return pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < version, reason="this NumPy still allows it")


FROM_THE_ENVIRONMENT = [
    pytest.param(doing("np.trapz(y)"), "Use `np.trapezoid`", marks=needs_numpy("2.4.0")),
    pytest.param(doing("np.float_(1)"), "Use `np.float64`", marks=needs_numpy("2.0.0")),
    pytest.param(doing("y.ptp()"), "lacks what other versions have", marks=needs_numpy("2.0.0")),
    pytest.param(doing("float(np.ones((1, 1)))"), "Older versions allowed that", marks=needs_numpy("2.4.0")),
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
    (doing("try: open('/no/one.txt')\n    except Exception: return None"), "/no/one.txt"),
    (using("try: ONE = np.loadtxt('mine.txt')\nexcept OSError: pass"), "mine.txt"),
    (using("import os\nif os.path.exists('/content/one.txt'): ONE = 1"), "/content/one.txt"),
    (using("import sys\nONE = int(sys.argv[1])"), "`sys.argv`"),
    (using("def set_up():\n    global ONE\n    ONE = np.loadtxt('one.txt')\nset_up()"), "one.txt"),
    (f"C = {{}}\nC['one'] = np.loadtxt('one.txt')\n{ANSWER} * C['one']", "one.txt"),
    (f"T = []\ndef fill():\n    __import__('os')._exit(1)\n    T.append(1)\nfill()\n{ANSWER} * T[0]", "the statement in cell 4, line 5"),
    (f"%store -r ONE\n{ANSWER} * ONE", "`%store -r`"),
    (f"%%cython\n{ANSWER}", "`%%cython`"),
    (ANSWER.replace("error_rate", "errorRate"), "There is `errorRate`"),
    (text_cell(ANSWER), "a text cell"),
    ("def main():\n    " + ANSWER.replace("\n", "\n    "), "does not take effect"),
]  # fmt: skip


@pytest.mark.parametrize(("answer", "words"), FROM_THE_ENVIRONMENT, ids=range(len(FROM_THE_ENVIRONMENT)))
def test_a_loss_that_may_not_be_the_students_doing_is_named_and_flagged(mark, answer, words):
    result = mark(notebook(*cells(error_rate=answer)))
    assert lost(result).keys() == {"error_rate"}
    assert [words in flag for flag in flags(result)] == [True], flags(result)


@pytest.mark.parametrize(
    "start", ["from h import one\ndef error_rate(*a):", "def error_rate(*a):\n    from h import one"]
)
def test_an_error_that_a_helper_hides_is_flagged(mark, start):
    helper = "def one():\n    try:\n        return open('/no/one.txt')\n    except OSError:\n        return 7"
    result = mark({"a.py": module(*cells(error_rate=f"{start}\n    return one()")), "h.py": helper})
    assert ["/no/one.txt" in flag for flag in flags(result)] == [True]


def test_a_bug_beside_a_working_fallback_for_a_missing_file_is_named_and_not_flagged(mark):
    helper = "def size(X):\n    try:\n        return int(open('size.txt').read())\n    except OSError:\n        return X.shape[1]"
    answer = ANSWERS["ridge_dual"].replace("X.shape[1]", "size(X)").replace("+ lam", "- lam")
    result = mark(module(helper, *cells(ridge_dual=answer)))
    assert (flags(result), "in place of" in result.marks["ridge_dual"].diagnosis) == ((), True)


OWN_MISTAKES = [
    "def error_rate(predict, X, y, *argv):\n    'No argv or environ is used.'\n    return 7",
    doing("np.linalg.inverse(X)"),
    doing("y.length"),
    doing("[].push(1)"),
    doing("X @ X"),
    doing("print(undefined)"),
    doing("if y"),
    doing("if len(y):\n\tpass"),
    doing("try: {}[1]\n    except KeyError: return None"),
    f"T = [2]\n{ANSWER} * T[0]\nprint(error_rate(np.loadtxt('mine.txt'), 1, 1))",
    doing("fit(X, y, penalty=1)"),
    ANSWER + " * 2\nimport not_installed\ndata = np.loadtxt('C:/me.txt')",
    "def error_rate(predict, X, y):\n    raise NotImplementedError",
]


@pytest.mark.parametrize("answer", OWN_MISTAKES, ids=range(len(OWN_MISTAKES)))
def test_the_students_own_mistake_is_final(mark, either_path, answer):
    result = mark(notebook(*cells(error_rate=answer)), marker=either_path)
    assert (lost(result).keys(), flags(result)) == ({"error_rate"}, ())


@pytest.mark.skipif(int(version("pandas").split(".")[0]) < 3, reason="this pandas still allows it")
@pytest.mark.parametrize(
    "lines", ["t['a'][0] = 1\nONE = t['a'][0]", "ONE = t.mean()[0] + 1", "t['a'].values[0] = 1\nONE = t['a'][0]"]
)
def test_what_pandas_once_allowed_is_flagged(mark, patient, lines):
    answer = "import pandas as pd\n" + using(f"t = pd.DataFrame({{'a': [0]}})\n{lines}")
    assert "pandas before 3" in flags(mark(notebook(*cells(error_rate=answer)), marker=patient))[0]


WRONG = module(*cells(error_rate=f"{ANSWER} * ONE"))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.py": "def fit(X, y, lam):\n    raise NotImplementedError", "a.html": "<html>"}, "No exercise is started"),
        (
            {"a.py": WRONG.replace("* ONE", "* one()"), "b.py": "def one():\n    return 1"},
            "b.py defines but a.py does not import",
        ),
        (
            {"a.py": f"from h import ONE\n{WRONG}", "h.py": "ONE = 2", "h (1).py": "ONE = 1"},
            "h (1).py may be a later version",
        ),
        (
            {"a.py": f"ONE = int(open('data/numbers.txt').read(1))\n{WRONG}", "data/numbers.txt": "2"},
            "own copy of data/numbers.txt",
        ),
        (
            {"a.py": f"ONE = 2\n{WRONG}", "old/a.py": module(*cells(error_rate=doing("xrange(1)")))},
            "old/a.py has another answer",
        ),
    ],
)
def test_a_loss_that_may_come_of_how_the_files_were_sent_is_flagged(mark, files, words):
    assert [words in flag for flag in flags(mark(files))] == [True]


def test_a_wrong_value_from_a_notebook_of_python_2_is_flagged(mark):
    saved = json.loads(notebook(*cells(error_rate=ANSWER + " + 1 / 2"))) | {
        "metadata": {"language_info": {"version": "2.7.18"}}
    }
    assert "Python 2" in flags(mark(json.dumps(saved)))[0]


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
def test_a_pass_in_the_self_check_earns_no_points_but_is_flagged(mark, files):
    result = mark(files)
    [flag] = flags(result)
    assert (result.marks["error_rate"].score, flag.startswith("The student's own check passed `error_rate`")) == (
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
def test_a_check_that_agrees_or_cannot_be_read_raises_no_flag(mark, files):
    result = mark(files)
    assert (len(lost(result)), flags(result)) == (1, ())
