r"""Centring and ridge regression

Ridge regression with an intercept $b$, which is not penalised, minimises

$$J(w, b) = \|Xw + b\mathbf{1} - y\|^2 + \lambda\, w^\top w,$$

where $\mathbf{1}$ is the vector of $N$ ones. Throughout this question **every column of `X` has mean 0**,
while `y` need not. `b` is a number, and $\lambda \ge 0$. `X` can have more columns than rows, but it has full
column rank whenever $\lambda = 0$.
"""

import numpy as np

from grader import answer, exercise, written

from .cases import centred_problems, ridge_points


@exercise(points=1, cases=ridge_points)
def ridge_objective(X, y, w, b, lam):
    """Return the number $J(w, b)$."""
    return np.sum((X @ w + b - y) ** 2) + lam * w @ w


@written(
    rubric={
        "Both partial derivatives are right": 1,
        "Uses the centred columns to separate w from b": 1,
        "Solves for w and b, and says why this is the minimum": 1,
    }
)
def ridge_derivation():
    """Find the gradient of $J$, and from it the $w$ and $b$ that minimise $J$. Say where you use that the
    columns of $X$ are centred.
    """
    return r"""
    Centred columns mean $X^\top \mathbf{1} = 0$, which removes the terms that couple $w$ and $b$:

    $$\nabla_w J = 2X^\top(Xw + b\mathbf{1} - y) + 2\lambda w = 2X^\top Xw - 2X^\top y + 2\lambda w,$$

    $$\frac{\partial J}{\partial b} = 2 \cdot \mathbf{1}^\top(Xw + b\mathbf{1} - y)
    = 2Nb - 2 \cdot \mathbf{1}^\top y.$$

    Both vanish at $w = (X^\top X + \lambda I)^{-1} X^\top y$ and $b = \frac{1}{N} \sum_i y_i$. Since $J$ is
    convex, this is its minimum.
    """


@exercise(points=2, cases=ridge_points)
def ridge_gradient(X, y, w, b, lam):
    r"""Return the tuple `(grad_w, grad_b)`: the vector $\nabla_w J$ and the number $\partial J / \partial b$,
    both at the given $(w, b)$.
    """
    grad_w = 2 * X.T @ X @ w - 2 * X.T @ y + 2 * lam * w
    grad_b = 2 * len(y) * b - 2 * np.sum(y)
    return grad_w, grad_b


@exercise(points=2, cases=centred_problems)
def centered_ridge(X, y, lam):
    """Return the tuple `(w, b)` that minimises $J$: a vector of length $D$ and a number."""
    w = np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)
    return w, np.mean(y)


@answer(points=1, atol=1e-9)
def bias_when_y_centered():
    """Suppose that $y$ is centred as well. Which number is the best intercept $b$ then?"""
    return 0


@written(rubric={"The intercept becomes 0": 1, "w does not change, with the reason": 1})
def centring_y():
    r"""What happens to the best $w$ and $b$ when each $y_i$ is replaced by $y_i - \bar y$, where $\bar y$ is
    the targets' mean? Give the reason.
    """
    return r"""
    The best intercept is the targets' mean, which is now 0. The weights depend on the targets only through
    $X^\top y$, and $X^\top(y - \bar y \mathbf{1}) = X^\top y$ because $X^\top \mathbf{1} = 0$, so they stay
    as they are. One can therefore fit centred data without an intercept, and add $\bar y$ to each prediction.
    """
