"""Ten light functions

Each row of $X$ is an example.
"""

import numpy as np

from grader import Case, exercise

SHAPES = [(4, 1), (6, 2), (9, 3), (14, 4), (20, 5)]


def vectors(rng):
    for n, _ in SHAPES:
        yield Case(f"n={n}", z=rng.normal(size=n).round(2))


def tables(rng):
    for n, d in SHAPES:
        yield Case(f"n={n}, d={d}", X=rng.normal(size=(n, d)).round(2))


def fits(rng):
    for n, d in SHAPES:
        X, y, w = (rng.normal(size=size).round(2) for size in [(n, d), n, d])
        yield Case(f"n={n}, d={d}", X=X, y=y, w=w)


def ridges(rng):
    for case in fits(rng):
        yield Case(case.label, X=case.inputs["X"], y=case.inputs["y"], lam=round(rng.uniform(0.2, 3), 2))


@exercise(points=1, cases=vectors)
def sigmoid(z):
    r"""Return $1 / (1 + e^{-z})$ for each entry."""
    return 1 / (1 + np.exp(-z))


@exercise(points=1, cases=vectors)
def softmax(z):
    r"""Return $e^{z_i} / \sum_j e^{z_j}$ for each entry."""
    return np.exp(z) / np.exp(z).sum()


@exercise(points=1, cases=vectors)
def variance(z):
    """Return the mean squared distance from the mean."""
    return np.mean((z - z.mean()) ** 2)


@exercise(points=1, cases=vectors)
def length(z):
    """Return the Euclidean norm."""
    return np.sqrt(z @ z)


@exercise(points=1, cases=tables)
def column_sizes(X):
    """Return the mean absolute value of each column."""
    return np.abs(X).mean(axis=0)


@exercise(points=1, cases=tables)
def second_moment(X):
    r"""Return $X^\top X / n$."""
    return X.T @ X / len(X)


@exercise(points=1, cases=fits)
def squared_error(X, y, w):
    """Return the mean squared error of $Xw$."""
    return np.mean((X @ w - y) ** 2)


@exercise(points=1, cases=fits)
def error_gradient(X, y, w):
    """Return the gradient of that error in $w$."""
    return 2 * X.T @ (X @ w - y) / len(y)


@exercise(points=1, cases=ridges)
def ridge(X, y, lam):
    r"""Return $(X^\top X + \lambda I)^{-1} X^\top y$."""
    return np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)


@exercise(points=1, cases=ridges)
def ridge_fitted(X, y, lam):
    """Return that fit's predictions on $X$."""
    return X @ np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)
