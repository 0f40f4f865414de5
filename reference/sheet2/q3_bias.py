r"""The bias of least squares

Let $X$ be fixed and $y$ random, with $\mathbb{E}[y] = Xw^*$ for some true weights $w^*$ (`w_star`). An
estimate $\hat w$ that is computed from $y$ is then random too. Its *bias* is $\|\mathbb{E}[\hat w] - w^*\|$,
its *variance* is $\mathbb{E}\|\hat w - \mathbb{E}[\hat w]\|^2$, and its *mean squared error* is
$\mathbb{E}\|\hat w - w^*\|^2$.
"""

import numpy as np

from grader import exercise, written

from .cases import estimates, true_models


@written(rubric={"Moves the expectation past the fixed matrix": 1, "Substitutes E[y] and cancels": 1})
def least_squares_unbiased():
    """Show that the least-squares estimate has bias 0 when $X$ has full column rank."""
    return r"""
    The estimate $\hat w = (X^\top X)^{-1} X^\top y$ is a fixed matrix times $y$. By the linearity of
    expectation,

    $$\mathbb{E}[\hat w] = (X^\top X)^{-1} X^\top \mathbb{E}[y] = (X^\top X)^{-1} X^\top X w^* = w^*.$$
    """


@exercise(points=2, cases=true_models)
def expected_estimate(X, w_star, lam):
    r"""Return the vector $\mathbb{E}[\hat w]$, where $\hat w$ minimises $\|Xw - y\|^2 + \lambda\, w^\top w$.

    There is no intercept, and `X` need not be centred. $\lambda \ge 0$, and `X` has full column rank whenever
    $\lambda = 0$; otherwise it can have any shape.
    """
    return np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ X @ w_star)


@exercise(points=1, cases=estimates)
def estimator_bias(estimates, w_star):
    r"""Return the bias, a number.

    `estimates` is a $K \times D$ array. Its rows are all the values that $\hat w$ can take, each with
    probability $1/K$: they are the whole distribution, not a sample from it.
    """
    return np.linalg.norm(np.mean(estimates, axis=0) - w_star)


@exercise(points=2, cases=estimates, builds_on=[estimator_bias])
def bias_variance(estimates, w_star):
    """Return the three numbers `(mse, squared_bias, variance)`, for `estimates` as in `estimator_bias`."""
    mean = np.mean(estimates, axis=0)
    mse = np.mean(np.sum((estimates - w_star) ** 2, axis=1))
    squared_bias = np.sum((mean - w_star) ** 2)
    variance = np.mean(np.sum((estimates - mean) ** 2, axis=1))
    return mse, squared_bias, variance


@written(rubric={"Adds and subtracts the mean, and expands": 1, "Shows that the cross term vanishes": 1})
def error_decomposition():
    """Show that the mean squared error of any estimate is its squared bias plus its variance."""
    return r"""
    Put $m = \mathbb{E}[\hat w]$ and write $\hat w - w^* = (\hat w - m) + (m - w^*)$. Then

    $$\mathbb{E}\|\hat w - w^*\|^2
    = \mathbb{E}\|\hat w - m\|^2 + 2\,(m - w^*)^\top \mathbb{E}[\hat w - m] + \|m - w^*\|^2.$$

    The middle term vanishes because $\mathbb{E}[\hat w - m] = 0$. The variance and the squared bias remain.
    """
