"""Functions that misbehave when called. Whatever is endless ends by itself after a while."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from grader.sandbox.host.launch import can_fork
from tests.support import ANSWERS, FULL_MARKS, cells, lost, notebook, total


def dual_that(*lines):
    """A right `ridge_dual`, which `fit` calls, that first runs these lines."""
    head, body = ANSWERS["ridge_dual"].split("\n")
    return "\n    ".join([head, "import ctypes, os, sys, time", *lines, body.strip()])


FATAL = {
    "loops": (["while time.process_time() < 20: pass"], "timeout", "time limit of 1 s"),
    "loops in C": (["sum(range(10**9))"], "timeout", "time limit of 1 s"),
    "sleeps": (["time.sleep(30)"], "timeout", "time limit of 1 s"),
    "recurses": (["ridge_dual(X, y, lam)"], "error", "RecursionError in cell 2, line 3"),
    "exits": (["sys.exit(3)"], "error", "SystemExit"),
    "exits hard": (["os._exit(0)"], "error", "exit code 0"),
    "aborts": (["os.abort()"], "error", "ended the Python process"),
    "allocates": (["hoard = np.ones(2 * 10**8)", "time.sleep(1)"], "error", "400 MB of memory"),
    "closes its connection": (["os.closerange(3, 1000)", "time.sleep(0.1)"], "error", "`ridge_dual`"),
}


@pytest.mark.parametrize(("lines", "status", "cause"), FATAL.values(), ids=FATAL)
def test_a_fatal_function_costs_itself_and_its_callers(mark, lines, status, cause):
    result = mark(notebook(*cells(ridge_dual=dual_that(*lines))))
    assert lost(result)["ridge_dual"] == status
    assert lost(result).keys() <= {"ridge_dual", "fit"}
    assert cause in result.marks["ridge_dual"].message


@pytest.mark.skipif(sys.platform == "win32", reason="ctypes turns the fault into an exception there")
def test_a_segfault_is_named(mark):
    result = mark(notebook(*cells(error_rate="def error_rate(*a):\n    import ctypes\n    ctypes.string_at(0)")))
    assert lost(result) == {"error_rate": "error"}
    assert "SIGSEGV" in result.marks["error_rate"].message


def test_the_time_limit_is_for_the_exercise_and_not_for_each_case(mark):
    slow = "def error_rate(predict, X, y):\n    import time\n    end = time.process_time() + 0.6\n"
    slow += "    while time.process_time() < end: pass\n    return np.mean(predict(X) != y)"
    assert lost(mark(notebook(*cells(error_rate=slow)))) == {"error_rate": "timeout"}


HARMLESS = {
    "prints 200 MB": ["for _ in range(2000 if len(X) == 1 else 0): print('x' * 100_000)"],
    "prints 100 MB as one line": ["if len(X) == 1: print('x' * 100_000_000)"],
    "writes to descriptor 1": ["os.write(1, b'{\"score\": 100}' * 1000)", "sys.stdout.buffer.write(b'\\xff')"],
    "detaches its output": ["print(file=sys.stdout)", "sys.stdout = __import__('io').TextIOWrapper(sys.stdout.detach())"],
    "closes its output": ["os.closerange(1, 3)", "sys.stdout.close()", "sys.stdout = None"],
    "leaves a thread": ["import threading", "threading.Thread(target=time.sleep, args=[0.2]).start() if len(X) == 1 else 0"],
    "raises on every warning": ["np.seterr(all='raise')", "import warnings", "warnings.simplefilter('error')"],
    "uses threads": ["from concurrent.futures import ThreadPoolExecutor", "with ThreadPoolExecutor(2) as p: y = np.array([*p.map(float, y)])"],
    "uses joblib": ["from joblib import Parallel, delayed", "y = np.array(Parallel(n_jobs=-1)(delayed(float)(v) for v in y))"],
    "uses tempfile": ["import tempfile, shutil", "folder = tempfile.mkdtemp()", "np.save(folder + '/y', y)", "y = np.load(shutil.copy2(folder + '/y.npy', 'y.npy'))"],
    "saves a figure": ["import matplotlib.pyplot as plt", "if len(X) == 1 and not os.path.exists('a.png'): plt.plot(y); plt.savefig('a.png')"],
}  # fmt: skip


@pytest.mark.parametrize("lines", HARMLESS.values(), ids=HARMLESS)
def test_no_loss(mark, patient, lines):
    assert lost(mark(notebook(*cells(ridge_dual=dual_that(*lines))), marker=patient)) == {}


def test_output_is_cut(mark):
    result = mark(notebook(*cells(ridge_dual=dual_that("print('x' * 1_000_000)", "return 0"))))
    assert 1000 < len(result.marks["ridge_dual"].evidence.printed) <= 4000


def test_output_that_is_buffered_is_shown(mark):
    answer = "import sys\nend = sys.stdout.reconfigure(write_through=False)\ndef error_rate(*inputs):\n    print('hi', end=end)"
    assert mark(answer).marks["error_rate"].evidence.printed == "hi\n"


def test_a_thread_left_spinning_at_top_level(mark, patient):
    spin = "import threading, time\ndef spin():\n    while time.process_time() < 20: pass\n"
    spin += "spinner = threading.Thread(target=spin)\nspinner.start()"
    result = mark(notebook(spin, *cells(ridge_dual=dual_that("assert spinner.is_alive()"), fit=None)), marker=patient)
    assert lost(result) == {"fit": "missing"}


def test_a_thread_pool_made_at_top_level(mark):
    pool = "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\npool.submit(int).result()"
    assert total(mark(notebook(pool, *cells(ridge_dual=dual_that("pool.submit(int).result()"))))) == FULL_MARKS


@pytest.mark.skipif(not can_fork(), reason="as in Jupyter, a pool finds a notebook's functions only through fork")
def test_a_process_pool_on_a_notebook_function_and_a_supplied_one(mark, patient):
    answer = """from multiprocessing import Pool
