r"""Likelihood and model selection

A hidden coin $x \in \{0, 1\}$ is 1 with probability $\theta_1$. A reporter looks at it and says
$y \in \{0, 1\}$, which equals $x$ with probability $\theta_2$, whichever way the coin fell. Call this model
**M2**. Model **M4** instead gives each of the four pairs $(x, y)$ a probability of its own.

We observe $N \ge 2$ independent pairs $(x_i, y_i)$. In this question `x` and `y` are *integer* arrays of
length $N$ that hold only 0 and 1. Some pairs may never occur in them.
"""

import numpy as np

from grader import answer, exercise, given, written

from .cases import held_out_reports, parameters, reports


@given
def the_data():
    """These seven observations are *the sheet's data*. Your functions must work on other data too."""
    x_sheet = np.array([1, 1, 0, 1, 1, 0, 0])
    y_sheet = np.array([1, 0, 0, 0, 1, 0, 1])
    print("x:", x_sheet, " y:", y_sheet)


@written(
    rubric={
        "The joint table of M2": 1,
        "Derives both estimates of M2": 1,
        "Derives the estimate of M4, respecting that it sums to 1": 1,
        "The estimates and likelihoods on the sheet's data": 1,
    }
)
def likelihood_derivation():
    """Write down $p(x, y)$ under M2 as a table. Derive the maximum-likelihood estimates of both models. Give
    their values on the sheet's data, and the likelihood that each model reaches there.
    """
    return r"""
    Under M2, $p(x, y) = p(x)\,p(y \mid x)$:

    | | $y = 0$ | $y = 1$ |
    |---|---|---|
    | $x = 0$ | $(1 - \theta_1)\theta_2$ | $(1 - \theta_1)(1 - \theta_2)$ |
    | $x = 1$ | $\theta_1(1 - \theta_2)$ | $\theta_1\theta_2$ |

    If $a$ observations have $x_i = 1$ and $c$ have $x_i = y_i$, the likelihood is
    $\theta_1^a (1 - \theta_1)^{N - a}\, \theta_2^c (1 - \theta_2)^{N - c}$. Its logarithm is concave, with
    derivative $a/\theta_1 - (N - a)/(1 - \theta_1)$ in $\theta_1$ and likewise in $\theta_2$. So
    $\hat\theta_1 = a/N$ and $\hat\theta_2 = c/N$.

    Under M4 the log-likelihood is $\sum N_{xy} \log p_{xy}$, where $N_{xy}$ counts the pair $(x, y)$. A
    multiplier $\nu$ for $\sum p_{xy} = 1$ gives $N_{xy} = \nu\, p_{xy}$, so $\nu = N$ and
    $\hat p_{xy} = N_{xy}/N$.

    On the sheet's data $\hat\theta_1 = \hat\theta_2 = 4/7$, with likelihood
    $(4/7)^8 (3/7)^6 \approx 7.04 \cdot 10^{-5}$. M4 has $\hat p_{01} = 1/7$ and $2/7$ for each other pair,
    with likelihood $(2/7)^6 / 7 \approx 7.77 \cdot 10^{-5}$.
    """


@exercise(points=1, cases=parameters)
def joint_table(theta1, theta2):
    r"""Return the $2 \times 2$ array whose entry `[x, y]` is $p(x, y)$ under M2.

    Both parameters lie in $[0, 1]$.
    """
    return np.array(
        [
            [(1 - theta1) * theta2, (1 - theta1) * (1 - theta2)],
            [theta1 * (1 - theta2), theta1 * theta2],
        ]
    )


@exercise(points=1, cases=reports)
def mle_m2(x, y):
    """Return the maximum-likelihood estimate `(theta1, theta2)` of M2."""
    return np.mean(np.equal(x, 1)), np.mean(np.equal(x, y))


@exercise(points=1, cases=reports, builds_on=[joint_table, mle_m2])
def likelihood_m2(x, y):
    r"""Return the likelihood $\prod_i p(x_i, y_i)$, not its logarithm, at the maximum-likelihood estimate of
    M2.

    An estimate can be exactly 0 or 1; take $0^0 = 1$.
    """
    return np.prod(joint_table(*mle_m2(x, y))[x, y])


@exercise(points=1, cases=reports)
def mle_m4(x, y):
    r"""Return the maximum-likelihood estimate of M4, as a $2 \times 2$ array indexed `[x, y]`."""
    counts = np.array([[np.sum(np.equal(x, a) & np.equal(y, b)) for b in (0, 1)] for a in (0, 1)])
    return counts / len(x)


@exercise(points=1, cases=reports, builds_on=[mle_m4])
def likelihood_m4(x, y):
    r"""Return the likelihood at the maximum-likelihood estimate of M4, again with $0^0 = 1$."""
    return np.prod(mle_m4(x, y)[x, y])


@exercise(points=3, cases=held_out_reports, builds_on=[joint_table, mle_m2, mle_m4])
def loo_log_likelihood(x, y, model):
    r"""Return the leave-one-out log-likelihood $\sum_i \log p_{-i}(x_i, y_i)$, where $p_{-i}$ is the model at
    its maximum-likelihood estimate from all observations but $i$.

    `model` is `"M2"` or `"M4"`. Do not smooth or clip: if a held-out pair has probability 0, return
    `-np.inf`.
    """
    total = 0.0
    for i in range(len(x)):
        others = np.delete(x, i), np.delete(y, i)
        table = joint_table(*mle_m2(*others)) if model == "M2" else mle_m4(*others)
        with np.errstate(divide="ignore"):
            total += np.log(table[x[i], y[i]])
    return total


@answer(points=1, options=["M2", "M4"])
def cv_choice():
    """Which model does leave-one-out cross-validation pick on the sheet's data?"""
    return "M2"


@written(
    rubric={
        "Picks M2, from both leave-one-out values": 1,
        "Explains M4's −∞, and why the training likelihood cannot decide": 1,
    }
)
def model_choice():
    """Give both leave-one-out values on the sheet's data. Explain why cross-validation picks the model that
    it does, and compare with choosing by the likelihood on all the data.
    """
    return r"""
    M2 scores $8 \log\frac{1}{2} + 6 \log\frac{1}{3} \approx -12.14$ and M4 scores $-\infty$, so M2 is picked.
    The pair $(0, 1)$ occurs just once. With it held out, M4 declares it impossible, whereas M2 pools evidence
    over the pairs and still gives it probability $1/9$.

    The likelihood on all the data favours M4, but M4 contains M2 and so can never lose that comparison. Its
    small lead is overfitting.
    """
