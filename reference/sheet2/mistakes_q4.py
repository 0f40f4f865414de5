"""Known mistakes and other right solutions for question 4."""

import math
from collections import Counter

import numpy as np

from grader import alternative, mistake

from .q4_likelihood import joint_table, likelihood_m2, likelihood_m4, loo_log_likelihood, mle_m2, mle_m4


def fitted_table(x, y, model):
    return joint_table(*mle_m2(x, y)) if model == "M2" else mle_m4(x, y)


def held_out_probabilities(x, y, model):
    return np.array([fitted_table(np.delete(x, i), np.delete(y, i), model)[x[i], y[i]] for i in range(len(x))])


@alternative(joint_table)
def prior_times_channel(theta1, theta2):
    return np.diag([1 - theta1, theta1]) @ np.where(np.eye(2), theta2, 1 - theta2)


@mistake(joint_table)
def table_transposed(theta1, theta2):
    """Your table is indexed [y, x], but x should choose the row."""
    return joint_table(theta1, theta2).T


@mistake(joint_table)
def table_of_independent_coins(theta1, theta2):
    """You take θ₂ as the probability that y is 1, but it is the probability that y equals x."""
    return np.outer([1 - theta1, theta1], [1 - theta2, theta2])


@mistake(joint_table)
def table_starts_at_1(theta1, theta2):
    """Your first row is for x = 1, but row 0 stands for x = 0."""
    return joint_table(1 - theta1, theta2)


@mistake(joint_table)
def conditional_table(theta1, theta2):
    """Your table is p(y | x), which leaves out how likely each x is."""
    return np.array([[theta2, 1 - theta2], [1 - theta2, theta2]])


@alternative(mle_m2)
def from_the_counts(x, y):
    table = mle_m4(x, y)
    return table[1].sum(), np.trace(table)


@mistake(mle_m2)
def share_of_y(x, y):
    """Your θ₂ is how often y is 1, but θ₂ is about the reporter being right."""
    return np.mean(x), np.mean(y)


@mistake(mle_m2)
def share_of_lies(x, y):
    """Your θ₂ is how often the reporter is wrong."""
    return np.mean(x), np.mean(x != y)


@mistake(mle_m2)
def only_agreeing_ones(x, y):
    """Your θ₂ counts the pair (1, 1) only, but the reporter is also right in (0, 0)."""
    return np.mean(x), np.mean(x * y)


@alternative(likelihood_m2)
def as_two_coins(x, y):
    N = len(x)
    return math.prod((k / N) ** k * (1 - k / N) ** (N - k) for k in (int(sum(x)), int(sum(x == y))))


@mistake(likelihood_m2, credit=0.5)
def logarithm_m2(x, y):
    """You return the log-likelihood, but the exercise asks for the likelihood itself."""
    return np.log(likelihood_m2(x, y))


@mistake(likelihood_m2)
def independent_coins(x, y):
    """You treat y as a coin of its own, but in M2 it depends on x."""
    return np.prod(np.where(x, np.mean(x), 1 - np.mean(x)) * np.where(y, np.mean(y), 1 - np.mean(y)))


@mistake(likelihood_m2)
def probabilities_added_m2(x, y):
    """You add the observations' probabilities, but those of independent events multiply."""
    return np.sum(fitted_table(x, y, "M2")[x, y])


@mistake(likelihood_m2, credit=0.5)
def zero_times_log_zero_m2(x, y):
    """When an estimate is 0 or 1, your logarithms give 0 · log 0, which is NaN in floating point."""
    theta = np.array(mle_m2(x, y))
    return np.exp(len(x) * np.sum(theta * np.log(theta) + (1 - theta) * np.log(1 - theta)))


@alternative(mle_m4)
def by_bincount(x, y):
    return np.bincount(2 * x + y, minlength=4).reshape(2, 2) / len(x)


@mistake(mle_m4)
def estimate_transposed(x, y):
    """Your table is indexed [y, x], but x should choose the row."""
    return mle_m4(y, x)


@mistake(mle_m4)
def raw_counts(x, y):
    """You return counts, but the four probabilities must add up to 1."""
    return mle_m4(x, y) * len(x)


@mistake(mle_m4)
def repeats_counted_once(x, y):
    """`counts[x, y] += 1` with index arrays adds 1 only once to each entry, however often its pair occurs."""
    counts = np.zeros((2, 2))
    counts[x, y] += 1
    return counts / len(x)


@mistake(mle_m4)
def rows_normalised(x, y):
    """Each of your rows adds up to 1, which estimates p(y | x) instead of p(x, y)."""
    table = mle_m4(x, y)
    return table / table.sum(axis=1, keepdims=True)


@alternative(likelihood_m4)
def by_powers(x, y):
    return math.prod((count / len(x)) ** count for count in Counter(zip(x, y, strict=True)).values())


@mistake(likelihood_m4, credit=0.5)
def logarithm_m4(x, y):
    """You return the log-likelihood, but the exercise asks for the likelihood itself."""
    return np.log(likelihood_m4(x, y))


@mistake(likelihood_m4)
def each_pair_once(x, y):
    """You multiply the four entries of the table, but the likelihood has one factor for each observation."""
    return np.prod(mle_m4(x, y))


@mistake(likelihood_m4, credit=0.5)
def zero_times_log_zero_m4(x, y):
    """When a pair never occurs, your logarithms give 0 · log 0, which is NaN in floating point."""
    table = mle_m4(x, y)
    return np.exp(len(x) * np.sum(table * np.log(table)))


@alternative(loo_log_likelihood)
def by_lowering_the_counts(x, y, model):
    outcomes = [x, x == y] if model == "M2" else [2 * x + y]
    counts = [count for outcome in outcomes for count in Counter(outcome).values()]
    return -math.inf if 1 in counts else sum(k * math.log((k - 1) / (len(x) - 1)) for k in counts)


@mistake(loo_log_likelihood)
def nothing_held_out(x, y, model):
    """You score each observation under an estimate that has already seen it."""
    return np.sum(np.log(fitted_table(x, y, model)[x, y]))


@mistake(loo_log_likelihood, credit=0.5)
def averaged(x, y, model):
    """You average the held-out log-probabilities, but the exercise asks for their sum."""
    return loo_log_likelihood(x, y, model) / len(x)


@mistake(loo_log_likelihood)
def impossible_pairs_skipped(x, y, model):
    """You skip a held-out pair of probability 0, which hides the very failure that the score should show."""
    probabilities = held_out_probabilities(x, y, model)
    return np.sum(np.log(probabilities[probabilities > 0]))


@mistake(loo_log_likelihood)
def no_logarithm(x, y, model):
    """You return the product of the held-out probabilities, not its logarithm."""
    return np.prod(held_out_probabilities(x, y, model))
