import msgspec
import pytest

from tests.support import ANSWERS, FULL_MARKS, cells, lost, notebook, total

WRONG_DUAL = "def ridge_dual(X, y, lam):\n    return X @ y"


@pytest.mark.parametrize("dual", [WRONG_DUAL, "def ridge_dual(X, y, lam):\n    return 1 / 0", "def ridge_dual(:"])
def test_one_bug_costs_marks_once(mark, dual):
    result = mark(notebook(*cells(ridge_dual=dual)))
    assert (lost(result).keys(), total(result)) == ({"ridge_dual"}, FULL_MARKS - 2)
    assert "passes when it is run with a correct `ridge_dual`" in result.marks["fit"].message


def test_it_reaches_into_a_helper_module(mark):
    helpers = "\n".join(["import numpy as np", WRONG_DUAL, ANSWERS["fit"]])
    main = notebook(*cells(ridge_dual="from helpers import ridge_dual, fit", fit=None))
    assert lost(mark({"a.ipynb": main, "helpers.py": helpers})) == {"ridge_dual": "wrong"}


@pytest.mark.parametrize(
    ("fit", "status"),
    [(ANSWERS["fit"].replace("** 2", "** 4"), "wrong"), ("def fit(X, y, lam):\n    pass", "missing")],
)
def test_a_second_bug_or_no_attempt_earns_nothing(mark, fit, status):
    assert lost(mark(notebook(*cells(ridge_dual=WRONG_DUAL, fit=fit)))) == {"ridge_dual": "wrong", "fit": status}


@pytest.mark.parametrize("dual", [None, "def ridge_dual(X, y, lam):\n    raise NotImplementedError"])
def test_a_function_that_was_never_started_is_not_lent(mark, dual):
    assert lost(mark(notebook(*cells(ridge_dual=dual)))) == {"ridge_dual": "missing", "fit": "error"}


def test_it_follows_only_declared_dependencies(mark):
    answer = ANSWERS["error_rate"].replace("\n", "\n    assert ridge_dual(np.eye(1), np.ones(1), 1) == 0.5\n")
    assert lost(mark(notebook(*cells(ridge_dual=WRONG_DUAL, error_rate=answer))))["error_rate"] == "error"


def test_the_references_outputs_are_never_shown(mark):
    spy = "def fit(X, y, lam):\n    w = ridge_dual(np.eye(1), np.array([24691.2]), 1.0)\n    print(w)\n    raise ValueError(w)"
    said = msgspec.json.encode(mark(notebook(*cells(ridge_dual=WRONG_DUAL, fit=spy))))
    assert (b"[24691.2]\\n" in said, b"12345.6" in said) == (True, False)


def test_the_reference_is_not_handed_a_huge_problem(mark):
    greedy = ANSWERS["fit"].replace("\n", "\n    ridge_dual(np.ones((1, 2000)), np.ones(2000), 1.0)\n", 1)
    assert lost(mark(notebook(*cells(ridge_dual=WRONG_DUAL, fit=greedy)))) == {"ridge_dual": "wrong", "fit": "wrong"}
