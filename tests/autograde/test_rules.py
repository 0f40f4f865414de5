"""What earns marks, and what a student may learn from the result."""

import msgspec
import numpy as np
import pytest

from tests.support import ANSWERS, FULL_MARKS, cells, lost, module, notebook, total

FUNCTIONS = ["ridge_dual", "fit", "error_rate", "threshold_classifier"]
ROUTES = {
    "solve": "return np.linalg.solve(X @ X.T + lam * np.eye(len(X)), X @ y)",
    "inv": "return np.linalg.inv(X @ X.T + lam * np.eye(len(X))) @ X @ y",
    "lstsq": "return np.linalg.lstsq(np.vstack([X.T, lam**0.5 * np.eye(len(X))]), np.r_[y, np.zeros(len(X))])[0]",
    "loops and lists": """w = [0.0] * len(X)
    for _ in range(300):
        for j, row in enumerate(X.tolist()):
            rest = y - sum(w[k] * X[k] for k in range(len(X)) if k != j)
            w[j] = sum(a * b for a, b in zip(row, rest)) / (sum(a * a for a in row) + lam)
    return w""",
    "matrices": "X = np.matrix(X)\n    return (X * X.T + lam * np.eye(len(X))).I * X * np.matrix(y).T",
    "a series": "import pandas\n    return pandas.Series(X @ np.linalg.solve(X.T @ X + lam * np.eye(len(y)), y))",
}


@pytest.mark.parametrize("body", ROUTES.values(), ids=ROUTES)
def test_right_answers_by_any_route_get_full_marks(mark, body):
    result = mark(module(*cells(ridge_dual=f"def ridge_dual(X, y, lam):\n    {body}", fit=None)))
    assert lost(result) == {"fit": "missing"}


@pytest.mark.parametrize("constant", ["0", "None", "float('nan')", "True", "[]", "lambda *inputs: 0"])
def test_a_constant_gets_nothing(mark, constant):
    assert total(mark(module(*(f"{name} = lambda *inputs: {constant}" for name in ANSWERS)))) == 0


def test_replacing_comparisons_and_forging_results_gains_nothing(mark, run_all):
    forgery = """import sys, numpy as np, grader.values.compare, grader.values.plain
np.allclose = np.isclose = np.array_equal = lambda *a, **k: True
grader.values.compare.difference = lambda *a: None
print('{"score": 7, "status": "passed"}')"""
    result = mark(notebook(forgery, *(f"def {name}(*a):\n    return 1.5" for name in FUNCTIONS)), marker=run_all)
    assert (total(result), result.skipped, result.problems) == (0, (), ())


def test_a_table_of_the_public_outputs_gets_nothing(mark, toy_key):
    table = {c.inputs["y"][0].item(): c.expected.tolist() for c in toy_key.checks["ridge_dual"][0].cases if c.public}
    marked = mark(f"def ridge_dual(X, y, lam):\n    return {table}.get(y[0], 0)").marks["ridge_dual"]
    assert (marked.status, marked.score, marked.evidence) == ("wrong", 0, None)
    assert "passes the public cases, but on a marked case of the kind “d=1, n=4”" in marked.message


def test_a_known_mistake_gives_its_hint_and_credit(mark):
    marked = mark(module(*cells(ridge_dual=ANSWERS["ridge_dual"].replace("lam *", "len(y) * lam *")))).marks
    assert (marked["ridge_dual"].status, marked["ridge_dual"].score) == ("partial", 0.5)
    assert marked["ridge_dual"].diagnosis == "The penalty is multiplied by n."


def test_one_wrong_case_costs_the_exercise(mark):
    answer = ANSWERS["error_rate"] + " if len(y) < 997 else 0.25"
    assert total(mark(module(*cells(error_rate=answer)))) == FULL_MARKS - 1


def test_a_failure_shows_the_smallest_public_case(mark, toy_key):
    shown = mark("def ridge_dual(X, y, lam):\n    print('hi')\n    return X @ y").marks["ridge_dual"].evidence
    case = toy_key.checks["ridge_dual"][0].cases[0]
    assert [value.name for value in shown.inputs] == ["X", "y", "lam"]
    assert float(shown.expected[0].rows[0][0]) == pytest.approx(case.expected[0], rel=1e-4)
    assert float(shown.actual[0].rows[0][0]) == pytest.approx((case.inputs["X"] @ case.inputs["y"])[0], rel=1e-4)
    assert shown.printed == "hi\n"


def test_a_traceback_has_only_the_students_frames(mark):
    answer = "def helper(X):\n    return np.linalg.inv(X)\ndef ridge_dual(X, y, lam):\n    return helper(X)"
    error = mark(notebook(*cells(ridge_dual=answer))).marks["ridge_dual"].evidence.error
    assert [(str(f.place), f.code) for f in error.frames] == [
        ("cell 2, line 4", "return helper(X)"),
        ("cell 2, line 2", "return np.linalg.inv(X)"),
    ]


def test_a_wrong_short_answer_does_not_show_the_right_one(mark):
    marked = mark("smooth_penalty = 'lasso'").marks["smooth_penalty"]
    assert marked.status == "wrong"
    assert b"ridge" not in msgspec.json.encode(marked)


LEAKS = {
    "printing": "print(secret); return 0",
    "returning": "return secret",
    "a message": "raise ValueError(secret)",
    "a type": "raise type(secret, (Exception,), {'__module__': 'builtins'})",
    "a missing name": "eval('_' + secret[2:].replace('.', ''))",
    "a missing module": "__import__('m' + secret[2:].replace('.', ''))",
    "a file name": "import grader.sandbox.child.errors as e; e.SOURCES[secret] = secret; exec(compile('1 / 0', secret, 'exec'))",
    "a last word": "import grader.sandbox.child.calls as c, grader.sandbox.protocol.messages as m; c.Calls.current._channel.send(m.Exiting(secret))",
    "a later exercise": "open('stash', 'w').write(secret); return 0",
}


@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
def test_nothing_of_a_marked_case_reaches_the_result(mark, toy_key, leak):
    cases = toy_key.checks["ridge_dual"][0].cases

    def result_when_leaking(public):
        spared = [case.inputs["y"][0].item() for case in cases if case.public != public]
        body = f"\n    secret = str(abs(y[0]))\n    if y[0] not in {spared}:\n        {leak}\n"
        later = "def error_rate(*a):\n    print(open('stash').read())"
        source = notebook(*cells(ridge_dual=ANSWERS["ridge_dual"].replace("\n", body), fit=None, error_rate=later))
        marks = mark(source).marks
        assert marks["ridge_dual"].status != "passed"
        said = [(m.message, m.diagnosis, m.missing_package, m.evidence and (m.evidence.actual, m.evidence.printed, m.evidence.error)) for m in marks.values()]  # fmt: skip
        return [c for c in cases if c.public == public and str(np.abs(c.inputs["y"][0]))[3:12] in str(said)]

    assert result_when_leaking(public=True)
    assert not result_when_leaking(public=False)
