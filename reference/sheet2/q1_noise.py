r"""Maximum likelihood for the noise

The targets are independent, with $y_i \sim \mathcal{N}(x_i^\top w, \sigma^2)$. That is, $y_i$ has the density

$$p(y_i \mid x_i, w, \sigma) = \frac{1}{\sqrt{2\pi\sigma^2}}
\exp\left(-\frac{(y_i - x_i^\top w)^2}{2\sigma^2}\right).$$

There is no intercept in this question: use `X` as it is.
"""

import numpy as np

from grader import exercise, written

from .cases import gaussian_fits, regressions


@exercise(points=1, cases=regressions)
def least_squares(X, y):
    r"""Return the vector $w = (X^\top X)^{-1} X^\top y$, which minimises $\|Xw - y\|^2$.

    `X` has more rows than columns, and full column rank.
    """
    return np.linalg.solve(X.T @ X, X.T @ y)


@exercise(points=2, cases=gaussian_fits)
def gaussian_nll(X, y, w, sigma):
    r"""Return the negative log-likelihood $-\log p(y \mid X, w, \sigma)$ of all $N$ targets, constants
    included.

    `sigma` is the standard deviation $\sigma > 0$. `X` can have any shape, and `w` is any weight vector.
    """
    return np.sum((X @ w - y) ** 2) / (2 * sigma**2) + len(y) / 2 * np.log(2 * np.pi * sigma**2)


@written(
    rubric={
        "States the negative log-likelihood, and that least squares minimises it for every σ": 1,
        "Differentiates in σ or σ² and solves, with N as the divisor": 1,
        "Shows that the stationary point is the optimum": 1,
    }
)
def noise_derivation():
    r"""Derive the estimate of $\sigma^2$ that maximises the likelihood jointly with $w$, and show that it is
    a maximum. Assume that no $w$ fits the data exactly.
    """
    return r"""
    With $s = \sigma^2$, the negative log-likelihood is

    $$L(w, s) = \frac{\|Xw - y\|^2}{2s} + \frac{N}{2} \log(2\pi s).$$

    Whatever $s$ is, the least-squares weights $\hat w$ minimise it. Put $R = \|X\hat w - y\|^2 > 0$. Then

    $$\frac{\partial L}{\partial s} = -\frac{R}{2s^2} + \frac{N}{2s} = \frac{Ns - R}{2s^2}.$$

    This is negative for $s < R/N$ and positive for $s > R/N$, so the likelihood has its global maximum at
    $\hat\sigma^2 = \|y - X\hat w\|^2 / N$.
    """


@exercise(points=2, cases=regressions, builds_on=[least_squares])
def noise_variance_mle(X, y):
    r"""Return the maximum-likelihood estimate of the variance $\sigma^2$, when $w$ is estimated too.

    `X` has more rows than columns, and full column rank.
    """
    w = least_squares(X, y)
    return np.sum((y - X @ w) ** 2) / len(y)