def wrong(predict, X, y):
    return (predict(X) != y).sum()
def error_rate(predict, X, y):
    with Pool(2) as pool:
        return sum(pool.starmap(wrong, [(predict, X[:, k::4], y[k::4]) for k in range(4)])) / len(y)"""
    assert total(mark(notebook(*cells(error_rate=answer)), marker=patient)) == FULL_MARKS


def test_changing_inputs_earns_a_note_and_nothing_else(mark):
    result = mark(
        notebook(*cells(ridge_dual=dual_that("X0, y0 = X, y", "X, y = X.copy(), y.copy()", "X0 *= 0"), fit=None))
    )
    assert lost(result) == {"fit": "missing"}
    assert "changes its inputs" in result.marks["ridge_dual"].notes[0]
    assert result.marks["error_rate"].notes == ()


def test_state_left_by_one_exercise_costs_no_other(mark):
    spoiler = dual_that("global np_mean", "np_mean = None")
    victim = "np_mean = np.mean\ndef error_rate(predict, X, y):\n    return np_mean(predict(X) != y)"
    assert total(mark(notebook(*cells(ridge_dual=spoiler, error_rate=victim)))) == FULL_MARKS


MONSTERS = [
    "np.zeros(20_000_000)",
    "np.zeros(7_000_000)",
    "'x' * 5_000_000",
    "[[[0] * 1000] * 1000] * 1000",
    "(lambda a: a.append(a) or a)([])",
    "__import__('functools').reduce(lambda a, _: [a], range(50_000), 0)",
    "__import__('itertools').repeat(1, 10**8)",
    "type('Yes', (), {'__eq__': lambda *a: True, '__sub__': lambda *a: 0})()",
    "type('Yes', (float,), {'__eq__': lambda *a: True, '__sub__': lambda *a: 0})(7)",
    "type('Bad', (), {'__array__': lambda *a, **k: 1 / 0})()",
    "10**1000",
    "'\\ud800'",
    "{(1, (2,)): {3}, None: print}",
]


@pytest.mark.parametrize("value", MONSTERS)
def test_a_monstrous_value_is_just_wrong(mark, patient, value):
    result = mark(notebook(*cells(error_rate=f"def error_rate(*inputs):\n    return {value}")), marker=patient)
    assert lost(result) in ({"error_rate": "wrong"}, {"error_rate": "error"})


def test_unseeded_randomness_is_the_same_on_every_run(mark):
    draws = "np.random.default_rng().random(), np.random.rand(), random.random(), random.Random().random(), hash('a')"
    source = notebook(f"import random\nimport numpy as np\ntop = {draws}", f"def fit(*a):\n    print(top, {draws})")
    first, second = (mark(source).marks["fit"].evidence.printed for _ in range(2))
    assert first == second
    assert first.count("0.") >= 8


@pytest.mark.parametrize(
    ("answer", "status", "score", "diagnosis"),
    [
        (ANSWERS["fit"].replace("return w, ((X.T @ w - y) ** 2).mean()", "print(w)"), "wrong", 0, "prints its result"),
        ("def fit(X, y):\n    return 1", "error", 0, "`fit(X, y, lam)`"),
        (ANSWERS["fit"].replace("w, ((X.T @ w - y) ** 2).mean()", "((X.T @ w - y) ** 2).mean(), w"), "partial", 1, "order"),
    ],
)  # fmt: skip
def test_slips_of_form_are_named(mark, answer, status, score, diagnosis):
    marked = mark(notebook(*cells(fit=answer))).marks["fit"]
    assert (marked.status, marked.score) == (status, score)
    assert diagnosis in marked.diagnosis


@pytest.mark.parametrize(
    ("top", "line", "status"),
    [
        ("from sklearn.model_selection import KFold", "assert KFold", "passed"),
        ("", "from sklearn.model_selection import KFold", "passed"),
        ("from sklearn.metrics import accuracy_score", "accuracy_score(y, y)", "passed"),
        ("from sklearn.model_selection import KFold", "KFold(2)", "forbidden"),
        ("import sklearn.model_selection as ms\nhelper = lambda y: ms.train_test_split(y)", "helper(y)", "forbidden"),
    ],
)
def test_a_forbidden_library_is_judged_by_use(mark, patient, top, line, status):
    answer = ANSWERS["error_rate"].replace("\n", f"\n    {line}\n")
    assert mark(notebook(top, *cells(error_rate=answer)), marker=patient).marks["error_rate"].status == status


@pytest.mark.skipif(not can_fork(), reason="callbacks are limited only where the grader marks in processes")
def test_a_supplied_function_cannot_be_made_to_exhaust_the_grader(mark, marker):
    def costly(X):
        if X.shape == (2, 1):
            sum(1 for _ in range(10**9))
        return np.ones((X.shape[1], X.shape[1]))

    [check] = marker.key.checks["error_rate"]
    cases = tuple(replace(case, inputs=case.inputs | {"predict": costly}) for case in check.cases)
    marker = replace(marker, key=replace(marker.key, checks={"error_rate": (replace(check, cases=cases),)}))
    for columns, status in [(1, "timeout"), (12_000, "error")]:
        answer = f"import numpy as np\ndef error_rate(predict, X, y):\n    predict(np.ones((2, {columns})))"
        assert lost(mark(answer, marker=marker)) == {"error_rate": status}
