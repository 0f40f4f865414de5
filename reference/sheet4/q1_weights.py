r"""Weighted estimators

Fix a predictor, and let $\ell_0, \dots, \ell_{n-1}$ be its losses on $n$ independent examples from one
distribution. Each loss has mean $R$, the risk, and variance $\sigma^2 > 0$. For fixed weights with
$w_i \ge 0$ and $\frac{1}{n} \sum_i w_i = 1$, consider the estimate

$$\hat R_w = \frac{1}{n} \sum_i w_i \ell_i.$$

`losses` and `w` are vectors of length $n$, and `w` always meets both conditions.
"""

import numpy as np

from grader import exercise, written

from .cases import loss_variances, sample_sizes, shifted_samples, weighted_losses
from .probes import weights_in_any_order


@exercise(points=1, cases=weighted_losses)
def weighted_risk(losses, w):
    r"""Return the number $\hat R_w$."""
    return np.mean(w * losses)


@written(rubric={"Uses linearity, and that the weights are fixed with mean 1": 1})
def weighted_unbiased():
    r"""(a) Show that $\hat R_w$ is an unbiased estimate of $R$."""
    return r"""
    The weights are constants, so
    $\mathbb{E}[\hat R_w] = \frac{1}{n} \sum_i w_i \mathbb{E}[\ell_i] = R \cdot \frac{1}{n} \sum_i w_i = R$.
    """


@written(rubric={"Uses independence to add the variances": 1, "Reaches σ²‖w‖²/n²": 1})
def variance_derivation():
    r"""(b) Derive the variance of $\hat R_w$."""
    return r"""
    The losses are independent, so the variances of the terms add, and a constant factor comes out squared:

    $$\mathrm{Var}[\hat R_w] = \sum_i \frac{w_i^2}{n^2} \mathrm{Var}[\ell_i] = \frac{\sigma^2 \|w\|^2}{n^2}.$$
    """


@exercise(points=1, cases=loss_variances)
def weighted_risk_variance(sigma2, w):
    r"""Return the variance of $\hat R_w$. `sigma2` is $\sigma^2$, the variance of one loss."""
    return sigma2 * np.sum(w**2) / len(w) ** 2


@written(rubric={"Sets up and solves the constrained problem": 1, "Shows that the solution is the minimum": 1})
def least_variance():
    """(c) Find the weights of least variance, as the solution of a constrained optimisation problem."""
    return r"""
    Minimise $\|w\|^2$ subject to $\sum_i w_i = n$. The Lagrangian $\|w\|^2 - \nu(\sum_i w_i - n)$ is
    stationary where every $w_i = \nu/2$, and the constraint makes that $w_i = 1$. These weights are
    non-negative, and the problem is strictly convex, so they are the only minimum. The variance is then
    $\sigma^2/n$.
    """


@exercise(points=1, cases=sample_sizes, secret=True)
def min_variance_weights(n):
    r"""Return the vector of $n$ allowed weights with the least variance. `n` is an integer, at least 2."""
    return np.ones(n)


@written(rubric={"Finds a maximiser, using w ≥ 0": 1, "Shows that no allowed weights do worse": 1})
def greatest_variance():
    """(d) Likewise, find weights of the greatest variance."""
    return r"""
    Maximise $\|w\|^2$ subject to $\sum_i w_i = n$ and $w_i \ge 0$. The only stationary point is the minimum,
    so the answer lies on the boundary. As no product $w_i w_j$ is negative,

    $$\|w\|^2 \le \left(\sum_i w_i\right)^2 = n^2,$$

    with equality exactly when one weight is $n$ and the others are 0. The variance is then $\sigma^2$, that
    of a single example.
    """


@exercise(points=1, cases=sample_sizes, probe=weights_in_any_order, secret=True)
def max_variance_weights(n):
    """Return a vector of $n$ allowed weights with the greatest variance. If several reach it, any one passes."""
    w = np.zeros(n)
    w[0] = n
    return w


@exercise(points=1, cases=shifted_samples)
def importance_weighted_risk(losses, p_source, p_target):
    r"""The examples come from a source distribution, but we want the risk under a target distribution. Return

    $$\frac{1}{n} \sum_i \frac{p_{\mathrm{target}}(x_i)}{p_{\mathrm{source}}(x_i)}\, \ell_i.$$

    The vectors `p_source` (positive) and `p_target` (non-negative) hold the densities at the $n$ examples.
    Their ratios need not have mean 1; use them as they are.
    """
    return np.mean(losses * p_target / p_source)


@written(
    rubric={
        "Importance weights are random and depend on the losses, so (a) does not apply": 1,
        "Shows that the expectation is the target risk": 1,
    }
)
def importance_explanation():
    """(e) By (a), weighting leaves the expectation at the source's risk. Yet importance weighting estimates
    the target's risk. Why is that no contradiction?
    """
    return r"""
    Part (a) takes each $w_i$ out of the expectation, which needs weights that are fixed before the sample is
    drawn. An importance weight is a function of $x_i$, so it is random and correlated with $\ell_i$, and the
    weights have mean 1 only in expectation. Provided that the source has positive density wherever the target
    has,

    $$\mathbb{E}_{\mathrm{source}}\left[\frac{p_{\mathrm{target}}(x)}{p_{\mathrm{source}}(x)}\, \ell(x)\right]
    = \int p_{\mathrm{target}}(x)\, \ell(x)\, dx,$$

    which is the target's risk.
    """
