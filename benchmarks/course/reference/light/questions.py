"""Ten light functions

Each row of $X$ is an example.
"""

import numpy as np

from grader import Case, alternative, exercise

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


# Half of the right answers use these, and so agree with the key only up to rounding.


@alternative(sigmoid)
def other_sigmoid(z):
    return (1 + np.tanh(z / 2)) / 2


@alternative(softmax)
def other_softmax(z):
    return np.exp(z - z.max()) / np.exp(z - z.max()).sum()


@alternative(variance)
def other_variance(z):
    return np.mean(z**2) - z.mean() ** 2


@alternative(length)
def other_length(z):
    return np.sum(z**2) ** 0.5


@alternative(column_sizes)
def other_column_sizes(X):
    return np.abs(X / len(X)).sum(axis=0)


@alternative(second_moment)
def other_second_moment(X):
    return (X.T / len(X)) @ X


@alternative(squared_error)
def other_squared_error(X, y, w):
    return np.linalg.norm(X @ w - y) ** 2 / len(y)


@alternative(error_gradient)
def other_error_gradient(X, y, w):
    return 2 / len(y) * (X.T @ X @ w - X.T @ y)


@alternative(ridge)
def other_ridge(X, y, lam):
    return np.linalg.inv(X.T @ X + lam * np.eye(X.shape[1])) @ X.T @ y


@alternative(ridge_fitted)
def other_ridge_fitted(X, y, lam):
    return X @ np.linalg.inv(X.T @ X + lam * np.eye(X.shape[1])) @ X.T @ y
