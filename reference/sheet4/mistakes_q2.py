"""Known mistakes and other right solutions for question 2."""

import numpy as np

from grader import alternative, mistake

from .q2_selection import loo_failure

FAIR_COIN = [(0, 0, 0.5), (0, 1, 0.5)]


@alternative(loo_failure)
def right_only_at_even_sizes():
    return [(1.5, 1, 1.0)], lambda xs, ys: lambda x: len(xs) % 2 == 0


@alternative(loo_failure)
def parity_of_the_inputs():
    def learner(xs, ys):
        flip = np.count_nonzero(xs > 0) % 2
        return lambda x: int(x > 0) ^ flip

    return [(-1, 0, 0.5), (1, 1, 0.5)], learner


@mistake(loo_failure)
def majority_label():
    """The majority label fools leave-one-out only near a tie, and ties become rare as n grows."""
    return FAIR_COIN, lambda xs, ys: lambda x: int(2 * sum(ys) > len(ys))


@mistake(loo_failure)
def constant_label():
    """A learner that ignores its sample is a bad learner, but leave-one-out estimates its error well."""
    return FAIR_COIN, lambda xs, ys: lambda x: 1
