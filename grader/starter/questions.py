r"""Averages

Throughout, `x` is a vector of $n \ge 2$ floats that are not all equal.
"""

import numpy as np

from grader import Case, alternative, answer, exercise, mistake, written


def samples(rng):
    for n in (3, 4, 9):
        yield Case(f"n={n}", x=rng.normal(loc=5, scale=2, size=n).round(2))


@exercise(points=2, cases=samples)
def variance(x):
    r"""Return $\frac{1}{n} \sum_i (x_i - \bar x)^2$, where $\bar x$ is the mean."""
    return np.mean((x - np.mean(x)) ** 2)


@mistake(variance, credit=0.5)
def sample_variance(x):
    """You divide by n − 1, but this variance divides by n."""
    return np.var(x, ddof=1)


@alternative(variance)
def from_moments(x):
    return sum(x * x) / len(x) - (sum(x) / len(x)) ** 2


@exercise(points=2, cases=samples, builds_on=[variance])
def standardise(x):
    """Return `x` shifted and scaled so that its mean is 0 and its variance 1."""
    return (x - np.mean(x)) / np.sqrt(variance(x))


@answer(points=1, options=["mean", "median"])
def robust_average():
    """Which average does one wild value move the least?"""
    return "median"


@written(rubric={"Sets the derivative to zero": 2, "Shows that it is a minimum": 1})
def mean_minimises():
    r"""Show that $\sum_i (x_i - c)^2$ is least at $c = \bar x$."""
    return r"""
    The derivative in $c$ is $-2 \sum_i (x_i - c)$, which vanishes only at $c = \bar x$. The second derivative is
    $2n > 0$, so that is the minimum.
    """
