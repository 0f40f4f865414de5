r"""Fast leave-one-out for ridge regression

Let $h(x) = w^\top x$ be ridge regression, as in the last question, trained on all $n \ge 2$ examples. Let
$h_{-i}$ be trained with the same $\lambda$ on the $n - 1$ examples other than $i$. The *leave-one-out error*
is

$$E_{\mathrm{loo}} = \frac{1}{n} \sum_i \left(h_{-i}(x_i) - y_i\right)^2.$$

It seems to need $n$ fits, but one is enough. Put $K = X^\top X$ and $M = (K + \lambda I)^{-1} K$. The
argument `i` is an integer from 0 to $n - 1$.
"""

import numpy as np

from grader import Group, answer, exercise, written

from .cases import designs, equal_diagonals, held_out_examples, loo_problems, many_of_both
from .probes import without_refitting
from .q3_ridge import ridge_dual, ridge_primal

RIDGE = [ridge_primal, ridge_dual]


@exercise(points=1, cases=held_out_examples, builds_on=RIDGE)
def loo_prediction(X, y, lam, i):
    """Return the number $h_{-i}(x_i)$."""
    w = ridge_primal(np.delete(X, i, axis=1), np.delete(y, i), lam)
    return w @ X[:, i]


@exercise(points=1, cases=held_out_examples, builds_on=[*RIDGE, loo_prediction])
def replaced_targets(X, y, lam, i):
    r"""Return the vector $\tilde y$ that equals $y$, except that its entry $i$ is $h_{-i}(x_i)$."""
    replaced = np.array(y, dtype=float)
    replaced[i] = loo_prediction(X, y, lam, i)
    return replaced


@written(
    rubric={
        "Writes the objective as that without example i plus one square": 1,
        "Shows that the same weights minimise both parts": 1,
    }
)
def replaced_targets_proof():
    r"""(a) Show that ridge regression on all $n$ inputs with the targets $\tilde y$ gives $h_{-i}$."""
    return r"""
    Let $J_{-i}$ be the objective without example $i$, and $w_{-i}$ its minimiser. With the targets $\tilde y$
    the objective is

    $$J_{-i}(w) + (w^\top x_i - w_{-i}^\top x_i)^2.$$

    At $w_{-i}$ the first term is least and the second is 0, so $w_{-i}$ minimises the sum. The objective is
    strictly convex and has no other minimiser.
    """


@exercise(points=1, cases=designs)
def hat_matrix(X, lam):
    r"""Return the $n \times n$ matrix $M$."""
    K = X.T @ X
    return np.linalg.solve(K + lam * np.eye(len(K)), K)


@written(rubric={"Applies the dual form to the replaced targets": 1, "Recognises column i of K": 1})
def prediction_proof():
    r"""(b) Show that $h_{-i}(x_i) = \tilde y^\top M e_i$, where $e_i$ is the unit vector with a 1 in place
    $i$.
    """
    return r"""
    By (a) and the dual form, $w_{-i} = X(K + \lambda I)^{-1} \tilde y$. Since $x_i = Xe_i$ and $K$ is
    symmetric,

    $$h_{-i}(x_i) = w_{-i}^\top X e_i = \tilde y^\top (K + \lambda I)^{-1} K e_i = \tilde y^\top M e_i.$$
    """


@exercise(points=1, cases=loo_problems, builds_on=[*RIDGE, loo_prediction])
def loo_error_naive(X, y, lam):
    r"""Return $E_{\mathrm{loo}}$ from its definition, fitting once for each example.

    For `X = [[1, 2, 3, 4]]`, $y = (1, 3, 2, 5)$ and $\lambda = 1$ it is $134689/87120 \approx 1.546017$.
    """
    return np.mean([(loo_prediction(X, y, lam, i) - y[i]) ** 2 for i in range(len(y))])


@written(
    rubric={
        "Expresses h(xᵢ) through M": 1,
        "Relates the two predictions through the one entry in which the targets differ": 1,
        "Solves for the held-out residual, noting that Mᵢᵢ < 1": 1,
    }
)
def fast_formula_proof():
    r"""(c) Show that

    $$E_{\mathrm{loo}} = \frac{1}{n} \sum_i \left(\frac{h(x_i) - y_i}{1 - M_{ii}}\right)^2.$$

    **A correction.** An earlier version of this sheet, which you may come across, prints $M_{ii}$ as the
    denominator. That is wrong: on the example above it gives 17.1325. It also gives the size of the
    reduced training set as $m - 1$; it is $n - 1$.
    """
    return r"""
    As in (b), $h(x_i) = y^\top M e_i$. The vectors $\tilde y$ and $y$ differ only in entry $i$, so

    $$h_{-i}(x_i) - h(x_i) = (\tilde y - y)^\top M e_i = \left(h_{-i}(x_i) - y_i\right) M_{ii}.$$

    Rearranging gives $(1 - M_{ii})\left(h_{-i}(x_i) - y_i\right) = h(x_i) - y_i$. We may divide, because
    $I - M = \lambda(K + \lambda I)^{-1}$ is positive definite and so has a positive diagonal. Squaring and
    averaging over $i$ gives the formula.
    """


@exercise(
    points=2,
    cases=loo_problems,
    groups=[Group("no refitting", 1, many_of_both, without_refitting)],
    builds_on=[*RIDGE, hat_matrix],
)
def loo_error_fast(X, y, lam):
    r"""Return $E_{\mathrm{loo}}$ by the formula of (c), whose denominator is $1 - M_{ii}$.

    One of the points is for speed: fit once, and have no Python loop over the entries of a matrix. With
    $d = n = 200$, at most 10,000 lines of your code may run, counting each round of a loop. With $d = n = 400$,
    you have the CPU time that the same machine needs to solve 120 linear systems of that size. That is ample
    for a few matrix inverses.
    """
    M = hat_matrix(X, lam)
    return np.mean(((M @ y - y) / (1 - np.diag(M))) ** 2)


@written(
    rubric={
        "The leave-one-out error is the training error over (1 − γ)²": 1,
        "They agree only at γ = 0, which needs X = 0 or λ → ∞": 1,
    }
)
def equal_diagonals_relation():
    r"""(d) Suppose that every $M_{ii}$ equals the same $\gamma$. How is $E_{\mathrm{loo}}$ related to the
    training error $\frac{1}{n} \sum_i (h(x_i) - y_i)^2$? When are the two equal, and can that happen?
    """
    return r"""
    The denominator comes out of the sum, so $E_{\mathrm{loo}} = E_{\mathrm{train}} / (1 - \gamma)^2$. As
    $0 \le \gamma < 1$, the training error is never the larger, and unless both vanish they are equal only at
    $\gamma = 0$.

    If $K$ has the eigenvalues $\kappa_j \ge 0$, then
    $n\gamma = \mathrm{tr}\, M = \sum_j \kappa_j/(\kappa_j + \lambda)$. That is 0 only for $X = 0$, or in the
    limit $\lambda \to \infty$: when the fit ignores the targets.
    """


@exercise(points=1, cases=equal_diagonals)
def loo_from_training_error(train_error, gamma):
    r"""Return $E_{\mathrm{loo}}$ when every $M_{ii}$ is `gamma`, with $0 \le \gamma < 1$.

    `train_error` is the mean squared error of $h$ on its training data.
    """
    return train_error / (1 - gamma) ** 2


@answer(points=1, atol=1e-9)
def gamma_where_equal():
    r"""For which number $\gamma$ in $[0, 1)$ does $E_{\mathrm{loo}}$ equal a positive training error?"""
    return 0
