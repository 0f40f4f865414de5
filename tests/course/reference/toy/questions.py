"""Small exercises

Each column of $X$ is an example.
"""

import numpy as np

from grader import Case, answer, exercise, mistake, public_data, written

from .probes import first_is_positive, labels_given


def problems(rng):
    for d, n in [(1, 4), (3, 8), (6, 4)]:
        yield Case(f"d={d}, n={n}", X=rng.normal(size=(d, n)), y=rng.normal(size=n), lam=0.7)


def labelled(rng):
    for n in (7, 101, 997):
        yield Case(f"n={n}", predict=first_is_positive, X=rng.normal(size=(2, n)), y=rng.integers(2, size=n))


def cuts(rng):
    yield Case("a cut", cut=rng.uniform(-1, 1), points=rng.normal(size=40))


@public_data
def numbers_file():
    return {"numbers.txt": "1 2 3\n"}


@exercise(points=2, cases=problems)
def ridge_dual(X, y, lam):
    """Ridge weights from the n × n system."""
    return X @ np.linalg.solve(X.T @ X + lam * np.eye(len(y)), y)


@mistake(ridge_dual, credit=0.25)
def scaled_penalty(X, y, lam):
    """The penalty is multiplied by n."""
    return ridge_dual(X, y, lam * len(y))


@exercise(points=2, cases=problems, builds_on=[ridge_dual])
def fit(X, y, lam):
    """Return `(w, loss)`: the ridge weights and their mean squared error."""
    w = ridge_dual(X, y, lam)
    return w, np.mean((w @ X - y) ** 2)


@exercise(points=1, cases=labelled, forbid=["sklearn.model_selection"])
def error_rate(predict, X, y):
    """The share of wrong labels."""
    return np.mean(predict(X) != y)


@exercise(points=1, cases=cuts, probe=labels_given)
def threshold_classifier(cut):
    """Return a function that labels each number 1 if it is above `cut`, and 0 if not."""
    return lambda points: (points > cut).astype(int)


@answer(points=1, options=["lasso", "ridge"])
def smooth_penalty():
    """Which method has a differentiable penalty?"""
    return "ridge"


@written(rubric={"Sets the gradient to zero": 2, "Solves for w": 1})
def dual_proof():
    """Derive the dual form."""
    return "The gradient vanishes where $w$ is a combination of the examples."
