"""Mistakes that the sheet's author did not list."""

import pytest

from tests.support import cells, module

RIGHT = "X @ np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), y)"
HELPERS = f"solve = lambda X, y, lam: {RIGHT}\nonly_if_wide = lambda w, X: w if len(X) < X.shape[1] else np.cos(w)"
CAUSES = {
    "-w": "The sign is wrong",
    "2 * w": "always 2 times",
    "w * len(y)": "`len(y)` times the expected value. A division by it is missing",
    "w * len(y) / (len(y) - 1)": "`len(y) / (len(y) - 1)` times",
    "-w / len(X)": "`-1 / X.shape[0]` times",
    "w + 1": "too large by 1",
    "w ** 2": "the square of",
    "np.exp(w)": "Is a logarithm missing?",
    "np.abs(w)": "the sign is lost",
    "w[::-1]": "reverse order",
    "w.sum()": "the sum of the expected entries",
    "w * 0": "always 0",
    "w.round(3)": "rounded to 3 decimals",
    "w * (1 + 1e-4 * np.sin(w))": "Precision is lost",
    "w * np.log(-np.ones(len(w)))": "NaN",
    "solve(X, y, 2 * lam)": "`2 * lam` in place of `lam`",
    "solve(X, y, lam**2)": "`lam ** 2` in place of `lam`",
    "solve(X.T, y, lam)": "right for the transpose of `X`",
    "only_if_wide(w, X)": "one kind of case only: “d=6, n=4”",
    "w if len(X) > 1 else None": "one branch has no `return`",
    "X @ np.linalg.solve(X.T @ X - lam * np.eye(len(y)), y)": "`-lam` in place of `lam`",
    "X @ np.linalg.solve(X.T @ X + lam * np.ones(len(y)), y + 0 * lam)": "`np.eye(len(y))` in place of `np.ones(len(y))`, in work.py, line 10",
    "X @ (X.T @ X + lam * np.eye(len(y))) ** -1 @ y": "right with `np.linalg.inv(",
    "np.linalg.solve(X.T @ X + lam * np.eye(len(y)), y)": "of shape `(len(y))`, and the expected result is of shape `(X.shape[0])`",
    "w[0, 0]": "right with `w` in place of `w[0, 0]`",
    "np.sin(np.cos(w)) + y[0]": None,
    "np.cumsum(np.cos(w))": None,
}


@pytest.mark.parametrize(("result", "cause"), CAUSES.items())
def test_the_cause_is_named_or_nothing_is_claimed(mark, result, cause):
    answer = f"def ridge_dual(X, y, lam):\n    w = X.shape[1] == len(y) and solve(X, y, lam)\n    return {result}"
    diagnosis = mark(module("import numpy as np", HELPERS, answer)).marks["ridge_dual"].diagnosis
    assert diagnosis is None if cause is None else cause in diagnosis


def test_the_wrong_one_of_several_values_is_named(mark):
    answer = "def fit(X, y, lam):\n    w = ridge_dual(X, y, lam)\n    return w, np.mean((w @ X - y) ** 2) ** 0.5"
    result = mark(module(*cells(fit=answer))).marks["fit"]
    assert result.message.startswith("The second value that `fit` returns is wrong. It gave ")
    assert "In the second value that it returns, yours is always the square root" in result.diagnosis


def test_parameters_in_another_order_are_named(mark):
    answer = f"import numpy as np\ndef ridge_dual(y, X, lam):\n    return {RIGHT}"
    assert "`ridge_dual(X, y, lam)`" in mark(answer).marks["ridge_dual"].diagnosis
