"""Known mistakes and other right solutions for question 3."""

import numpy as np

from grader import alternative, mistake

from .q3_bias import bias_variance, estimator_bias, expected_estimate


@alternative(expected_estimate)
def by_shrinking_singular_directions(X, w_star, lam):
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    return Vt.T @ (s**2 / (s**2 + lam) * (Vt @ w_star))


@mistake(expected_estimate)
def always_unbiased(X, w_star, lam):
    """You return w* whatever λ is, but the estimate is unbiased only without a penalty."""
    return w_star


@mistake(expected_estimate)
def lambda_times_n(X, w_star, lam):
    """You use Nλ, which belongs to an objective that averages the squared errors."""
    return expected_estimate(X, w_star, len(X) * lam)


@mistake(expected_estimate)
def offset_from_truth(X, w_star, lam):
    """You return how far the expected estimate lies from w*, not the expected estimate itself."""
    return expected_estimate(X, w_star, lam) - w_star


@alternative(estimator_bias)
def from_the_mean_error(estimates, w_star):
    error = sum(row - w_star for row in estimates) / len(estimates)
    return np.sqrt(error @ error)


@mistake(estimator_bias, credit=0.5)
def bias_squared(estimates, w_star):
    """You return the square of the bias."""
    return estimator_bias(estimates, w_star) ** 2


@mistake(estimator_bias)
def mean_of_distances(estimates, w_star):
    """You average the distances from w*, but the bias is the distance of the average."""
    return np.mean(np.linalg.norm(estimates - w_star, axis=1))


@mistake(estimator_bias)
def bias_as_vector(estimates, w_star):
    """You return the vector from w* to the mean estimate, but the bias is its length."""
    return np.mean(estimates, axis=0) - w_star


@mistake(estimator_bias)
def mean_of_all_entries(estimates, w_star):
    """`mean` without an axis averages all the entries into one number, which mixes up the coordinates."""
    return np.linalg.norm(np.mean(estimates) - w_star)


@alternative(bias_variance)
def by_the_decomposition(estimates, w_star):
    squared_bias, variance = estimator_bias(estimates, w_star) ** 2, np.var(estimates, axis=0).sum()
    return squared_bias + variance, squared_bias, variance


@mistake(bias_variance, credit=0.5)
def sample_variance(estimates, w_star):
    """Your variance divides by K − 1, but the rows are the whole distribution, not a sample from it."""
    mse, squared_bias, _ = bias_variance(estimates, w_star)
    return mse, squared_bias, np.var(estimates, axis=0, ddof=1).sum()


@mistake(bias_variance)
def all_averaged_over_coordinates(estimates, w_star):
    """You average over the D coordinates, but a squared norm adds them up."""
    return tuple(value / len(w_star) for value in bias_variance(estimates, w_star))


@mistake(bias_variance)
def variance_averaged_over_coordinates(estimates, w_star):
    """Your variance averages over the D coordinates, but a squared norm adds them up."""
    mse, squared_bias, variance = bias_variance(estimates, w_star)
    return mse, squared_bias, variance / len(w_star)


@mistake(bias_variance, credit=0.5)
def bias_unsquared(estimates, w_star):
    """Your second number is the bias, not its square."""
    mse, squared_bias, variance = bias_variance(estimates, w_star)
    return mse, np.sqrt(squared_bias), variance
