"""Known mistakes and other right solutions for question 1."""

import numpy as np

from grader import alternative, mistake

from .q1_weights import (
    importance_weighted_risk,
    max_variance_weights,
    min_variance_weights,
    weighted_risk,
    weighted_risk_variance,
)


@alternative(weighted_risk)
def as_a_weighted_average(losses, w):
    return np.average(losses, weights=w)


@mistake(weighted_risk)
def risk_summed(losses, w):
    """You forget the factor 1/n: these weights add up to n, not to 1."""
    return w @ losses


@mistake(weighted_risk)
def weights_ignored(losses, w):
    """You return the plain mean of the losses, without the weights."""
    return np.mean(losses)


@mistake(weighted_risk)
def divided_twice(losses, w):
    """You divide by n twice: a weighted average already divides by the weights' sum, which is n."""
    return np.average(losses, weights=w) / len(w)


@alternative(weighted_risk_variance)
def from_the_weights_spread(sigma2, w):
    return sigma2 * (1 + np.var(w)) / len(w)


@mistake(weighted_risk_variance)
def factor_unsquared(sigma2, w):
    """The factor 1/n stays as it is in your variance, but a constant factor comes out squared."""
    return sigma2 * w @ w / len(w)


@mistake(weighted_risk_variance)
def weights_unsquared(sigma2, w):
    """Your result is the variance of the plain mean, so the weights have dropped out."""
    return sigma2 / len(w)


@mistake(weighted_risk_variance, credit=0.5)
def variance_squared(sigma2, w):
    """You square `sigma2`, which is already the variance."""
    return weighted_risk_variance(sigma2**2, w)


@mistake(weighted_risk_variance)
def norm_unsquared(sigma2, w):
    """You use the norm of w without squaring it."""
    return sigma2 * np.linalg.norm(w) / len(w) ** 2


@alternative(min_variance_weights)
def as_the_least_norm_solution(n):
    return np.linalg.lstsq(np.full((1, n), 1 / n), [1], rcond=None)[0]


@mistake(min_variance_weights, credit=0.5)
def even_weights_sum_to_1(n):
    """Your weights add up to 1, but it is their mean that must be 1."""
    return np.full(n, 1 / n)


@mistake(min_variance_weights)
def the_other_optimum(n):
    """These weights have the greatest variance, not the least."""
    return max_variance_weights(n)


@alternative(max_variance_weights)
def in_the_last_place(n):
    return [0] * (n - 1) + [n]


@mistake(max_variance_weights)
def uneven_weights_sum_to_1(n):
    """Your weights add up to 1, but it is their mean that must be 1."""
    return np.eye(n)[0]


@mistake(max_variance_weights)
def the_stationary_point(n):
    """This is the Lagrangian's stationary point, which is the minimum, so look on the boundary."""
    return np.ones(n)


@alternative(importance_weighted_risk)
def through_logarithms(losses, p_source, p_target):
    return p_target @ np.exp(np.log(losses) - np.log(p_source)) / len(losses)


@mistake(importance_weighted_risk)
def ratio_inverted(losses, p_source, p_target):
    """Your ratio is upside down: an example should count for more where the target is the denser."""
    return np.mean(losses * p_source / p_target)


@mistake(importance_weighted_risk, credit=0.5)
def self_normalised(losses, p_source, p_target):
    """You divide by the sum of the ratios instead of by n, which gives another estimator, a biased one."""
    return np.average(losses, weights=p_target / p_source)


@mistake(importance_weighted_risk)
def ratios_summed(losses, p_source, p_target):
    """You add up the weighted losses and forget the factor 1/n."""
    return np.sum(losses * p_target / p_source)
